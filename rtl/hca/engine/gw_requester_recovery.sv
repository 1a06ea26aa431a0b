// Owns the requester's acknowledged PSN, retry counters and timer: takes responses and timeouts,
// and advances, rewinds or fails the QP.
module gw_requester_recovery
  import gw_context_pkg::*;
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
  output outcome_t outcome_o,
  output receipt_t receipt_o,
  output replay_t  replay_o
);
  // ---- Early

  standing_t standing;
  ticks_t    rnr_deadline_q;
  logic      is_due_q;

  gw_response_check u_check (.clk_i, .early_i, .standing_o(standing));

  always_ff @(posedge clk_i) begin
    rnr_deadline_q <= now_i + ticks_t'(rnr_wait_ticks(5'(early_i.job.arrival.syndrome)));
    is_due_q       <= early_i.qp.completer.timer.is_running && sends_requests(early_i.qp.state)
        && has_passed(early_i.qp.completer.timer.deadline, now_i);
  end

  // ---- Late

  arrival_t response;
  logic     in_rnr_wait, wants_data, stores_data;

  assign response    = late_i.job.arrival;
  assign in_rnr_wait = late_i.qp.completer.timer.is_rnr_wait;
  assign wants_data = standing.kind == ResponseData && !standing.is_blocked
      && standing.is_awaited_data;
  assign stores_data = wants_data && response.buffer == BufferFits;

  function automatic outcome_t fail(outcome_t outcome, wc_status_e status);
    outcome.qp.state             = QpStateErr;
    outcome.qp.completer.failure = status;
    return outcome;
  endfunction

  function automatic outcome_t rewind(outcome_t outcome);
    outcome.qp.completer.has_rewound      = 1'b1;
    outcome.qp.completer.timer.is_running = 1'b0;
    outcome.qp.sender.in_step             = 1'b0;
    outcome.wakes.schedule                = 1'b1;
    return outcome;
  endfunction

  function automatic outcome_t retry(outcome_t outcome);
    if (outcome.qp.completer.retries == '0) begin
      outcome.counts[CounterRetryExceededErr] = 1'b1;
      return fail(outcome, WcStatusRetryExcErr);
    end
    outcome.qp.completer.retries -= 1'b1;
    return rewind(outcome);
  endfunction

  function automatic outcome_t wait_for_receiver(outcome_t outcome);
    logic is_limited = late_i.attributes.rnr_retry_limit != RnrRetryForever;
    if (is_limited && outcome.qp.completer.rnr_retries == '0) begin
      outcome.counts[CounterRetryRnrExceededErr] = 1'b1;
      return fail(outcome, WcStatusRnrRetryExcErr);
    end
    if (is_limited) outcome.qp.completer.rnr_retries -= 1'b1;
    outcome                    = rewind(outcome);
    outcome.qp.completer.timer = '{is_running: 1'b1, is_rnr_wait: 1'b1, deadline: rnr_deadline_q};
    return outcome;
  endfunction

  // What was in flight at a rewind must not cause another.
  function automatic outcome_t imply_nak(outcome_t outcome);
    if (outcome.qp.completer.has_rewound || in_rnr_wait) begin
      outcome.counts[CounterRxDropUnexpectedResponse] = 1'b1;
      return outcome;
    end
    outcome.counts[CounterImpliedNakSeqErr] = 1'b1;
    return retry(outcome);
  endfunction

  function automatic outcome_t advance(outcome_t outcome);
    logic acks_itself = stores_data || (standing.kind == ResponseAck && !standing.is_blocked);
    outcome.qp.completer.unacked_psn = stores_data ? response.end_psn : standing.acked_psn;
    outcome.qp.completer.retries     = late_i.attributes.retry_limit;
    outcome.qp.completer.rnr_retries = late_i.attributes.rnr_retry_limit;
    outcome.qp.completer.has_rewound = 1'b0;
    outcome.qp.sender.is_stalled     = 1'b0;
    outcome.wakes.complete           = 1'b1;
    outcome.wakes.schedule           = 1'b1;
    if (standing.overtakes) outcome.qp.sender.in_step = 1'b0;
    if (!in_rnr_wait) outcome.qp.completer.timer = ack_timer_i;
    if (!in_rnr_wait && acks_itself && standing.is_newest)
      outcome.qp.completer.timer.is_running = 1'b0;
    return outcome;
  endfunction

  function automatic outcome_t take_data(outcome_t outcome);
    outcome.counts[CounterDmaError] = wants_data && response.buffer == BufferUnreadable;
    if (!stores_data) return fail(outcome, wants_data ? WcStatusLocProtErr : WcStatusBadRespErr);
    outcome.qp.completer.list_is_cached = !response.traits.ends;
    if (response.traits.ends) outcome.qp.completer.awaited_tail += 1'b1;
    return outcome;
  endfunction

  function automatic outcome_t take_response(outcome_t outcome);
    if (standing.advances || stores_data) outcome = advance(outcome);
    unique case (standing.kind)
      ResponseSequenceNak: begin
        outcome.counts[CounterPacketSeqErr] = 1'b1;
        return in_rnr_wait ? outcome : retry(outcome);
      end
      ResponseRnrNak: begin
        outcome.counts[CounterRcvdRnrErr] = 1'b1;
        return in_rnr_wait ? outcome : wait_for_receiver(outcome);
      end
      ResponseFatalNak: return standing.is_blocked
          ? imply_nak(outcome) : fail(outcome, standing.fatal_status);
      ResponseData:     return standing.is_blocked ? imply_nak(outcome) : take_data(outcome);
      default:          return standing.is_blocked ? imply_nak(outcome) : outcome;
    endcase
  endfunction

  function automatic outcome_t time_out(outcome_t outcome);
    outcome.step = step(StepKindTimeout);
    if (in_rnr_wait) begin
      outcome.qp.completer.timer.is_running  = 1'b0;
      outcome.qp.completer.timer.is_rnr_wait = 1'b0;
      outcome.wakes.schedule                 = 1'b1;
      return outcome;
    end
    outcome.counts[CounterLocalAckTimeoutErr] = 1'b1;
    return retry(outcome);
  endfunction

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (late_i.job.kind == JobTimeout) begin
      if (is_due_q) outcome_o = time_out(outcome_o);
    end else if (standing.kind == ResponseUnusable) begin
      outcome_o.counts[CounterRxDropUnexpectedResponse] = 1'b1;
    end else begin
      outcome_o = take_response(outcome_o);
    end
  end

  assign receipt_o = '{
    slot:         late_i.job.slot,
    cargo:        stores_data ? CargoResponse : CargoNone,
    lands:        stores_data && response.traits.ends,
    ends_message: response.traits.ends,
    default:      '0
  };

  assign replay_o = '{
    needs_buffer: wants_data && response.buffer == BufferUnknown,
    is_cached:    late_i.qp.completer.list_is_cached,
    is_read:      1'b1,
    list:         send_list(late_i.attributes, late_i.linked.awaited.wqe_index),
    pd:           late_i.attributes.pd,
    entries:      late_i.linked.awaited.entries,
    offset:       (32'(standing.packets_before) << MtuCodeBias) << late_i.attributes.mtu
  };

  logic unused_fields;
  assign unused_fields = ^{late_i, response};
endmodule
