// Turns each stored copy into the one or two frames that its queue gets, and releases its room.
//
// Latency 7, one beat per cycle, and no gap between frames. Copies stay in order.
module gw_ipt_planner
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*;
  import gw_ipt_edit_pkg::*, gw_ipt_plan_pkg::*;
#(
  parameter  int unsigned DataW      = 64,
  parameter  int unsigned QueueDepth = 32,
  localparam int unsigned Bytes      = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  ipt_domain_t      domain_i,
  input  logic             copy_valid_i,
  output logic             copy_ready_o,
  input  stored_copy_t     copy_i,

  output logic             look_up_o,
  output ipt_tag_t         look_up_tag_o,
  input  trace_t           trace_i,

  output ipt_pointer_t     oldest_o,
  output logic             read_o,
  output ipt_pointer_t     read_base_o,
  output ipt_tag_t         read_tag_o,
  output logic [15:0]      frame_place_o,
  output logic [15:0]      trace_place_o,
  input  logic [DataW-1:0] frame_data_i,
  input  logic [DataW-1:0] trace_data_i,

  output logic             valid_o,
  input  logic             ready_i,
  output logic [DataW-1:0] data_o,
  output logic [Bytes-1:0] keep_o,
  output logic             last_o,
  output ipt_entry_t       entry_o
);
  stored_copy_t waiting, current;
  logic waiting_valid, waiting_ready, current_valid, current_ready;

  gw_stream_fifo #(.T(stored_copy_t), .Depth(QueueDepth)) u_waiting (
    .clk_i, .rst_i,
    .in_valid_i (copy_valid_i),
    .in_ready_o (copy_ready_o),
    .in_data_i  (copy_i),
    .out_valid_o(waiting_valid),
    .out_ready_i(waiting_ready),
    .out_data_o (waiting)
  );

  assign look_up_o     = waiting_valid && waiting_ready;
  assign look_up_tag_o = waiting.tag;

  gw_stream_stage #(.T(stored_copy_t)) u_current (
    .clk_i, .rst_i,
    .in_valid_i (waiting_valid),
    .in_ready_o (waiting_ready),
    .in_data_i  (waiting),
    .out_valid_o(current_valid),
    .out_ready_i(current_ready),
    .out_data_o (current)
  );

  // ---- Which frames

  typedef struct packed {
    order_t       order;
    stored_copy_t copy;
    trace_t       trace;
  } ordered_t;

  order_t first, second, order;
  ordered_t ordered;
  logic is_second_q, order_ready, ordered_valid, ordered_ready;

  gw_ipt_fate u_fate (.copy_i(current), .trace_i, .first_o(first), .second_o(second));

  assign order         = is_second_q ? second : first;
  assign current_ready = order_ready && order.entry.last;

  always_ff @(posedge clk_i) begin
    if (rst_i) is_second_q <= 1'b0;
    else if (current_valid && order_ready) is_second_q <= !order.entry.last;
  end

  gw_stream_stage #(.T(ordered_t)) u_ordered (
    .clk_i, .rst_i,
    .in_valid_i (current_valid),
    .in_ready_o (order_ready),
    .in_data_i  ({order, current, trace_i}),
    .out_valid_o(ordered_valid),
    .out_ready_i(ordered_ready),
    .out_data_o (ordered)
  );

  // ---- Their layout

  typedef struct packed {
    ipt_tag_t     tag;
    ipt_pointer_t next_base;
  } origin_t;

  typedef struct packed {
    frame_layout_t layout;
    origin_t       origin;
  } laid_out_t;

  frame_layout_t layout;
  origin_t origin;
  laid_out_t laid_out;
  logic laid_out_valid, laid_out_ready;

  gw_ipt_layout u_layout (
    .domain_i,
    .copy_i  (ordered.copy),
    .trace_i (ordered.trace),
    .order_i (ordered.order),
    .layout_o(layout)
  );

  assign origin = '{
    tag: ordered.copy.tag,
    next_base: ordered.copy.base + beats_of(ordered.copy.length, Bytes)
  };

  gw_stream_stage #(.T(laid_out_t)) u_laid_out (
    .clk_i, .rst_i,
    .in_valid_i (ordered_valid),
    .in_ready_o (ordered_ready),
    .in_data_i  ({layout, origin}),
    .out_valid_o(laid_out_valid),
    .out_ready_i(laid_out_ready),
    .out_data_o (laid_out)
  );

  // ---- Their headers

  typedef struct packed {
    splice_t    splice;
    fixes_t     fixes;
    ipt_entry_t entry;
    origin_t    origin;
  } assembly_t;

  fixes_t fixes;
  assembly_t job;
  logic job_valid, job_ready;

  always_comb begin
    word_t added;
    added = fold_sum(plus(laid_out.layout.added) + plus(head_sum(laid_out.layout.splice.head)));
    fixes = fixes_after(laid_out.layout.carrier, laid_out.layout.growth, added);
    fixes.ip_checksum.valid &= laid_out.layout.is_resized;
    if (!laid_out.layout.has_block) fixes = '0;
  end

  gw_stream_stage #(.T(assembly_t)) u_job (
    .clk_i, .rst_i,
    .in_valid_i (laid_out_valid),
    .in_ready_o (laid_out_ready),
    .in_data_i  ({laid_out.layout.splice, fixes, laid_out.layout.entry, laid_out.origin}),
    .out_valid_o(job_valid),
    .out_ready_i(job_ready),
    .out_data_o (job)
  );

  assign read_base_o = job.splice.base;
  assign read_tag_o  = job.origin.tag;

  gw_ipt_splicer #(.DataW(DataW), .Fixes(FixesPerCarrier), .UserT(ipt_entry_t)) u_splicer (
    .clk_i, .rst_i, .read_o, .frame_place_o, .trace_place_o,
    .valid_o, .ready_i, .data_o, .keep_o, .last_o,
    .job_valid_i(job_valid),
    .job_ready_o(job_ready),
    .splice_i   (job.splice),
    .fixes_i    (job.fixes),
    .user_i     (job.entry),
    .frame_i    (frame_data_i),
    .trace_i    (trace_data_i),
    .user_o     (entry_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_i) oldest_o <= '0;
    else if (job_valid && job_ready && job.entry.last) oldest_o <= job.origin.next_base;
  end
endmodule
