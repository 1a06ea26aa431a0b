// How the requester reads a response, against sequence numbers that never wrap and that count
// from its oldest unacknowledged PSN. All else in the packet and the context is free.
module gw_response_window_proof
  import gw_engine_pkg::*;
  import gw_transport_pkg::*;
(
  input logic  clk_i,
  input view_t view_i,
  input psn_t  unacked_psn_i,
  input int    sent_i,  // how many PSNs are outstanding
  input int    named_i,  // by the response
  input int    awaited_i  // where the oldest unanswered READ or atomic starts
);
  localparam int Half = 2 ** (PsnW - 1);

  logic      rst_i, is_plain_ack, is_plain_ack_q, awaits, awaits_q;
  view_t     view;
  standing_t standing;
  psn_t      unacked_psn_q;
  int        sent_q, named_q, awaited_q, acked, most;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_response_check u_check (.clk_i, .early_i(view), .standing_o(standing));

  assign awaits = view.qp.sender.awaited_head != view.qp.completer.awaited_tail;
  assign is_plain_ack = view.job.arrival.traits.is_ack && view.job.arrival.payload_length == '0
      && view.job.arrival.syndrome <= 8'h1F;

  always_comb begin
    view                          = view_i;
    view.qp.completer.unacked_psn = unacked_psn_i;
    view.qp.sender.fresh_psn      = unacked_psn_i + psn_t'(sent_i);
    view.job.arrival.psn          = unacked_psn_i + psn_t'(named_i);
    view.job.arrival.end_psn      = unacked_psn_i + psn_t'(named_i) + 1'b1;
    view.linked.awaited.first_psn = unacked_psn_i + psn_t'(awaited_i);

    assume (sent_i inside {[0 : Half]});
    assume (named_i inside {[0 : 2 * Half - 1]});
    // A READ that is partly answered starts before the oldest unacknowledged PSN.
    assume (awaited_i inside {[sent_i - Half : sent_i - 1]});
  end

  // How many PSNs the response acknowledges, its own data aside, and how many it may.
  assign acked = standing.advances ? int'(psn_t'(standing.acked_psn - unacked_psn_q)) : 0;

  always_comb begin
    most = named_q + int'(standing.kind == ResponseAck);
    if (awaits_q && awaited_q < most) most = awaited_q < 0 ? 0 : awaited_q;
  end

  always_ff @(posedge clk_i) begin
    {unacked_psn_q, sent_q, named_q, awaited_q} <= {unacked_psn_i, sent_i, named_i, awaited_i};
    {is_plain_ack_q, awaits_q}                  <= {is_plain_ack, awaits};

    if (!rst_i) begin
      ignores_ghosts_and_repeats : assert (named_q < sent_q || standing.kind == ResponseUnusable);
      takes_every_ack :
      assert (!is_plain_ack_q || named_q >= sent_q || standing.kind == ResponseAck);
      acknowledges_up_to_the_first_read :
      assert (standing.kind == ResponseUnusable || acked == most);

      acknowledges_across_the_wrap :
      cover (standing.kind == ResponseAck && acked > 1 && standing.acked_psn < unacked_psn_q);
      stops_at_a_read : cover (standing.kind == ResponseAck && acked inside {[1 : named_q - 1]});
      takes_a_nak_of_a_full_window : cover (standing.kind == ResponseSequenceNak && sent_q == Half);
    end
  end
endmodule
