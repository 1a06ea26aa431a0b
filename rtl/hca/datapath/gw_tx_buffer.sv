// Holds gathered payloads until control sends or discards them, as the chunks that memory returned.
//
// A gather goes on to the read engine only once its chunks are sure of a place, so a stalled link
// never blocks the AXI read channel. Each payload gives one `gathered` token when it is whole.
// One gather and one chunk per cycle.
module gw_tx_buffer import gw_dma_pkg::*, gw_roce_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned MaxMtu      = 4096,
  parameter  int unsigned BufferBytes = 8192,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             gather_valid_i,
  output logic             gather_ready_o,
  input  gather_t          gather_i,
  output logic             gathered_valid_o,
  input  logic             gathered_ready_i,
  output logic             gathered_error_o,
  output logic             read_valid_o,
  input  logic             read_ready_i,
  output gather_t          read_o,
  input  logic             in_valid_i,
  input  logic [DataW-1:0] in_data_i,
  input  logic [LaneW-1:0] in_from_i,
  input  logic [LaneW:0]   in_to_i,
  input  logic             in_last_i,   // of the payload
  input  logic             in_error_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [LaneW-1:0] out_from_o,
  output logic [LaneW:0]   out_to_o,
  output logic             out_last_o,
  output logic             out_error_o,  // in this chunk or an earlier one of its payload
  output logic             idle_o
);
  localparam int unsigned Chunks = BufferBytes / Lanes;
  typedef logic [$clog2(Chunks):0] count_t;

  // Each piece may start and end inside a beat.
  if (Chunks < MaxMtu / Lanes + 2 * MaxGatherPieces) begin : gen_bad_size
    $error("gw_tx_buffer: BufferBytes must hold the longest payload in the most pieces");
  end

  typedef struct packed {
    gather_t gather;
    count_t  chunks;
  } request_t;

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [LaneW-1:0] from;
    logic [LaneW:0]   to;
    logic             last;
    logic             error;
  } chunk_t;

  request_t    request_in, request;
  dma_length_t reach;
  logic        request_valid, fits, failed_q, failed, unused_chunk_room, unused_token_room;
  count_t      free_q, claimed;

  assign reach             = dma_length_t'(gather_i.range.addr[LaneW-1:0]) + gather_i.range.length;
  assign request_in.gather = gather_i;
  assign request_in.chunks = reach == '0 ? count_t'(1)
                                         : count_t'((reach + dma_length_t'(Lanes - 1)) >> LaneW);

  gw_stream_reg #(.T(request_t)) u_request (
    .clk_i, .rst_i,
    .in_valid_i (gather_valid_i),
    .in_ready_o (gather_ready_o),
    .in_data_i  (request_in),
    .out_valid_o(request_valid),
    .out_ready_i(fits && read_ready_i),
    .out_data_o (request)
  );

  assign fits         = request.chunks <= free_q;
  assign read_valid_o = request_valid && fits;
  assign read_o       = request.gather;
  assign claimed      = read_valid_o && read_ready_i ? request.chunks : '0;
  assign failed       = failed_q || in_error_i;
  assign idle_o       = !request_valid && free_q == count_t'(Chunks);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      free_q   <= count_t'(Chunks);
      failed_q <= 1'b0;
    end else begin
      free_q <= free_q - claimed + count_t'(out_valid_o && out_ready_i);
      if (in_valid_i) failed_q <= failed && !in_last_i;
    end
  end

  gw_stream_fifo #(.T(chunk_t), .Depth(Chunks)) u_chunks (
    .clk_i, .rst_i, .in_valid_i, .out_valid_o, .out_ready_i,
    .in_ready_o(unused_chunk_room),
    .in_data_i ({in_data_i, in_from_i, in_to_i, in_last_i, failed}),
    .out_data_o({out_data_o, out_from_o, out_to_o, out_last_o, out_error_o})
  );

  // A payload is at least one chunk and outlives its token, so this queue cannot fill either.
  gw_stream_fifo #(.T(logic), .Depth(Chunks)) u_tokens (
    .clk_i, .rst_i,
    .in_valid_i (in_valid_i && in_last_i),
    .in_ready_o (unused_token_room),
    .in_data_i  (failed),
    .out_valid_o(gathered_valid_o),
    .out_ready_i(gathered_ready_i),
    .out_data_o (gathered_error_o)
  );
endmodule
