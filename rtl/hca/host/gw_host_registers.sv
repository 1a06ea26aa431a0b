// The AXI4-Lite registers: capabilities, the command mailbox, doorbells, DCQCN and counters.
// A doorbell write is answered once it has a place in the queue, so none is ever lost.
module gw_host_registers
  import gw_dcqcn_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_hca_regs_pkg::*;
  import gw_host_pkg::*;
  import gw_roce_pkg::*;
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
  output mac_t            mac_o,
  output dcqcn_t          dcqcn_o,
  output logic            command_start_o,
  output logic [7:0]      command_opcode_o,
  output mailbox_t        mailbox_o,
  input  command_status_t command_status_i,
  output logic            doorbell_valid_o,
  input  logic            doorbell_ready_i,
  output doorbell_t       doorbell_o,
  input  counts_t [1:0]   counts_i,

  input  logic [15:0] s_axil_awaddr,
  input  logic [2:0]  s_axil_awprot,
  input  logic        s_axil_awvalid,
  output logic        s_axil_awready,
  input  logic [31:0] s_axil_wdata,
  input  logic [3:0]  s_axil_wstrb,
  input  logic        s_axil_wvalid,
  output logic        s_axil_wready,
  output logic [1:0]  s_axil_bresp,
  output logic        s_axil_bvalid,
  input  logic        s_axil_bready,
  input  logic [15:0] s_axil_araddr,
  input  logic [2:0]  s_axil_arprot,
  input  logic        s_axil_arvalid,
  output logic        s_axil_arready,
  output logic [31:0] s_axil_rdata,
  output logic [1:0]  s_axil_rresp,
  output logic        s_axil_rvalid,
  input  logic        s_axil_rready
);
  gw_hca_regs__in_t  to_bus;
  gw_hca_regs__out_t from_bus;

  gw_hca_regs u_regs (.clk(clk_i), .rst(rst_i), .hwif_in(to_bus), .hwif_out(from_bus), .*);

  localparam int unsigned CounterSlots = $size(from_bus.counters);
  localparam int unsigned CounterW     = $clog2(CounterSlots);

  // ---- Settings and commands

  assign mac_o = mac_from_record({from_bus.mac_high.value.value, from_bus.mac_low.value.value});
  assign command_start_o  = from_bus.command_start.req;
  assign command_opcode_o = from_bus.command_start.wr_data.opcode;

  for (genvar i = 0; i < $size(from_bus.command_args); i++) begin : gen_mailbox
    assign mailbox_o[32*i+:32] = from_bus.command_args[i].value.value;
  end

  function automatic period_t at_least_one(period_t ticks);
    return ticks | period_t'(ticks == '0);
  endfunction

  assign dcqcn_o = '{
    notifies:            from_bus.dcqcn_control.notify.value,
    reacts:              from_bus.dcqcn_control.react.value,
    cnp_dscp:            from_bus.dcqcn_control.cnp_dscp.value,
    cnp_priority:        from_bus.dcqcn_control.cnp_priority.value,
    cnp_interval:        at_least_one(from_bus.dcqcn_times.cnp_interval.value),
    alpha_period:        at_least_one(from_bus.dcqcn_times.alpha_period.value),
    increase_period:     at_least_one(from_bus.dcqcn_times.increase_period.value),
    gain_shift:          from_bus.dcqcn_steps.gain_shift.value,
    fast_recovery_steps: from_bus.dcqcn_steps.fast_recovery_steps.value,
    increase_bytes:      from_bus.dcqcn_increase_bytes.value.value,
    line_rate:           from_bus.dcqcn_line_rate.value.value,
    min_rate:            from_bus.dcqcn_min_rate.value.value,
    additive_step:       from_bus.dcqcn_additive_step.value.value,
    hyper_step:          from_bus.dcqcn_hyper_step.value.value
  };

  // ---- Doorbells. Each has its queue in the high half and its value in the low.

  doorbell_t rung;
  logic      rings, doorbell_taken;

  function automatic doorbell_kind_e if_within(int unsigned queues, doorbell_kind_e kind);
    return 32'(from_bus.send_doorbell.wr_data.queue) < queues ? kind : DoorbellDead;
  endfunction

  // The register block shows the written word at every doorbell alike.
  assign {rung.number, rung.value} = from_bus.send_doorbell.wr_data;

  always_comb begin
    rings     = 1'b1;
    rung.kind = DoorbellDead;
    if (from_bus.send_doorbell.req) rung.kind = if_within(NumQps + 1, DoorbellSend);
    else if (from_bus.receive_doorbell.req) rung.kind = if_within(NumQps + 1, DoorbellReceive);
    else if (from_bus.srq_doorbell.req) rung.kind = if_within(NumSrqs, DoorbellSrq);
    else if (from_bus.cq_doorbell.req) rung.kind = if_within(NumCqs, DoorbellCq);
    else if (from_bus.cq_arm.req) rung.kind = if_within(NumCqs, DoorbellArm);
    else if (from_bus.event_doorbell.req) rung.kind = DoorbellEvent;
    else rings = 1'b0;
  end

  assign doorbell_taken = doorbell_valid_o && doorbell_ready_i;

  always_ff @(posedge clk_i) begin
    doorbell_valid_o <= !rst_i && (rings || (doorbell_valid_o && !doorbell_ready_i));
    if (rings) doorbell_o <= rung;
  end

  // ---- Counters

  logic                counter_read, counter_done;
  logic [CounterW-1:0] counter_index;
  logic [31:0]         counter_value;

  always_comb begin
    counter_read  = 1'b0;
    counter_index = '0;
    for (int i = 0; i < CounterSlots; i++) begin
      counter_read |= from_bus.counters[i].req;
      if (from_bus.counters[i].req) counter_index |= CounterW'(i);
    end
  end

  gw_counters #(.ReadIndexW(CounterW)) u_counters (
    .clk_i,
    .rst_i,
    .counts_i,
    .read_i      (counter_read),
    .read_index_i(counter_index),
    .read_done_o (counter_done),
    .read_value_o(counter_value)
  );

  // ---- What the bus reads. It has one access open at a time, so one answer serves a whole group.

  always_comb begin
    to_bus.features.present.next        = Features | (Multicast ? 32'(FeatureMulticast) : '0);
    to_bus.table_sizes.log_qps.next     = 5'($clog2(NumQps));
    to_bus.table_sizes.log_cqs.next     = 5'($clog2(NumCqs));
    to_bus.table_sizes.log_srqs.next    = 5'($clog2(NumSrqs));
    to_bus.table_sizes.log_regions.next = 5'($clog2(NumRegions));
    to_bus.table_sizes.log_windows.next = 5'($clog2(NumWindows));
    to_bus.table_sizes.log_pages.next   = 5'($clog2(NumPages));
    to_bus.limits.max_mtu.next          = mtu_code(MaxMtu);
    to_bus.limits.max_sge.next          = 4'(MaxSge);
    to_bus.limits.max_rd_atomic.next    = 8'(MaxRdAtomic);
    to_bus.limits.gids.next             = 8'(NumGids);
    to_bus.limits.pkeys.next            = 8'(NumPkeys);

    to_bus.command_start.wr_ack         = command_start_o;
    to_bus.command_status.busy.next     = command_status_i.busy;
    to_bus.command_status.result.next   = 4'(command_status_i.result);
    to_bus.command_status.qp_state.next = command_status_i.qp_state;
    to_bus.command_status.draining.next = command_status_i.draining;
    to_bus.qp_rate.value.next           = command_status_i.rate;

    to_bus.send_doorbell.wr_ack    = doorbell_taken;
    to_bus.receive_doorbell.wr_ack = doorbell_taken;
    to_bus.srq_doorbell.wr_ack     = doorbell_taken;
    to_bus.cq_doorbell.wr_ack      = doorbell_taken;
    to_bus.cq_arm.wr_ack           = doorbell_taken;
    to_bus.event_doorbell.wr_ack   = doorbell_taken;

    for (int i = 0; i < CounterSlots; i++) begin
      to_bus.counters[i].rd_ack  = counter_done;
      to_bus.counters[i].rd_data = counter_value;
    end
  end
endmodule
