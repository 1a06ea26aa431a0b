// Owns the state of every vNIC, and changes it for the guest's registers, the host's commands, the
// control queue and the queues' faults and interrupts.
//
// One access at a time. An access that takes memory away from the device stops the vNIC, and is
// answered only when memory has answered all that was under way. That wait never depends on the
// streams or the guest. Every change takes a turn of gw_virtio_queues, which orders all events.
module gw_virtio_manager import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2,
  parameter int unsigned Pairs = 2
) (
  input  logic                clk_i,
  input  logic                rst_i,
  output vnic_state_t         states_o[MaxVnics],
  output limit_t              default_limit_o,
  output logic [MaxVnics-1:0] refill_o,
  output logic                idle_o,
  output event_t              event_o,

  input  logic                access_valid_i,  // for one cycle
  input  access_t             access_i,
  input  block_t              record_i,
  output logic                read_done_o,
  output logic [31:0]         read_o,
  output logic                write_done_o,
  output vnic_result_e        result_o,
  output block_t              answer_o,

  input  logic                control_valid_i,
  output logic                control_ready_o,
  input  control_t            control_i,
  input  notice_t             notice_i,
  input  logic [MaxVnics-1:0] bus_errors_i,
  output logic [MaxVnics-1:0] halted_o,  // memory has failed it

  input  logic [MaxVnics-1:0] queues_busy_i,
  input  logic [MaxVnics-1:0] log_busy_i,
  input  logic [7:0]          backlog_i,  // frames that have come in and are not decided
  input  logic                frame_decided_i,

  output logic                setup_valid_o,
  input  logic                setup_ready_i,
  output setup_t              setup_o,
  input  ring_index_t         position_i,

  // The filter's blocks and the counters of vnic_o.
  output vnic_t               vnic_o,
  output logic [4:0]          index_o,
  input  block_t              block_i,
  output logic                write_block_o,
  output block_t              block_o,
  output logic                execute_o,
  input  frame_count_t        count_i,
  output logic                clear_count_o
);
  localparam int unsigned Queues = Vnics * (2 * Pairs + 1);

  typedef enum logic [2:0] {Idle, Plan, Await, Stop, Drain, Sweep, Commit} step_e;

  step_e step_q;
  access_t access_q;
  logic [4:0] sweep_q;  // counts through the queues, the filter's blocks and the counters
  logic [7:0] awaited_q;
  logic [MaxVnics-1:0] failed_q;
  logic granted, own_turn, sweeping, sweeps, commits, fails;

  // Control commands and bus errors go first, because a drain may be waiting for them.
  assign sweeping        = step_q == Sweep;
  assign setup_valid_o   = control_valid_i || failed_q != '0 || step_q inside {Stop, Sweep, Commit};
  assign granted         = setup_valid_o && setup_ready_i;
  assign control_ready_o = setup_ready_i;
  assign fails           = granted && !control_valid_i && failed_q != '0;
  assign own_turn        = granted && !control_valid_i && failed_q == '0;
  assign sweeps          = own_turn && sweeping;
  assign commits         = own_turn && step_q == Commit;

  always_comb begin
    vnic_o = access_q.vnic;
    for (int v = 0; v < Vnics; v++) begin
      if (failed_q[v]) vnic_o = vnic_t'(v);
    end
    if (control_valid_i) vnic_o = control_i.vnic;
  end

  // ---- What the access is to do

  logic [$bits(saved_queue_t)-1:0] queues_q[Queues];
  logic [$clog2(Queues)-1:0] slot;
  queue_number_t guest_number, host_number, number;
  saved_queue_t queue;
  vnic_state_t state;
  plan_t guest_plan, host_plan, plan;
  vnic_result_e result;
  block_t answer;
  logic [31:0] read;
  logic rings_valid, answers, writes_filter, sets_default, refills, commands, clears;

  assign state    = states_o[access_q.vnic];
  assign number   = sweeping ? sweep_q : access_q.is_command ? host_number : guest_number;
  assign slot     = $bits(slot)'(slot_of('{access_q.vnic, number}, Pairs));
  assign queue    = queues_q[slot];
  assign plan     = access_q.is_command ? host_plan : guest_plan;
  assign commands = commits && access_q.is_command;
  assign clears   = sweeps && plan.sweep != SweepRewind;

  gw_virtio_rings u_rings (
    .window_i(state.window),
    .queue_i (access_q.is_command ? record_i : queue),
    .valid_o (rings_valid),
    .rings_o (setup_o.rings)
  );

  gw_virtio_mmio u_mmio (
    .access_i     (access_q),
    .state_i      (state),
    .number_o     (guest_number),
    .queue_i      (queue),
    .rings_valid_i(rings_valid),
    .read_o       (read),
    .plan_o       (guest_plan)
  );

  gw_virtio_host #(.Vnics(Vnics), .Pairs(Pairs)) u_host (
    .record_i, .position_i, .count_i,
    .access_i       (access_q),
    .state_i        (state),
    .number_o       (host_number),
    .queue_i        (queue),
    .rings_valid_i  (rings_valid),
    .filter_block_i (block_i),
    .result_o       (result),
    .answers_o      (answers),
    .answer_o       (answer),
    .writes_filter_o(writes_filter),
    .sets_default_o (sets_default),
    .refills_o      (refills),
    .plan_o         (host_plan)
  );

  // ---- Queues, filter and counters

  logic is_built;
  assign is_built = number == ControlQueue || 32'(number) < 2 * Pairs;

  assign setup_o.queue    = '{access_q.vnic, number};
  assign setup_o.ready    = !sweeping && plan.queue.ready;
  assign setup_o.position = access_q.is_command && !sweeping ? plan.queue.position : '0;
  assign setup_o.kind     = commits ? plan.setup
      : !(sweeps && is_built) ? SetupNone : clears ? SetupLoad : SetupRewind;

  always_ff @(posedge clk_i) begin
    if ((clears && is_built) || (commits && plan.writes_queue)) begin
      queues_q[slot] <= clears ? '0 : plan.queue;
    end
  end

  assign index_o       = sweeping ? sweep_q : access_q.data[16+:5];
  assign block_o       = sweeping ? '0 : record_i;
  assign write_block_o = clears || (commands && writes_filter);
  assign clear_count_o = sweeps && plan.sweep == SweepAdd;
  assign execute_o     = granted && control_valid_i && !control_i.refused;

  // ---- The steps of an access

  logic drained;
  assign drained = !log_busy_i[access_q.vnic] && !(plan.stops && queues_busy_i[access_q.vnic]);

  always_ff @(posedge clk_i) begin
    unique case (step_q)
      Idle: begin
        access_q <= access_i;
        sweep_q  <= '0;
        if (access_valid_i) step_q <= Plan;
      end
      Plan: begin
        if (plan.awaits_frames) step_q <= Await;
        else if (plan.stops || plan.ends_log) step_q <= Stop;
        else step_q <= plan.sweep != SweepNone ? Sweep : Commit;
      end
      Await: if (awaited_q == '0) step_q <= Stop;
      Stop:  if (own_turn) step_q <= Drain;
      Drain: if (drained) step_q <= plan.sweep != SweepNone ? Sweep : Commit;
      Sweep: begin
        if (own_turn) sweep_q <= sweep_q + 1'b1;
        if (own_turn && sweep_q == SavedBlockControlQueue - 1'b1) step_q <= Commit;
      end
      default: if (own_turn) step_q <= Idle;
    endcase
    awaited_q    <= (step_q == Await ? awaited_q : backlog_i) - 8'(frame_decided_i);
    read_done_o  <= commits && !access_q.is_write;
    write_done_o <= commits && access_q.is_write;
    read_o       <= 32'(access_q.vnic) < Vnics ? read : '0;
    if (commands) result_o <= result;
    if (commands && answers) answer_o <= answer;
    if (commands && sets_default) default_limit_o <= limit_t'(record_i);
    failed_q <= (failed_q & ~(MaxVnics'(fails) << vnic_o)) | (bus_errors_i & ~halted_o);
    halted_o <= (halted_o & ~(MaxVnics'(clears) << vnic_o)) | bus_errors_i;
    if (rst_i) begin
      step_q   <= Idle;
      result_o <= VnicResultOk;
      {read_done_o, write_done_o, answer_o, default_limit_o, failed_q, halted_o} <= '0;
    end
  end

  assign idle_o = step_q == Idle && failed_q == '0;

  always_comb begin
    event_o = '{valid: granted, kind: EventAccess, queue: '{vnic_o, '0}, value: '0};
    if (control_valid_i) event_o.kind = EventExecute;
    else if (fails) event_o.kind = EventBusError;
    else if (step_q == Commit) event_o.queue = '0;
    else begin
      event_o.kind  = EventStop;
      event_o.valid = own_turn && step_q == Stop && plan.stops;
    end
  end

  // ---- The vNICs

  function automatic saved_device_t executed(saved_device_t device, control_t control);
    saved_device_t after = device;
    case (control.code)
      ControlPromiscuous:  after.promiscuous = control.value[7:0] != '0;
      ControlAllMulticast: after.all_multicast = control.value[7:0] != '0;
      ControlSetMac:       after.mac = control.value;
      ControlAckAnnounce:  after.announce = 1'b0;
      ControlSetPairs:     after.active_pairs = pairs_t'(control.value);
      ControlSetTable: begin
        after.addresses          = control.addresses;
        after.unicast_overflow   = control.unicast_overflow;
        after.multicast_overflow = control.multicast_overflow;
      end
      default: ;
    endcase
    after.generation += 8'(control.code inside {ControlSetMac, ControlAckAnnounce});
    return after;
  endfunction

  vnic_t changed;
  vnic_state_t next;
  logic changes;

  assign changed = granted ? vnic_o : notice_i.vnic;
  assign changes = granted || notice_i.interrupts || notice_i.fault != VnicFaultNone;

  always_comb begin
    next = states_o[changed];
    if (commits) begin
      next          = plan.state;
      next.stopping = 1'b0;
    end else if (own_turn && step_q == Stop) begin
      next.stopping = plan.stops;
      next.logging  = next.logging && !plan.ends_log;
    end else if (execute_o) begin
      next.device = executed(next.device, control_i);
    end else begin
      next.device = with_fault(next.device, fails ? VnicFaultBus : notice_i.fault);
      next.device.interrupt_status[InterruptUsed] |= notice_i.interrupts;
    end
  end

  for (genvar v = 0; v < MaxVnics; v++) begin : gen_vnic
    if (v < Vnics) begin : gen_built
      always_ff @(posedge clk_i) begin
        if (rst_i) states_o[v] <= '0;
        else if (changes && changed == v) states_o[v] <= next;
      end
    end else begin : gen_absent
      assign states_o[v] = '0;
    end

    assign refill_o[v] = commands
        && (sets_default ? !states_o[v].has_limit : refills && access_q.vnic == v);
  end
endmodule
