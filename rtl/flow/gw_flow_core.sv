// The flow pipeline with one stream in and one out, as gw_flow and gw_switch share it.
//
// Frames wait in one buffer while their headers pass the tables, and edits are made as a copy is
// read out. One beat per cycle in each direction, and frames stay in order.
module gw_flow_core import gw_flow_pkg::*; #(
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

  // Error, origin and port are read with the last beat.
  input  logic                   rx_valid_i,
  output logic                   rx_ready_o,
  input  logic [DataW-1:0]       rx_data_i,
  input  logic [Bytes-1:0]       rx_keep_i,
  input  logic                   rx_last_i,
  input  logic                   rx_error_i,
  input  origin_e                rx_origin_i,
  input  port_t                  rx_port_i,

  // The channel is a port, or the number after the last port for LACP.
  output logic                   tx_valid_o,
  input  logic                   tx_ready_i,
  output logic [DataW-1:0]       tx_data_o,
  output logic [Bytes-1:0]       tx_keep_o,
  output logic                   tx_last_o,
  output user_t                  tx_user_o,
  output port_t                  tx_channel_o,

  // An outcome comes before its copy, and only while there is room for it.
  input  logic                   outcome_room_i,
  output logic                   outcome_valid_o,
  output outcome_t               outcome_o,

  input  port_t                  report_port_i,
  output tunnel_settings_t       tunnel_settings_o,
  output port_settings_t [Ports-1:0] port_settings_o,
  output logic                   idle_o,

  output logic [DataW-1:0]       m_axis_upcall_tdata,
  output logic [Bytes-1:0]       m_axis_upcall_tkeep,
  output logic                   m_axis_upcall_tlast,
  output logic [UserW-1:0]       m_axis_upcall_tuser,
  output logic                   m_axis_upcall_tvalid,
  input  logic                   m_axis_upcall_tready,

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
  localparam int unsigned KeyW = InnerKey != 0 ? FullKeyW : OuterKeyW;
  localparam int unsigned Rows = ExactRules / ExactWays;
  localparam int unsigned SideRows = SideExactRules / SideWays;
  localparam int unsigned SideSteps = 2 * SideExactRules;
  localparam int unsigned AddrW = $clog2(BufferBytes / Bytes);
  localparam int unsigned EntryDepth = ParallelSearch != 0 ? Rows : ExactRules + WildcardRules;

  function automatic logic power_of_two(int unsigned number, int unsigned low, int unsigned high);
    return number == 2 ** $clog2(number) && number >= low && number <= high;
  endfunction

  if (!power_of_two(DataW, 64, 512)) begin : gen_bad_width
    $error("gw_flow: DataW must be 64, 128, 256 or 512");
  end
  if (!power_of_two(Ports, 2, MaxPorts)) begin : gen_bad_ports
    $error("gw_flow: Ports must be 2, 4, 8 or 16");
  end
  if (!power_of_two(ExactWays, 2, 64) || !power_of_two(Rows, 2, 16384)
      || EntryDepth > 65536) begin : gen_bad_exact
    $error("gw_flow: ExactWays (2 to 64) and their rules (2 to 16,384 each) must be powers of two");
  end
  if (WildcardRules < 1 || WildcardRules > 176 || Stages < 1) begin : gen_bad_search
    $error("gw_flow: WildcardRules must be 1 to 176, and Stages 1 or more");
  end
  if (!power_of_two(Steps, 2, 65536) || !power_of_two(Tunnels, 2, 4096)) begin : gen_bad_actions
    $error("gw_flow: Steps (2 to 65,536) and Tunnels (2 to 4,096) must be powers of two");
  end
  if (!power_of_two(Meters, 2, 128)) begin : gen_bad_meters
    $error("gw_flow: Meters must be a power of two, from 2 to 128");
  end
  if (SideWildcardRules == 0 ? SideExactRules != 0
      : !power_of_two(SideRows, 2, Rows) || SideExactRules > ExactRules
        || SideWildcardRules > WildcardRules) begin : gen_bad_side
    $error("gw_flow: a side table has both kinds of rule or none, and no more than the main one");
  end
  if (!power_of_two(BufferBytes, 16384, 1 << 20)) begin : gen_bad_buffer
    $error("gw_flow: BufferBytes must be a power of two, from 16 KiB to 1 MiB");
  end

  // ---- Registers

  gw_flow_regs_pkg::gw_flow_regs__in_t shown;
  gw_flow_regs_pkg::gw_flow_regs__out_t written;
  command_t command;
  logic [RecordW-1:0] record;
  logic [KeyW-1:0] entry_key;
  count_t rule_count, received_count, outcome_count;
  logic [1:0][31:0] acl_groups;
  logic shed_upcalls, entered, finished, egress_empty;

  // Writes are whole words, as AXI4-Lite permits: strobes would cost a LUT for each bit of the key.
  logic unused_strobes;
  assign unused_strobes = ^s_axil_wstrb;

  gw_flow_regs u_regs (
    .*,
    .clk         (clk_i),
    .rst         (rst_i),
    .s_axil_wstrb('1),
    .hwif_in     (shown),
    .hwif_out    (written)
  );

  gw_flow_control #(
    .DataW        (DataW),
    .Ports        (Ports),
    .KeyW         (KeyW),
    .ExactWays    (ExactWays),
    .Rows         (Rows),
    .WildcardWays (WildcardRules),
    .Steps        (Steps),
    .Tunnels      (Tunnels),
    .Meters       (Meters),
    .SideRows     (SideRows),
    .SideWildcards(SideWildcardRules),
    .SideSteps    (SideSteps),
    .SweepLength  (EntryDepth > OutcomeCounters ? EntryDepth : OutcomeCounters)
  ) u_control (
    .*,
    .written_i        (written),
    .shown_o          (shown),
    .command_o        (command),
    .record_o         (record),
    .key_o            (entry_key),
    .acl_groups_o     (acl_groups),
    .shed_upcalls_o   (shed_upcalls),
    .rule_count_i     (rule_count),
    .received_count_i (received_count),
    .outcome_count_i  (outcome_count),
    .entered_i        (entered),
    .finished_i       (finished),
    .egress_empty_i   (egress_empty)
  );

  assign idle_o = shown.status.idle.next;

  // ---- The way of a frame

  logic [DataW-1:0] data, stored;
  logic [AddrW-1:0] store_address;
  logic [AddrW:0] oldest;
  logic [$clog2(BufferBytes)-1:1] read_address;
  beat_t beat;
  packet_t packet;
  job_t job;
  logic parser_advance, store, read, packet_valid, packet_ready, job_valid, job_ready;

  gw_flow_ingress #(.DataW(DataW), .Ports(Ports), .BufferBytes(BufferBytes)) u_ingress (
    .*,
    .valid_i        (rx_valid_i),
    .ready_o        (rx_ready_o),
    .data_i         (rx_data_i),
    .keep_i         (rx_keep_i),
    .last_i         (rx_last_i),
    .error_i        (rx_error_i),
    .origin_i       (rx_origin_i),
    .port_i         (rx_port_i),
    .advance_i      (parser_advance),
    .data_o         (data),
    .beat_o         (beat),
    .store_o        (store),
    .store_address_o(store_address),
    .oldest_i       (oldest),
    .command_i      (command),
    .count_o        (received_count),
    .entered_o      (entered)
  );

  gw_flow_buffer #(.DataW(DataW), .Bytes(BufferBytes)) u_buffer (
    .clk_i,
    .store_i        (store),
    .store_address_i(store_address),
    .store_data_i   (data),
    .read_i         (read),
    .read_address_i (read_address),
    .data_o         (stored)
  );

  gw_flow_parser #(.DataW(DataW), .Ports(Ports)) u_parser (
    .*,
    .command_i        (command),
    .meter_i          (record[$bits(gw_flow_abi_pkg::meter_t)-1:0]),
    .tunnel_settings_i(tunnel_settings_o),
    .port_settings_i  (port_settings_o),
    .advance_o        (parser_advance),
    .data_i           (data),
    .beat_i           (beat),
    .valid_o          (packet_valid),
    .ready_i          (packet_ready),
    .packet_o         (packet)
  );

  gw_flow_match #(
    .KeyW          (KeyW),
    .ExactWays     (ExactWays),
    .Rows          (Rows),
    .WildcardWays  (WildcardRules),
    .Steps         (Steps),
    .Stages        (Stages),
    .Meters        (Meters),
    .SideRows      (SideRows),
    .SideWildcards (SideWildcardRules),
    .SideSteps     (SideSteps),
    .ParallelSearch(ParallelSearch != 0),
    .QueueDepth    (QueueDepth)
  ) u_match (
    .*,
    .command_i   (command),
    .acl_groups_i(acl_groups),
    .record_i    (record),
    .entry_key_i (entry_key),
    .count_o     (rule_count),
    .in_valid_i  (packet_valid),
    .in_ready_o  (packet_ready),
    .packet_i    (packet),
    .out_valid_o (job_valid),
    .out_ready_i (job_ready),
    .job_o       (job)
  );

  gw_flow_egress #(
    .DataW      (DataW),
    .Ports      (Ports),
    .BufferBytes(BufferBytes),
    .Tunnels    (Tunnels),
    .QueueDepth (QueueDepth)
  ) u_egress (
    .*,
    .command_i      (command),
    .template_i     (record[DataW-1:0]),
    .count_o        (outcome_count),
    .port_settings_i(port_settings_o),
    .shed_upcalls_i (shed_upcalls),
    .finished_o     (finished),
    .empty_o        (egress_empty),
    .in_valid_i     (job_valid),
    .in_ready_o     (job_ready),
    .job_i          (job),
    .read_o         (read),
    .read_address_o (read_address),
    .stored_i       (stored),
    .oldest_o       (oldest),
    .tvalid_o       ({m_axis_upcall_tvalid, tx_valid_o}),
    .tready_i       ({m_axis_upcall_tready, tx_ready_i}),
    .tdata_o        ({m_axis_upcall_tdata, tx_data_o}),
    .tkeep_o        ({m_axis_upcall_tkeep, tx_keep_o}),
    .tlast_o        ({m_axis_upcall_tlast, tx_last_o}),
    .tuser_o        ({m_axis_upcall_tuser, tx_user_o}),
    .channel_o      (tx_channel_o)
  );
endmodule
