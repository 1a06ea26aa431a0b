// gw_nic among its agents, with taps on the streams between its parts and on their commit traces.
// GW_NIC_PARAMETERS holds all parameters of the configuration.
module gw_nic_harness #(
  parameter int DataW = 64,
  parameter int Macs  = 1,
  parameter int Vnics = 2
) (
  input  logic             clk_i,
  input  logic             rst_i,
  // The NIC gets a tick in every cycle until it has had this many.
  input  logic [39:0]      tick_limit_i,
  // The MAC that `rx` and `tx` are plugged into. The others have no link.
  input  logic [3:0]       plugged_i,
  // For how long neither the NIC nor its ports have had anything to do. It saturates.
  output logic [7:0]       quiet_cycles_o,
  output logic [63:0]      now_ns_o,
  output logic             irq_o,
  output logic             link_irq_o,
  output logic [Vnics-1:0] vnic_irq_o,
  output logic [Vnics-1:0] present_o
);
  localparam int Lanes = DataW / 8;
  localparam int Ports = 2 ** $clog2(Macs + 1 + Vnics);
  localparam int Hca = 1, FirstVnic = 2;

  logic [Macs-1:0][DataW-1:0] s_axis_rx_tdata, m_axis_tx_tdata;
  logic [Macs-1:0][Lanes-1:0] s_axis_rx_tkeep, m_axis_tx_tkeep;
  logic [Macs-1:0] s_axis_rx_tvalid, s_axis_rx_tready, s_axis_rx_tlast, s_axis_rx_tuser;
  logic [Macs-1:0] m_axis_tx_tvalid, m_axis_tx_tready, m_axis_tx_tlast;

  logic [DataW-1:0] m_axis_upcall_tdata, m_axis_lacp_tdata, m_axi_wdata, m_axi_rdata;
  logic [Lanes-1:0] m_axis_upcall_tkeep, m_axis_lacp_tkeep, m_axi_wstrb;
  logic [63:0] m_axis_upcall_tuser, m_axis_lacp_tuser;
  logic m_axis_upcall_tvalid, m_axis_upcall_tready, m_axis_upcall_tlast;
  logic m_axis_lacp_tvalid, m_axis_lacp_tready, m_axis_lacp_tlast;

  logic [18:0] s_axil_awaddr, s_axil_araddr;
  logic [31:0] s_axil_wdata, s_axil_rdata;
  logic [3:0]  s_axil_wstrb;
  logic [2:0]  s_axil_awprot, s_axil_arprot;
  logic [1:0]  s_axil_bresp, s_axil_rresp;
  logic        s_axil_awvalid, s_axil_wvalid, s_axil_bvalid, s_axil_arvalid, s_axil_rvalid;
  logic        s_axil_awready, s_axil_wready, s_axil_bready, s_axil_arready, s_axil_rready;

  logic [63:0] m_axi_awaddr, m_axi_araddr;
  logic [7:0]  m_axi_awlen, m_axi_arlen;
  logic [4:0]  m_axi_awid, m_axi_arid, m_axi_bid, m_axi_rid;
  logic [3:0]  m_axi_awcache, m_axi_arcache;
  logic [2:0]  m_axi_awsize, m_axi_arsize, m_axi_awprot, m_axi_arprot;
  logic [1:0]  m_axi_awburst, m_axi_arburst, m_axi_bresp, m_axi_rresp;
  logic        m_axi_awlock, m_axi_arlock, m_axi_wlast, m_axi_rlast;
  logic        m_axi_awvalid, m_axi_wvalid, m_axi_bvalid, m_axi_arvalid, m_axi_rvalid;
  logic        m_axi_awready, m_axi_wready, m_axi_bready, m_axi_arready, m_axi_rready;

  // ---- Time. A tick's 4,096 ns pass in its first 16 cycles, so that the NIC can come to rest.

  logic [39:0] ticks_q;
  logic [3:0] sixteenths_q;
  logic tick_i, is_busy;

  assign tick_i   = ticks_q < tick_limit_i;
  assign now_ns_o = 64'({ticks_q, sixteenths_q, 8'b0});
  assign is_busy  = !nic.u_host.u_hca.quiet || nic.u_host.u_hca.step_valid
                 || !nic.u_host.u_virtio.idle || nic.u_host.u_virtio.trace_valid
                 || !nic.u_switch.trace.quiet || sixteenths_q != '1
                 || nic.rx_valid != '0 || nic.tx_valid != '0 || nic.upcall_valid
                 || m_axis_lacp_tvalid || s_axil_awvalid || s_axil_wvalid || s_axil_bvalid;

  always_ff @(posedge clk_i) begin
    ticks_q <= rst_i ? '0 : ticks_q + 40'(tick_i);
    if (rst_i || tick_i) sixteenths_q <= '0;
    else if (sixteenths_q != '1) sixteenths_q <= sixteenths_q + 1'b1;
    if (rst_i || is_busy) quiet_cycles_o <= '0;
    else if (quiet_cycles_o != '1) quiet_cycles_o <= quiet_cycles_o + 1'b1;
  end

  // ---- The pins

  logic [Macs-1:0] link_up_i;
  logic [DataW-1:0] rx_data;
  logic [Lanes-1:0] rx_keep;
  logic rx_last, rx_user, rx_valid, tx_ready;

  assign link_up_i        = Macs'(1) << plugged_i;
  assign s_axis_rx_tdata  = {Macs{rx_data}};
  assign s_axis_rx_tkeep  = {Macs{rx_keep}};
  assign s_axis_rx_tlast  = {Macs{rx_last}};
  assign s_axis_rx_tuser  = {Macs{rx_user}};
  assign s_axis_rx_tvalid = rx_valid ? link_up_i : '0;
  assign m_axis_tx_tready = tx_ready ? link_up_i : '0;

  gw_nic #(`GW_NIC_PARAMETERS) nic (.*, .now_ns_i(now_ns_o), .tx_request_i('1), .hca_irq_o(irq_o));

  gw_tb_axil_master #(.AddrW(19)) registers (.*);
  gw_tb_axi_memory #(.DataW(DataW), .IdW(5)) memory (.*);
  gw_tb_stream_source #(DataW) rx (
    .clk_i, .rst_i, .tdata(rx_data), .tkeep(rx_keep), .tlast(rx_last), .tuser(rx_user),
    .tvalid(rx_valid), .tready(s_axis_rx_tready[plugged_i])
  );
  // The pins have no tuser, and the switch's scoreboard expects the switch's.
  gw_tb_stream_sink #(DataW, 64) tx (
    .clk_i, .rst_i, .tdata(m_axis_tx_tdata[plugged_i]), .tkeep(m_axis_tx_tkeep[plugged_i]),
    .tlast(m_axis_tx_tlast[plugged_i]), .tvalid(m_axis_tx_tvalid[plugged_i]), .tready(tx_ready),
    .tuser(nic.unused_tx_user[plugged_i == 0 ? 0 : FirstVnic + Vnics + int'(plugged_i) - 1])
  );
  gw_tb_stream_sink #(DataW, 64) software (
    .clk_i, .rst_i,
    .tdata(m_axis_upcall_tdata), .tkeep(m_axis_upcall_tkeep), .tlast(m_axis_upcall_tlast),
    .tuser(m_axis_upcall_tuser), .tvalid(m_axis_upcall_tvalid), .tready(m_axis_upcall_tready)
  );
  gw_tb_stream_sink #(DataW, 64) lacp (
    .clk_i, .rst_i,
    .tdata(m_axis_lacp_tdata), .tkeep(m_axis_lacp_tkeep), .tlast(m_axis_lacp_tlast),
    .tuser(m_axis_lacp_tuser), .tvalid(m_axis_lacp_tvalid), .tready(m_axis_lacp_tready)
  );

  // ---- Inside

  logic [63:0] hca_word;

  assign present_o = nic.link_up[FirstVnic+:Vnics];

  gw_tb_hca_word hca_step (
    .clk_i, .rst_i, .ticks_i(ticks_q), .kind_i(8'(nic.u_host.u_hca.step_kind)),
    .slot_i(nic.u_host.u_hca.step_slot), .word_o(hca_word)
  );
  gw_tb_probe #(64) trace (.clk_i, .rst_i, .valid(nic.u_host.u_hca.step_valid), .word(hca_word));
  gw_tb_probe #(64) virtio_trace (
    .clk_i, .rst_i, .valid(nic.u_host.u_virtio.trace_valid), .word(nic.u_host.u_virtio.trace)
  );
  gw_tb_switch_probe #(Ports) switch_trace (
    .clk_i, .rst_i, .now_ns_i(now_ns_o), .trace_i(nic.u_switch.trace),
    .rx_ends_i(nic.rx_valid & nic.rx_ready & nic.rx_last)
  );

  for (genvar p = Hca; p < FirstVnic + Vnics; p++) begin : g_port
    gw_tb_stream_tap #(DataW) rx (
      .clk_i, .rst_i, .tdata(nic.rx_data[p]), .tkeep(nic.rx_keep[p]), .tlast(nic.rx_last[p]),
      .tuser(nic.rx_user[p]), .tvalid(nic.rx_valid[p]), .tready(nic.rx_ready[p])
    );
    gw_tb_stream_tap #(DataW, 64) tx (
      .clk_i, .rst_i, .tdata(nic.tx_data[p]), .tkeep(nic.tx_keep[p]), .tlast(nic.tx_last[p]),
      .tuser(nic.unused_tx_user[p]), .tvalid(nic.tx_valid[p]), .tready(nic.tx_ready[p])
    );
  end

  gw_tb_stream_tap #(DataW, 64) upcall (
    .clk_i, .rst_i,
    .tdata(m_axis_upcall_tdata), .tkeep(m_axis_upcall_tkeep), .tlast(m_axis_upcall_tlast),
    .tuser(m_axis_upcall_tuser), .tvalid(nic.upcall_valid), .tready(nic.upcall_ready)
  );
  gw_tb_stream_tap #(DataW, 7) to_vnics (
    .clk_i, .rst_i, .tdata(nic.to_vnic_data), .tkeep(nic.to_vnic_keep), .tlast(nic.to_vnic_last),
    .tuser({nic.to_vnic, nic.to_pair}), .tvalid(nic.to_vnic_valid), .tready(nic.to_vnic_ready)
  );
  gw_tb_stream_tap #(DataW, 4) from_vnics (
    .clk_i, .rst_i, .tdata(nic.from_vnic_data), .tkeep(nic.from_vnic_keep),
    .tlast(nic.from_vnic_last), .tuser(nic.from_vnic), .tvalid(nic.from_vnic_valid),
    .tready(nic.from_vnic_ready)
  );
endmodule
