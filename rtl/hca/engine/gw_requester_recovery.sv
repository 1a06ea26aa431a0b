// Owns the requester's acknowledged PSN, retry counters and timer: takes responses and timeouts,
// and advances, rewinds or fails the QP.
module gw_requester_recovery
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic     clk_i,
  input  ticks_t   now_i,
  input  view_t    early_i,
  input  view_t    late_i,
  input  timer_t   ack_timer_i,
  output outcome_t outcome_o
);
  typedef enum logic [2:0] {
    Unusable,
    Ack,
    SequenceNak,
    RnrNak,
    FatalNak
  } response_e;

  typedef struct packed {
    response_e  response;
    wc_status_e fatal_status;
    logic       is_outstanding;
    logic       advances;
    logic       acks_all;
    logic       overtakes;  // acknowledges a packet that a rewind is about to send again
    psn_t       unacked_psn;
    logic       has_retry;
    logic       has_rnr_retry;
    ticks_t     rnr_deadline;
    logic       is_due;
  } facts_t;

  function automatic response_e classify(syndrome_t syndrome);
    if (syndrome <= SyndromeAck) return Ack;
    if (syndrome inside {[SyndromeRnrFirst : SyndromeRnrLast]}) return RnrNak;
    if (syndrome == SyndromeSequence) return SequenceNak;
    if (syndrome inside {[SyndromeInvalidRequest : SyndromeRemoteOperation]}) return FatalNak;
    return Unusable;
  endfunction

  function automatic wc_status_e status_of(syndrome_t fatal_nak);
    if (fatal_nak == SyndromeInvalidRequest) return WcStatusRemInvReqErr;
    return fatal_nak == SyndromeRemoteAccess ? WcStatusRemAccessErr : WcStatusRemOpErr;
  endfunction

  // ---- Early

  arrival_t   packet;
  completer_t completer;
  sender_t    sender;
  logic       is_arrival, is_ack;
  facts_t     facts_d, facts_q;

  assign packet     = early_i.job.arrival;
  assign completer  = early_i.qp.completer;
  assign sender     = early_i.qp.sender;
  assign is_arrival = early_i.job.kind == JobArrival;
  assign is_ack     = packet.syndrome <= SyndromeAck;

  always_comb begin
    facts_d.response = Unusable;
    if (packet.opcode == OpAcknowledge && packet.payload_length == '0) begin
      facts_d.response = classify(packet.syndrome);
    end
    facts_d.fatal_status   = status_of(packet.syndrome);
    facts_d.is_outstanding = !psn_precedes(packet.psn, completer.unacked_psn)
        && psn_precedes(packet.psn, sender.fresh_psn);
    facts_d.advances       = is_arrival && (is_ack || packet.psn != completer.unacked_psn);
    facts_d.acks_all       = packet.psn + 1'b1 == sender.fresh_psn;
    facts_d.overtakes      = !psn_precedes(packet.psn, sender.next_psn);
    facts_d.unacked_psn    = packet.psn + psn_t'(is_ack);
    facts_d.has_retry      = (facts_d.advances ? early_i.attributes.retry_limit : completer.retries) != '0;
    facts_d.has_rnr_retry  = (facts_d.advances ? early_i.attributes.rnr_retry_limit : completer.rnr_retries) != '0;
    facts_d.rnr_deadline   = now_i + ticks_t'(rnr_wait_ticks(5'(packet.syndrome)));
    facts_d.is_due         = completer.timer.is_running && has_passed(completer.timer.deadline, now_i);
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  function automatic outcome_t fail(outcome_t outcome, wc_status_e status);
    outcome.qp.state             = QpStateErr;
    outcome.qp.completer.failure = status;
    return outcome;
  endfunction

  function automatic outcome_t retry(outcome_t outcome);
    if (!facts_q.has_retry) begin
      outcome.counts[CounterRetryExceededErr] = 1'b1;
      return fail(outcome, WcStatusRetryExcErr);
    end
    outcome.qp.completer.retries         -= 1'b1;
    outcome.qp.completer.timer.is_running = 1'b0;
    outcome.qp.sender.in_step             = 1'b0;
    return outcome;
  endfunction

  function automatic outcome_t wait_for_receiver(outcome_t outcome);
    if (!facts_q.has_rnr_retry) begin
      outcome.counts[CounterRetryRnrExceededErr] = 1'b1;
      return fail(outcome, WcStatusRnrRetryExcErr);
    end
    if (late_i.attributes.rnr_retry_limit != RnrRetryForever) outcome.qp.completer.rnr_retries -= 1'b1;
    outcome.qp.completer.timer = '{is_running: 1'b1, is_rnr_wait: 1'b1, deadline: facts_q.rnr_deadline};
    outcome.qp.sender.in_step  = 1'b0;
    return outcome;
  endfunction

  logic in_rnr_wait;
  assign in_rnr_wait = late_i.qp.completer.timer.is_rnr_wait;

  function automatic outcome_t take_response(outcome_t outcome);
    outcome.wakes.schedule           = 1'b1;
    outcome.qp.completer.unacked_psn = facts_q.unacked_psn;
    if (facts_q.advances) begin
      outcome.wakes.complete           = 1'b1;
      outcome.qp.completer.retries     = late_i.attributes.retry_limit;
      outcome.qp.completer.rnr_retries = late_i.attributes.rnr_retry_limit;
    end

    unique case (facts_q.response)
      Ack: begin
        if (facts_q.overtakes) outcome.qp.sender.in_step = 1'b0;
        if (!in_rnr_wait) outcome.qp.completer.timer = ack_timer_i;
        if (!in_rnr_wait && facts_q.acks_all) outcome.qp.completer.timer.is_running = 1'b0;
      end
      SequenceNak: begin
        outcome.counts[CounterPacketSeqErr] = 1'b1;
        if (!in_rnr_wait) outcome = retry(outcome);
      end
      RnrNak: begin
        outcome.counts[CounterRcvdRnrErr] = 1'b1;
        if (!in_rnr_wait) outcome = wait_for_receiver(outcome);
      end
      default: outcome = fail(outcome, facts_q.fatal_status);
    endcase
    return outcome;
  endfunction

  function automatic outcome_t time_out(outcome_t outcome);
    outcome.step           = step(StepKindTimeout);
    outcome.wakes.schedule = 1'b1;
    if (in_rnr_wait) begin
      outcome.qp.completer.timer.is_running  = 1'b0;
      outcome.qp.completer.timer.is_rnr_wait = 1'b0;
      return outcome;
    end
    outcome.counts[CounterLocalAckTimeoutErr] = 1'b1;
    return retry(outcome);
  endfunction

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (late_i.job.kind == JobTimeout) begin
      if (facts_q.is_due && late_i.qp.state == QpStateRts) outcome_o = time_out(outcome_o);
    end else if (facts_q.is_outstanding && facts_q.response != Unusable) begin
      outcome_o = take_response(outcome_o);
    end else begin
      outcome_o.counts[CounterRxDropUnexpectedResponse] = 1'b1;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, packet, completer, sender};
endmodule
