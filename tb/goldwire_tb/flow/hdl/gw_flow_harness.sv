// Joins gw_flow to the agents. GW_FLOW_PARAMETERS holds all parameters of the configuration.
// +fault=NAME plants a fault behind every transmit port, to show that the scoreboard sees it.
module gw_flow_harness #(
  parameter int DataW = 64,
  parameter int Ports = 4
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic [Ports-1:0] link_up_i,
  output logic             irq_o
);
  localparam int Lanes = DataW / 8;
  localparam int UserW = 64;

  logic [Ports-1:0][DataW-1:0] s_axis_rx_tdata, m_axis_tx_tdata;
  logic [Ports-1:0][Lanes-1:0] s_axis_rx_tkeep, m_axis_tx_tkeep;
  logic [Ports-1:0][UserW-1:0] m_axis_tx_tuser;
  logic [Ports-1:0] s_axis_rx_tvalid, s_axis_rx_tready, s_axis_rx_tlast, s_axis_rx_tuser;
  logic [Ports-1:0] m_axis_tx_tvalid, m_axis_tx_tready, m_axis_tx_tlast;

  logic [DataW-1:0] m_axis_upcall_tdata, m_axis_lacp_tdata;
  logic [Lanes-1:0] m_axis_upcall_tkeep, m_axis_lacp_tkeep;
  logic [UserW-1:0] m_axis_upcall_tuser, m_axis_lacp_tuser;
  logic m_axis_upcall_tvalid, m_axis_upcall_tready, m_axis_upcall_tlast;
  logic m_axis_lacp_tvalid, m_axis_lacp_tready, m_axis_lacp_tlast;

  logic [15:0] s_axil_awaddr, s_axil_araddr;
  logic [31:0] s_axil_wdata, s_axil_rdata;
  logic [3:0] s_axil_wstrb;
  logic [2:0] s_axil_awprot, s_axil_arprot;
  logic [1:0] s_axil_bresp, s_axil_rresp;
  logic s_axil_awvalid, s_axil_awready, s_axil_wvalid, s_axil_wready, s_axil_bvalid, s_axil_bready;
  logic s_axil_arvalid, s_axil_arready, s_axil_rvalid, s_axil_rready;

  gw_flow #(`GW_FLOW_PARAMETERS) dut (.*, .tick_i(1'b1));
  gw_tb_axil_master registers (.*);

  string fault = "";
  bit swallows, flips;
  initial begin
    void'($value$plusargs("fault=%s", fault));
    swallows = fault == "swallowed_frame";
    flips = fault == "flipped_bit";
  end

  for (genvar p = 0; p < Ports; p++) begin : g_port
    logic has_sent_q;

    always_ff @(posedge clk_i) begin
      if (rst_i) has_sent_q <= 1'b0;
      else if (m_axis_tx_tvalid[p] && m_axis_tx_tready[p] && m_axis_tx_tlast[p]) has_sent_q <= 1'b1;
    end

    gw_tb_stream_source #(DataW, 1) rx (
      .clk_i, .rst_i,
      .tdata(s_axis_rx_tdata[p]), .tkeep(s_axis_rx_tkeep[p]), .tlast(s_axis_rx_tlast[p]),
      .tuser(s_axis_rx_tuser[p]), .tvalid(s_axis_rx_tvalid[p]), .tready(s_axis_rx_tready[p])
    );
    gw_tb_stream_sink #(DataW, UserW) tx (
      .clk_i, .rst_i,
      .tdata(m_axis_tx_tdata[p] ^ DataW'(flips && has_sent_q)),
      .tvalid(m_axis_tx_tvalid[p] && !(swallows && !has_sent_q)),
      .tkeep(m_axis_tx_tkeep[p]), .tlast(m_axis_tx_tlast[p]),
      .tuser(m_axis_tx_tuser[p]), .tready(m_axis_tx_tready[p])
    );
  end

  gw_tb_stream_sink #(DataW, UserW) upcall (
    .clk_i, .rst_i,
    .tdata(m_axis_upcall_tdata), .tkeep(m_axis_upcall_tkeep), .tlast(m_axis_upcall_tlast),
    .tuser(m_axis_upcall_tuser), .tvalid(m_axis_upcall_tvalid), .tready(m_axis_upcall_tready)
  );
  gw_tb_stream_sink #(DataW, UserW) lacp (
    .clk_i, .rst_i,
    .tdata(m_axis_lacp_tdata), .tkeep(m_axis_lacp_tkeep), .tlast(m_axis_lacp_tlast),
    .tuser(m_axis_lacp_tuser), .tvalid(m_axis_lacp_tvalid), .tready(m_axis_lacp_tready)
  );
endmodule
