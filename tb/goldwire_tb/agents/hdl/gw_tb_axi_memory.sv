// Where a HostMemory agent answers the design's AXI4 master. The ports have the names that they
// have on the design, so that `.*` connects them.
module gw_tb_axi_memory import gw_tb_pkg::*; #(
  parameter int DataW = 64,
  parameter int IdW   = 4
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic [IdW-1:0]     m_axi_awid, m_axi_arid,
  input  logic [63:0]        m_axi_awaddr, m_axi_araddr,
  input  logic [7:0]         m_axi_awlen, m_axi_arlen,
  input  logic [2:0]         m_axi_awsize, m_axi_arsize,
  input  logic [1:0]         m_axi_awburst, m_axi_arburst,
  input  logic [DataW-1:0]   m_axi_wdata,
  input  logic [DataW/8-1:0] m_axi_wstrb,
  input  logic               m_axi_wlast,
  input  logic               m_axi_awvalid, m_axi_wvalid, m_axi_arvalid,
  output logic               m_axi_awready, m_axi_wready, m_axi_arready,
  output logic [IdW-1:0]     m_axi_bid, m_axi_rid,
  output logic [1:0]         m_axi_bresp, m_axi_rresp,
  output logic [DataW-1:0]   m_axi_rdata,
  output logic               m_axi_rlast,
  output logic               m_axi_bvalid, m_axi_rvalid,
  input  logic               m_axi_bready, m_axi_rready
);
  localparam int AddressChannelW = IdW + 64 + 8 + 3 + 2;
  localparam int PageBytes = 4096;
  localparam logic [1:0] Incrementing = 2'b01, Okay = 2'b00, SlaveError = 2'b10;

  int handle = 0;

  gw_tb_handshake_check #(AddressChannelW) aw_check (
    .clk_i, .rst_i, .valid_i(m_axi_awvalid), .ready_i(m_axi_awready),
    .payload_i({m_axi_awid, m_axi_awaddr, m_axi_awlen, m_axi_awsize, m_axi_awburst})
  );
  gw_tb_handshake_check #(AddressChannelW) ar_check (
    .clk_i, .rst_i, .valid_i(m_axi_arvalid), .ready_i(m_axi_arready),
    .payload_i({m_axi_arid, m_axi_araddr, m_axi_arlen, m_axi_arsize, m_axi_arburst})
  );
  gw_tb_handshake_check #(DataW + DataW / 8 + 1) w_check (
    .clk_i, .rst_i, .valid_i(m_axi_wvalid), .ready_i(m_axi_wready),
    .payload_i({m_axi_wdata, m_axi_wstrb, m_axi_wlast})
  );

  task automatic take_burst(
    bit write, logic [IdW-1:0] id, logic [63:0] address, logic [7:0] len, logic [2:0] size,
    logic [1:0] burst
  );
    int beats = int'(len) + 1;
    int start = int'(address[$clog2(PageBytes)-1:0]) >> size << size;
    if (burst != Incrementing) $fatal(1, "the burst at %h is not incrementing", address);
    if (8 << size > DataW) $fatal(1, "the burst at %h is wider than the bus", address);
    if (start + (beats << size) > PageBytes) $fatal(1, "the burst at %h crosses 4 KiB", address);
    if (handle != 0) gw_tb_memory_burst(handle, write, int'(id), address, beats, int'(size));
  endtask

  task automatic offer_ready();
    bit awready, wready, arready;
    gw_tb_memory_cycle(handle, $time, awready, wready, arready);
    {m_axi_awready, m_axi_wready, m_axi_arready} <= {awready, wready, arready};
  endtask

  task automatic offer_b();
    int id;
    bit error;
    bit offered = gw_tb_memory_b(handle, id, error);
    m_axi_bvalid <= offered;
    if (offered) {m_axi_bid, m_axi_bresp} <= {IdW'(id), error ? SlaveError : Okay};
  endtask

  task automatic offer_r();
    int id;
    wide_t data;
    bit error, last;
    bit offered = gw_tb_memory_r(handle, id, data, error, last);
    m_axi_rvalid <= offered;
    if (offered) begin
      {m_axi_rid, m_axi_rresp, m_axi_rlast} <= {IdW'(id), error ? SlaveError : Okay, last};
      m_axi_rdata <= DataW'(data);
    end
  endtask

  always @(posedge clk_i) begin
    if (rst_i) begin
      {m_axi_awready, m_axi_wready, m_axi_arready, m_axi_bvalid, m_axi_rvalid} <= '0;
    end else begin
      if (handle != 0) begin
        offer_ready();
        if (!m_axi_bvalid || m_axi_bready) offer_b();
        if (!m_axi_rvalid || m_axi_rready) offer_r();
        if (m_axi_wvalid && m_axi_wready)
          gw_tb_memory_w(handle, wide_t'(m_axi_wdata), 64'(m_axi_wstrb), m_axi_wlast);
      end
      if (m_axi_awvalid && m_axi_awready)
        take_burst(1'b1, m_axi_awid, m_axi_awaddr, m_axi_awlen, m_axi_awsize, m_axi_awburst);
      if (m_axi_arvalid && m_axi_arready)
        take_burst(1'b0, m_axi_arid, m_axi_araddr, m_axi_arlen, m_axi_arsize, m_axi_arburst);
    end
  end
endmodule
