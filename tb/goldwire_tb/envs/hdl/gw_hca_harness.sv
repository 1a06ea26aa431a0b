// The HCA among its agents, with the source of its ticks and a tap on its commit trace.
module gw_hca_harness #(
  parameter int DataW      = 64,
  parameter int NumQps     = 16,
  parameter int NumCqs     = 16,
  parameter int NumRegions = 16,
  parameter int NumPages   = 512,
  parameter int MaxMtu     = 4096
) (
  input  logic        clk_i,
  input  logic        rst_i,
  // The HCA gets a tick in every cycle until it has had this many, so the testbench owns its time.
  input  logic [39:0] tick_limit_i,
  // For how long neither the HCA nor its ports have had anything to do. It saturates.
  output logic [7:0]  quiet_cycles_o,
  output logic        irq_o
);
  logic [DataW-1:0]   s_axis_rx_tdata, m_axis_tx_tdata, m_axi_wdata, m_axi_rdata;
  logic [DataW/8-1:0] s_axis_rx_tkeep, m_axis_tx_tkeep, m_axi_wstrb;
  logic               s_axis_rx_tvalid, s_axis_rx_tready, s_axis_rx_tlast, s_axis_rx_tuser;
  logic               m_axis_tx_tvalid, m_axis_tx_tready, m_axis_tx_tlast;

  logic [15:0] s_axil_awaddr, s_axil_araddr;
  logic [31:0] s_axil_wdata, s_axil_rdata;
  logic [3:0]  s_axil_wstrb;
  logic [2:0]  s_axil_awprot, s_axil_arprot;
  logic [1:0]  s_axil_bresp, s_axil_rresp;
  logic        s_axil_awvalid, s_axil_wvalid, s_axil_bvalid, s_axil_arvalid, s_axil_rvalid;
  logic        s_axil_awready, s_axil_wready, s_axil_bready, s_axil_arready, s_axil_rready;

  logic [63:0] m_axi_awaddr, m_axi_araddr;
  logic [7:0]  m_axi_awlen, m_axi_arlen;
  logic [3:0]  m_axi_awid, m_axi_arid, m_axi_bid, m_axi_rid, m_axi_awcache, m_axi_arcache;
  logic [2:0]  m_axi_awsize, m_axi_arsize, m_axi_awprot, m_axi_arprot;
  logic [1:0]  m_axi_awburst, m_axi_arburst, m_axi_bresp, m_axi_rresp;
  logic        m_axi_awlock, m_axi_arlock, m_axi_wlast, m_axi_rlast;
  logic        m_axi_awvalid, m_axi_wvalid, m_axi_bvalid, m_axi_arvalid, m_axi_rvalid;
  logic        m_axi_awready, m_axi_wready, m_axi_bready, m_axi_arready, m_axi_rready;

  logic [39:0] ticks_q;
  logic [63:0] step_word;
  logic        tick_i, busy;

  gw_hca #(
    .DataW(DataW), .NumQps(NumQps), .NumCqs(NumCqs), .NumRegions(NumRegions), .NumPages(NumPages),
    .MaxMtu(MaxMtu)
  ) hca (.*);

  gw_tb_stream_source #(DataW) rx (
    .clk_i, .rst_i, .tdata(s_axis_rx_tdata), .tkeep(s_axis_rx_tkeep), .tlast(s_axis_rx_tlast),
    .tuser(s_axis_rx_tuser), .tvalid(s_axis_rx_tvalid), .tready(s_axis_rx_tready)
  );
  gw_tb_stream_sink #(DataW) tx (
    .clk_i, .rst_i, .tdata(m_axis_tx_tdata), .tkeep(m_axis_tx_tkeep), .tlast(m_axis_tx_tlast),
    .tuser(1'b0), .tvalid(m_axis_tx_tvalid), .tready(m_axis_tx_tready)
  );
  gw_tb_axil_master registers (.*);
  gw_tb_axi_memory #(DataW) memory (.*);
  gw_tb_hca_word step (
    .clk_i, .rst_i, .ticks_i(ticks_q), .kind_i(8'(hca.step_kind)), .slot_i(hca.step_slot),
    .word_o(step_word)
  );
  gw_tb_probe #(64) trace (.clk_i, .rst_i, .valid(hca.step_valid), .word(step_word));

  assign tick_i = ticks_q < tick_limit_i;
  assign busy = !hca.quiet || hca.step_valid || s_axis_rx_tvalid || m_axis_tx_tvalid
             || s_axil_awvalid || s_axil_wvalid || s_axil_bvalid;

  always_ff @(posedge clk_i) begin
    ticks_q <= rst_i ? '0 : ticks_q + 40'(tick_i);
    if (rst_i || busy) quiet_cycles_o <= '0;
    else if (quiet_cycles_o != '1) quiet_cycles_o <= quiet_cycles_o + 1'b1;
  end
endmodule
