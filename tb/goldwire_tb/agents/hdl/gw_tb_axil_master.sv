// Where a RegisterMaster agent makes one AXI4-Lite access at a time. The ports have the names that
// they have on the design, so that `.*` connects them.
module gw_tb_axil_master import gw_tb_pkg::*; #(
  parameter int AddrW = 16
) (
  input  logic             clk_i,
  input  logic             rst_i,
  output logic [AddrW-1:0] s_axil_awaddr, s_axil_araddr,
  output logic [2:0]       s_axil_awprot, s_axil_arprot,
  output logic [31:0]      s_axil_wdata,
  output logic [3:0]       s_axil_wstrb,
  output logic             s_axil_awvalid, s_axil_wvalid, s_axil_arvalid,
  input  logic             s_axil_awready, s_axil_wready, s_axil_arready,
  input  logic [31:0]      s_axil_rdata,
  input  logic [1:0]       s_axil_bresp, s_axil_rresp,
  input  logic             s_axil_bvalid, s_axil_rvalid,
  output logic             s_axil_bready, s_axil_rready
);
  int handle = 0;
  // AW and W are offered independently, so that the design meets them in either order.
  logic busy_q, aw_owed_q, w_owed_q;
  logic b_taken, r_taken;

  assign b_taken = s_axil_bvalid && s_axil_bready;
  assign r_taken = s_axil_rvalid && s_axil_rready;

  gw_tb_handshake_check #(2) b_check (
    .clk_i, .rst_i, .valid_i(s_axil_bvalid), .ready_i(s_axil_bready), .payload_i(s_axil_bresp)
  );
  gw_tb_handshake_check #(34) r_check (
    .clk_i, .rst_i, .valid_i(s_axil_rvalid), .ready_i(s_axil_rready),
    .payload_i({s_axil_rresp, s_axil_rdata})
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i && b_taken && s_axil_bresp != '0)
      $fatal(1, "the write to register %h drew an error response", s_axil_awaddr);
    if (!rst_i && r_taken && s_axil_rresp != '0)
      $fatal(1, "the read of register %h drew an error response", s_axil_araddr);
  end

  task automatic start_access();
    bit write;
    int address, data;
    if (gw_tb_registers_next(handle, $time, write, address, data)) begin
      busy_q <= 1'b1;
      {s_axil_awaddr, s_axil_araddr} <= {2{AddrW'(address)}};
      {s_axil_awprot, s_axil_arprot} <= '0;
      s_axil_wdata <= data;
      s_axil_wstrb <= '1;
      {aw_owed_q, w_owed_q, s_axil_arvalid} <= {write, write, !write};
    end
  endtask

  task automatic continue_access();
    if (s_axil_awready) s_axil_awvalid <= 1'b0;
    if (s_axil_wready) s_axil_wvalid <= 1'b0;
    if (s_axil_arready) s_axil_arvalid <= 1'b0;
    if (aw_owed_q) begin
      if (gw_tb_registers_go(handle)) {aw_owed_q, s_axil_awvalid} <= 2'b01;
    end
    if (w_owed_q) begin
      if (gw_tb_registers_go(handle)) {w_owed_q, s_axil_wvalid} <= 2'b01;
    end
    if (b_taken || r_taken) begin
      if (aw_owed_q || w_owed_q || s_axil_awvalid || s_axil_wvalid || s_axil_arvalid)
        $fatal(1, "a response came before its request was taken");
      gw_tb_registers_done(handle, $time, s_axil_rdata);
      {busy_q, s_axil_bready, s_axil_rready} <= '0;
    end else begin
      s_axil_bready <= gw_tb_registers_go(handle);
      s_axil_rready <= gw_tb_registers_go(handle);
    end
  endtask

  always @(posedge clk_i) begin
    if (rst_i) begin
      {busy_q, aw_owed_q, w_owed_q, s_axil_awvalid, s_axil_wvalid, s_axil_arvalid} <= '0;
    end else if (handle != 0) begin
      if (busy_q) continue_access();
      else if (s_axil_bvalid || s_axil_rvalid) $fatal(1, "a response came with no request");
      else start_access();
    end
  end
endmodule
