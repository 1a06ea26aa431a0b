// The half of the HCA that depends on the bus width: it moves bytes and decides nothing.
//
// Control talks to it through valid/ready streams. Each stream keeps its order, and none has tags.
//   rx        one descriptor for every frame, good or not
//   scatter   where that frame's bytes go; `scattered` once they are in memory
//   gather    payloads to read ahead of time; `gathered` once one is whole
//   tx        a packet to send, or a gathered payload to discard
//   fetch     records to read; `fetched` returns them
//   store     a record to write; `stored` once it is in memory
module gw_hca_datapath import gw_dma_pkg::*, gw_roce_pkg::*; #(
  parameter  int unsigned DataW         = 64,
  parameter  int unsigned MaxMtu        = 4096,
  parameter  int unsigned RxBufferBytes = 8192,
  parameter  int unsigned TxBufferBytes = 8192,
  parameter  int unsigned RxFrames      = 64,
  parameter  int unsigned Outstanding   = 16,  // AXI bursts in each direction
  localparam int unsigned Lanes         = DataW / 8
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  output logic                    idle_o,  // holds no frame, command, payload or token

  output logic                    rx_valid_o,
  input  logic                    rx_ready_i,
  output rx_desc_t                rx_desc_o,
  input  logic                    scatter_valid_i,
  output logic                    scatter_ready_o,
  input  scatter_t                scatter_i,
  output logic                    scattered_valid_o,
  input  logic                    scattered_ready_i,
  output logic                    scattered_error_o,

  input  logic                    gather_valid_i,
  output logic                    gather_ready_o,
  input  gather_t                 gather_i,
  output logic                    gathered_valid_o,
  input  logic                    gathered_ready_i,
  output logic                    gathered_error_o,
  input  logic                    tx_valid_i,
  output logic                    tx_ready_o,
  input  tx_desc_t                tx_desc_i,

  input  logic                    fetch_valid_i,
  output logic                    fetch_ready_o,
  input  dma_range_t              fetch_i,
  output logic                    fetched_valid_o,
  input  logic                    fetched_ready_i,
  output logic [8*FetchBytes-1:0] fetched_data_o,
  output logic                    fetched_last_o,
  output logic                    fetched_error_o,
  input  logic                    store_valid_i,
  output logic                    store_ready_o,
  input  dma_range_t              store_i,
  input  logic [8*StoreBytes-1:0] store_data_i,
  output logic                    stored_valid_o,
  input  logic                    stored_ready_i,
  output logic                    stored_error_o,

  input  logic                    s_axis_rx_tvalid,
  output logic                    s_axis_rx_tready,
  input  logic [DataW-1:0]        s_axis_rx_tdata,
  input  logic [Lanes-1:0]        s_axis_rx_tkeep,
  input  logic                    s_axis_rx_tlast,
  input  logic                    s_axis_rx_tuser,
  output logic                    m_axis_tx_tvalid,
  input  logic                    m_axis_tx_tready,
  output logic [DataW-1:0]        m_axis_tx_tdata,
  output logic [Lanes-1:0]        m_axis_tx_tkeep,
  output logic                    m_axis_tx_tlast,

  output logic [3:0]              m_axi_awid,
  output logic [63:0]             m_axi_awaddr,
  output logic [7:0]              m_axi_awlen,
  output logic [2:0]              m_axi_awsize,
  output logic [1:0]              m_axi_awburst,
  output logic                    m_axi_awlock,
  output logic [3:0]              m_axi_awcache,
  output logic [2:0]              m_axi_awprot,
  output logic                    m_axi_awvalid,
  input  logic                    m_axi_awready,
  output logic [DataW-1:0]        m_axi_wdata,
  output logic [Lanes-1:0]        m_axi_wstrb,
  output logic                    m_axi_wlast,
  output logic                    m_axi_wvalid,
  input  logic                    m_axi_wready,
  input  logic [3:0]              m_axi_bid,
  input  logic [1:0]              m_axi_bresp,
  input  logic                    m_axi_bvalid,
  output logic                    m_axi_bready,
  output logic [3:0]              m_axi_arid,
  output logic [63:0]             m_axi_araddr,
  output logic [7:0]              m_axi_arlen,
  output logic [2:0]              m_axi_arsize,
  output logic [1:0]              m_axi_arburst,
  output logic                    m_axi_arlock,
  output logic [3:0]              m_axi_arcache,
  output logic [2:0]              m_axi_arprot,
  output logic                    m_axi_arvalid,
  input  logic                    m_axi_arready,
  input  logic [3:0]              m_axi_rid,
  input  logic [DataW-1:0]        m_axi_rdata,
  input  logic [1:0]              m_axi_rresp,
  input  logic                    m_axi_rlast,
  input  logic                    m_axi_rvalid,
  output logic                    m_axi_rready
);
  localparam int unsigned LaneW = $clog2(Lanes);

  if (DataW != 64 && DataW != 128 && DataW != 256 && DataW != 512) begin : gen_bad_width
    $error("gw_hca_datapath: DataW must be 64, 128, 256 or 512");
  end
  if (MaxMtu < 256 || MaxMtu > 4096 || MaxMtu != 2 ** $clog2(MaxMtu)) begin : gen_bad_mtu
    $error("gw_hca_datapath: MaxMtu must be 256, 512, 1024, 2048 or 4096");
  end

  typedef struct packed {
    logic             valid;
    logic [DataW-1:0] data;
    logic [LaneW-1:0] from;
    logic [LaneW:0]   to;
    logic             last;
  } chunk_t;

  // Receive
  chunk_t     received;
  logic       received_ready, received_ends_frame;
  dma_range_t received_range;

  gw_rx_path #(
    .DataW(DataW), .MaxMtu(MaxMtu), .BufferBytes(RxBufferBytes), .Frames(RxFrames)
  ) u_rx_path (
    .out_valid_o     (received.valid),
    .out_ready_i     (received_ready),
    .out_data_o      (received.data),
    .out_from_o      (received.from),
    .out_to_o        (received.to),
    .out_last_o      (received.last),
    .out_range_o     (received_range),
    .out_ends_frame_o(received_ends_frame),
    .*
  );

  gw_host_writes #(.DataW(DataW), .Outstanding(Outstanding)) u_host_writes (
    .payload_valid_i     (received.valid),
    .payload_ready_o     (received_ready),
    .payload_data_i      (received.data),
    .payload_from_i      (received.from),
    .payload_to_i        (received.to),
    .payload_last_i      (received.last),
    .payload_range_i     (received_range),
    .payload_ends_frame_i(received_ends_frame),
    .*
  );

  // Transmit
  gather_t admitted;
  chunk_t  returned, buffered;
  logic    admitted_valid, admitted_ready, returned_error, buffered_ready, buffered_error;
  logic    tx_buffer_idle;

  gw_host_reads #(.DataW(DataW), .Outstanding(Outstanding)) u_host_reads (
    .gather_valid_i (admitted_valid),
    .gather_ready_o (admitted_ready),
    .gather_i       (admitted),
    .payload_valid_o(returned.valid),
    .payload_data_o (returned.data),
    .payload_from_o (returned.from),
    .payload_to_o   (returned.to),
    .payload_last_o (returned.last),
    .payload_error_o(returned_error),
    .*
  );

  gw_tx_buffer #(.DataW(DataW), .MaxMtu(MaxMtu), .BufferBytes(TxBufferBytes)) u_tx_buffer (
    .read_valid_o(admitted_valid),
    .read_ready_i(admitted_ready),
    .read_o      (admitted),
    .in_valid_i  (returned.valid),
    .in_data_i   (returned.data),
    .in_from_i   (returned.from),
    .in_to_i     (returned.to),
    .in_last_i   (returned.last),
    .in_error_i  (returned_error),
    .out_valid_o (buffered.valid),
    .out_ready_i (buffered_ready),
    .out_data_o  (buffered.data),
    .out_from_o  (buffered.from),
    .out_to_o    (buffered.to),
    .out_last_o  (buffered.last),
    .out_error_o (buffered_error),
    .idle_o      (tx_buffer_idle),
    .*
  );

  gw_deparser #(.DataW(DataW)) u_deparser (
    .payload_valid_i(buffered.valid),
    .payload_ready_o(buffered_ready),
    .payload_data_i (buffered.data),
    .payload_from_i (buffered.from),
    .payload_to_i   (buffered.to),
    .payload_last_i (buffered.last),
    .payload_error_i(buffered_error),
    .*
  );

  // One ID keeps each direction in order, so the IDs that come back say nothing.
  logic unused_ids;

  assign unused_ids                     = ^{m_axi_bid, m_axi_rid};
  assign {m_axi_awid, m_axi_arid}       = '0;
  assign {m_axi_awlock, m_axi_arlock}   = '0;
  assign {m_axi_awsize, m_axi_arsize}   = {2{3'(LaneW)}};
  assign {m_axi_awburst, m_axi_arburst} = {2{AxiBurstIncr}};
  assign {m_axi_awcache, m_axi_arcache} = {2{AxiCacheModifiable}};
  assign {m_axi_awprot, m_axi_arprot}   = {2{AxiProtNonSecure}};

  // Frames received, their scatters, frames to send, fetches and stores are each counted in and out.
  localparam int unsigned Kinds       = 5;
  localparam int unsigned PipelineMax = 32;  // more than any path holds outside its queues
  localparam int unsigned PendingMax  = RxFrames + Outstanding + PipelineMax;

  logic [Kinds-1:0] starts, finishes, pending;
  logic             rx_beat, mid_frame_q, scatter_ends;

  assign scatter_ends = scatter_valid_i && scatter_ready_o && scatter_i.last;

  assign rx_beat  = s_axis_rx_tvalid && s_axis_rx_tready;
  assign starts   = {
    rx_beat && s_axis_rx_tlast,
    scatter_ends,
    tx_valid_i && tx_ready_o && !tx_desc_i.discard,
    fetch_valid_i && fetch_ready_o,
    store_valid_i && store_ready_o
  };
  assign finishes = {
    scatter_ends && !scatter_i.keeps_frame,
    scattered_valid_o && scattered_ready_i,
    m_axis_tx_tvalid && m_axis_tx_tready && m_axis_tx_tlast,
    fetched_valid_o && fetched_ready_i && fetched_last_o,
    stored_valid_o && stored_ready_i
  };

  for (genvar i = 0; i < Kinds; i++) begin : gen_pending
    logic [$clog2(PendingMax+1)-1:0] count;

    gw_pending_counter #(.Max(PendingMax)) u_counter (
      .clk_i, .rst_i, .start_i(starts[i]), .finish_i(finishes[i]), .count_o(count)
    );

    assign pending[i] = count != '0;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) mid_frame_q <= 1'b0;
    else if (rx_beat) mid_frame_q <= !s_axis_rx_tlast;
  end

  assign idle_o = pending == '0 && !mid_frame_q && tx_buffer_idle;
endmodule
