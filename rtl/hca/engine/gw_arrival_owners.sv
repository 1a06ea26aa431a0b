// Routes an arrival to the responder or the requester, and gathers what they decide into one
// outcome: a placement, or a request to see the frame again. Flushes, timeouts and the answers'
// jobs pass through as well, since the same owners take them.
module gw_arrival_owners
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
(
  input  logic       clk_i,
  input  ticks_t     now_i,
  input  timer_t     ack_timer_i,
  input  view_t      early_i,
  input  view_t      late_i,
  input  outcome_t   answered_i,  // what gw_responder_answers makes of verdict_o
  input  logic       updates_served_i,
  output request_e   verdict_o,
  output outcome_t   outcome_o,
  output entry_t     entry_o,
  output logic       takes_wqe_o,
  output logic       admits_cnp_o,
  output logic       admits_mark_o,
  output logic       replays_o,
  output replay_t    replay_o,
  output placement_t placement_o
);
  logic     is_request, is_response, is_marked, uses_responder, takes_wqe;
  step_t    arrival_step;
  counts_t  arrival_counts;
  request_e verdict;
  outcome_t received, recovered;
  receipt_t request_receipt, response_receipt;
  replay_t  request_replay, response_replay;
  entry_t   entry;

  gw_admission u_admission (
    .clk_i,
    .early_i,
    .is_request_o (is_request),
    .is_response_o(is_response),
    .is_cnp_o     (admits_cnp_o),
    .is_marked_o  (is_marked),
    .step_o       (arrival_step),
    .counts_o     (arrival_counts)
  );

  gw_request_check u_request_check (.clk_i, .early_i, .verdict_o(verdict));

  gw_responder_receive u_responder (
    .clk_i,
    .early_i,
    .late_i,
    .verdict_i  (verdict),
    .outcome_o  (received),
    .receipt_o  (request_receipt),
    .entry_o    (entry),
    .takes_wqe_o(takes_wqe),
    .replay_o   (request_replay)
  );

  gw_requester_recovery u_requester (
    .clk_i,
    .now_i,
    .early_i,
    .late_i,
    .ack_timer_i,
    .outcome_o(recovered),
    .receipt_o(response_receipt),
    .replay_o (response_replay)
  );

  assign verdict_o      = is_request ? verdict : RequestInvalid;
  assign uses_responder = is_request || late_i.job.kind == JobFlush;
  assign takes_wqe_o    = uses_responder && takes_wqe;
  assign admits_mark_o  = is_marked && !replays_o;
  assign replay_o       = is_response ? response_replay : request_replay;
  assign replays_o      = is_request ? verdict inside {RequestNeedsBuffer, RequestSearch}
                                     : is_response && response_replay.needs_buffer;

  always_comb begin
    entry_o           = entry;
    entry_o.is_valid &= uses_responder;
  end

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (late_i.job.kind == JobTimeout || (is_response && !replays_o)) outcome_o = recovered;
    else if (uses_responder && !replays_o) outcome_o = received;

    if (late_i.job.kind == JobArrival && !replays_o) begin
      outcome_o.step         = arrival_step;
      outcome_o.counts      |= arrival_counts;
      outcome_o.qp.answerer  = answered_i.qp.answerer;
      outcome_o.wakes.answer = answered_i.wakes.answer;
    end
  end

  always_comb begin
    placement_o = '{
      position: late_i.job.arrival.position,
      length:   late_i.job.arrival.payload_length,
      records:  updates_served_i && late_i.job.arrival.traits.is_read,
      record:   record_t'(late_i.served_index),
      receipt:  request_receipt
    };
    if (!is_request) begin
      placement_o.receipt.cargo        = is_response ? response_receipt.cargo : CargoNone;
      placement_o.receipt.lands        = is_response && response_receipt.lands;
      placement_o.receipt.responds     = 1'b0;
      placement_o.receipt.ends_message = response_receipt.ends_message;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{answered_i, response_receipt};
endmodule
