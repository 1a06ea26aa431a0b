// A small design for testing the launcher and the agents. Frames pass from `rx` to `tx`. Register
// accesses become single-beat AXI4 accesses to the same address. +break=NAME breaks one rule.
module loopback_harness #(
  parameter int DataW = 64
) (
  input logic clk_i,
  input logic rst_i
);
  localparam int Lanes = DataW / 8;

  string broken = "";
  initial void'($value$plusargs("break=%s", broken));

  logic [DataW-1:0] tdata;
  logic [Lanes-1:0] tkeep;
  logic [7:0] tuser;
  logic tlast, tvalid, tready, toggle_q;

  always_ff @(posedge clk_i) toggle_q <= !rst_i && !toggle_q;

  gw_tb_stream_source #(DataW, 8) rx (.*);
  gw_tb_stream_sink #(DataW, 8) tx (
    .*,
    .tvalid(tvalid && !(broken == "valid" && toggle_q)),
    .tdata(tdata ^ DataW'(broken == "payload" && toggle_q)),
    .tkeep(tkeep & ~Lanes'(broken == "keep"))
  );
  gw_tb_probe #(8) ends (.clk_i, .rst_i, .valid(tvalid && tready && tlast), .word(tuser));

  logic [15:0] s_axil_awaddr, s_axil_araddr;
  logic [31:0] s_axil_wdata, m_axi_rdata;
  logic [1:0] m_axi_bresp, m_axi_rresp;
  logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;

  gw_tb_axil_master registers (
    .*, .s_axil_awprot(), .s_axil_arprot(), .s_axil_wstrb(),
    .s_axil_awvalid(awvalid), .s_axil_awready(awready),
    .s_axil_wvalid(wvalid), .s_axil_wready(wready),
    .s_axil_bvalid(bvalid), .s_axil_bready(bready), .s_axil_bresp(m_axi_bresp),
    .s_axil_arvalid(arvalid), .s_axil_arready(arready),
    .s_axil_rvalid(rvalid), .s_axil_rready(rready), .s_axil_rresp('0),
    .s_axil_rdata(m_axi_rresp != '0 ? '1 : m_axi_rdata)
  );

  gw_tb_axi_memory #(32) memory (
    .*, .m_axi_awid('0), .m_axi_arid('0), .m_axi_bid(), .m_axi_rid(), .m_axi_rlast(),
    .m_axi_awaddr(64'(s_axil_awaddr)), .m_axi_araddr(64'(s_axil_araddr)),
    .m_axi_awlen('0), .m_axi_arlen(8'(broken == "boundary" && s_axil_araddr == 'hffc)),
    .m_axi_awsize(3'd2), .m_axi_arsize(3'd2), .m_axi_awburst(2'b01), .m_axi_arburst(2'b01),
    .m_axi_wdata(s_axil_wdata), .m_axi_wstrb('1), .m_axi_wlast(broken != "wlast"),
    .m_axi_awvalid(awvalid), .m_axi_awready(awready),
    .m_axi_wvalid(wvalid), .m_axi_wready(wready),
    .m_axi_bvalid(bvalid), .m_axi_bready(bready),
    .m_axi_arvalid(arvalid), .m_axi_arready(arready),
    .m_axi_rvalid(rvalid), .m_axi_rready(rready)
  );
endmodule
