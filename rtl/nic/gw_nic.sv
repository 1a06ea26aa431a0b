// The whole NIC: the HCA and the vNICs as ports of the switch, with one register map and one AXI4
// master. See docs/nic.md.
module gw_nic import gw_nic_abi_pkg::*, gw_nic_pkg::*; #(
  parameter  int unsigned DataW             = 64,
  parameter  int unsigned Macs              = 1,
  parameter  int unsigned Vnics             = 2,
  parameter  int unsigned Pairs             = 2,
  parameter  int unsigned NumQps            = 16,
  parameter  int unsigned NumCqs            = 16,
  parameter  int unsigned NumRegions        = 16,
  parameter  int unsigned NumPages          = 512,
  parameter  int unsigned MaxMtu            = 4096,
  parameter  int unsigned ExactRules        = 256,
  parameter  int unsigned ExactWays         = 4,
  parameter  int unsigned WildcardRules     = 16,
  parameter  int unsigned Steps             = 512,
  parameter  int unsigned Tunnels           = 32,
  parameter  int unsigned Stages            = 1,
  parameter  int unsigned ParallelSearch    = 0,
  parameter  int unsigned InnerKey          = 0,
  parameter  int unsigned BufferBytes       = 16384,
  parameter  int unsigned QueueDepth        = 1,
  parameter  int unsigned Meters            = 4,
  parameter  int unsigned SideExactRules    = 0,
  parameter  int unsigned SideWildcardRules = 0,
  parameter  int unsigned QueueBytes        = 65536,
  parameter  int unsigned MarkRoles         = 4,
  localparam int unsigned Bytes             = DataW / 8
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   tick_i,  // one pulse every 4.096 us
  input  logic [63:0]            now_ns_i,
  input  logic [Macs-1:0]        link_up_i,
  input  logic [Macs-1:0]        tx_request_i,
  output logic                   hca_irq_o,
  output logic                   link_irq_o,
  output logic [Vnics-1:0]       vnic_irq_o,

  input  logic [Macs*DataW-1:0]  s_axis_rx_tdata,
  input  logic [Macs*Bytes-1:0]  s_axis_rx_tkeep,
  input  logic [Macs-1:0]        s_axis_rx_tlast,
  input  logic [Macs-1:0]        s_axis_rx_tuser,
  input  logic [Macs-1:0]        s_axis_rx_tvalid,
  output logic [Macs-1:0]        s_axis_rx_tready,

  output logic [Macs*DataW-1:0]  m_axis_tx_tdata,
  output logic [Macs*Bytes-1:0]  m_axis_tx_tkeep,
  output logic [Macs-1:0]        m_axis_tx_tlast,
  output logic [Macs-1:0]        m_axis_tx_tvalid,
  input  logic [Macs-1:0]        m_axis_tx_tready,

  output logic [DataW-1:0]       m_axis_upcall_tdata,
  output logic [Bytes-1:0]       m_axis_upcall_tkeep,
  output logic                   m_axis_upcall_tlast,
  output logic [63:0]            m_axis_upcall_tuser,
  output logic                   m_axis_upcall_tvalid,
  input  logic                   m_axis_upcall_tready,

  output logic [DataW-1:0]       m_axis_lacp_tdata,
  output logic [Bytes-1:0]       m_axis_lacp_tkeep,
  output logic                   m_axis_lacp_tlast,
  output logic [63:0]            m_axis_lacp_tuser,
  output logic                   m_axis_lacp_tvalid,
  input  logic                   m_axis_lacp_tready,

  input  logic [18:0]            s_axil_awaddr,
  input  logic [2:0]             s_axil_awprot,
  input  logic                   s_axil_awvalid,
  output logic                   s_axil_awready,
  input  logic [31:0]            s_axil_wdata,
  input  logic [3:0]             s_axil_wstrb,
  input  logic                   s_axil_wvalid,
  output logic                   s_axil_wready,
  output logic [1:0]             s_axil_bresp,
  output logic                   s_axil_bvalid,
  input  logic                   s_axil_bready,
  input  logic [18:0]            s_axil_araddr,
  input  logic [2:0]             s_axil_arprot,
  input  logic                   s_axil_arvalid,
  output logic                   s_axil_arready,
  output logic [31:0]            s_axil_rdata,
  output logic [1:0]             s_axil_rresp,
  output logic                   s_axil_rvalid,
  input  logic                   s_axil_rready,

  output logic [4:0]             m_axi_awid,
  output logic [63:0]            m_axi_awaddr,
  output logic [7:0]             m_axi_awlen,
  output logic [2:0]             m_axi_awsize,
  output logic [1:0]             m_axi_awburst,
  output logic                   m_axi_awlock,
  output logic [3:0]             m_axi_awcache,
  output logic [2:0]             m_axi_awprot,
  output logic                   m_axi_awvalid,
  input  logic                   m_axi_awready,
  output logic [DataW-1:0]       m_axi_wdata,
  output logic [DataW/8-1:0]     m_axi_wstrb,
  output logic                   m_axi_wlast,
  output logic                   m_axi_wvalid,
  input  logic                   m_axi_wready,
  input  logic [4:0]             m_axi_bid,
  input  logic [1:0]             m_axi_bresp,
  input  logic                   m_axi_bvalid,
  output logic                   m_axi_bready,
  output logic [4:0]             m_axi_arid,
  output logic [63:0]            m_axi_araddr,
  output logic [7:0]             m_axi_arlen,
  output logic [2:0]             m_axi_arsize,
  output logic [1:0]             m_axi_arburst,
  output logic                   m_axi_arlock,
  output logic [3:0]             m_axi_arcache,
  output logic [2:0]             m_axi_arprot,
  output logic                   m_axi_arvalid,
  input  logic                   m_axi_arready,
  input  logic [4:0]             m_axi_rid,
  input  logic [DataW-1:0]       m_axi_rdata,
  input  logic [1:0]             m_axi_rresp,
  input  logic                   m_axi_rlast,
  input  logic                   m_axi_rvalid,
  output logic                   m_axi_rready
);
  localparam int unsigned Hca = 32'(NicPortHca);
  localparam int unsigned FirstVnic = 32'(NicPortFirstVnic);
  localparam int unsigned UsedPorts = Macs + 1 + Vnics;
  localparam int unsigned Ports = 2 ** $clog2(UsedPorts);

  if (Macs < 1 || Vnics < 1 || Ports > gw_flow_pkg::MaxPorts) begin : gen_bad_ports
    $error("gw_nic: Macs and Vnics must each be 1 or more, and 15 at most together");
  end

  // ---- Registers

  request_t [Parts-1:0] requests;
  response_t [Parts-1:0] responses;

  gw_nic_registers #(.Macs(Macs), .Vnics(Vnics)) u_registers (
    .*,
    .hca_irq_i  (hca_irq_o),
    .link_irq_i (link_irq_o),
    .vnic_irq_i (MaxVnics'(vnic_irq_o)),
    .requests_o (requests),
    .responses_i(responses)
  );

  // ---- The switch. Its ports name their streams: rx goes in, and tx comes out.

  logic [Ports-1:0][DataW-1:0] rx_data, tx_data;
  logic [Ports-1:0][Bytes-1:0] rx_keep, tx_keep;
  logic [Ports-1:0] rx_last, rx_user, rx_valid, rx_ready, tx_last, tx_valid, tx_ready;
  logic [Ports-1:0] link_up, tx_request;
  gw_flow_pkg::user_t [Ports-1:0] unused_tx_user;
  logic upcall_valid, upcall_ready;

  gw_switch #(
    .DataW            (DataW),
    .Ports            (Ports),
    .ExactRules       (ExactRules),
    .ExactWays        (ExactWays),
    .WildcardRules    (WildcardRules),
    .Steps            (Steps),
    .Tunnels          (Tunnels),
    .Stages           (Stages),
    .ParallelSearch   (ParallelSearch),
    .InnerKey         (InnerKey),
    .BufferBytes      (BufferBytes),
    .QueueDepth       (QueueDepth),
    .Meters           (Meters),
    .SideExactRules   (SideExactRules),
    .SideWildcardRules(SideWildcardRules),
    .QueueBytes       (QueueBytes),
    .MarkRoles        (MarkRoles)
  ) u_switch (
    .*,
    .irq_o               (link_irq_o),
    .link_up_i           (link_up),
    .tx_request_i        (tx_request),
    .s_axis_rx_tdata     (rx_data),
    .s_axis_rx_tkeep     (rx_keep),
    .s_axis_rx_tlast     (rx_last),
    .s_axis_rx_tuser     (rx_user),
    .s_axis_rx_tvalid    (rx_valid),
    .s_axis_rx_tready    (rx_ready),
    .m_axis_tx_tdata     (tx_data),
    .m_axis_tx_tkeep     (tx_keep),
    .m_axis_tx_tlast     (tx_last),
    .m_axis_tx_tuser     (unused_tx_user),
    .m_axis_tx_tvalid    (tx_valid),
    .m_axis_tx_tready    (tx_ready),
    .m_axis_upcall_tvalid(upcall_valid),
    .m_axis_upcall_tready(upcall_ready),
    .s_axil_awaddr       (17'(s_axil_awaddr - NicWindowFlow)),
    .s_axil_araddr       (17'(s_axil_araddr - NicWindowFlow)),
    .s_axil_awvalid      (requests[PartSwitch].awvalid),
    .s_axil_wvalid       (requests[PartSwitch].wvalid),
    .s_axil_bready       (requests[PartSwitch].bready),
    .s_axil_arvalid      (requests[PartSwitch].arvalid),
    .s_axil_rready       (requests[PartSwitch].rready),
    .s_axil_awready      (responses[PartSwitch].awready),
    .s_axil_wready       (responses[PartSwitch].wready),
    .s_axil_bvalid       (responses[PartSwitch].bvalid),
    .s_axil_bresp        (responses[PartSwitch].bresp),
    .s_axil_arready      (responses[PartSwitch].arready),
    .s_axil_rvalid       (responses[PartSwitch].rvalid),
    .s_axil_rresp        (responses[PartSwitch].rresp),
    .s_axil_rdata        (responses[PartSwitch].rdata)
  );

  // ---- The MACs. The first is port 0 in every build, so that rule files carry over.

  for (genvar mac = 0; mac < Macs; mac++) begin : gen_mac
    localparam int unsigned Port = mac == 0 ? 32'(NicPortMac) : FirstVnic + Vnics + mac - 1;

    assign link_up[Port]         = link_up_i[mac];
    assign tx_request[Port]      = tx_request_i[mac];
    assign rx_data[Port]         = s_axis_rx_tdata[mac*DataW+:DataW];
    assign rx_keep[Port]         = s_axis_rx_tkeep[mac*Bytes+:Bytes];
    assign rx_last[Port]         = s_axis_rx_tlast[mac];
    assign rx_user[Port]         = s_axis_rx_tuser[mac];
    assign rx_valid[Port]        = s_axis_rx_tvalid[mac];
    assign s_axis_rx_tready[mac] = rx_ready[Port];

    assign m_axis_tx_tdata[mac*DataW+:DataW] = tx_data[Port];
    assign m_axis_tx_tkeep[mac*Bytes+:Bytes] = tx_keep[Port];
    assign m_axis_tx_tlast[mac]              = tx_last[Port];
    assign m_axis_tx_tvalid[mac]             = tx_valid[Port];
    assign tx_ready[Port]                    = m_axis_tx_tready[mac];
  end

  for (genvar port = UsedPorts; port < Ports; port++) begin : gen_spare
    logic unused_outputs;

    assign {link_up[port], tx_request[port], tx_ready[port]} = '0;
    assign {rx_data[port], rx_keep[port], rx_last[port], rx_user[port], rx_valid[port]} = '0;
    assign unused_outputs =
        ^{rx_ready[port], tx_data[port], tx_keep[port], tx_last[port], tx_valid[port]};
  end

  // ---- The HCA and the vNICs

  logic [DataW-1:0] to_vnic_data, from_vnic_data;
  logic [Bytes-1:0] to_vnic_keep, from_vnic_keep;
  logic [3:0] to_vnic, from_vnic;
  logic [2:0] to_pair;
  logic to_vnic_valid, to_vnic_ready, to_vnic_last;
  logic from_vnic_valid, from_vnic_ready, from_vnic_last;

  assign link_up[Hca]    = 1'b1;
  assign tx_request[Hca] = 1'b1;
  assign rx_user[Hca]    = 1'b0;

  for (genvar vnic = 0; vnic < Vnics; vnic++) begin : gen_vnic
    localparam int unsigned Port = FirstVnic + vnic;

    assign tx_request[Port] = 1'b1;
    assign rx_data[Port]    = from_vnic_data;
    assign rx_keep[Port]    = from_vnic_keep;
    assign rx_last[Port]    = from_vnic_last;
    assign rx_user[Port]    = 1'b0;
    assign rx_valid[Port]   = from_vnic_valid && from_vnic == vnic;
  end

  assign from_vnic_ready = (rx_valid[FirstVnic+:Vnics] & rx_ready[FirstVnic+:Vnics]) != '0;

  gw_nic_steering #(.DataW(DataW), .Vnics(Vnics)) u_steering (
    .clk_i,
    .rst_i,
    .port_valid_i    (tx_valid[FirstVnic+:Vnics]),
    .port_ready_o    (tx_ready[FirstVnic+:Vnics]),
    .port_data_i     (tx_data[FirstVnic+:Vnics]),
    .port_keep_i     (tx_keep[FirstVnic+:Vnics]),
    .port_last_i     (tx_last[FirstVnic+:Vnics]),
    .upcall_valid_i  (upcall_valid),
    .upcall_ready_o  (upcall_ready),
    .upcall_data_i   (m_axis_upcall_tdata),
    .upcall_keep_i   (m_axis_upcall_tkeep),
    .upcall_last_i   (m_axis_upcall_tlast),
    .upcall_user_i   (m_axis_upcall_tuser),
    .software_valid_o(m_axis_upcall_tvalid),
    .software_ready_i(m_axis_upcall_tready),
    .valid_o         (to_vnic_valid),
    .ready_i         (to_vnic_ready),
    .data_o          (to_vnic_data),
    .keep_o          (to_vnic_keep),
    .last_o          (to_vnic_last),
    .vnic_o          (to_vnic),
    .pair_o          (to_pair)
  );

  gw_nic_host #(
    .DataW     (DataW),
    .NumQps    (NumQps),
    .NumCqs    (NumCqs),
    .NumRegions(NumRegions),
    .NumPages  (NumPages),
    .MaxMtu    (MaxMtu),
    .Vnics     (Vnics),
    .Pairs     (Pairs)
  ) u_host (
    .*,
    .vnic_present_o   (link_up[FirstVnic+:Vnics]),
    .s_axil_awaddr    (s_axil_awaddr[17:0]),
    .s_axil_araddr    (s_axil_araddr[17:0]),
    .requests_i       (requests[PartVirtio:PartHca]),
    .responses_o      (responses[PartVirtio:PartHca]),
    .to_hca_valid_i   (tx_valid[Hca]),
    .to_hca_ready_o   (tx_ready[Hca]),
    .to_hca_data_i    (tx_data[Hca]),
    .to_hca_keep_i    (tx_keep[Hca]),
    .to_hca_last_i    (tx_last[Hca]),
    .from_hca_valid_o (rx_valid[Hca]),
    .from_hca_ready_i (rx_ready[Hca]),
    .from_hca_data_o  (rx_data[Hca]),
    .from_hca_keep_o  (rx_keep[Hca]),
    .from_hca_last_o  (rx_last[Hca]),
    .to_vnic_valid_i  (to_vnic_valid),
    .to_vnic_ready_o  (to_vnic_ready),
    .to_vnic_data_i   (to_vnic_data),
    .to_vnic_keep_i   (to_vnic_keep),
    .to_vnic_last_i   (to_vnic_last),
    .to_vnic_i        (to_vnic),
    .to_pair_i        (to_pair),
    .from_vnic_valid_o(from_vnic_valid),
    .from_vnic_ready_i(from_vnic_ready),
    .from_vnic_data_o (from_vnic_data),
    .from_vnic_keep_o (from_vnic_keep),
    .from_vnic_last_o (from_vnic_last),
    .from_vnic_o      (from_vnic)
  );
endmodule
