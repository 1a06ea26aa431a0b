// Holds every QP's and CQ's context, and carries each job through three stages that never stall:
//   read     the QP's context leaves its RAM, and addresses the CQ and the oldest sent WQE
//   early    the owners compare and add, and register the results
//   late     they decide, and the new contexts are written back
//
// A job waits at the entrance while one ahead of it may still change what it reads. With Forward
// that is one cycle after a job of the same QP, and without it three.
module gw_context_store
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumQps  = 16,
  parameter int unsigned NumCqs  = 16,
  parameter bit          Forward = 1'b0
) (
  input  logic        clk_i,
  input  logic        rst_i,
  output logic        idle_o,
  input  logic        job_valid_i,
  output logic        job_ready_o,
  input  job_t        job_i,
  output view_t       early_o,
  output cq_t         early_cq_o,
  output sent_wqe_t   early_head_o,
  output logic        late_valid_o,
  output view_t       late_o,
  output cq_t         late_cq_o,
  output slot_t       late_cq_number_o,
  input  attributes_t attributes_i,
  input  context_t    qp_i,
  input  cq_t         cq_i,
  input  logic        record_i,  // the plan of the late job ends a WQE
  input  sent_wqe_t   sent_wqe_i
);
  localparam int unsigned SlotW   = $clog2(NumQps);
  localparam int unsigned CqW     = $clog2(NumCqs);
  localparam int unsigned WindowW = $clog2(SendWindow);

  function automatic logic uses_cq(job_kind_e kind);
    return kind inside {JobOrder, JobDoorbell, JobComplete};
  endfunction

  job_t           read_job_q;
  logic           read_valid_q, early_valid_q;
  attributes_t    attributes;
  context_t       stored_qp, qp;
  logic [CqW-1:0] cq_number, early_cq_number_q;

  // ---- Hazards

  logic waits_for_qp, waits_for_cq, enters;

  always_comb begin
    waits_for_qp = read_valid_q && read_job_q.slot == job_i.slot;
    waits_for_cq = read_valid_q && uses_cq(read_job_q.kind);
    if (!Forward) begin
      waits_for_qp |= early_valid_q && early_o.job.slot == job_i.slot;
      waits_for_qp |= late_valid_o && late_o.job.slot == job_i.slot;
      waits_for_cq |= early_valid_q && uses_cq(early_o.job.kind);
    end
  end

  assign job_ready_o = !waits_for_qp && !(waits_for_cq && uses_cq(job_i.kind));
  assign enters      = job_valid_i && job_ready_o;
  assign idle_o      = !(job_valid_i || read_valid_q || early_valid_q || late_valid_o);

  // ---- Storage

  gw_ram #(.T(attributes_t), .Depth(NumQps)) u_attributes (
    .clk_i,
    .we_i   (late_valid_o && late_o.job.kind == JobOrder),
    .waddr_i(SlotW'(late_o.job.slot)),
    .wdata_i(attributes_i),
    .re_i   (1'b1),
    .raddr_i(SlotW'(job_i.slot)),
    .rdata_o(attributes)
  );

  gw_ram #(.T(context_t), .Depth(NumQps), .Forward(Forward)) u_contexts (
    .clk_i,
    .we_i   (late_valid_o),
    .waddr_i(SlotW'(late_o.job.slot)),
    .wdata_i(qp_i),
    .re_i   (1'b1),
    .raddr_i(SlotW'(job_i.slot)),
    .rdata_o(stored_qp)
  );

  assign qp = Forward && late_valid_o && late_o.job.slot == read_job_q.slot ? qp_i : stored_qp;

  always_comb begin
    unique case (read_job_q.kind)
      JobOrder:    cq_number = CqW'(read_job_q.order.cq);
      JobDoorbell: cq_number = CqW'(read_job_q.doorbell.number);
      default:     cq_number = CqW'(attributes.send_cq);
    endcase
  end

  gw_ram #(.T(cq_t), .Depth(NumCqs), .Forward(Forward)) u_cqs (
    .clk_i,
    .we_i   (late_valid_o && uses_cq(late_o.job.kind)),
    .waddr_i(CqW'(late_cq_number_o)),
    .wdata_i(cq_i),
    .re_i   (1'b1),
    .raddr_i(cq_number),
    .rdata_o(early_cq_o)
  );

  gw_ram #(.T(sent_wqe_t), .Depth(NumQps * SendWindow), .Forward(Forward)) u_sent_wqes (
    .clk_i,
    .we_i   (late_valid_o && record_i),
    .waddr_i({SlotW'(late_o.job.slot), WindowW'(late_o.job.plan.index)}),
    .wdata_i(sent_wqe_i),
    .re_i   (1'b1),
    .raddr_i({SlotW'(read_job_q.slot), WindowW'(qp.completer.head_index)}),
    .rdata_o(early_head_o)
  );

  // ---- Stages

  always_ff @(posedge clk_i) begin
    read_job_q        <= job_i;
    early_o           <= '{job: read_job_q, attributes: attributes, qp: qp};
    early_cq_number_q <= cq_number;
    late_o            <= early_o;
    late_cq_o         <= early_cq_o;
    late_cq_number_o  <= slot_t'(early_cq_number_q);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) {late_valid_o, early_valid_q, read_valid_q} <= '0;
    else {late_valid_o, early_valid_q, read_valid_q} <= {early_valid_q, read_valid_q, enters};
  end
endmodule
