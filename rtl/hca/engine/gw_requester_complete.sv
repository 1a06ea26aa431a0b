// Owns the head of the send queue: retires the oldest WQE once it is acknowledged, faulty or
// flushed, and says whether that makes a completion. A READ or atomic also waits for its data to
// land in memory.
module gw_requester_complete
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic     clk_i,
  input  view_t    early_i,
  input  view_t    late_i,
  output logic     head_is_acked_o,
  output outcome_t outcome_o,
  output entry_t   entry_o
);
  // ---- Early

  sender_t     sender;
  completer_t  completer;
  sent_wqe_t   wqe;
  ring_index_t next_index, next_index_q;
  logic        head_has_fault, is_flushing, is_acked, lacks_data;
  logic        succeeds_q, fails_q, is_faulty_q, is_last_started_q, has_more_q, overtakes_q;

  assign sender     = early_i.qp.sender;
  assign completer  = early_i.qp.completer;
  assign wqe        = early_i.linked.head_wqe;
  assign next_index = completer.head_index + 1'b1;

  assign head_has_fault = sender.fault != WcStatusSuccess
      && completer.head_index == sender.fault_index;
  assign is_flushing = flushes_sends(early_i.qp.state) && completer.head_index != sender.producer;
  assign lacks_data  = awaits_data(wqe.verb) && completer.landed_answers == '0;
  assign is_acked       = completer.head_index != sender.sent_index && !head_has_fault
      && !psn_precedes(completer.unacked_psn, wqe.end_psn);

  always_ff @(posedge clk_i) begin
    head_is_acked_o <= is_acked;
    succeeds_q <= is_acked && !lacks_data;
    fails_q <= is_acked ? lacks_data && completer.lost_data : head_has_fault || is_flushing;
    is_faulty_q <= head_has_fault && !is_flushing;
    next_index_q <= next_index;
    is_last_started_q <= next_index == sender.started_index;
    has_more_q <= next_index != sender.producer;
    overtakes_q <= sender.is_behind && is_local_verb(wqe.verb)
        && sender.next_psn == completer.head_psn;
  end

  // ---- Late

  completer_t current;
  sent_wqe_t  head;

  assign current = late_i.qp.completer;
  assign head    = late_i.linked.head_wqe;

  function automatic wc_opcode_e completion_of(wr_opcode_e verb);
    unique case (verb)
      WrOpcodeSend, WrOpcodeSendWithImm: return WcOpcodeSend;
      WrOpcodeSendWithInv:               return WcOpcodeSend;
      WrOpcodeBindMw:                    return WcOpcodeBindMw;
      WrOpcodeLocalInv:                  return WcOpcodeLocalInv;
      WrOpcodeRdmaRead:                  return WcOpcodeRdmaRead;
      WrOpcodeAtomicCmpAndSwp:           return WcOpcodeCompSwap;
      WrOpcodeAtomicFetchAndAdd:         return WcOpcodeFetchAdd;
      default:                           return WcOpcodeRdmaWrite;
    endcase
  endfunction

  always_comb begin
    entry_o = '{
      is_valid:    fails_q || (succeeds_q && head.signaled),
      is_receive:  1'b0,
      solicited:   1'b0,
      status:      WcStatusWrFlushErr,
      opcode:      completion_of(head.verb),
      wqe_index:   current.head_index,
      byte_length: awaits_data(head.verb) ? head.length : '0
    };
    if (succeeds_q) entry_o.status = WcStatusSuccess;
    else if (is_faulty_q) entry_o.status = late_i.qp.sender.fault;
    else if (current.failure != WcStatusSuccess) entry_o.status = current.failure;
  end

  function automatic outcome_t succeed(outcome_t outcome);
    outcome.qp.completer.head_psn = head.end_psn;
    if (awaits_data(head.verb)) outcome.qp.completer.landed_answers -= 1'b1;
    // A bind or invalidation needs no ACK, so after a rewind it may retire before the planner has
    // passed it again. Its place is then the host's, and the planner must start anew behind it.
    if (overtakes_q) begin
      outcome.qp.sender.is_halted  = 1'b1;
      outcome.qp.sender.is_stalled = 1'b0;
      outcome.qp.sender.halt_index = next_index_q;
    end
    if (current.notifies_drained && late_i.qp.state == QpStateSqd && is_last_started_q) begin
      outcome.qp.completer.notifies_drained = 1'b0;
      outcome.events.sq_drained             = 1'b1;
    end
    return outcome;
  endfunction

  // Whatever was started after the failed WQE is given up, so that all the rest is flushed.
  function automatic outcome_t fail(outcome_t outcome);
    if (is_faulty_q)
      outcome.qp.state = late_i.attributes.service == ServiceRc ? QpStateErr : QpStateSqe;
    outcome.counts[CounterReqCqeError] = 1'b1;
    outcome.qp.completer.failure       = WcStatusSuccess;
    outcome.qp.completer.head_psn      = late_i.qp.sender.fresh_psn;
    outcome.qp.completer.unacked_psn   = late_i.qp.sender.fresh_psn;
    outcome.qp.sender.started_index    = next_index_q;
    outcome.qp.sender.sent_index       = next_index_q;
    outcome.qp.sender.fault            = WcStatusSuccess;
    outcome.qp.sender.in_step          = 1'b0;
    return outcome;
  endfunction

  function automatic outcome_t land(outcome_t outcome);
    outcome.wakes.complete = 1'b1;
    if (late_i.job.landing.failed) begin
      outcome.counts[CounterDmaError] = 1'b1;
      outcome.qp.state                = QpStateErr;
      outcome.qp.completer.lost_data  = 1'b1;
      if (!current.lost_data) outcome.qp.completer.failure = WcStatusLocProtErr;
    end else if (!current.lost_data) begin
      outcome.qp.completer.landed_answers += 1'b1;
    end
    return outcome;
  endfunction

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (late_i.job.kind == JobLanding) begin
      outcome_o = land(outcome_o);
    end else begin
      if (late_i.qp.extra_completes != '0) outcome_o.qp.extra_completes -= 1'b1;
      else outcome_o.qp.queued.complete = 1'b0;

      if (succeeds_q || fails_q) begin
        outcome_o.step                    = step(StepKindComplete);
        outcome_o.wakes.complete          = has_more_q;
        outcome_o.wakes.schedule          = has_more_q;
        outcome_o.qp.completer.head_index = next_index_q;
        outcome_o                         = succeeds_q ? succeed(outcome_o) : fail(outcome_o);
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, sender, completer, wqe, current};
endmodule
