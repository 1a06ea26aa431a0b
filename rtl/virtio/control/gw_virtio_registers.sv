// The register bus: the host's registers, and accesses for the manager, one at a time.
module gw_virtio_registers import gw_virtio_abi_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2,
  parameter int unsigned Pairs = 2
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  vnic_state_t         states_i[MaxVnics],
  input  logic [MaxVnics-1:0] sending_i,
  input  logic                idle_i,

  output logic                access_valid_o,
  output access_t             access_o,
  output block_t              record_o,
  input  logic                read_done_i,
  input  logic [31:0]         read_i,
  input  logic                write_done_i,
  input  vnic_result_e        result_i,
  input  block_t              answer_i,

  input  logic [17:0]         s_axil_awaddr,
  input  logic [2:0]          s_axil_awprot,
  input  logic                s_axil_awvalid,
  output logic                s_axil_awready,
  input  logic [31:0]         s_axil_wdata,
  input  logic [3:0]          s_axil_wstrb,
  input  logic                s_axil_wvalid,
  output logic                s_axil_wready,
  output logic [1:0]          s_axil_bresp,
  output logic                s_axil_bvalid,
  input  logic                s_axil_bready,
  input  logic [17:0]         s_axil_araddr,
  input  logic [2:0]          s_axil_arprot,
  input  logic                s_axil_arvalid,
  output logic                s_axil_arready,
  output logic [31:0]         s_axil_rdata,
  output logic [1:0]          s_axil_rresp,
  output logic                s_axil_rvalid,
  input  logic                s_axil_rready
);
  // Of a guest's page only the start holds registers, so all fit one range of the register file.
  function automatic logic [15:0] folded(logic [17:0] address);
    localparam logic [15:0] Guests = 16'h2000;
    localparam logic [15:0] Nowhere = 16'h1000;
    if (address[17:12] == '0) return 16'(address);
    if (address[17:16] != 2'b10 || address[11:9] != '0) return Nowhere;
    return Guests | 16'({address[15:12], address[8:0]});
  endfunction

  gw_virtio_regs_pkg::gw_virtio_regs__in_t shown;
  gw_virtio_regs_pkg::gw_virtio_regs__out_t written;

  logic unused_strobes;
  assign unused_strobes = ^s_axil_wstrb;

  gw_virtio_regs u_regs (
    .*,
    .clk          (clk_i),
    .rst          (rst_i),
    .s_axil_awaddr(folded(s_axil_awaddr)),
    .s_axil_araddr(folded(s_axil_araddr)),
    .s_axil_wstrb ('1),
    .hwif_in      (shown),
    .hwif_out     (written)
  );

  logic commands;

  assign commands       = written.command.req && written.command.req_is_wr;
  assign access_valid_o = commands || written.guests.req;
  assign access_o = '{
    is_command: commands,
    is_write: written.guests.req_is_wr,
    vnic: commands ? vnic_t'(written.command.wr_data.vnic) : written.guests.addr[12:9],
    address: written.guests.addr[8:0],
    data: written.guests.wr_data
  };

  always_comb begin
    for (int i = 0; i < BlockW / 32; i++) record_o[32*i+:32] = written.record[i].value.value;
  end

  always_comb begin
    shown.limits.vnics.next   = 8'(Vnics);
    shown.limits.pairs.next   = 8'(Pairs);
    shown.limits.max_mtu.next = 16'(MaxMtu);
    shown.status.result.next  = result_i;
    shown.status.idle.next    = idle_i;
    shown.vnics.sending.next  = sending_i;
    // The register file takes either acknowledgement for whichever write is open.
    shown.command.wr_ack      = write_done_i;
    shown.guests.wr_ack       = write_done_i;
    shown.guests.rd_ack       = read_done_i;
    shown.guests.rd_data      = read_i;
    for (int i = 0; i < BlockW / 32; i++) shown.answer[i].value.next = answer_i[32*i+:32];
    for (int v = 0; v < MaxVnics; v++) begin
      shown.vnics.present.next[v]             = states_i[v].present;
      shown.vnic_status[v].device_status.next = states_i[v].device.device_status;
      shown.vnic_status[v].fault.next         = states_i[v].device.fault;
      shown.vnic_status[v].suspended.next     = states_i[v].suspended;
      shown.vnic_status[v].logging.next       = states_i[v].logging;
    end
  end
endmodule
