// Slices the first range.length bytes of a record into the chunks of a DMA write.
// The record's first byte is in bits [7:0]. Latency 1, one chunk per cycle.
module gw_record_slicer import gw_dma_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned RecordBytes = 32,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  logic                     in_valid_i,
  output logic                     in_ready_o,
  input  dma_range_t               in_range_i,
  input  logic [8*RecordBytes-1:0] in_data_i,
  output logic                     out_valid_o,
  input  logic                     out_ready_i,
  output logic [DataW-1:0]         out_data_o,
  output logic [LaneW-1:0]         out_from_o,
  output logic [LaneW:0]           out_to_o,
  output logic                     out_last_o,
  output dma_range_t               out_range_o
);
  localparam int unsigned LengthW = $clog2(RecordBytes + 1);
  localparam int unsigned BeatW   = RecordBytes > Lanes ? $clog2(RecordBytes) - LaneW : 1;

  typedef struct packed {
    dma_range_t               range;
    logic [8*RecordBytes-1:0] data;
  } record_t;

  record_t                        record;
  logic [BeatW-1:0]               beat;
  logic [2**BeatW-1:0][DataW-1:0] beats;

  gw_span_walker #(
    .BlockBytes(Lanes), .BlockW(BeatW), .LengthW(LengthW), .UserT(record_t)
  ) u_walker (
    .clk_i, .rst_i, .in_valid_i, .in_ready_o,
    .out_valid_o, .out_ready_i, .out_from_o, .out_to_o, .out_last_o,
    .in_start_i ('0),
    .in_length_i(in_range_i.length[LengthW-1:0]),
    .in_user_i  ({in_range_i, in_data_i}),
    .out_block_o(beat),
    .out_user_o (record)
  );

  assign beats       = $bits(beats)'(record.data);
  assign out_data_o  = beats[beat];
  assign out_range_o = record.range;
endmodule
