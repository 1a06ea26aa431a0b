// Owns the head of the send queue: retires the oldest WQE once it is acknowledged, faulty or
// flushed, and says whether that makes a completion.
module gw_requester_complete
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic      clk_i,
  input  view_t     early_i,
  input  sent_wqe_t early_head_i,
  input  view_t     late_i,
  output logic      head_is_done_o,
  output outcome_t  outcome_o,
  output entry_t    entry_o
);
  // ---- Early

  sender_t    sender;
  completer_t completer;
  sent_wqe_t  head_q;
  logic       head_has_fault, has_head_q, head_is_faulty_q;

  assign sender    = early_i.qp.sender;
  assign completer = early_i.qp.completer;

  assign head_has_fault = sender.fault != WcStatusSuccess && completer.head_index == sender.fault_index;

  always_ff @(posedge clk_i) begin
    head_q           <= early_head_i;
    has_head_q       <= completer.head_index != sender.producer;
    head_is_done_o   <= completer.head_index != sender.sent_index && !head_has_fault
        && !psn_precedes(completer.unacked_psn, early_head_i.end_psn);
    head_is_faulty_q <= head_has_fault && early_i.qp.state != QpStateErr;
  end

  // ---- Late

  completer_t current;
  logic       retires;

  assign current = late_i.qp.completer;
  assign retires = head_is_done_o || head_is_faulty_q || (has_head_q && late_i.qp.state == QpStateErr);

  always_comb begin
    entry_o.is_valid = retires && (head_q.signaled || !head_is_done_o);
    if (head_is_done_o) entry_o.status = WcStatusSuccess;
    else if (head_is_faulty_q) entry_o.status = late_i.qp.sender.fault;
    else if (current.failure != WcStatusSuccess) entry_o.status = current.failure;
    else entry_o.status = WcStatusWrFlushErr;
  end

  always_comb begin
    outcome_o                    = unchanged(late_i.qp);
    outcome_o.qp.queued.complete = 1'b0;

    if (retires) begin
      outcome_o.step                    = step(StepKindComplete);
      outcome_o.wakes.complete          = 1'b1;
      outcome_o.wakes.schedule          = 1'b1;
      outcome_o.qp.completer.head_index = current.head_index + 1'b1;
      outcome_o.qp.completer.head_psn   = head_q.end_psn;
    end
    if (retires && !head_is_done_o) begin
      outcome_o.counts[CounterReqCqeError] = 1'b1;
      outcome_o.qp.state                   = QpStateErr;
      outcome_o.qp.completer.failure       = WcStatusSuccess;
      outcome_o.qp.sender.sent_index       = current.head_index + 1'b1;  // so all the rest is flushed
    end
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, sender, completer, current};
endmodule
