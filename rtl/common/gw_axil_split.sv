// Joins N AXI4-Lite targets to one master, one write and one read at a time. It adds no cycle.
//
// Only handshakes and responses pass through here: wire addresses and write data to all targets.
// The user decodes each address into a one-hot target. An access with no target succeeds, and
// reads zero, as one to a gap in a register file does.
module gw_axil_split #(
  parameter int unsigned N = 2
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic [N-1:0]       write_target_i,
  input  logic [N-1:0]       read_target_i,

  input  logic               s_axil_awvalid,
  output logic               s_axil_awready,
  input  logic               s_axil_wvalid,
  output logic               s_axil_wready,
  output logic [1:0]         s_axil_bresp,
  output logic               s_axil_bvalid,
  input  logic               s_axil_bready,
  input  logic               s_axil_arvalid,
  output logic               s_axil_arready,
  output logic [31:0]        s_axil_rdata,
  output logic [1:0]         s_axil_rresp,
  output logic               s_axil_rvalid,
  input  logic               s_axil_rready,

  output logic [N-1:0]       m_axil_awvalid,
  input  logic [N-1:0]       m_axil_awready,
  output logic [N-1:0]       m_axil_wvalid,
  input  logic [N-1:0]       m_axil_wready,
  input  logic [N-1:0][1:0]  m_axil_bresp,
  input  logic [N-1:0]       m_axil_bvalid,
  output logic [N-1:0]       m_axil_bready,
  output logic [N-1:0]       m_axil_arvalid,
  input  logic [N-1:0]       m_axil_arready,
  input  logic [N-1:0][31:0] m_axil_rdata,
  input  logic [N-1:0][1:0]  m_axil_rresp,
  input  logic [N-1:0]       m_axil_rvalid,
  output logic [N-1:0]       m_axil_rready
);
  logic [N-1:0] writing, writing_q, reading_q;
  logic address_taken_q, data_taken_q, read_taken_q;
  logic wants_address, wants_data;

  assign writing       = address_taken_q ? writing_q : write_target_i;
  assign wants_address = !address_taken_q;
  // Data that comes ahead of its address waits, since only the address names the target.
  assign wants_data    = !data_taken_q && (address_taken_q || s_axil_awvalid);

  assign m_axil_awvalid = s_axil_awvalid && wants_address ? writing : '0;
  assign m_axil_wvalid  = s_axil_wvalid && wants_data ? writing : '0;
  assign m_axil_bready  = s_axil_bready && address_taken_q && data_taken_q ? writing_q : '0;
  assign s_axil_awready = wants_address && (writing & ~m_axil_awready) == '0;
  assign s_axil_wready  = wants_data && (writing & ~m_axil_wready) == '0;
  assign s_axil_bvalid  = address_taken_q && data_taken_q && (writing_q & ~m_axil_bvalid) == '0;

  assign m_axil_arvalid = s_axil_arvalid && !read_taken_q ? read_target_i : '0;
  assign m_axil_rready  = s_axil_rready && read_taken_q ? reading_q : '0;
  assign s_axil_arready = !read_taken_q && (read_target_i & ~m_axil_arready) == '0;
  assign s_axil_rvalid  = read_taken_q && (reading_q & ~m_axil_rvalid) == '0;

  always_comb begin
    {s_axil_bresp, s_axil_rresp, s_axil_rdata} = '0;
    for (int unsigned i = 0; i < N; i++) begin
      if (writing_q[i]) s_axil_bresp |= m_axil_bresp[i];
      if (reading_q[i]) s_axil_rresp |= m_axil_rresp[i];
      if (reading_q[i]) s_axil_rdata |= m_axil_rdata[i];
    end
  end

  always_ff @(posedge clk_i) begin
    writing_q <= writing;
    if (!read_taken_q) reading_q <= read_target_i;

    if (s_axil_awvalid && s_axil_awready) address_taken_q <= 1'b1;
    if (s_axil_wvalid && s_axil_wready) data_taken_q <= 1'b1;
    if (s_axil_arvalid && s_axil_arready) read_taken_q <= 1'b1;
    if (rst_i || (s_axil_bvalid && s_axil_bready)) {address_taken_q, data_taken_q} <= '0;
    if (rst_i || (s_axil_rvalid && s_axil_rready)) read_taken_q <= 1'b0;
  end
endmodule
