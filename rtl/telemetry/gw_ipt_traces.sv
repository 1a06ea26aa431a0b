// Keeps each trace while its frame is in the pipeline: its bytes, what is known of them and, for a
// probe whose inner lengths were cut, the frame as the pipeline got it.
//
// Copies come back in order, so a trace is free once a later one is in use. That of a dropped frame
// is also free when nothing is left in the pipeline. Reads have latency 1, and their data holds.
module gw_ipt_traces import gw_flow_pkg::*, gw_ipt_pkg::*, gw_ipt_plan_pkg::*; #(
  parameter int unsigned DataW       = 64,
  parameter int unsigned BufferBytes = 16384
) (
  input  logic             clk_i,
  input  logic             rst_i,
  // The bytes of an arriving frame.
  input  pos_t             index_i,
  input  logic [DataW-1:0] data_i,
  input  store_write_t     write_i,
  output store_state_t     state_o,
  output logic [9:0]       slot_o,
  output logic             has_slot_o,
  input  logic             describe_i,
  input  arrival_t         arrival_i,
  // A beat on its way into the pipeline.
  input  logic             bare_taken_i,
  input  logic [DataW-1:0] bare_data_i,
  input  logic             bare_last_i,
  input  ipt_tag_t         bare_tag_i,
  // The same beat, for a copy to be compared with.
  input  logic             compare_i,
  input  ipt_pointer_t     compare_pointer_i,
  output logic [DataW-1:0] bare_data_o,

  input  logic             look_up_i,
  input  ipt_tag_t         look_up_tag_i,
  output trace_t           trace_o,

  input  logic             read_i,
  input  ipt_tag_t         read_tag_i,
  input  logic [15:0]      read_place_i,
  output logic [DataW-1:0] data_o,
  input  logic             drained_i
);
  localparam int unsigned Beats = BufferBytes / (DataW / 8);
  localparam int unsigned AddrW = $clog2(Beats);
  localparam int unsigned TypicalTraceBytes = 128;
  localparam int unsigned Slots = BufferBytes / TypicalTraceBytes;
  localparam int unsigned SlotW = $clog2(Slots);

  ipt_pointer_t oldest_q, bare_pointer;
  pos_t bare_index_q;
  logic [9:0] oldest_slot_q, slots_used;

  assign slots_used   = slot_o - oldest_slot_q;
  assign has_slot_o   = slots_used < 10'(Slots);
  assign bare_pointer = bare_tag_i.base + bare_index_q;

  always_ff @(posedge clk_i) begin
    if (write_i.commit) slot_o <= slot_o + 1'b1;
    if (bare_taken_i) bare_index_q <= bare_last_i ? '0 : bare_index_q + 1'b1;
    if (drained_i) {oldest_q, oldest_slot_q} <= {state_o.base, slot_o};
    if (read_i && read_tag_i.traced) begin
      {oldest_q, oldest_slot_q} <= {read_tag_i.base, read_tag_i.slot};
    end
    if (rst_i) {slot_o, bare_index_q, oldest_q, oldest_slot_q} <= '0;
  end

  gw_ipt_store #(.DataW(DataW), .BufferBytes(BufferBytes)) u_bytes (
    .clk_i, .rst_i, .index_i, .data_i, .write_i, .state_o, .read_i, .read_place_i, .data_o,
    .oldest_i   (oldest_q),
    .read_base_i(read_tag_i.base)
  );

  gw_ram #(.T(trace_t), .Depth(Slots)) u_slots (
    .clk_i,
    .we_i   (describe_i && arrival_i.label.tag.traced),
    .waddr_i(arrival_i.label.tag.slot[SlotW-1:0]),
    .wdata_i(arrival_i.trace),
    .re_i   (look_up_i),
    .raddr_i(look_up_tag_i.slot[SlotW-1:0]),
    .rdata_o(trace_o)
  );

  // A probe is longer than its bare frame, so the same addresses serve both.
  gw_ram #(.T(logic [DataW-1:0]), .Depth(Beats)) u_bare (
    .clk_i,
    .we_i   (bare_taken_i && bare_tag_i.was_cut),
    .waddr_i(bare_pointer[AddrW-1:0]),
    .wdata_i(bare_data_i),
    .re_i   (compare_i),
    .raddr_i(compare_pointer_i[AddrW-1:0]),
    .rdata_o(bare_data_o)
  );
endmodule
