// Whatever job the engine runs on any sound context, a QP's state changes only as a command asks,
// or into an error state. This covers all the owners together, and so every write of a state.
module gw_qp_state_proof
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input logic         clk_i,
  input logic [511:0] args_i,
  input port_t        port_i,
  input ticks_t       now_i,
  input view_t        early_i
);
  logic            rst_i, is_order, is_reliable;
  view_t           late_q;
  outcome_t        outcome;
  modify_qp_args_t modify;
  order_kind_e     order;
  qp_state_e       from, to;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_owners u_owners (.late_i(late_q), .outcome_o(outcome), .updates_o(), .messages_o(), .*);

  assign modify      = args_i[$bits(modify)-1:0];
  assign order       = late_q.job.order.kind;
  assign is_order    = late_q.job.kind == JobOrder;
  assign is_reliable = late_q.attributes.service == ServiceRc;
  assign from        = late_q.qp.state;
  assign to          = outcome.qp.state;

  function automatic logic is_before_rts(qp_state_e state);
    return state inside {QpStateReset, QpStateInit, QpStateRtr};
  endfunction

  // Assumed of the context that is read, and shown of the one that is written.
  function automatic logic is_sound(context_t qp);
    return qp.state <= QpStateErr
        && (!is_before_rts(qp.state) || qp.sender.fault == WcStatusSuccess);
  endfunction

  always_comb begin
    assume (is_sound(late_q.qp));
    // Assumed only: a WQE that was found faulty has been posted.
    assume (late_q.qp.sender.fault == WcStatusSuccess
        || late_q.qp.sender.fault_index != late_q.qp.sender.producer);
    // gw_modify_qp_proof shows this of every MODIFY_QP that is accepted.
    if (is_order && order == OrderModifyQp) begin
      assume (modify.state <= QpStateErr);
      assume (is_before_rts(from) || !(modify.state inside {QpStateInit, QpStateRtr}));
    end
  end

  always_ff @(posedge clk_i) begin
    late_q <= early_i;

    if (!rst_i && is_order) begin
      case (order)
        OrderModifyQp: takes_the_state_asked_for : assert (to == modify.state);
        OrderClear, OrderDestroyQp: ends_in_reset : assert (to == QpStateReset);
        OrderLoseCompletion: fails_for_a_lost_completion : assert (to == QpStateErr);
        default: other_commands_leave_it : assert (to == from);
      endcase
    end

    if (!rst_i && !is_order && to != from) begin
      moves_only_into_error : assert (to inside {QpStateSqe, QpStateErr});
      stays_in_err : assert (from != QpStateErr);
      only_unreliable_senders_reach_sqe :
      assert (to != QpStateSqe || (!is_reliable && from inside {QpStateRts, QpStateSqd}));
      no_packet_moves_a_deaf_qp :
      assert (late_q.job.kind != JobArrival || !(from inside {QpStateReset, QpStateInit}));
    end

    if (!rst_i) begin
      stays_sound : assert (is_sound(outcome.qp));
      flushes_on_entering_err :
      assert (to != QpStateErr || from == QpStateErr
          || (outcome.qp.queued.flush && outcome.qp.queued.complete));

      a_packet_fails_it : cover (late_q.job.kind == JobArrival && from != to && is_reliable);
      a_timeout_fails_it : cover (late_q.job.kind == JobTimeout && from != to);
      a_send_error_reaches_sqe : cover (!is_order && from == QpStateRts && to == QpStateSqe);
      a_command_resets_it : cover (is_order && from == QpStateErr && to == QpStateReset);
    end
  end
endmodule
