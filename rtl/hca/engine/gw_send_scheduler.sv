// Owns the planner's view of a send queue: takes doorbells, and hands out turns. A QP has one turn
// at a time and then goes to the back of the queue, so a long message holds up no other QP.
module gw_send_scheduler
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic     clk_i,
  input  view_t    early_i,
  input  view_t    late_i,
  input  logic     head_is_done_i,
  output outcome_t outcome_o,
  output logic     starts_turn_o,
  output turn_t    turn_o
);
  // A turn's packets must keep the unacknowledged PSNs within half of all.
  localparam psn_t MaxPsnsAhead = psn_t'(1 << (PsnW - 2));

  typedef struct packed {
    logic        doorbell_fits;
    cursor_t     cursor;
    ring_index_t waiting;
    logic        has_room;
  } facts_t;

  // ---- Early

  sender_t     sender;
  completer_t  completer;
  ring_index_t limit, posted, posted_before;
  facts_t      facts_d, facts_q;

  assign sender        = early_i.qp.sender;
  assign completer     = early_i.qp.completer;
  assign limit         = sender.fault == WcStatusSuccess ? sender.producer : sender.fault_index;
  assign posted        = early_i.job.doorbell.value - completer.head_index;
  assign posted_before = sender.producer - completer.head_index;

  always_comb begin
    facts_d.doorbell_fits = posted >= posted_before
        && posted <= ring_index_t'(1) << early_i.attributes.log_send_size;

    if (sender.in_step) begin
      facts_d.cursor   = sender.planned;
      facts_d.has_room = !sender.at_fault
          && ring_index_t'(sender.planned.index - completer.head_index) <= ring_index_t'(SendWindow - TurnLength)
          && psn_t'(sender.planned.psn - completer.unacked_psn) < MaxPsnsAhead;
    end else begin
      facts_d.cursor = '{
        index:        completer.head_index,
        psn:          completer.unacked_psn,
        packets_done: completer.unacked_psn - completer.head_psn
      };
      facts_d.has_room = !completer.timer.is_rnr_wait;
    end
    facts_d.waiting = limit - facts_d.cursor.index;
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  sender_t current;
  logic    may_start;

  assign current = late_i.qp.sender;

  // After a rewind the oldest unacknowledged PSN must lie in the head WQE, so completions go first.
  assign may_start = late_i.qp.state == QpStateRts && facts_q.has_room && facts_q.waiting != '0
      && (current.in_step || !head_is_done_i);

  always_comb begin
    turn_o = '{
      slot:   late_i.job.slot,
      epoch:  current.in_step ? current.epoch : current.epoch + 1'b1,
      cursor: facts_q.cursor,
      wqes:   turn_count_t'(facts_q.waiting),
      mtu:    late_i.attributes.mtu
    };
    if (facts_q.cursor.packets_done != '0) turn_o.wqes = 1;  // a long message may fill the turn
    else if (facts_q.waiting >= ring_index_t'(TurnLength)) turn_o.wqes = turn_count_t'(TurnLength);
  end

  always_comb begin
    outcome_o     = unchanged(late_i.qp);
    starts_turn_o = 1'b0;

    unique case (late_i.job.kind)
      JobSchedule: begin
        starts_turn_o                = may_start;
        outcome_o.qp.queued.schedule = may_start;  // until the turn ends
        if (may_start && !current.in_step) begin
          outcome_o.qp.sender.in_step  = 1'b1;
          outcome_o.qp.sender.at_fault = 1'b0;
          outcome_o.qp.sender.epoch    = turn_o.epoch;
          outcome_o.qp.sender.next_psn = late_i.qp.completer.unacked_psn;
        end
      end

      JobTurnEnd: begin
        outcome_o.qp.sender.planned  = late_i.job.turn_end;
        outcome_o.qp.queued.schedule = 1'b0;
        outcome_o.wakes.schedule     = 1'b1;
      end

      default: begin
        if (late_i.qp.state inside {QpStateRts, QpStateErr} && facts_q.doorbell_fits) begin
          outcome_o.qp.sender.producer = late_i.job.doorbell.value;
          outcome_o.wakes.schedule     = late_i.qp.state == QpStateRts;
          outcome_o.wakes.complete     = late_i.qp.state == QpStateErr;
        end else begin
          outcome_o.counts[CounterBadDoorbell] = 1'b1;
        end
      end
    endcase
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, sender, completer, current};
endmodule
