// The responder's verdict on an RC request, against sequence numbers that never wrap and that count
// from its expected PSN. All else in the packet and the context is free.
module gw_request_window_proof
  import gw_engine_pkg::*;
  import gw_transport_pkg::*;
(
  input logic  clk_i,
  input view_t view_i,
  input psn_t  expected_psn_i,
  input int    first_i,  // the packet's, and the one after its last response
  input int    end_i,
  input int    served_first_i,  // likewise of the READ or atomic that is remembered
  input int    served_end_i
);
  localparam int Half = 2 ** (PsnW - 1);

  logic     rst_i, is_past_q, is_future_q, is_within_served_q, wraps_q;
  view_t    view;
  request_e verdict;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_request_check u_check (.clk_i, .early_i(view), .verdict_o(verdict));

  always_comb begin
    view                          = view_i;
    view.attributes.service       = ServiceRc;
    view.qp.receiver.expected_psn = expected_psn_i;
    view.job.arrival.psn          = expected_psn_i + psn_t'(first_i);
    view.job.arrival.end_psn      = expected_psn_i + psn_t'(end_i);
    view.linked.served.first_psn  = expected_psn_i + psn_t'(served_first_i);
    view.linked.served.end_psn    = expected_psn_i + psn_t'(served_end_i);

    assume (first_i inside {[-Half : Half - 1]});  // which is every PSN
    assume (end_i inside {[first_i + 1 : first_i + Half]});
    assume (served_first_i inside {[-Half : -1]});
    assume (served_end_i inside {[served_first_i + 1 : 0]});
  end

  always_ff @(posedge clk_i) begin
    is_past_q          <= first_i < 0;
    is_future_q        <= first_i > 0;
    is_within_served_q <= served_first_i <= first_i && end_i <= served_end_i;
    wraps_q            <= (first_i < 0) != (view.job.arrival.psn < expected_psn_i);

    if (!rst_i) begin
      the_past_is_a_duplicate :
      assert (is_past_q == (verdict inside {RequestDuplicate, RequestSearch, RequestRepeat}));
      the_future_is_a_gap : assert (is_future_q == (verdict == RequestAhead));
      repeats_only_what_was_served : assert (verdict != RequestRepeat || is_within_served_q);

      executes : cover (verdict == RequestExecute);
      finds_a_gap_across_the_wrap : cover (verdict == RequestAhead && wraps_q);
      repeats_across_the_wrap : cover (verdict == RequestRepeat && wraps_q);
    end
  end
endmodule
