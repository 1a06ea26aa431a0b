// AXI4 read engine: ranges of host memory in, their bytes out as chunks, in order.
//
// A chunk is lanes [from, to) of a bus beat, as memory returned it; gw_byte_packer aligns them.
// An empty range gives one empty chunk. After an error response the range still runs to its end,
// with `error` on that chunk and all later ones. One beat per cycle, also across ranges.
// All bursts share one AXI ID.
module gw_dma_reader import gw_dma_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Outstanding = 16,
  parameter  type         UserT       = logic,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  dma_range_t       in_range_i,
  input  UserT             in_user_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [LaneW-1:0] out_from_o,
  output logic [LaneW:0]   out_to_o,
  output logic             out_last_o,
  output logic             out_error_o,
  output UserT             out_user_o,

  output logic             m_axi_arvalid,
  input  logic             m_axi_arready,
  output dma_addr_t        m_axi_araddr,
  output logic [7:0]       m_axi_arlen,
  input  logic             m_axi_rvalid,
  output logic             m_axi_rready,
  input  logic [DataW-1:0] m_axi_rdata,
  input  logic [1:0]       m_axi_rresp,
  input  logic             m_axi_rlast
);
  typedef struct packed {
    logic [DataW-1:0] data;
    logic [LaneW-1:0] from;
    logic [LaneW:0]   to;
    logic             last;
    logic             error;
    UserT             user;
  } chunk_t;

  chunk_t           chunk;
  logic             chunk_valid, chunk_ready, take, ends_burst;
  logic             burst_valid, burst_empty, burst_last;
  logic [LaneW-1:0] first_lane, last_lane;
  UserT             burst_user;
  logic             mid_burst_q, failed_q;

  gw_dma_bursts #(.DataW(DataW), .Outstanding(Outstanding), .UserT(UserT)) u_bursts (
    .clk_i, .rst_i, .in_valid_i, .in_ready_o, .in_range_i, .in_user_i,
    .axi_valid_o      (m_axi_arvalid),
    .axi_ready_i      (m_axi_arready),
    .axi_addr_o       (m_axi_araddr),
    .axi_len_o        (m_axi_arlen),
    .open_valid_o     (burst_valid),
    .open_ready_i     (take && ends_burst),
    .open_empty_o     (burst_empty),
    .open_first_lane_o(first_lane),
    .open_last_lane_o (last_lane),
    .open_last_o      (burst_last),
    .open_user_o      (burst_user)
  );

  assign m_axi_rready = burst_valid && !burst_empty && chunk_ready;
  assign chunk_valid  = burst_valid && (burst_empty || m_axi_rvalid);
  assign take         = chunk_valid && chunk_ready;
  assign ends_burst   = burst_empty || m_axi_rlast;

  always_comb begin
    chunk.data  = m_axi_rdata;
    chunk.from  = mid_burst_q ? '0 : first_lane;
    chunk.last  = ends_burst && burst_last;
    chunk.error = failed_q || (!burst_empty && m_axi_rresp != AxiRespOkay);
    chunk.user  = burst_user;
    if (burst_empty) chunk.to = {1'b0, first_lane};
    else if (m_axi_rlast) chunk.to = {1'b0, last_lane} + 1'b1;
    else chunk.to = (LaneW + 1)'(Lanes);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      mid_burst_q <= 1'b0;
      failed_q    <= 1'b0;
    end else if (take) begin
      mid_burst_q <= !ends_burst;
      failed_q    <= chunk.error && !chunk.last;
    end
  end

  gw_stream_reg #(.T(chunk_t)) u_out (
    .clk_i, .rst_i, .out_valid_o, .out_ready_i,
    .in_valid_i(chunk_valid),
    .in_ready_o(chunk_ready),
    .in_data_i (chunk),
    .out_data_o({out_data_o, out_from_o, out_to_o, out_last_o, out_error_o, out_user_o})
  );
endmodule
