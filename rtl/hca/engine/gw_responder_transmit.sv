// Owns the responder's transmit side. A QP owes at most one ACK or NAK, and a later one replaces
// it, so that receiving never waits for the wire.
module gw_responder_transmit
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic       clk_i,
  input  view_t      early_i,
  input  view_t      late_i,
  output outcome_t   outcome_o,
  output logic       departs_o,
  output departure_t departure_o
);
  // ---- Early

  response_t offered, held;
  logic      keeps_nak_q;  // the ACK of a duplicate says less than the NAK that it would replace

  assign offered = early_i.job.landing.receipt.response;
  assign held    = early_i.qp.answerer.owed;

  always_ff @(posedge clk_i) begin
    keeps_nak_q <= early_i.qp.answerer.owes && held.syndrome != SyndromeAck
        && offered.syndrome == SyndromeAck && psn_precedes(offered.psn, held.psn);
  end

  // ---- Late

  landing_t  landing;
  answerer_t current;

  assign landing = late_i.job.landing;
  assign current = late_i.qp.answerer;

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    departs_o = 1'b0;

    if (late_i.job.kind == JobRespond) begin
      outcome_o.qp.queued.respond = 1'b0;
      outcome_o.qp.answerer.owes  = 1'b0;
      departs_o                   = current.owes;
      if (current.owes) outcome_o.step = step(StepKindRespond);
      outcome_o.counts[CounterSentPkts] = current.owes;
    end else if (!current.is_silenced) begin
      outcome_o.qp.answerer.owes = 1'b1;
      outcome_o.wakes.respond    = 1'b1;
      if (current.owes) outcome_o.step = step(StepKindCoalesce);

      if (landing.failed) begin
        outcome_o.qp.state                           = QpStateErr;
        outcome_o.qp.answerer.is_silenced            = 1'b1;
        outcome_o.qp.answerer.owed                   = landing.receipt.response;
        outcome_o.qp.answerer.owed.syndrome          = SyndromeRemoteOperation;
        outcome_o.events.qp_fatal                    = 1'b1;
        outcome_o.counts[CounterDmaError]            = 1'b1;
        outcome_o.counts[CounterRespOperationErrors] = 1'b1;
      end else if (!keeps_nak_q) begin
        outcome_o.qp.answerer.owed = landing.receipt.response;
        if (landing.receipt.ends_message) outcome_o.qp.answerer.owed.msn = landing.receipt.response.msn + 1'b1;
      end
    end
  end

  assign departure_o = '{
    slot:      late_i.job.slot,
    opcode:    OpAcknowledge,
    psn:       current.owed.psn,
    extension: {current.owed.syndrome, current.owed.msn, 96'b0},
    default:   '0
  };

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, offered, held, landing};
endmodule
