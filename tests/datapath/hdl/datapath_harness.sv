// The datapath with host memory and a frame sink. Python works every other signal, as control would.
module datapath_harness import gw_dma_pkg::*, gw_roce_pkg::*; #(
  parameter int DataW         = 64,
  parameter int MaxMtu        = 4096,
  parameter int RxBufferBytes = 8192,
  parameter int TxBufferBytes = 8192,
  parameter int RxFrames      = 64,
  parameter int Outstanding   = 16
) (
  input logic clk_i,
  input logic rst_i
);
  localparam int Lanes = DataW / 8;

  logic idle_o;
  logic rx_valid_o, rx_ready_i;
  logic scatter_valid_i, scatter_ready_o, scattered_valid_o, scattered_ready_i, scattered_error_o;
  logic gather_valid_i, gather_ready_o, gathered_valid_o, gathered_ready_i, gathered_error_o;
  logic tx_valid_i, tx_ready_o;
  logic fetch_valid_i, fetch_ready_o, fetched_valid_o, fetched_ready_i;
  logic fetched_last_o, fetched_error_o;
  logic store_valid_i, store_ready_o, stored_valid_o, stored_ready_i, stored_error_o;

  rx_desc_t                rx_desc_o;
  scatter_t                scatter_i;
  gather_t                 gather_i;
  tx_desc_t                tx_desc_i;
  dma_range_t              fetch_i, store_i;
  logic [8*FetchBytes-1:0] fetched_data_o;
  logic [8*StoreBytes-1:0] store_data_i;

  logic [DataW-1:0] s_axis_rx_tdata, m_axis_tx_tdata, m_axi_wdata, m_axi_rdata;
  logic [Lanes-1:0] s_axis_rx_tkeep, m_axis_tx_tkeep, m_axi_wstrb;
  logic s_axis_rx_tvalid, s_axis_rx_tready, s_axis_rx_tlast, s_axis_rx_tuser;
  logic m_axis_tx_tvalid, m_axis_tx_tready, m_axis_tx_tlast;

  logic [63:0] m_axi_awaddr, m_axi_araddr;
  logic [7:0]  m_axi_awlen, m_axi_arlen;
  logic [3:0]  m_axi_awid, m_axi_arid, m_axi_bid, m_axi_rid, m_axi_awcache, m_axi_arcache;
  logic [2:0]  m_axi_awsize, m_axi_arsize, m_axi_awprot, m_axi_arprot;
  logic [1:0]  m_axi_awburst, m_axi_arburst, m_axi_bresp, m_axi_rresp;
  logic m_axi_awlock, m_axi_awvalid, m_axi_awready, m_axi_wlast, m_axi_wvalid, m_axi_wready;
  logic m_axi_arlock, m_axi_arvalid, m_axi_arready, m_axi_rlast, m_axi_rvalid, m_axi_rready;
  logic m_axi_bvalid, m_axi_bready;

  gw_hca_datapath #(
    .DataW(DataW), .MaxMtu(MaxMtu), .RxBufferBytes(RxBufferBytes), .TxBufferBytes(TxBufferBytes),
    .RxFrames(RxFrames), .Outstanding(Outstanding)
  ) u_datapath (.*);

  gw_tb_axi_memory #(DataW) memory (.*);

  gw_tb_stream_sink #(DataW) sink (
    .clk_i, .rst_i, .tdata(m_axis_tx_tdata), .tkeep(m_axis_tx_tkeep), .tlast(m_axis_tx_tlast),
    .tuser(1'b0), .tvalid(m_axis_tx_tvalid), .tready(m_axis_tx_tready)
  );
endmodule
