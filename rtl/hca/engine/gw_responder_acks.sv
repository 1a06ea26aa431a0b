// Owns the responder's ACKs and NAKs, which become owed when the payloads before them have landed.
// A QP owes at most one, and a later one replaces it, so that receiving never waits for the wire.
module gw_responder_acks
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic       clk_i,
  input  view_t      early_i,
  input  view_t      late_i,
  output outcome_t   outcome_o,
  output departure_t departure_o
);
  // ---- Early

  response_t offered;
  acker_t    acker;
  answerer_t answerer;
  logic      keeps_nak_q;  // the ACK of a duplicate says less than the NAK that it would replace
  logic      is_in_turn, sends_owed_q, sends_offered_q;
  msn_t      offered_msn_q;

  assign offered  = early_i.job.landing.receipt.response;
  assign acker    = early_i.qp.acker;
  assign answerer = early_i.qp.answerer;

  // Responses leave in PSN order, so the answers that have landed go first.
  assign is_in_turn = answerer.owed_count == tally_t'(answerer.head - answerer.landed);

  always_ff @(posedge clk_i) begin
    keeps_nak_q <= acker.owes && acker.owed.syndrome != SyndromeAck
        && offered.syndrome == SyndromeAck && psn_precedes(offered.psn, acker.owed.psn);
    offered_msn_q <= offered.msn + msn_t'(early_i.job.landing.receipt.ends_message);
    sends_owed_q <= early_i.job.kind == JobRespond && acker.owes
        && (is_in_turn || acker.is_silenced);
    sends_offered_q <= early_i.job.kind == JobLanding && early_i.job.may_send && is_in_turn
        && early_i.job.landing.receipt.responds && !early_i.job.landing.failed
        && !acker.owes && !acker.is_silenced;
  end

  // ---- Late

  receipt_t  receipt;
  acker_t    current;
  logic      is_reliable;
  response_t landed, sent;

  assign receipt     = late_i.job.landing.receipt;
  assign current     = late_i.qp.acker;
  assign is_reliable = late_i.attributes.service == ServiceRc;

  assign landed = '{
    syndrome: receipt.response.syndrome,
    psn:      receipt.response.psn,
    msn:      offered_msn_q
  };
  assign sent = sends_owed_q ? current.owed : landed;

  function automatic outcome_t fail(outcome_t outcome);
    outcome.qp.state                           = QpStateErr;
    outcome.qp.acker.is_silenced               = 1'b1;
    outcome.qp.acker.owes                      = is_reliable;
    outcome.qp.acker.owed                      = receipt.response;
    outcome.qp.acker.owed.syndrome             = SyndromeRemoteOperation;
    outcome.counts[CounterDmaError]            = 1'b1;
    outcome.counts[CounterRespOperationErrors] = is_reliable;
    outcome.counts[CounterRxDropUnreliable]    = !is_reliable;
    // A SEND reports through its completion.
    outcome.qp.acker.lost_send = receipt.cargo == CargoSend;
    outcome.events.qp_fatal    = receipt.cargo != CargoSend;
    return outcome;
  endfunction

  function automatic outcome_t land(outcome_t outcome);
    if (current.owes) outcome.step = step(StepKindCoalesce);
    outcome.wakes.respond = receipt.responds || late_i.job.landing.failed;
    if (late_i.job.landing.failed) return fail(outcome);

    outcome.qp.acker.owes = receipt.responds;  // an answer acknowledges all before it
    if (!receipt.responds) begin
      outcome.qp.answerer.landed              = late_i.qp.answerer.landed + 1'b1;
      outcome.wakes.answer                    = 1'b1;
      outcome.counts[CounterRxAtomicRequests] = receipt.cargo == CargoAtomic;
    end else if (!keeps_nak_q) begin
      outcome.qp.acker.owed = landed;
    end
    return outcome;
  endfunction

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (late_i.job.kind == JobRespond) outcome_o.qp.queued.respond = 1'b0;

    if (departure_o.sends) begin
      outcome_o.qp.acker.owes           = 1'b0;
      outcome_o.step                    = step(StepKindRespond);
      outcome_o.counts[CounterSentPkts] = 1'b1;
    end else if (late_i.job.kind == JobLanding && !current.is_silenced) begin
      outcome_o = land(outcome_o);
    end
  end

  assign departure_o = '{
    slot:     late_i.job.slot,
    sends:    sends_owed_q || sends_offered_q,
    opcode:   {ServiceRc, OpAcknowledge},
    psn:      sent.psn,
    syndrome: sent.syndrome,
    msn:      sent.msn,
    default:  '0
  };

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, offered, answerer, acker, receipt, current};
endmodule
