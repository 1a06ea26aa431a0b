// The flow pipeline as a board's core. Its default parameters are the `small` configuration.
//
// Port 0 is the link, and port 1 takes the generator's frames. What leaves by port 1, the upcall
// channel or the LACP channel is counted by the pipeline and discarded. Ports 2 and 3 are down.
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
  logic [3:0][63:0] tx_data;
  logic [3:0][7:0]  tx_keep;
  logic [3:0]       tx_last, tx_valid, rx_ready;
  logic             tick, unused;

  assign kind_o     = CoreKindFlow;
  assign windows_o  = 8'd1 << (WindowFlow >> 16);
  assign tx_valid_o = tx_valid[0];
  assign tx_beat_o  = beat_of(tx_data[0], tx_keep[0], tx_last[0]);
  assign axi_o      = '0;
  assign unused     = ^axi_i;
  assign {test_ready_o, rx_ready_o} = rx_ready[1:0];

  gw_board_tick #(.ClockMhz(ClockMhz), .PeriodNs(1000)) u_tick (.clk_i, .rst_i, .tick_o(tick));

  gw_flow u_flow (
    .clk_i, .rst_i,
    .tick_i   (tick),
    .link_up_i({3'b001, link_up_i}),
    .irq_o    (),

    .s_axil_awaddr (axil_i.addr[15:0]),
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
    .s_axil_araddr (axil_i.addr[15:0]),
    .s_axil_arprot ('0),
    .s_axil_arvalid(axil_i.arvalid),
    .s_axil_arready(axil_o.arready),
    .s_axil_rdata  (axil_o.rdata),
    .s_axil_rresp  (axil_o.rresp),
    .s_axil_rvalid (axil_o.rvalid),
    .s_axil_rready (1'b1),

    .s_axis_rx_tvalid({2'd0, test_valid_i, rx_valid_i}),
    .s_axis_rx_tready(rx_ready),
    .s_axis_rx_tdata ({128'd0, test_beat_i.data, rx_beat_i.data}),
    .s_axis_rx_tkeep ({16'd0, keep_of(test_beat_i), keep_of(rx_beat_i)}),
    .s_axis_rx_tlast ({2'd0, test_beat_i.last, rx_beat_i.last}),
    .s_axis_rx_tuser ('0),
    .m_axis_tx_tvalid(tx_valid),
    .m_axis_tx_tready({3'b111, tx_ready_i}),
    .m_axis_tx_tdata (tx_data),
    .m_axis_tx_tkeep (tx_keep),
    .m_axis_tx_tlast (tx_last),
    .m_axis_tx_tuser (),

    .m_axis_upcall_tready(1'b1),
    .m_axis_upcall_tvalid(), .m_axis_upcall_tdata(), .m_axis_upcall_tkeep(),
    .m_axis_upcall_tlast(), .m_axis_upcall_tuser(),
    .m_axis_lacp_tready(1'b1),
    .m_axis_lacp_tvalid(), .m_axis_lacp_tdata(), .m_axis_lacp_tkeep(),
    .m_axis_lacp_tlast(), .m_axis_lacp_tuser()
  );
endmodule
