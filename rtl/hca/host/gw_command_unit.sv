// Runs the mailbox's commands one at a time, and clears the tables after reset.
//
// A command first drains the HCA: transmit planning stops, then everything else. So no unit ever
// sees a table change under work in flight. It then looks up the objects that it names, decides,
// writes the tables through setup_o, and gives the engine the one order that is its traced step.
// The orders for lost completions pass through here too, one at a time; a drain waits for them.
module gw_command_unit
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_host_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter bit          Multicast  = 1'b0,
  parameter int unsigned NumQps     = 16,
  parameter int unsigned NumCqs     = 16,
  parameter int unsigned NumRegions = 16,
  parameter int unsigned NumPages   = 512,
  parameter int unsigned MaxMtu     = 4096
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  logic            start_i,
  input  logic [7:0]      opcode_i,
  input  mailbox_t        mailbox_i,
  output command_status_t status_o,
  output logic            hold_tx_o,
  input  logic            tx_idle_i,
  input  logic            unrung_i,  // no doorbell waits
  output logic            hold_all_o,
  input  logic            all_idle_i,
  output setup_t          setup_o,
  input  logic            window_is_used_i,
  input  logic            window_exists_i,
  input  membership_t membership_i,
  input  logic            loss_valid_i,
  input  order_t          loss_i,  // holds until order_done_i
  output logic            order_valid_o,
  input  logic            order_ready_i,
  output order_t          order_o,
  input  logic            order_done_i,
  input  probe_t          probe_i
);
  localparam int unsigned Slots  = NumQps + 1;
  localparam int unsigned Sweep  = larger(larger(Slots, NumRegions), larger(NumCqs, NumSrqs));
  localparam int unsigned SweepW = $clog2(Sweep + 1);
  // Long enough for a hold to reach the idle inputs, and for gw_command_check.
  localparam logic [1:0] SettleCycles = 2'd3;

  typedef enum logic [3:0] {
    Clear,
    Idle,
    DrainTx,
    DrainAll,
    Probe,
    ProbeReceiveCq,
    ProbeSrq,
    Decide,
    Setup,
    Commit
  } phase_e;

  phase_e            phase_q, phase_d;
  logic [1:0]        settled_q;
  logic              is_settled, is_quiet, is_accepted;
  logic [7:0]        opcode_q;
  logic [SweepW-1:0] ordered_q, cleared_q;
  findings_t         findings;
  command_result_e   result;

  function automatic logic is_command(command_e command);
    return opcode_q == 8'(command);
  endfunction

  // ---- The sequence

  assign is_settled  = settled_q == SettleCycles;
  assign is_accepted = result == CommandResultOk;

  always_comb begin
    is_quiet = 1'b1;
    phase_d  = phase_q;
    unique case (phase_q)
      Clear: if (cleared_q == SweepW'(Sweep)) phase_d = Idle;
      Idle:  if (start_i) phase_d = DrainTx;
      DrainTx: begin
        is_quiet = tx_idle_i;
        if (is_settled && is_quiet && unrung_i) phase_d = DrainAll;
      end
      DrainAll: begin
        is_quiet = all_idle_i;
        if (is_settled && is_quiet) phase_d = Probe;
      end
      Probe: begin
        if (order_done_i) phase_d = is_command(CommandCreateQp) ? ProbeReceiveCq : Decide;
      end
      ProbeReceiveCq: if (order_done_i) phase_d = ProbeSrq;
      ProbeSrq:       if (order_done_i) phase_d = Decide;
      Decide:         if (is_settled) phase_d = Setup;
      Setup:          phase_d = Commit;
      default:        if (order_done_i) phase_d = Idle;
    endcase
  end

  always_ff @(posedge clk_i) begin
    phase_q    <= rst_i ? Clear : phase_d;
    hold_tx_o  <= rst_i || phase_d != Idle;
    hold_all_o <= rst_i || !(phase_d inside {Idle, DrainTx});
    if (phase_d != phase_q || !is_quiet) settled_q <= '0;
    else if (!is_settled) settled_q <= settled_q + 1'b1;
    if (phase_q == Idle && start_i) opcode_q <= opcode_i;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || (phase_q == Idle && start_i)) begin
      status_o <= '{busy: 1'b1, result: CommandResultOk, qp_state: QpStateReset, default: '0};
    end else if (phase_d == Idle) begin
      status_o.busy <= 1'b0;
      if (phase_q == Commit) status_o.result <= result;
      if (phase_q == Commit && is_accepted && is_command(CommandQueryQp)) begin
        status_o.qp_state <= findings.qp_state;
        status_o.draining <= findings.is_draining;
        status_o.rate     <= probe_i.rate;
      end
    end
  end

  // ---- The objects that the command names

  /* verilator lint_off UNUSEDSIGNAL */  // the other arguments go to the tables as they are
  region_args_t    region_args;
  ring_args_t      ring_args;
  create_qp_args_t qp_args;  // every command on a QP has its QPN in the same place
  modify_qp_args_t modify_args;
  /* verilator lint_on UNUSEDSIGNAL */
  slot_t     slot_q, cq;
  logic      cq_exists, srq_exists;
  logic      cqs_exist_q, srq_exists_q, slot_is_used_q, qp_exists_q, is_draining_q;
  logic      window_is_used_q, window_exists_q;
  qp_state_e qp_state_q;
  region_t   region;

  membership_t membership_q;

  assign region_args = mailbox_i[$bits(region_args)-1:0];
  assign ring_args   = mailbox_i[$bits(ring_args)-1:0];
  assign qp_args     = mailbox_i[$bits(qp_args)-1:0];
  assign modify_args = mailbox_i[$bits(modify_args)-1:0];

  always_comb begin
    if (!is_command(CommandCreateQp)) cq = ring_args.queue;
    else if (phase_d == ProbeReceiveCq) cq = qp_args.receive_cq;
    else cq = phase_d == ProbeSrq ? qp_args.srq : qp_args.send_cq;
  end

  assign cq_exists  = probe_i.cq_exists && 32'(order_o.cq) < NumCqs;
  assign srq_exists = probe_i.srq_exists && 32'(order_o.cq) < NumSrqs;

  always_ff @(posedge clk_i) begin
    slot_q <= slot_of(qp_args.qpn, NumQps);
    if (order_done_i && phase_q == Probe) begin
      slot_is_used_q <= probe_i.qp_exists;
      qp_exists_q    <= probe_i.qp_exists && probe_i.qpn == qp_args.qpn;
      qp_state_q     <= probe_i.state;
      is_draining_q  <= probe_i.is_draining;
      cqs_exist_q    <= cq_exists;

      window_is_used_q <= window_is_used_i;
      window_exists_q  <= window_exists_i;
      membership_q     <= membership_i;
    end
    if (order_done_i && phase_q == ProbeReceiveCq) cqs_exist_q <= cqs_exist_q && cq_exists;
    if (order_done_i && phase_q inside {Probe, ProbeSrq}) srq_exists_q <= srq_exists;
  end

  assign findings.window_is_used = window_is_used_q;
  assign findings.window_exists  = window_exists_q;
  assign findings.membership     = membership_q;

  assign findings.is_draining  = is_draining_q;
  assign findings.srq_exists   = srq_exists_q;
  assign findings.slot_is_used = slot_is_used_q;
  assign findings.qp_exists    = qp_exists_q;
  assign findings.qp_state     = qp_state_q;
  assign findings.cqs_exist    = cqs_exist_q;

  gw_ram #(.T(qp_type_e), .Depth(Slots)) u_qp_types (
    .clk_i,
    .we_i   (setup_o.create_qp),
    .waddr_i($clog2(Slots)'(slot_q)),
    .wdata_i(qp_type_e'(qp_args.qp_type)),
    .re_i   (phase_q == Probe),
    .raddr_i($clog2(Slots)'(slot_q)),
    .rdata_o(findings.qp_type)
  );

  gw_region_directory #(.NumRegions(NumRegions)) u_regions (
    .clk_i,
    .args_i       (region_args),
    .registers_i  (is_command(CommandRegMr)),
    .clears_i     (phase_q == Clear),
    .clear_index_i($clog2(NumRegions)'(ordered_q)),
    .look_up_i    (phase_q == Probe),
    .write_i      (setup_o.set_region),
    .region_o     (region),
    .is_used_o    (findings.region_is_used),
    .exists_o     (findings.region_exists)
  );

  gw_command_check #(
    .Multicast(Multicast), .NumCqs(NumCqs), .NumPages(NumPages), .MaxMtu(MaxMtu)
  ) u_check (
    .clk_i,
    .mailbox_i,
    .opcode_i      (opcode_q),
    .findings_i    (findings),
    .region_limit_i(region.limit),
    .result_o      (result)
  );

  // ---- Changing the tables

  logic applies, modifies, names_region;

  assign names_region = is_command(CommandRegMr) || is_command(CommandDeregMr);
  assign applies  = phase_q == Setup && is_accepted;
  assign modifies = applies && is_command(CommandModifyQp) && takes_attributes(modify_args.state);

  assign setup_o = '{
    set_gid:         applies && is_command(CommandSetGid),
    set_pkey:        applies && is_command(CommandSetPkey),
    set_page:        applies && is_command(CommandSetPage),
    set_region:      phase_q == Clear || (applies && names_region),
    allocate_window: applies && is_command(CommandAllocMw),
    free_window:     applies && is_command(CommandDeallocMw),
    create_eq:       applies && is_command(CommandCreateEq),
    create_qp:       applies && is_command(CommandCreateQp),
    modify_qp:       modifies,
    connect_qp:      modifies && modify_args.state == QpStateRtr,
    destroy_qp:      applies && is_command(CommandDestroyQp),
    attach:          applies && is_command(CommandAttachMcast),
    detach:          applies && is_command(CommandDetachMcast),
    slot:            slot_q,
    region:          region,
    args:            mailbox_i
  };

  // ---- Orders to the engine

  order_kind_e change;
  logic        orders_loss_q;

  always_comb begin
    case (opcode_q)
      8'(CommandCreateQp):   change = OrderCreateQp;
      8'(CommandModifyQp):   change = OrderModifyQp;
      8'(CommandDestroyQp):  change = OrderDestroyQp;
      8'(CommandCreateCq):   change = OrderCreateCq;
      8'(CommandDestroyCq):  change = OrderDestroyCq;
      8'(CommandCreateSrq):  change = OrderCreateSrq;
      8'(CommandArmSrq):     change = OrderArmSrq;
      8'(CommandDestroySrq): change = OrderDestroySrq;
      default:               change = OrderNothing;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (order_ready_i) order_valid_o <= 1'b0;
    if (phase_q == Clear && ordered_q != SweepW'(Sweep) && (!order_valid_o || order_ready_i)) begin
      order_valid_o <= 1'b1;
      order_o       <= '{kind: OrderClear, slot: slot_t'(ordered_q), cq: slot_t'(ordered_q)};
      ordered_q     <= ordered_q + 1'b1;
    end else if (phase_d != phase_q && phase_d inside {Probe, ProbeReceiveCq, ProbeSrq}) begin
      order_valid_o <= 1'b1;
      order_o       <= '{kind: OrderProbe, slot: slot_q, cq: cq};
    end else if (phase_q == Setup) begin
      order_valid_o <= 1'b1;
      order_o       <= '{kind: is_accepted ? change : OrderNothing, slot: slot_q, cq: cq};
    end else if (loss_valid_i && !orders_loss_q) begin
      order_valid_o <= 1'b1;
      order_o       <= loss_i;
    end
    orders_loss_q <= !rst_i && !order_done_i && (orders_loss_q || loss_valid_i);
    if (phase_q == Clear && order_done_i) cleared_q <= cleared_q + 1'b1;
    if (rst_i) begin
      order_valid_o <= 1'b0;
      ordered_q     <= '0;
      cleared_q     <= '0;
    end
  end
endmodule
