// The address half of a DMA engine: turns ranges into AXI4 bursts, and remembers each burst until
// the engine has seen its response.
//
// A range's first burst carries its exact, possibly unaligned, address. An empty range sends no
// burst and is remembered as one empty burst. One burst per cycle, Outstanding of them at once.
module gw_dma_bursts import gw_dma_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Outstanding = 16,
  parameter  type         UserT       = logic,
  localparam int unsigned LaneW       = $clog2(DataW / 8)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  dma_range_t       in_range_i,
  input  UserT             in_user_i,
  // AR or AW
  output logic             axi_valid_o,
  input  logic             axi_ready_i,
  output dma_addr_t        axi_addr_o,
  output logic [7:0]       axi_len_o,
  // The oldest burst that awaits its response
  output logic             open_valid_o,
  input  logic             open_ready_i,
  output logic             open_empty_o,
  output logic [LaneW-1:0] open_first_lane_o,  // in its first beat
  output logic [LaneW-1:0] open_last_lane_o,   // in its last beat
  output logic             open_last_o,        // of its range
  output UserT             open_user_o
);
  localparam int unsigned BurstBytes = burst_bytes(DataW);
  localparam int unsigned OffsetW    = $clog2(BurstBytes);

  typedef struct packed {
    dma_addr_t  addr;
    logic [7:0] len;
  } request_t;

  typedef struct packed {
    logic             empty;
    logic [LaneW-1:0] first_lane;
    logic [LaneW-1:0] last_lane;
    logic             last;
    UserT             user;
  } open_t;

  logic                        burst_valid, request_ready, open_room;
  logic [DmaAddrW-OffsetW-1:0] block;
  logic [OffsetW-1:0]          first_byte, last_byte;
  logic [OffsetW:0]            end_byte;
  request_t                    request;
  open_t                       opened;

  gw_span_walker #(
    .BlockBytes(BurstBytes), .BlockW(DmaAddrW - OffsetW), .LengthW(DmaLengthW), .UserT(UserT)
  ) u_walker (
    .clk_i, .rst_i, .in_valid_i, .in_ready_o, .in_user_i,
    .in_start_i (in_range_i.addr),
    .in_length_i(in_range_i.length),
    .out_valid_o(burst_valid),
    .out_ready_i(request_ready && open_room),
    .out_block_o(block),
    .out_from_o (first_byte),
    .out_to_o   (end_byte),
    .out_last_o (opened.last),
    .out_user_o (opened.user)
  );

  assign last_byte         = OffsetW'(end_byte - 1'b1);
  assign request.addr      = {block, first_byte};
  assign request.len       = 8'(last_byte >> LaneW) - 8'(first_byte >> LaneW);
  assign opened.empty      = end_byte == {1'b0, first_byte};
  assign opened.first_lane = first_byte[LaneW-1:0];
  assign opened.last_lane  = last_byte[LaneW-1:0];

  gw_stream_reg #(.T(request_t)) u_request (
    .clk_i, .rst_i,
    .in_valid_i (burst_valid && open_room && !opened.empty),
    .in_ready_o (request_ready),
    .in_data_i  (request),
    .out_valid_o(axi_valid_o),
    .out_ready_i(axi_ready_i),
    .out_data_o ({axi_addr_o, axi_len_o})
  );

  gw_stream_fifo #(.T(open_t), .Depth(Outstanding)) u_open (
    .clk_i, .rst_i,
    .in_valid_i (burst_valid && request_ready),
    .in_ready_o (open_room),
    .in_data_i  (opened),
    .out_valid_o(open_valid_o),
    .out_ready_i(open_ready_i),
    .out_data_o ({open_empty_o, open_first_lane_o, open_last_lane_o, open_last_o, open_user_o})
  );
endmodule
