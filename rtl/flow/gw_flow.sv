// The flow-offload pipeline: parse, match, act. docs/flow.md says what it does to a frame, and
// docs/flow-rtl.md describes its ports and parameters.
//
// All ports share one beat per cycle in each direction, and frames stay in order.
module gw_flow import gw_flow_pkg::*; #(
  parameter  int unsigned DataW             = 64,
  parameter  int unsigned Ports             = 4,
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
  localparam int unsigned Bytes             = DataW / 8
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   tick_i,
  input  logic [Ports-1:0]       link_up_i,
  output logic                   irq_o,

  input  logic [Ports*DataW-1:0] s_axis_rx_tdata,
  input  logic [Ports*Bytes-1:0] s_axis_rx_tkeep,
  input  logic [Ports-1:0]       s_axis_rx_tlast,
  input  logic [Ports-1:0]       s_axis_rx_tuser,
  input  logic [Ports-1:0]       s_axis_rx_tvalid,
  output logic [Ports-1:0]       s_axis_rx_tready,

  output logic [Ports*DataW-1:0] m_axis_tx_tdata,
  output logic [Ports*Bytes-1:0] m_axis_tx_tkeep,
  output logic [Ports-1:0]       m_axis_tx_tlast,
  output logic [Ports*UserW-1:0] m_axis_tx_tuser,
  output logic [Ports-1:0]       m_axis_tx_tvalid,
  input  logic [Ports-1:0]       m_axis_tx_tready,

  output logic [DataW-1:0]       m_axis_upcall_tdata,
  output logic [Bytes-1:0]       m_axis_upcall_tkeep,
  output logic                   m_axis_upcall_tlast,
  output logic [UserW-1:0]       m_axis_upcall_tuser,
  output logic                   m_axis_upcall_tvalid,
  input  logic                   m_axis_upcall_tready,

  output logic [DataW-1:0]       m_axis_lacp_tdata,
  output logic [Bytes-1:0]       m_axis_lacp_tkeep,
  output logic                   m_axis_lacp_tlast,
  output logic [UserW-1:0]       m_axis_lacp_tuser,
  output logic                   m_axis_lacp_tvalid,
  input  logic                   m_axis_lacp_tready,

  input  logic [15:0]            s_axil_awaddr,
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
  input  logic [15:0]            s_axil_araddr,
  input  logic [2:0]             s_axil_arprot,
  input  logic                   s_axil_arvalid,
  output logic                   s_axil_arready,
  output logic [31:0]            s_axil_rdata,
  output logic [1:0]             s_axil_rresp,
  output logic                   s_axil_rvalid,
  input  logic                   s_axil_rready
);
  logic [$clog2(Ports)-1:0] rx_port;
  logic rx_valid, rx_ready, rx_last;

  gw_flow_merge #(.N(Ports)) u_merge (
    .clk_i,
    .rst_i,
    .open_i     ('1),
    .in_valid_i (s_axis_rx_tvalid),
    .in_ready_o (s_axis_rx_tready),
    .in_last_i  (s_axis_rx_tlast),
    .out_valid_o(rx_valid),
    .out_ready_i(rx_ready),
    .out_last_o (rx_last),
    .index_o    (rx_port)
  );

  logic [Ports-1:0][DataW-1:0] rx_data;
  logic [Ports-1:0][Bytes-1:0] rx_keep;

  assign rx_data = s_axis_rx_tdata;
  assign rx_keep = s_axis_rx_tkeep;

  // What the ports and the LACP channel share.
  logic [DataW-1:0] tx_data;
  logic [Bytes-1:0] tx_keep;
  logic [Ports:0] tx_selected;
  user_t tx_user;
  port_t tx_channel;
  logic tx_valid, tx_ready, tx_last;

  // What only a switch around the pipeline needs.
  outcome_t unused_outcome;
  tunnel_settings_t unused_tunnel_settings;
  port_settings_t [Ports-1:0] unused_port_settings;
  logic unused_outcome_valid, unused_idle;

  gw_flow_core #(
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
    .SideWildcardRules(SideWildcardRules)
  ) u_core (
    .*,
    .rx_valid_i       (rx_valid),
    .rx_ready_o       (rx_ready),
    .rx_data_i        (rx_data[rx_port]),
    .rx_keep_i        (rx_keep[rx_port]),
    .rx_last_i        (rx_last),
    .rx_error_i       (s_axis_rx_tuser[rx_port]),
    .rx_origin_i      (OriginWire),
    .rx_port_i        (port_t'(rx_port)),
    .tx_valid_o       (tx_valid),
    .tx_ready_i       (tx_ready),
    .tx_data_o        (tx_data),
    .tx_keep_o        (tx_keep),
    .tx_last_o        (tx_last),
    .tx_user_o        (tx_user),
    .tx_channel_o     (tx_channel),
    .outcome_room_i   (1'b1),
    .outcome_valid_o  (unused_outcome_valid),
    .outcome_o        (unused_outcome),
    .report_port_i    ('0),
    .tunnel_settings_o(unused_tunnel_settings),
    .port_settings_o  (unused_port_settings),
    .idle_o           (unused_idle)
  );

  assign tx_selected = tx_valid ? (Ports + 1)'(1) << tx_channel : '0;
  assign tx_ready    = (tx_selected & {m_axis_lacp_tready, m_axis_tx_tready}) != '0;

  assign {m_axis_lacp_tvalid, m_axis_tx_tvalid} = tx_selected;
  assign {m_axis_lacp_tdata, m_axis_tx_tdata}   = {(Ports + 1){tx_data}};
  assign {m_axis_lacp_tkeep, m_axis_tx_tkeep}   = {(Ports + 1){tx_keep}};
  assign {m_axis_lacp_tlast, m_axis_tx_tlast}   = {(Ports + 1){tx_last}};
  assign {m_axis_lacp_tuser, m_axis_tx_tuser}   = {(Ports + 1){tx_user}};
endmodule
