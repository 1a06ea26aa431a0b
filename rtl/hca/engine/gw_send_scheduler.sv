// Owns the planner's view of a send queue: takes doorbells, and hands out turns. A QP has one turn
// at a time and then goes to the back of the queue, so a long message holds up no other QP.
module gw_send_scheduler
  import gw_context_pkg::*;
  import gw_dcqcn_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned SendWindow = 64
) (
  input  logic     clk_i,
  input  view_t    early_i,
  input  view_t    late_i,
  input  logic     head_is_acked_i,
  input  pace_t    pace_i,
  output outcome_t outcome_o,
  output logic     starts_turn_o,
  output turn_t    turn_o
);
  typedef logic [$clog2(SendWindow):0] window_t;

  typedef struct packed {
    logic        takes_doorbell;
    logic        may_start;
    cursor_t     cursor;
    ring_index_t waiting;
    window_t     room;
    window_t     appetite;  // WQEs that are fetched and do not fit the turn are wasted
  } facts_t;

  // ---- Early

  sender_t     sender;
  completer_t  completer;
  ring_index_t limit, posted, posted_before;
  logic        is_doorbell, has_turn, is_free, is_short;
  facts_t      facts_d, facts_q;

  assign sender = early_i.qp.sender;
  assign completer = early_i.qp.completer;
  assign is_doorbell = early_i.job.kind == JobDoorbell && early_i.job.doorbell.kind == DoorbellSend;
  assign posted = early_i.job.doorbell.value - completer.head_index;
  assign posted_before = sender.producer - completer.head_index;
  assign is_short = early_i.qp.congestion.pacer.is_filling
      && early_i.qp.congestion.pacer.credit < credit_t'(TurnLength * SmallBytes << FractionW);

  assign has_turn = is_doorbell ? early_i.job.may_send && !early_i.qp.queued.schedule
                                : early_i.job.kind == JobSchedule;

  always_comb begin
    if (sender.fault != WcStatusSuccess) limit = sender.fault_index;
    else limit = is_doorbell ? early_i.job.doorbell.value : sender.producer;

    if (!sender.in_step) begin
      is_free = !completer.timer.is_rnr_wait;
      facts_d.cursor = '{
        index:        completer.head_index,
        psn:          completer.unacked_psn,
        packets_done: completer.unacked_psn - completer.head_psn
      };
    end else if (sender.is_halted) begin
      is_free        = !sender.is_stalled;
      facts_d.cursor = '{index: sender.halt_index, psn: sender.next_psn, packets_done: '0};
    end else begin
      is_free        = psn_t'(sender.planned.psn - completer.unacked_psn) < MaxPsnsAhead;
      facts_d.cursor = sender.planned;
    end

    facts_d.takes_doorbell = early_i.qp.state inside {[QpStateRts : QpStateErr]}
        && posted >= posted_before
        && posted <= ring_index_t'(1) << early_i.attributes.log_send_size;
    facts_d.may_start = has_turn && is_free && sends_requests(early_i.qp.state)
        && limit != facts_d.cursor.index;
    facts_d.waiting = limit - facts_d.cursor.index;
    facts_d.room =
        window_t'(completer.head_index) + window_t'(SendWindow) - window_t'(facts_d.cursor.index);

    if (facts_d.cursor.packets_done != '0) facts_d.appetite = 1;
    else if (sender.sends_small && !is_short) facts_d.appetite = window_t'(SendWindow / 2);
    else facts_d.appetite = window_t'(TurnLength);
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  sender_t current;
  logic    starts_epoch;
  window_t wanted;

  assign current      = late_i.qp.sender;
  assign starts_epoch = !current.in_step || current.is_halted;
  assign wanted       = facts_q.room < facts_q.appetite ? facts_q.room : facts_q.appetite;

  // After a rewind the oldest unacknowledged PSN must lie in the head WQE, so completions go first.
  assign starts_turn_o = facts_q.may_start && facts_q.room != '0 && !pace_i.is_held
      && (current.in_step || !head_is_acked_i)
      && (late_i.job.kind == JobSchedule || facts_q.takes_doorbell);

  assign turn_o = '{
    slot:      late_i.job.slot,
    is_answer: 1'b0,
    epoch:     current.epoch + epoch_t'(starts_epoch),
    cursor:    facts_q.cursor,
    wqes:      facts_q.waiting < ring_index_t'(wanted)
        ? turn_count_t'(facts_q.waiting) : turn_count_t'(wanted),
    mtu:       late_i.attributes.mtu,
    budget:    pace_i.budget
  };

  always_comb begin
    outcome_o = unchanged(late_i.qp);

    if (late_i.job.kind == JobSchedule) begin
      outcome_o.qp.queued.schedule = 1'b0;
    end else if (late_i.job.kind == JobTurnEnd) begin
      outcome_o.qp.sender.planned     = late_i.job.turn_end.cursor;
      outcome_o.qp.sender.sends_small = late_i.job.turn_end.was_small;
      outcome_o.qp.queued.schedule    = 1'b0;
      outcome_o.wakes.schedule        = 1'b1;
    end else if (facts_q.takes_doorbell) begin
      outcome_o.qp.sender.producer = late_i.job.doorbell.value;
      outcome_o.wakes.schedule     = sends_requests(late_i.qp.state);
      outcome_o.wakes.complete     = flushes_sends(late_i.qp.state);
    end else begin
      outcome_o.counts[CounterBadDoorbell] = 1'b1;
    end

    if (starts_turn_o) outcome_o.qp.queued.schedule = 1'b1;  // until the turn ends
    if (starts_turn_o && starts_epoch) begin
      outcome_o.qp.sender.in_step   = 1'b1;
      outcome_o.qp.sender.is_behind = current.is_behind || !current.in_step;
      outcome_o.qp.sender.is_halted = 1'b0;
      outcome_o.qp.sender.epoch     = turn_o.epoch;
      outcome_o.qp.sender.next_psn  = facts_q.cursor.psn;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, sender, completer, current, pace_i};
endmodule
