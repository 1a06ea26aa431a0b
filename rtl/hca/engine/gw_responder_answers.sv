// Owns the responder's READs and atomics: remembers each for its duplicates, gives the planner
// turns to answer them in the order of their acceptance, and sends or discards the plans.
module gw_responder_answers
  import gw_context_pkg::*;
  import gw_dcqcn_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic       clk_i,
  input  view_t      early_i,
  input  view_t      late_i,
  input  request_e   verdict_i,
  input  pace_t      pace_i,
  output outcome_t   outcome_o,
  output logic       updates_served_o,
  output served_t    served_o,
  output logic       starts_turn_o,
  output turn_t      turn_o,
  output departure_t departure_o
);
  typedef struct packed {
    logic    ring_is_full;
    logic    is_on_its_way;  // the answer still owed has yet to reach the duplicate's PSN
    logic    precedes_tail;
    logic    has_landed;
    cursor_t cursor;
    tally_t  records;
    psn_t    next_psn;
    logic    plan_is_current;
  } facts_t;

  // ---- Early

  answerer_t answerer;
  served_t   record;
  tally_t    open_count, landed_count;
  logic      is_first_answer;
  facts_t    facts_d, facts_q;

  assign answerer     = early_i.qp.answerer;
  assign record       = early_i.linked.served;
  assign open_count   = answerer.head - answerer.tail;
  assign landed_count = answerer.landed - early_i.served_index;
  assign is_first_answer =
      tally_t'(early_i.served_index - answerer.answered) < tally_t'(MaxRdAtomic);

  always_comb begin
    facts_d.ring_is_full = open_count == tally_t'(MaxRdAtomic);
    facts_d.is_on_its_way = record.is_owed
        && psn_precedes(record.next_psn, early_i.job.arrival.psn);
    facts_d.precedes_tail = early_i.job.arrival.searches > open_count;
    facts_d.has_landed = early_i.served_index != answerer.landed && !early_i.qp.acker.is_silenced;
    facts_d.plan_is_current = answerer.in_step && early_i.job.plan.epoch == answerer.epoch
        && !early_i.qp.acker.is_silenced;

    // The records after a first answer are all owed whole, so one turn may take several. Their PSNs
    // need not follow each other, and are filled in here and not by the planner.
    facts_d.records = landed_count < tally_t'(TurnLength) ? landed_count : tally_t'(TurnLength);
    if (!is_first_answer) facts_d.records = 1;
    facts_d.next_psn = record.next_psn + 1'b1;

    facts_d.cursor = '{
      index:        ring_index_t'(early_i.served_index),
      psn:          '0,
      packets_done: record.next_psn - record.answer_psn
    };
    if (answerer.in_step && answerer.planned.packets_done != '0) begin
      facts_d.cursor.packets_done = answerer.planned.packets_done;
    end
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  answerer_t current;
  served_t   served;
  arrival_t  request;
  plan_t     plan;
  logic      is_new, is_repeat, is_denied, plan_is_good;

  assign current      = late_i.qp.answerer;
  assign served       = late_i.linked.served;
  assign request      = late_i.job.arrival;
  assign plan         = late_i.job.plan;
  assign is_new       = verdict_i == RequestServe;
  assign is_repeat    = verdict_i == RequestRepeat && !facts_q.is_on_its_way;
  assign is_denied    = plan.message.status != WcStatusSuccess;
  assign plan_is_good = !is_denied && !plan.read_failed;

  // The oldest record gives way to a new one, even if a duplicate's answer to it is still owed.
  function automatic outcome_t accept(outcome_t outcome);
    outcome.qp.answerer.head = current.head + 1'b1;
    if (!(facts_q.ring_is_full && served.is_owed))
      outcome.qp.answerer.owed_count = current.owed_count + 1'b1;
    if (current.remembered < late_i.attributes.max_served)
      outcome.qp.answerer.remembered = current.remembered + 1'b1;
    else outcome.qp.answerer.remembered = late_i.attributes.max_served;
    if (facts_q.ring_is_full) begin
      outcome.qp.answerer.tail    = current.tail + 1'b1;
      outcome.qp.answerer.in_step = 1'b0;
    end
    return outcome;
  endfunction

  function automatic outcome_t answer_again(outcome_t outcome);
    if (!served.is_owed) outcome.qp.answerer.owed_count = current.owed_count + 1'b1;
    if (facts_q.precedes_tail) outcome.qp.answerer.tail = late_i.served_index;
    outcome.qp.answerer.in_step = 1'b0;
    outcome.wakes.answer        = 1'b1;
    return outcome;
  endfunction

  function automatic outcome_t schedule(outcome_t outcome);
    outcome.qp.queued.answer = starts_turn_o;  // until the turn ends
    if (starts_turn_o) begin
      outcome.qp.answerer.in_step = 1'b1;
      outcome.qp.answerer.epoch   = turn_o.epoch;
    end else if (facts_q.has_landed && !served.is_owed) begin  // step over it
      outcome.wakes.answer = 1'b1;
      if (current.in_step) outcome.qp.answerer.planned.index = current.planned.index + 1'b1;
      else outcome.qp.answerer.tail = current.tail + 1'b1;
    end
    return outcome;
  endfunction

  function automatic outcome_t send(outcome_t outcome);
    outcome.step                    = step(StepKindAnswer);
    outcome.counts[CounterSentPkts] = 1'b1;
    if (!plan_is_good) begin
      outcome.qp.state                              = QpStateErr;
      outcome.qp.acker.is_silenced                  = 1'b1;
      outcome.qp.acker.owes                         = 1'b0;
      outcome.events.qp_access_error                = is_denied;
      outcome.events.qp_fatal                       = !is_denied;
      outcome.counts[CounterRespRemoteAccessErrors] = is_denied;
      outcome.counts[CounterRespOperationErrors]    = !is_denied;
      outcome.counts[CounterDmaError]               = !is_denied;
    end else if (plan.last) begin
      outcome.qp.answerer.tail       = late_i.served_index + 1'b1;
      outcome.qp.answerer.owed_count = current.owed_count - 1'b1;
      outcome.wakes.respond          = late_i.qp.acker.owes;
      if (late_i.served_index == current.answered)
        outcome.qp.answerer.answered = current.answered + 1'b1;
    end
    return outcome;
  endfunction

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    unique case (late_i.job.kind)
      JobArrival: begin
        if (is_new) outcome_o = accept(outcome_o);
        else if (is_repeat) outcome_o = answer_again(outcome_o);
      end
      JobAnswer: outcome_o = schedule(outcome_o);
      JobTurnEnd: begin
        outcome_o.qp.answerer.planned = late_i.job.turn_end.cursor;
        outcome_o.qp.queued.answer    = 1'b0;
        outcome_o.wakes.answer        = 1'b1;
      end
      default: if (facts_q.plan_is_current) outcome_o = send(outcome_o);
    endcase
  end

  always_comb begin
    served_o = served;
    if (late_i.job.kind == JobArrival) begin
      updates_served_o    = is_new || is_repeat;
      served_o.is_owed    = 1'b1;
      served_o.answer_psn = request.psn;
      served_o.next_psn   = request.psn;
      served_o.msn        = late_i.qp.receiver.msn + msn_t'(is_new);
      if (is_new) begin
        served_o.first_psn = request.psn;
        served_o.end_psn   = request.end_psn;
        served_o.is_atomic = request.traits.is_atomic;
      end
    end else begin
      updates_served_o  = facts_q.plan_is_current;
      served_o.is_owed  = !plan.last;
      served_o.next_psn = facts_q.next_psn;
    end
  end

  assign starts_turn_o = late_i.job.kind == JobAnswer && facts_q.has_landed && served.is_owed
      && !pace_i.is_held;

  assign turn_o = '{
    slot:      late_i.job.slot,
    is_answer: 1'b1,
    epoch:     current.in_step ? current.epoch : current.epoch + 1'b1,
    cursor:    facts_q.cursor,
    wqes:      turn_count_t'(facts_q.records),
    mtu:       late_i.attributes.mtu,
    budget:    pace_i.budget
  };

  operation_e operation;

  always_comb begin
    if (!plan_is_good) operation = OpAcknowledge;
    else if (served.is_atomic) operation = OpAtomicAcknowledge;
    else if (plan.first) operation = plan.last ? OpReadResponseOnly : OpReadResponseFirst;
    else operation = plan.last ? OpReadResponseLast : OpReadResponseMiddle;

    departure_o          = departure_of(plan, facts_q.plan_is_current && plan_is_good);
    departure_o.sends    = facts_q.plan_is_current;
    departure_o.opcode   = {ServiceRc, operation};
    departure_o.psn      = served.next_psn;
    departure_o.msn      = served.msn;
    departure_o.syndrome = SyndromeAck;
    if (!plan_is_good)
      departure_o.syndrome = is_denied ? SyndromeRemoteAccess : SyndromeRemoteOperation;
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, answerer, record, current, request, plan, pace_i};
endmodule
