// Owns the responder's receive side: acts on the verdict on a request, says what is to be answered
// once its payload has landed, and flushes receive WQEs.
module gw_responder_receive
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic     clk_i,
  input  view_t    early_i,
  input  view_t    late_i,
  input  request_e verdict_i,
  output outcome_t outcome_o,
  output receipt_t receipt_o,
  output entry_t   entry_o,
  output logic     takes_wqe_o,
  output replay_t  replay_o
);
  // ---- Early

  arrival_t    packet;
  receiver_t   receiver;
  logic [31:0] offset, write_left, offset_q, end_offset_q, write_left_q;
  logic        has_own_wqe_q;

  assign packet     = early_i.job.arrival;
  assign receiver   = early_i.qp.receiver;
  assign offset     = packet.traits.starts ? '0 : receiver.offset;
  assign write_left = packet.traits.starts ? packet.dma_length : receiver.write_left;

  always_ff @(posedge clk_i) begin
    offset_q <= offset;
    end_offset_q <=
        (early_i.attributes.service == ServiceUd ? GrhBytes : offset) + 32'(packet.payload_length);
    write_left_q <= write_left - 32'(packet.payload_length);
    has_own_wqe_q <= !early_i.attributes.has_srq
        && early_i.linked.rq.producer != early_i.linked.rq.consumer;
  end

  // ---- Late

  typedef struct packed {
    outcome_t outcome;
    receipt_t receipt;
    entry_t   entry;
    logic     uses_wqe;
  } decision_t;

  arrival_t  request;
  traits_t   traits;
  receiver_t current;
  rq_t       rq;
  logic      is_reliable;
  decision_t decision;

  assign request     = late_i.job.arrival;
  assign traits      = request.traits;
  assign current     = late_i.qp.receiver;
  assign rq          = late_i.linked.rq;
  assign is_reliable = late_i.attributes.service == ServiceRc;

  function automatic decision_t hold_wqe(decision_t d);
    d.uses_wqe                      = 1'b1;
    d.outcome.qp.receiver.holds_wqe = 1'b1;
    return d;
  endfunction

  function automatic decision_t complete(decision_t d, wc_status_e status);
    d.uses_wqe                            = 1'b1;
    d.entry.is_valid                      = 1'b1;
    d.entry.status                        = status;
    d.outcome.qp.receiver.holds_wqe       = 1'b0;
    d.outcome.counts[CounterRespCqeError] = status != WcStatusSuccess;
    return d;
  endfunction

  function automatic decision_t advance(decision_t d);
    d.outcome.qp.receiver.expected_psn = request.end_psn;
    d.outcome.qp.receiver.nak_issued   = 1'b0;
    d.receipt.ends_message             = traits.ends;
    if (traits.ends) d.outcome.qp.receiver.msn = current.msn + 1'b1;
    return d;
  endfunction

  function automatic decision_t execute(decision_t d);
    d.outcome.qp.receiver.last_data_psn = request.psn;
    d.outcome.qp.receiver.send_is_open  = traits.is_send && !traits.ends;
    d.outcome.qp.receiver.write_is_open = traits.is_write && !traits.ends;
    d.outcome.qp.receiver.offset        = end_offset_q;
    d.outcome.qp.receiver.write_left    = write_left_q;
    d.receipt.cargo                     = traits.is_send ? CargoSend : CargoWrite;
    d.receipt.responds                  = is_reliable && request.ack_request;
    if (traits.has_immediate || (traits.is_send && traits.ends)) d = complete(d, WcStatusSuccess);
    else if (traits.is_send) d = hold_wqe(d);
    return advance(d);
  endfunction

  function automatic decision_t nak(decision_t d, syndrome_t syndrome);
    d.outcome.qp.receiver.nak_issued = 1'b1;
    d.receipt.responds               = is_reliable;
    d.receipt.response.syndrome      = syndrome;
    return d;
  endfunction

  function automatic decision_t abandon_unreliable(decision_t d);
    if (!is_reliable) begin
      d.outcome.qp.receiver.send_is_open  = 1'b0;
      d.outcome.qp.receiver.write_is_open = 1'b0;
    end
    return d;
  endfunction

  // A peer's fault ends a reliable connection, and costs an unreliable one only the message.
  function automatic decision_t reject(decision_t d, syndrome_t syndrome, counter_e counter);
    d.outcome.counts[counter]                 = is_reliable;
    d.outcome.counts[CounterRxDropUnreliable] = !is_reliable;
    if (is_reliable) d.outcome.qp.state = QpStateErr;
    return abandon_unreliable(nak(d, syndrome));
  endfunction

  function automatic decision_t receive(decision_t d);
    d.outcome.qp.receiver.is_established = 1'b1;
    d.outcome.events.established = late_i.qp.state == QpStateRtr && !current.is_established
        && late_i.attributes.service != ServiceUd;

    unique case (verdict_i)
      RequestExecute: d = execute(d);
      RequestServe: begin
        d.outcome.counts[CounterRxReadRequests] = traits.is_read;
        d.receipt.cargo                         = traits.is_read ? CargoRead : CargoAtomic;
        d                                       = advance(d);
      end
      RequestAhead: begin
        d.outcome.counts[CounterOutOfSequence] = 1'b1;
        if (!current.nak_issued) d = nak(d, SyndromeSequence);  // one NAK per gap
      end
      RequestDuplicate, RequestRepeat: begin
        d.outcome.counts[CounterDuplicateRequest] = 1'b1;
        d.receipt.responds     = request.ack_request && (traits.is_send || traits.is_write);
        d.receipt.response.psn = current.last_data_psn;
      end
      RequestNotReady: begin
        d.outcome.counts[CounterOutOfBuffer] = 1'b1;
        d = abandon_unreliable(nak(d, SyndromeRnrFirst | syndrome_t'(late_i.attributes.rnr_wait)));
      end
      RequestBadQkey: d.outcome.counts[CounterQkeyViolCntr] = 1'b1;
      RequestInvalid: begin
        d.outcome.events.qp_request_error = is_reliable;
        d = reject(d, SyndromeInvalidRequest, CounterRespInvalidRequestErrors);
      end
      RequestDenied: begin
        d.outcome.events.qp_access_error = is_reliable;
        d = reject(d, SyndromeRemoteAccess, CounterRespRemoteAccessErrors);
      end
      RequestOverflow: begin
        if (is_reliable) d = complete(d, WcStatusLocLenErr);
        else if (late_i.attributes.service == ServiceUc) d = hold_wqe(d);
        d = reject(d, SyndromeInvalidRequest, CounterRespInvalidRequestErrors);
      end
      RequestBadInvalidate: begin
        d = complete(d, WcStatusLocAccessErr);
        d = reject(d, SyndromeRemoteAccess, CounterRespRemoteAccessErrors);
      end
      RequestBadBuffer: begin
        d.outcome.counts[CounterDmaError] = request.buffer == BufferUnreadable;
        d.outcome.qp.state                = QpStateErr;
        d = complete(d, WcStatusLocProtErr);
        d = reject(d, SyndromeRemoteOperation, CounterRespOperationErrors);
      end
      default: ;  // it comes again
    endcase
    return d;
  endfunction

  function automatic decision_t flush(decision_t d);
    d.outcome.qp.queued.flush = 1'b0;
    if (late_i.qp.state != QpStateErr || !(current.holds_wqe || has_own_wqe_q)) return d;
    d.outcome.step                    = step(StepKindFlushReceive);
    d.outcome.wakes.flush             = 1'b1;
    d.outcome.events.last_wqe_reached = late_i.attributes.has_srq;
    if (current.holds_wqe && late_i.qp.acker.lost_send) return complete(d, WcStatusLocProtErr);
    return complete(d, WcStatusWrFlushErr);
  endfunction

  always_comb begin
    decision              = '0;
    decision.outcome      = unchanged(late_i.qp);
    decision.receipt.slot = late_i.job.slot;
    decision.receipt.response = '{
      syndrome: SyndromeAck,
      psn:      current.expected_psn,
      msn:      current.msn
    };
    decision.entry = '{
      is_valid:    1'b0,
      is_receive:  1'b1,
      solicited:   request.solicited,
      status:      WcStatusSuccess,
      opcode:      traits.is_send ? WcOpcodeRecv : WcOpcodeRecvRdmaWithImm,
      wqe_index:   current.holds_wqe ? current.held_index : rq.consumer,
      byte_length: end_offset_q
    };
    decision.outcome.qp.receiver.held_index = decision.entry.wqe_index;

    decision               = late_i.job.kind == JobFlush ? flush(decision) : receive(decision);
    decision.receipt.lands = decision.receipt.responds || verdict_i == RequestServe;
  end

  assign outcome_o   = decision.outcome;
  assign receipt_o   = decision.receipt;
  assign entry_o     = decision.entry;
  assign takes_wqe_o = decision.uses_wqe && !current.holds_wqe;

  assign replay_o = '{
    needs_buffer: verdict_i == RequestNeedsBuffer,
    is_cached:    current.holds_wqe,
    is_read:      1'b0,
    list:         receive_list(rq, rq.consumer),
    pd:           rq.pd,
    entries:      $bits(replay_o.entries)'(MaxSge),
    offset:       offset_q
  };

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, packet, receiver, request, traits, current, rq};
endmodule
