// The whole NIC as a board's core. Its default parameters are the `small` configuration.
// It needs more block RAM than any ECP5 has, which `make bitstream CORE=nic` shows.
module gw_board_core import gw_board_abi_pkg::*, gw_board_pkg::*; #(
  parameter int unsigned ClockMhz = 50
) (
  input  logic           clk_i,
  input  logic           rst_i,
  output core_kind_e     kind_o,
  output logic [7:0]     windows_o,
  input  logic           link_up_i,
  input  axil_request_t  axil_i,
  output axil_response_t axil_o,
  output axi_request_t   axi_o,
  input  axi_response_t  axi_i,
  input  logic           rx_valid_i,
  output logic           rx_ready_o,
  input  beat_t          rx_beat_i,
  output logic           tx_valid_o,
  input  logic           tx_ready_i,
  output beat_t          tx_beat_o,
  input  logic           test_valid_i,
  output logic           test_ready_o,
  input  beat_t          test_beat_i
);
  logic [63:0] tx_data;
  logic [7:0]  tx_keep;
  logic [63:0] now_ns_q;
  logic [4:0]  awid, arid;
  logic        tx_last, tick, write_part_q, read_part_q, unused;

  assign kind_o       = CoreKindNic;
  assign windows_o    = '1;
  assign tx_beat_o    = beat_of(tx_data, tx_keep, tx_last);
  assign test_ready_o = 1'b1;
  assign unused       = ^{test_valid_i, test_beat_i};
  assign axi_o.awid   = awid[3:0];
  assign axi_o.arid   = arid[3:0];

  // The memory returns four bits of an ID, and has one burst open in each direction.
  always_ff @(posedge clk_i) begin
    if (axi_i.awready) write_part_q <= awid[4];
    if (axi_i.arready) read_part_q <= arid[4];
    now_ns_q <= rst_i ? '0 : now_ns_q + 64'(1000 / ClockMhz);
  end

  gw_board_tick #(.ClockMhz(ClockMhz), .PeriodNs(4096)) u_tick (.clk_i, .rst_i, .tick_o(tick));

  gw_nic u_nic (
    .clk_i, .rst_i, .link_up_i,
    .tick_i      (tick),
    .now_ns_i    (now_ns_q),
    .tx_request_i(1'b1),
    .hca_irq_o(), .link_irq_o(), .vnic_irq_o(),

    .m_axis_upcall_tready(1'b1),
    .m_axis_upcall_tvalid(), .m_axis_upcall_tdata(), .m_axis_upcall_tkeep(),
    .m_axis_upcall_tlast(), .m_axis_upcall_tuser(),
    .m_axis_lacp_tready(1'b1),
    .m_axis_lacp_tvalid(), .m_axis_lacp_tdata(), .m_axis_lacp_tkeep(),
    .m_axis_lacp_tlast(), .m_axis_lacp_tuser(),

    .s_axil_awaddr (axil_i.addr),
    .s_axil_awprot ('0),
    .s_axil_awvalid(axil_i.awvalid),
    .s_axil_awready(axil_o.awready),
    .s_axil_wdata  (axil_i.wdata),
    .s_axil_wstrb  ('1),
    .s_axil_wvalid (axil_i.wvalid),
    .s_axil_wready (axil_o.wready),
    .s_axil_bresp  (axil_o.bresp),
    .s_axil_bvalid (axil_o.bvalid),
    .s_axil_bready (1'b1),
    .s_axil_araddr (axil_i.addr),
    .s_axil_arprot ('0),
    .s_axil_arvalid(axil_i.arvalid),
    .s_axil_arready(axil_o.arready),
    .s_axil_rdata  (axil_o.rdata),
    .s_axil_rresp  (axil_o.rresp),
    .s_axil_rvalid (axil_o.rvalid),
    .s_axil_rready (1'b1),

    .s_axis_rx_tvalid(rx_valid_i),
    .s_axis_rx_tready(rx_ready_o),
    .s_axis_rx_tdata (rx_beat_i.data),
    .s_axis_rx_tkeep (keep_of(rx_beat_i)),
    .s_axis_rx_tlast (rx_beat_i.last),
    .s_axis_rx_tuser (1'b0),
    .m_axis_tx_tvalid(tx_valid_o),
    .m_axis_tx_tready(tx_ready_i),
    .m_axis_tx_tdata (tx_data),
    .m_axis_tx_tkeep (tx_keep),
    .m_axis_tx_tlast (tx_last),

    .m_axi_awid   (awid),
    .m_axi_awaddr (axi_o.awaddr),
    .m_axi_awvalid(axi_o.awvalid),
    .m_axi_wdata  (axi_o.wdata),
    .m_axi_wstrb  (axi_o.wstrb),
    .m_axi_wlast  (axi_o.wlast),
    .m_axi_wvalid (axi_o.wvalid),
    .m_axi_bready (axi_o.bready),
    .m_axi_arid   (arid),
    .m_axi_araddr (axi_o.araddr),
    .m_axi_arlen  (axi_o.arlen),
    .m_axi_arvalid(axi_o.arvalid),
    .m_axi_rready (axi_o.rready),
    .m_axi_awready(axi_i.awready),
    .m_axi_wready (axi_i.wready),
    .m_axi_bid    ({write_part_q, axi_i.bid}),
    .m_axi_bresp  (axi_i.bresp),
    .m_axi_bvalid (axi_i.bvalid),
    .m_axi_arready(axi_i.arready),
    .m_axi_rid    ({read_part_q, axi_i.rid}),
    .m_axi_rdata  (axi_i.rdata),
    .m_axi_rresp  (axi_i.rresp),
    .m_axi_rlast  (axi_i.rlast),
    .m_axi_rvalid (axi_i.rvalid),
    .m_axi_awlen(), .m_axi_awsize(), .m_axi_awburst(), .m_axi_awlock(), .m_axi_awcache(),
    .m_axi_awprot(), .m_axi_arsize(), .m_axi_arburst(), .m_axi_arlock(), .m_axi_arcache(),
    .m_axi_arprot()
  );
endmodule
