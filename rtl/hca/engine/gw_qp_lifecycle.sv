// Applies a command, already checked, to a QP's attributes and context, or fails the QP for a lost
// completion. Combinational.
module gw_qp_lifecycle
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter mtu_code_t DatagramMtu = 5
) (
  input  view_t        late_i,
  input  logic [511:0] args_i,
  output attributes_t  attributes_o,
  output outcome_t     outcome_o
);
  order_kind_e     order;
  create_qp_args_t create;
  modify_qp_args_t modify;
  address_vector_t vector;
  qp_state_e       from, to;

  assign order  = late_i.job.order.kind;
  assign create = args_i[$bits(create)-1:0];
  assign {vector, modify} = args_i;
  assign from = late_i.qp.state;
  assign to   = qp_state_e'(modify.state);

  function automatic service_e service_for(logic [2:0] qp_type);
    if (qp_type == QpTypeRc) return ServiceRc;
    return qp_type == QpTypeUc ? ServiceUc : ServiceUd;
  endfunction

  logic wants_drained, is_drained;

  assign wants_drained = to == QpStateSqd && modify.notify_drained;
  assign is_drained    = late_i.qp.completer.head_index == late_i.qp.sender.started_index;

  always_comb begin
    attributes_o = late_i.attributes;
    if (order inside {OrderClear, OrderDestroyQp}) attributes_o.exists = 1'b0;
    if (order == OrderCreateQp) begin
      attributes_o.exists        = 1'b1;
      attributes_o.qpn           = create.qpn;
      attributes_o.service       = service_for(create.qp_type);
      attributes_o.send_cq       = create.send_cq;
      attributes_o.receive_cq    = create.receive_cq;
      attributes_o.has_srq       = create.has_srq;
      attributes_o.srq           = create.srq;
      attributes_o.pd            = create.pd;
      attributes_o.send_base     = create.send_base[63:RingShift];
      attributes_o.log_send_size = create.log_send_size;
      attributes_o.mtu           = DatagramMtu;
    end
    if (order == OrderModifyQp && !(to inside {QpStateReset, QpStateErr})) begin
      attributes_o.allows_write    = |(modify.access & 8'(AccessRemoteWrite));
      attributes_o.allows_read     = |(modify.access & 8'(AccessRemoteRead));
      attributes_o.allows_atomic   = |(modify.access & 8'(AccessRemoteAtomic));
      attributes_o.own_gid_index   = gid_index_t'(vector.sgid_index);
      attributes_o.peer_is_ipv4    = is_ipv4_gid(gid_from_record(vector.dgid));
      attributes_o.timeout         = modify.timeout;
      attributes_o.retry_limit     = modify.retry_cnt;
      attributes_o.rnr_retry_limit = modify.rnr_retry;
      attributes_o.rnr_wait        = modify.min_rnr_timer;
      attributes_o.max_awaited     = tally_t'(modify.max_rd_atomic);
      attributes_o.max_served      = tally_t'(modify.max_dest_rd_atomic);
      if (to == QpStateRtr && late_i.attributes.service != ServiceUd)
        attributes_o.mtu = modify.path_mtu;
    end
  end

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (!(order inside {OrderProbe, OrderClear, OrderLoseCompletion}))
      outcome_o.step = step(StepKindCommand);

    if (order == OrderClear) begin
      outcome_o.qp = '0;
    end else if (order == OrderLoseCompletion) begin
      outcome_o.qp.state        = QpStateErr;
      outcome_o.events.qp_fatal = from != QpStateErr;
    end else if (order == OrderDestroyQp || (order == OrderModifyQp && to == QpStateReset)) begin
      // It keeps its places in the queues, and finds nothing to do when they come up.
      outcome_o.qp                 = '0;
      outcome_o.qp.queued          = late_i.qp.queued;
      outcome_o.qp.extra_completes = late_i.qp.extra_completes;
    end else if (order == OrderModifyQp) begin
      outcome_o.qp.state             = to;
      outcome_o.qp.sender.is_stalled = 1'b0;
      outcome_o.wakes.schedule       = sends_requests(to);
      if (to != from) begin
        outcome_o.qp.completer.notifies_drained = wants_drained && !is_drained;
        outcome_o.events.sq_drained             = wants_drained && is_drained;
      end
      if (to == QpStateRtr) begin
        outcome_o.qp.receiver.expected_psn  = modify.rq_psn;
        outcome_o.qp.receiver.last_data_psn = modify.rq_psn - 1'b1;
      end
      if (from == QpStateRtr && to == QpStateRts) begin
        outcome_o.qp.sender.next_psn       = modify.sq_psn;
        outcome_o.qp.sender.fresh_psn      = modify.sq_psn;
        outcome_o.qp.completer.head_psn    = modify.sq_psn;
        outcome_o.qp.completer.unacked_psn = modify.sq_psn;
        outcome_o.qp.completer.retries     = modify.retry_cnt;
        outcome_o.qp.completer.rnr_retries = modify.rnr_retry;
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^{late_i, create, modify, vector};
endmodule
