// AXI4 write engine: chunks of bytes in, written to a range of host memory at any alignment.
//
// A chunk is lanes [from, to) of a beat. The chunks of one transfer hold its range and user value
// steady, and their bytes add up to the range's length. An empty range is one empty chunk, and no
// other chunk is empty. Each transfer gives one `done`, in order, once memory has answered all its
// bursts. One chunk per cycle; all bursts share one AXI ID.
module gw_dma_writer import gw_dma_pkg::*; #(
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
  input  logic [DataW-1:0] in_data_i,
  input  logic [LaneW-1:0] in_from_i,
  input  logic [LaneW:0]   in_to_i,
  input  logic             in_last_i,
  input  dma_range_t       in_range_i,
  input  UserT             in_user_i,
  output logic             done_valid_o,
  input  logic             done_ready_i,
  output logic             done_error_o,
  output UserT             done_user_o,

  output logic             m_axi_awvalid,
  input  logic             m_axi_awready,
  output dma_addr_t        m_axi_awaddr,
  output logic [7:0]       m_axi_awlen,
  output logic             m_axi_wvalid,
  input  logic             m_axi_wready,
  output logic [DataW-1:0] m_axi_wdata,
  output logic [Lanes-1:0] m_axi_wstrb,
  output logic             m_axi_wlast,
  input  logic             m_axi_bvalid,
  output logic             m_axi_bready,
  input  logic [1:0]       m_axi_bresp
);
  localparam int unsigned BeatW = $clog2(burst_bytes(DataW)) - LaneW;
  typedef logic [BeatW-1:0] beat_t;  // a beat's place between two burst boundaries

  typedef struct packed {
    logic error;
    UserT user;
  } done_t;

  // A transfer's first chunk also hands over its range.
  logic mid_transfer_q, range_ready, range_clear, packer_ready;

  assign range_clear = mid_transfer_q || range_ready;
  assign in_ready_o  = packer_ready && range_clear;

  always_ff @(posedge clk_i) begin
    if (rst_i) mid_transfer_q <= 1'b0;
    else if (in_valid_i && in_ready_o) mid_transfer_q <= !in_last_i;
  end

  // Write data
  beat_t first_beat, beat, next_beat_q;
  logic  sending_q, last_beat;

  gw_byte_packer #(.DataW(DataW), .UserT(beat_t)) u_packer (
    .clk_i, .rst_i, .in_data_i, .in_from_i, .in_to_i, .in_last_i,
    .in_valid_i     (in_valid_i && range_clear && in_range_i.length != '0),
    .in_ready_o     (packer_ready),
    .in_first_lane_i(in_range_i.addr[LaneW-1:0]),
    .in_user_i      (in_range_i.addr[LaneW+:BeatW]),
    .out_valid_o    (m_axi_wvalid),
    .out_ready_i    (m_axi_wready),
    .out_data_o     (m_axi_wdata),
    .out_keep_o     (m_axi_wstrb),
    .out_last_o     (last_beat),
    .out_user_o     (first_beat)
  );

  assign beat        = sending_q ? next_beat_q : first_beat;
  assign m_axi_wlast = last_beat || beat == '1;

  always_ff @(posedge clk_i) begin
    if (m_axi_wvalid && m_axi_wready) begin
      sending_q   <= !last_beat;
      next_beat_q <= beat + 1'b1;
    end
    if (rst_i) sending_q <= 1'b0;
  end

  // Addresses and responses
  logic             burst_valid, burst_empty, burst_last, answered, done_room, failed_q;
  logic [LaneW-1:0] unused_first_lane, unused_last_lane;
  done_t            done;

  gw_dma_bursts #(.DataW(DataW), .Outstanding(Outstanding), .UserT(UserT)) u_bursts (
    .clk_i, .rst_i, .in_range_i, .in_user_i,
    .in_valid_i       (in_valid_i && packer_ready && !mid_transfer_q),
    .in_ready_o       (range_ready),
    .axi_valid_o      (m_axi_awvalid),
    .axi_ready_i      (m_axi_awready),
    .axi_addr_o       (m_axi_awaddr),
    .axi_len_o        (m_axi_awlen),
    .open_valid_o     (burst_valid),
    .open_ready_i     (answered && done_room),
    .open_empty_o     (burst_empty),
    .open_first_lane_o(unused_first_lane),
    .open_last_lane_o (unused_last_lane),
    .open_last_o      (burst_last),
    .open_user_o      (done.user)
  );

  assign m_axi_bready = burst_valid && !burst_empty && done_room;
  assign answered     = burst_valid && (burst_empty || m_axi_bvalid);
  assign done.error   = failed_q || (!burst_empty && m_axi_bresp != AxiRespOkay);

  always_ff @(posedge clk_i) begin
    if (rst_i) failed_q <= 1'b0;
    else if (answered && done_room) failed_q <= done.error && !burst_last;
  end

  gw_stream_reg #(.T(done_t)) u_done (
    .clk_i, .rst_i,
    .in_valid_i (answered && burst_last),
    .in_ready_o (done_room),
    .in_data_i  (done),
    .out_valid_o(done_valid_o),
    .out_ready_i(done_ready_i),
    .out_data_o ({done_error_o, done_user_o})
  );
endmodule
