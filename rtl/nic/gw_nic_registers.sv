// The NIC's one register map: finds the part that an address belongs to, and holds the NIC's own
// registers. Addresses and write data go to the parts past this module.
module gw_nic_registers import gw_nic_abi_pkg::*, gw_nic_pkg::*; #(
  parameter int unsigned Macs  = 1,
  parameter int unsigned Vnics = 2
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   hca_irq_i,
  input  logic                   link_irq_i,
  input  logic [MaxVnics-1:0]    vnic_irq_i,

  input  address_t               s_axil_awaddr,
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
  input  address_t               s_axil_araddr,
  input  logic [2:0]             s_axil_arprot,
  input  logic                   s_axil_arvalid,
  output logic                   s_axil_arready,
  output logic [31:0]            s_axil_rdata,
  output logic [1:0]             s_axil_rresp,
  output logic                   s_axil_rvalid,
  input  logic                   s_axil_rready,

  output request_t  [Parts-1:0]  requests_o,
  input  response_t [Parts-1:0]  responses_i
);
  localparam int unsigned Own = Parts;
  localparam int unsigned Targets = Parts + 1;

  function automatic logic [Targets-1:0] target_of(address_t address);
    target_of = '0;
    if (address >= NicWindowVirtio) target_of[PartVirtio] = 1'b1;
    else if (address >= NicWindowNic) target_of[Own] = 1'b1;
    else if (address >= NicWindowFlow) target_of[PartSwitch] = 1'b1;
    else target_of[PartHca] = 1'b1;
  endfunction

  logic [Targets-1:0] m_axil_awvalid, m_axil_wvalid, m_axil_bvalid, m_axil_arvalid, m_axil_rvalid;
  logic [Targets-1:0] m_axil_awready, m_axil_wready, m_axil_bready, m_axil_arready, m_axil_rready;
  logic [Targets-1:0][1:0] m_axil_bresp, m_axil_rresp;
  logic [Targets-1:0][31:0] m_axil_rdata;

  gw_axil_split #(.N(Targets)) u_split (
    .*,
    .write_target_i(target_of(s_axil_awaddr)),
    .read_target_i (target_of(s_axil_araddr))
  );

  for (genvar part = 0; part < Parts; part++) begin : gen_part
    assign requests_o[part] = '{
      awvalid: m_axil_awvalid[part],
      wvalid:  m_axil_wvalid[part],
      bready:  m_axil_bready[part],
      arvalid: m_axil_arvalid[part],
      rready:  m_axil_rready[part]
    };
    assign m_axil_awready[part] = responses_i[part].awready;
    assign m_axil_wready[part]  = responses_i[part].wready;
    assign m_axil_bvalid[part]  = responses_i[part].bvalid;
    assign m_axil_bresp[part]   = responses_i[part].bresp;
    assign m_axil_arready[part] = responses_i[part].arready;
    assign m_axil_rvalid[part]  = responses_i[part].rvalid;
    assign m_axil_rresp[part]   = responses_i[part].rresp;
    assign m_axil_rdata[part]   = responses_i[part].rdata;
  end

  gw_nic_regs_pkg::gw_nic_regs__in_t shown;

  assign shown.parts.macs.next       = 8'(Macs);
  assign shown.parts.vnics.next      = 8'(Vnics);
  assign shown.interrupts.hca.next   = hca_irq_i;
  assign shown.interrupts.link.next  = link_irq_i;
  assign shown.interrupts.vnics.next = vnic_irq_i;

  gw_nic_regs u_own (
    .*,
    .clk           (clk_i),
    .rst           (rst_i),
    .s_axil_awaddr (s_axil_awaddr[15:0]),
    .s_axil_awvalid(m_axil_awvalid[Own]),
    .s_axil_awready(m_axil_awready[Own]),
    .s_axil_wvalid (m_axil_wvalid[Own]),
    .s_axil_wready (m_axil_wready[Own]),
    .s_axil_bresp  (m_axil_bresp[Own]),
    .s_axil_bvalid (m_axil_bvalid[Own]),
    .s_axil_bready (m_axil_bready[Own]),
    .s_axil_araddr (s_axil_araddr[15:0]),
    .s_axil_arvalid(m_axil_arvalid[Own]),
    .s_axil_arready(m_axil_arready[Own]),
    .s_axil_rdata  (m_axil_rdata[Own]),
    .s_axil_rresp  (m_axil_rresp[Own]),
    .s_axil_rvalid (m_axil_rvalid[Own]),
    .s_axil_rready (m_axil_rready[Own]),
    .hwif_in       (shown)
  );
endmodule
