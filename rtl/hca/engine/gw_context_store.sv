// Holds every context, and carries each job through three stages that never stall:
//   read     the QP's context leaves its RAM, and addresses the queues and records that it links to
//   early    the owners compare and add, and register the results
//   late     they decide, and the new contexts are written back
//
// A job waits at the entrance while one ahead of it may still change what it reads. With Forward
// that is one cycle after a job of the same QP, and without it three.
module gw_context_store
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumSlots   = 17,
  parameter int unsigned NumCqs     = 16,
  parameter int unsigned SendWindow = 64,
  parameter bit          Forward    = 1'b0
) (
  input  logic     clk_i,
  input  logic     rst_i,
  output logic     idle_o,
  input  logic     job_valid_i,
  output logic     job_ready_o,
  input  job_t     job_i,
  output view_t    early_o,
  output logic     late_valid_o,
  output view_t    late_o,
  input  context_t qp_i,
  input  updates_t updates_i
);
  localparam int unsigned SlotW   = $clog2(NumSlots);
  localparam int unsigned CqW     = $clog2(NumCqs);
  localparam int unsigned WindowW = $clog2(SendWindow);
  localparam int unsigned RqW     = $clog2(NumSlots + NumSrqs);

  job_t        read_job_q;
  logic        read_valid_q, early_valid_q;
  attributes_t attributes;
  context_t    stored_qp, qp;
  view_t       read, early_q;
  linked_t     linked;

  // ---- Hazards

  logic waits_for_qp, waits_for_rings, enters;

  always_comb begin
    waits_for_qp    = read_valid_q && read_job_q.slot == job_i.slot;
    waits_for_rings = read_valid_q && read_job_q.uses_rings;
    if (!Forward) begin
      waits_for_qp    |= early_valid_q && early_q.job.slot == job_i.slot;
      waits_for_qp    |= late_valid_o && late_o.job.slot == job_i.slot;
      waits_for_rings |= early_valid_q && early_q.job.uses_rings;
    end
  end

  assign job_ready_o = !waits_for_qp && !(waits_for_rings && job_i.uses_rings);
  assign enters      = job_valid_i && job_ready_o;
  assign idle_o      = !(job_valid_i || read_valid_q || early_valid_q || late_valid_o);

  // ---- The QP

  logic [SlotW-1:0] read_slot, late_slot;

  assign read_slot = SlotW'(read_job_q.slot);
  assign late_slot = SlotW'(late_o.job.slot);

  // Other jobs may be reading the attributes during a loss, which leaves them as they are.
  logic is_command;
  assign is_command = late_o.job.order.kind != OrderLoseCompletion;

  gw_ram #(.T(attributes_t), .Depth(NumSlots)) u_attributes (
    .clk_i,
    .we_i   (late_valid_o && late_o.job.kind == JobOrder && is_command),
    .waddr_i(late_slot),
    .wdata_i(updates_i.attributes),
    .re_i   (1'b1),
    .raddr_i(SlotW'(job_i.slot)),
    .rdata_o(attributes)
  );

  gw_ram #(.T(context_t), .Depth(NumSlots), .Forward(Forward)) u_contexts (
    .clk_i,
    .we_i   (late_valid_o),
    .waddr_i(late_slot),
    .wdata_i(qp_i),
    .re_i   (1'b1),
    .raddr_i(SlotW'(job_i.slot)),
    .rdata_o(stored_qp)
  );

  assign qp = Forward && late_valid_o && late_slot == read_slot ? qp_i : stored_qp;

  // ---- What it links to

  always_comb begin
    read            = '0;
    read.job        = read_job_q;
    read.attributes = attributes;
    read.qp         = qp;
    unique case (read_job_q.kind)
      JobOrder: begin
        read.cq_number    = read_job_q.order.cq;
        read.rq_number    = read_job_q.order.cq;
        read.rq_is_shared = !(read_job_q.order.kind inside {OrderCreateQp, OrderModifyQp});
      end
      JobDoorbell: begin
        read.cq_number    = read_job_q.doorbell.number;
        read.rq_number    = read_job_q.doorbell.number;
        read.rq_is_shared = read_job_q.doorbell.kind == DoorbellSrq;
      end
      default: begin
        read.cq_number = read_job_q.kind == JobComplete
            ? attributes.send_cq : attributes.receive_cq;
        read.rq_number    = attributes.srq;
        read.rq_is_shared = attributes.has_srq;
      end
    endcase
    read.cq_number &= slot_t'(NumCqs - 1);
    read.rq_number &= slot_t'(NumSrqs - 1);

    unique case (read_job_q.kind)
      JobArrival: read.served_index = qp.answerer.head - read_job_q.arrival.searches;
      JobPlan:    read.served_index = tally_t'(read_job_q.plan.index);
      default: read.served_index = qp.answerer.in_step
          ? tally_t'(qp.answerer.planned.index) : qp.answerer.tail;
    endcase
  end

  record_t awaited_record;

  always_comb begin
    awaited_record = record_t'(qp.completer.awaited_tail);
    if (read_job_q.kind == JobForecast) awaited_record += record_t'(answers_ahead(qp));
  end

  // The shared receive queues come first, then the QPs' own.
  function automatic logic [RqW-1:0] rq_address(logic is_shared, slot_t number,
      logic [SlotW-1:0] slot);
    return is_shared ? RqW'(number % slot_t'(NumSrqs)) : RqW'(slot) + RqW'(NumSrqs);
  endfunction

  gw_ram #(.T(cq_t), .Depth(NumCqs), .Forward(Forward)) u_cqs (
    .clk_i,
    .we_i   (late_valid_o && late_o.job.uses_rings),
    .waddr_i(CqW'(late_o.cq_number)),
    .wdata_i(updates_i.cq),
    .re_i   (1'b1),
    .raddr_i(CqW'(read.cq_number)),
    .rdata_o(linked.cq)
  );

  gw_ram #(.T(rq_t), .Depth(NumSlots + NumSrqs), .Forward(Forward)) u_rqs (
    .clk_i,
    .we_i   (late_valid_o && late_o.job.uses_rings),
    .waddr_i(rq_address(late_o.rq_is_shared, late_o.rq_number, late_slot)),
    .wdata_i(updates_i.rq),
    .re_i   (1'b1),
    .raddr_i(rq_address(read.rq_is_shared, read.rq_number, read_slot)),
    .rdata_o(linked.rq)
  );

  gw_ram #(.T(sent_wqe_t), .Depth(NumSlots * SendWindow), .Forward(Forward)) u_sent_wqes (
    .clk_i,
    .we_i   (late_valid_o && updates_i.ends_wqe),
    .waddr_i({late_slot, WindowW'(late_o.job.plan.index)}),
    .wdata_i(updates_i.sent_wqe),
    .re_i   (1'b1),
    .raddr_i({read_slot, WindowW'(qp.completer.head_index)}),
    .rdata_o(linked.head_wqe)
  );

  gw_ram #(.T(awaited_t), .Depth(NumSlots * MaxRdAtomic), .Forward(Forward)) u_awaited (
    .clk_i,
    .we_i   (late_valid_o && updates_i.awaits),
    .waddr_i({late_slot, record_t'(late_o.qp.sender.awaited_head)}),
    .wdata_i(updates_i.awaited),
    .re_i   (1'b1),
    .raddr_i({read_slot, awaited_record}),
    .rdata_o(linked.awaited)
  );

  gw_ram #(.T(served_t), .Depth(NumSlots * MaxRdAtomic), .Forward(Forward)) u_served (
    .clk_i,
    .we_i   (late_valid_o && updates_i.updates_served),
    .waddr_i({late_slot, record_t'(late_o.served_index)}),
    .wdata_i(updates_i.served),
    .re_i   (1'b1),
    .raddr_i({read_slot, record_t'(read.served_index)}),
    .rdata_o(linked.served)
  );

  // ---- Stages

  always_comb begin
    early_o        = early_q;
    early_o.linked = linked;
  end

  always_ff @(posedge clk_i) begin
    read_job_q <= job_i;
    early_q    <= read;
    late_o     <= early_o;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) {late_valid_o, early_valid_q, read_valid_q} <= '0;
    else {late_valid_o, early_valid_q, read_valid_q} <= {early_valid_q, read_valid_q, enters};
  end
endmodule
