// gw_switch among its agents, with its time and its ports' requests in the testbench's hands.
// GW_SWITCH_PARAMETERS holds all parameters of the configuration.
// +fault=NAME misleads the switch in one way, to show that the scoreboard sees it.
module gw_switch_harness #(
  parameter int DataW = 64,
  parameter int Ports = 4
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic [Ports-1:0] link_up_i,
  // The time is this, plus 4 ns for each cycle in which it has run.
  input  logic [63:0]      skipped_ns_i,
  input  logic             time_runs_i,
  // A port may send while it is open, and one frame when its bit of `asked_i` is not `served_o`'s.
  input  logic [Ports-1:0] open_i,
  input  logic [Ports-1:0] asked_i,
  output logic [Ports-1:0] served_o,
  // For how long neither the switch nor its agents have had anything to do. It saturates.
  output logic [7:0]       quiet_cycles_o,
  output logic [63:0]      now_ns_o,
  output logic             irq_o
);
  localparam int Lanes = DataW / 8;
  localparam int UserW = 64;
  localparam int CycleNs = 4;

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

  logic [16:0] s_axil_awaddr, s_axil_araddr;
  logic [31:0] s_axil_wdata, s_axil_rdata;
  logic [3:0] s_axil_wstrb;
  logic [2:0] s_axil_awprot, s_axil_arprot;
  logic [1:0] s_axil_bresp, s_axil_rresp;
  logic s_axil_awvalid, s_axil_awready, s_axil_wvalid, s_axil_wready, s_axil_bvalid, s_axil_bready;
  logic s_axil_arvalid, s_axil_arready, s_axil_rvalid, s_axil_rready;

  string fault = "";
  bit runs_fast, is_late, never_asks;
  initial begin
    void'($value$plusargs("fault=%s", fault));
    runs_fast = fault == "fast_clock";
    is_late = fault == "late_clock";
    never_asks = fault == "dead_port";
  end

  logic [63:0] run_ns_q, now_ns_i, seen_ns_q;
  logic [Ports-1:0] tx_request_i, commits, seen_requests_q, seen_links_q;

  assign now_ns_o = skipped_ns_i + run_ns_q;
  assign now_ns_i = runs_fast ? 2 * now_ns_o : is_late ? seen_ns_q : now_ns_o;

  gw_switch #(`GW_SWITCH_PARAMETERS) dut (.*, .tick_i(time_runs_i));
  gw_tb_axil_master #(.AddrW(17)) registers (.*);
  gw_tb_switch_probe #(Ports) trace (
    .clk_i, .rst_i, .now_ns_i(now_ns_o), .trace_i(dut.trace),
    .rx_ends_i(s_axis_rx_tvalid & s_axis_rx_tready & s_axis_rx_tlast)
  );

  assign commits = Ports'(dut.trace.dequeue.valid) << dut.trace.dequeue.queue.port
                 | Ports'(dut.trace.pause.valid) << dut.trace.pause.queue.port;
  assign tx_request_i = (open_i | (asked_i ^ served_o) & ~commits) & ~(Ports'(never_asks) << 1);

  logic is_stirred, is_busy;

  assign is_stirred = now_ns_o != seen_ns_q || link_up_i != seen_links_q
                   || tx_request_i != seen_requests_q;
  assign is_busy = is_stirred || !dut.trace.quiet
                || s_axis_rx_tvalid != '0 || m_axis_tx_tvalid != '0 || m_axis_upcall_tvalid
                || m_axis_lacp_tvalid || s_axil_awvalid || s_axil_wvalid || s_axil_bvalid;

  always_ff @(posedge clk_i) begin
    run_ns_q <= rst_i ? '0 : run_ns_q + (time_runs_i ? 64'(CycleNs) : '0);
    served_o <= rst_i ? '0 : served_o ^ (commits & (asked_i ^ served_o));
    {seen_ns_q, seen_requests_q, seen_links_q} <= {now_ns_o, tx_request_i, link_up_i};
    if (rst_i || is_busy) quiet_cycles_o <= '0;
    else if (quiet_cycles_o != '1) quiet_cycles_o <= quiet_cycles_o + 1'b1;
  end

  for (genvar p = 0; p < Ports; p++) begin : g_port
    gw_tb_stream_source #(DataW, 1) rx (
      .clk_i, .rst_i,
      .tdata(s_axis_rx_tdata[p]), .tkeep(s_axis_rx_tkeep[p]), .tlast(s_axis_rx_tlast[p]),
      .tuser(s_axis_rx_tuser[p]), .tvalid(s_axis_rx_tvalid[p]), .tready(s_axis_rx_tready[p])
    );
    gw_tb_stream_sink #(DataW, UserW) tx (
      .clk_i, .rst_i,
      .tdata(m_axis_tx_tdata[p]), .tkeep(m_axis_tx_tkeep[p]), .tlast(m_axis_tx_tlast[p]),
      .tuser(m_axis_tx_tuser[p]), .tvalid(m_axis_tx_tvalid[p]), .tready(m_axis_tx_tready[p])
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
