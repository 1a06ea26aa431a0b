// Owns the rings of receive WQEs, the QPs' own and the shared ones: their commands and doorbells,
// and the consumer index.
module gw_rq_owner
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
(
  input  logic         clk_i,
  input  logic [511:0] args_i,
  input  view_t        early_i,
  input  view_t        late_i,
  input  logic         takes_wqe_i,
  output rq_t          rq_o,
  output logic         refuses_doorbell_o,
  output logic         wakes_flush_o,
  output logic         reaches_limit_o
);
  // ---- Early. The ring comes straight from its RAM, so there is time for one subtraction only.

  ring_index_t depth_q, posted_q, capacity_q;

  always_ff @(posedge clk_i) begin
    depth_q    <= early_i.linked.rq.producer - early_i.linked.rq.consumer;
    posted_q   <= early_i.job.doorbell.value - early_i.linked.rq.consumer;
    capacity_q <= ring_index_t'(1) << early_i.linked.rq.log_size;
  end

  // ---- Late

  rq_t             rq;
  ring_args_t      ring;
  create_qp_args_t create;
  modify_qp_args_t modify;
  logic            is_own_doorbell, is_shared_doorbell, is_ready, fits, posts;

  assign rq     = late_i.linked.rq;
  assign ring   = args_i[$bits(ring)-1:0];
  assign create = args_i[$bits(create)-1:0];
  assign modify = args_i[$bits(modify)-1:0];

  assign is_own_doorbell = late_i.job.kind == JobDoorbell
      && late_i.job.doorbell.kind == DoorbellReceive;
  assign is_shared_doorbell = late_i.job.kind == JobDoorbell
      && late_i.job.doorbell.kind == DoorbellSrq;
  assign is_ready = is_shared_doorbell
      ? rq.exists : late_i.qp.state != QpStateReset && !late_i.attributes.has_srq;

  // A WQE that its QP holds is past the consumer, but still fills its place in the ring.
  assign fits = posted_q >= depth_q
      && (is_own_doorbell && late_i.qp.receiver.holds_wqe
          ? posted_q < capacity_q : posted_q <= capacity_q);
  assign posts = (is_own_doorbell || is_shared_doorbell) && is_ready && fits;

  assign refuses_doorbell_o = (is_own_doorbell || is_shared_doorbell) && !posts;
  assign wakes_flush_o      = is_own_doorbell && late_i.qp.state == QpStateErr;
  assign reaches_limit_o    = takes_wqe_i && depth_q <= rq.limit;

  always_comb begin
    rq_o = rq;
    if (posts) rq_o.producer = late_i.job.doorbell.value;
    if (takes_wqe_i) rq_o.consumer = rq.consumer + 1'b1;
    if (reaches_limit_o) rq_o.limit = '0;

    if (late_i.job.kind == JobOrder) begin
      unique case (late_i.job.order.kind)
        OrderCreateQp: begin
          rq_o = '{
            exists:   1'b1,
            base:     create.receive_base[63:RingShift],
            log_size: create.log_receive_size,
            pd:       create.pd,
            default:  '0
          };
        end
        OrderCreateSrq: begin
          rq_o = '{
            exists:   1'b1,
            base:     ring.base[63:RingShift],
            log_size: ring.log_size,
            pd:       ring.pd,
            limit:    ring.limit,
            default:  '0
          };
        end
        OrderModifyQp: begin
          if (modify.state == QpStateReset) {rq_o.producer, rq_o.consumer} = '0;
        end
        OrderArmSrq:                 rq_o.limit = ring.limit;
        OrderClear, OrderDestroySrq: rq_o.exists = 1'b0;
        default:                     ;
      endcase
    end
  end

  logic unused_fields;
  assign unused_fields = ^{args_i, early_i, late_i, ring, create, modify};
endmodule
