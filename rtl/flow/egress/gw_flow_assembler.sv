// Turns plans into frames: reads the body from the frame buffer and the tunnel header from its
// RAM, lays the edited fields over them, and sums what a tunnel's checksum covers.
//
// One beat per cycle with no gap between copies; a plan that sends nothing takes one cycle.
// Latency 4. A frame's room in the buffer is given back once its last plan has been read.
// Bytes past the end of a copy are zero, and label_o's checksum is final beside the last beat.
module gw_flow_assembler import gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned BufferBytes = 16384,
  parameter  int unsigned Tunnels     = 32,
  localparam int unsigned Bytes       = DataW / 8,
  localparam int unsigned ByteAddrW   = $clog2(BufferBytes),
  localparam int unsigned AddrW       = $clog2(BufferBytes / Bytes)
) (
  input  logic                 clk_i,
  input  logic                 rst_i,
  input  command_t             command_i,
  input  logic [DataW-1:0]     template_i,
  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  plan_t                plan_i,
  output logic                 read_o,
  output logic [ByteAddrW-1:1] read_address_o,
  input  logic [DataW-1:0]     stored_i,
  output logic [AddrW:0]       oldest_o,
  output logic                 finished_o,
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output logic [DataW-1:0]     data_o,
  output logic [Bytes-1:0]     keep_o,
  output logic                 first_o,
  output logic                 last_o,
  output label_t               label_o
);
  localparam int unsigned TemplateBeats = TemplateBytes / Bytes;
  localparam int unsigned TemplateAddrW = $clog2(Tunnels * TemplateBeats);

  typedef struct packed {
    logic valid;
    logic last;
    pos_t index;
  } slot_t;

  logic advance;

  assign advance = !out_valid_o || out_ready_i;

  // ---- Read

  plan_t plan;
  pos_t  index_q;
  logic [ByteAddrW-1:0] address;
  logic [DataW-1:0] template_data;
  logic planned, last_beat, plan_done;

  gw_stream_stage #(.T(plan_t)) u_plan (
    .clk_i,
    .rst_i,
    .in_valid_i,
    .in_ready_o,
    .in_data_i  (plan_i),
    .out_valid_o(planned),
    .out_ready_i(plan_done),
    .out_data_o (plan)
  );

  assign last_beat  = index_q == (plan.layout.length - 1'b1) / pos_t'(Bytes);
  assign read_o     = planned && plan.sends && advance;
  assign plan_done  = planned && (!plan.sends || (advance && last_beat));
  assign finished_o = plan_done && plan.last;

  assign address = ByteAddrW'((32'(oldest_o) + 32'(index_q)) * Bytes) + ByteAddrW'(plan.shift);
  assign read_address_o = address[ByteAddrW-1:1];

  always_ff @(posedge clk_i) begin
    if (rst_i || plan_done) index_q <= '0;
    else if (read_o) index_q <= index_q + 1'b1;

    if (rst_i) oldest_o <= '0;
    else if (finished_o) oldest_o <= oldest_o + (AddrW + 1)'(beats_of(plan.stored_length, Bytes));
  end

  gw_ram #(.T(logic [DataW-1:0]), .Depth(Tunnels * TemplateBeats)) u_templates (
    .clk_i,
    .we_i   (command_i.write_template),
    .waddr_i(command_i.index[TemplateAddrW-1:0]),
    .wdata_i(template_i),
    .re_i   (read_o),
    .raddr_i(TemplateAddrW'({plan.template_index, index_q[$clog2(TemplateBeats)-1:0]})),
    .rdata_o(template_data)
  );

  slot_t   read_slot_q;
  layout_t layout_q;

  always_ff @(posedge clk_i) begin
    if (advance) read_slot_q <= '{valid: read_o, last: last_beat, index: index_q};
    if (read_o) layout_q <= plan.layout;
    if (rst_i) read_slot_q.valid <= 1'b0;
  end

  // ---- Overlay

  logic [DataW-1:0] laid, laid_q;
  logic [Bytes-1:0] keep, keep_q, summed, summed_q;
  slot_t  laid_slot_q;
  label_t laid_label_q;

  gw_flow_overlay #(.DataW(DataW)) u_overlay (
    .layout_i  (layout_q),
    .index_i   (read_slot_q.index),
    .template_i(template_data),
    .stored_i,
    .data_o    (laid)
  );

  gw_flow_span #(.DataW(DataW)) u_keep (
    .index_i(read_slot_q.index),
    .from_i ('0),
    .to_i   (layout_q.length),
    .bytes_o(keep)
  );

  gw_flow_span #(.DataW(DataW)) u_summed (
    .index_i(read_slot_q.index),
    .from_i (layout_q.sum_start),
    .to_i   ('1),
    .bytes_o(summed)
  );

  always_ff @(posedge clk_i) begin
    if (advance) laid_slot_q <= read_slot_q;
    if (advance && read_slot_q.valid) begin
      for (int unsigned i = 0; i < Bytes; i++) laid_q[8*i+:8] <= keep[i] ? laid[8*i+:8] : '0;
      keep_q       <= keep;
      summed_q     <= summed;
      laid_label_q <= layout_q.label;
    end
    if (rst_i) laid_slot_q.valid <= 1'b0;
  end

  // ---- Sum

  label_t label_q;
  word_t sum, checksum;
  logic take;

  assign take = advance && laid_slot_q.valid;

  gw_flow_sum #(.DataW(DataW)) u_sum (
    .clk_i,
    .take_i (take),
    .first_i(laid_slot_q.index == '0),
    .data_i (laid_q),
    .bytes_i(summed_q),
    .sum_o  (sum)
  );

  always_ff @(posedge clk_i) begin
    if (rst_i) out_valid_o <= 1'b0;
    else if (advance) out_valid_o <= laid_slot_q.valid;

    if (take) begin
      data_o  <= laid_q;
      keep_o  <= keep_q;
      first_o <= laid_slot_q.index == '0;
      last_o  <= laid_slot_q.last;
      label_q <= laid_label_q;
    end
  end

  assign checksum = ~fold_sum(32'(sum) + 32'(label_q.checksum));

  always_comb begin
    label_o          = label_q;
    label_o.checksum = label_q.over_udp && checksum == '0 ? '1 : checksum;
  end
endmodule
