// The switch: the flow pipeline, egress queues with ECN and PFC, and In-band Path Telemetry.
// docs/switch.md says what it does to a frame, and docs/switch-rtl.md describes its ports.
//
// All ports share one beat per cycle in each direction, and the frames of a queue stay in order.
module gw_switch
  import gw_flow_pkg::*, gw_ipt_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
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
  parameter  int unsigned QueueBytes        = 65536,
  parameter  int unsigned MarkRoles         = 4,
  localparam int unsigned Bytes             = DataW / 8
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   tick_i,
  input  logic [63:0]            now_ns_i,
  input  logic [Ports-1:0]       link_up_i,
  input  logic [Ports-1:0]       tx_request_i,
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

  input  logic [16:0]            s_axil_awaddr,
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
  input  logic [16:0]            s_axil_araddr,
  input  logic [2:0]             s_axil_arprot,
  input  logic                   s_axil_arvalid,
  output logic                   s_axil_arready,
  output logic [31:0]            s_axil_rdata,
  output logic [1:0]             s_axil_rresp,
  output logic                   s_axil_rvalid,
  input  logic                   s_axil_rready
);
  localparam int unsigned Cells = QueueBytes / CellBytes;
  localparam int unsigned Queues = Ports * Priorities;
  localparam int unsigned PortW = $clog2(Ports);
  // The frames that each stage holds while it waits for the end of a long one.
  localparam int unsigned Waiting = QueueDepth > 32 ? QueueDepth : 32;

  if (QueueBytes != 2 ** $clog2(QueueBytes) || QueueBytes < 32768
      || QueueBytes > 1 << 23) begin : gen_bad_queues
    $error("gw_switch: QueueBytes must be a power of two, from 32 KiB to 8 MiB");
  end
  if (MarkRoles < 1 || MarkRoles > 255) begin : gen_bad_marks
    $error("gw_switch: MarkRoles must be 1 to 255");
  end

  // ---- Registers: the pipeline's are target 0, and the switch's target 1

  logic [1:0] m_axil_awvalid, m_axil_awready, m_axil_wvalid, m_axil_wready;
  logic [1:0] m_axil_bvalid, m_axil_bready, m_axil_arvalid, m_axil_arready;
  logic [1:0] m_axil_rvalid, m_axil_rready;
  logic [1:0][1:0] m_axil_bresp, m_axil_rresp;
  logic [1:0][31:0] m_axil_rdata;

  gw_axil_split #(.N(2)) u_split (
    .*,
    .write_target_i({s_axil_awaddr[16], !s_axil_awaddr[16]}),
    .read_target_i ({s_axil_araddr[16], !s_axil_araddr[16]})
  );

  gw_switch_regs_pkg::gw_switch_regs__in_t shown;
  gw_switch_regs_pkg::gw_switch_regs__out_t written;

  gw_switch_regs u_regs (
    .*,
    .clk           (clk_i),
    .rst           (rst_i),
    .s_axil_wstrb  ('1),
    .s_axil_awaddr (s_axil_awaddr[15:0]),
    .s_axil_araddr (s_axil_araddr[15:0]),
    .s_axil_awvalid(m_axil_awvalid[1]),
    .s_axil_awready(m_axil_awready[1]),
    .s_axil_wvalid (m_axil_wvalid[1]),
    .s_axil_wready (m_axil_wready[1]),
    .s_axil_bresp  (m_axil_bresp[1]),
    .s_axil_bvalid (m_axil_bvalid[1]),
    .s_axil_bready (m_axil_bready[1]),
    .s_axil_arvalid(m_axil_arvalid[1]),
    .s_axil_arready(m_axil_arready[1]),
    .s_axil_rdata  (m_axil_rdata[1]),
    .s_axil_rresp  (m_axil_rresp[1]),
    .s_axil_rvalid (m_axil_rvalid[1]),
    .s_axil_rready (m_axil_rready[1]),
    .hwif_in       (shown),
    .hwif_out      (written)
  );

  write_t write;
  tally_t read;
  link_settings_t [Ports-1:0] links;
  logic [Queues-1:0] lossless;
  cells_t lossless_cells, free_cells;
  logic [63:0] count;
  logic [31:0] node_id;
  ipt_domain_t domain;
  ipt_route_t route;
  ipt_assignment_t [Ports-1:0] port_roles;
  ipt_mark_role_t [MarkRoles-1:0] mark_roles;
  logic [Ports-1:0] restart_ports, up, stalls;
  logic [MarkRoles-1:0] restart_marks;
  logic hush, idle;

  assign node_id = written.node_id.value.value;

  gw_switch_control #(.Ports(Ports), .MarkRoles(MarkRoles), .Room(Cells - Queues)) u_control (
    .clk_i,
    .rst_i,
    .written_i       (written),
    .shown_o         (shown),
    .hush_o          (hush),
    .write_o         (write),
    .read_o          (read),
    .count_i         (count),
    .free_cells_i    (free_cells),
    .idle_i          (idle),
    .links_o         (links),
    .lossless_o      (lossless),
    .lossless_cells_o(lossless_cells),
    .domain_o        (domain),
    .route_o         (route),
    .port_roles_o    (port_roles),
    .mark_roles_o    (mark_roles),
    .restart_ports_o (restart_ports),
    .restart_marks_o (restart_marks)
  );

  // ---- In. Reports go first: they make no more of themselves, and a port waits behind each.

  logic [Ports:0][DataW-1:0] in_data;
  logic [Ports:0][Bytes-1:0] in_keep;
  logic [Ports:0] in_errors;
  logic [$clog2(Ports+1)-1:0] source;
  port_t report_port;
  logic report_valid, report_ready, report_last, in_valid, in_ready, in_last, is_report;

  assign in_data[Ports-1:0] = s_axis_rx_tdata;
  assign in_keep[Ports-1:0] = s_axis_rx_tkeep;
  assign in_errors          = {1'b0, s_axis_rx_tuser};
  assign is_report          = 32'(source) == Ports;

  gw_flow_merge #(.N(Ports + 1)) u_merge (
    .clk_i,
    .rst_i,
    .open_i     ({1'b1, report_valid ? '0 : ~stalls}),
    .in_valid_i ({report_valid, s_axis_rx_tvalid}),
    .in_ready_o ({report_ready, s_axis_rx_tready}),
    .in_last_i  ({report_last, s_axis_rx_tlast}),
    .out_valid_o(in_valid),
    .out_ready_i(in_ready),
    .out_last_o (in_last),
    .index_o    (source)
  );

  logic [DataW-1:0] rx_data;
  logic [Bytes-1:0] rx_keep;
  received_t received;
  pause_t obeyed;
  tally_t receive_tally;
  event_t receive;
  logic rx_valid, rx_ready, rx_last, rx_error, has_headroom, hold, may_obey, obey, receiver_busy;

  gw_switch_receiver #(.DataW(DataW), .Ports(Ports)) u_receiver (
    .clk_i,
    .rst_i,
    .now_ns_i,
    .hush_i        (hush),
    .write_i       (write),
    .links_i       (links),
    .up_i          (up),
    .lossless_i    (lossless),
    .in_valid_i    (in_valid),
    .in_ready_o    (in_ready),
    .data_i        (in_data[source]),
    .keep_i        (in_keep[source]),
    .last_i        (in_last),
    .error_i       (in_errors[source]),
    .is_report_i   (is_report),
    .port_i        (is_report ? report_port : port_t'(source)),
    .out_valid_o   (rx_valid),
    .out_ready_i   (rx_ready),
    .data_o        (rx_data),
    .keep_o        (rx_keep),
    .last_o        (rx_last),
    .error_o       (rx_error),
    .received_o    (received),
    .has_headroom_i(has_headroom),
    .hold_o        (hold),
    .may_obey_i    (may_obey),
    .obey_o        (obey),
    .pause_o       (obeyed),
    .tally_o       (receive_tally),
    .receive_o     (receive),
    .busy_o        (receiver_busy)
  );

  // ---- Telemetry, around the pipeline

  tunnel_settings_t tunnel_settings;
  port_settings_t [Ports-1:0] port_settings;
  gw_flow_wire_pkg::word_t [Ports-1:0] mtus;

  gw_switch_mtus #(.Ports(Ports)) u_mtus (
    .clk_i,
    .settings_i(port_settings),
    .mtus_o    (mtus)
  );

  logic [DataW-1:0] bare_data, copy_data, entry_data;
  logic [Bytes-1:0] bare_keep, copy_keep, unused_entry_keep;
  port_t bare_port, channel;
  received_t bare_received;
  ipt_tag_t tag;
  ipt_copy_t copy;
  ipt_entry_t entry;
  logic bare_valid, bare_last, bare_error, malformed, may_enter, core_ready, pipeline_empty;
  logic copy_valid, copy_ready, copy_last, entry_valid, entry_ready, entry_last, telemetry_idle;

  gw_ipt #(
    .DataW      (DataW),
    .Ports      (Ports),
    .MarkRoles  (MarkRoles),
    .BufferBytes(BufferBytes),
    .QueueDepth (Waiting),
    .ArrivalT   (received_t)
  ) u_telemetry (
    .clk_i,
    .rst_i,
    .domain_i        (domain),
    .port_roles_i    (port_roles),
    .mark_roles_i    (mark_roles),
    .restart_ports_i (restart_ports),
    .restart_marks_i (restart_marks),
    .mtus_i          (mtus),
    .vxlan_port_i    (tunnel_settings.vxlan_port),
    .geneve_port_i   (tunnel_settings.geneve_port),
    .rx_valid_i      (rx_valid),
    .rx_ready_o      (rx_ready),
    .rx_data_i       (rx_data),
    .rx_keep_i       (rx_keep),
    .rx_last_i       (rx_last),
    .rx_port_i       (port_t'(received.arrival.queue.port)),
    .rx_error_i      (rx_error),
    .rx_user_i       (received),
    .bare_valid_o    (bare_valid),
    .bare_ready_i    (core_ready && may_enter),
    .bare_data_o     (bare_data),
    .bare_keep_o     (bare_keep),
    .bare_last_o     (bare_last),
    .bare_port_o     (bare_port),
    .bare_error_o    (bare_error),
    .bare_malformed_o(malformed),
    .bare_tag_o      (tag),
    .bare_user_o     (bare_received),
    .copy_valid_i    (copy_valid),
    .copy_ready_o    (copy_ready),
    .copy_data_i     (copy_data),
    .copy_keep_i     (copy_keep),
    .copy_last_i     (copy_last),
    .copy_i          (copy),
    .pipeline_idle_i (pipeline_empty),
    .entry_valid_o   (entry_valid),
    .entry_ready_i   (entry_ready),
    .entry_data_o    (entry_data),
    .entry_keep_o    (unused_entry_keep),
    .entry_last_o    (entry_last),
    .entry_o         (entry),
    .idle_o          (telemetry_idle)
  );

  origin_e origin;
  outcome_t outcome;
  user_t user;
  note_t note;
  logic outcome_room, outcome_valid, sent_valid, sent_ready, is_lacp, core_idle;
  logic note_valid, note_ready;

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
    .link_up_i        (up),
    .s_axil_awaddr    (s_axil_awaddr[15:0]),
    .s_axil_araddr    (s_axil_araddr[15:0]),
    .s_axil_awvalid   (m_axil_awvalid[0]),
    .s_axil_awready   (m_axil_awready[0]),
    .s_axil_wvalid    (m_axil_wvalid[0]),
    .s_axil_wready    (m_axil_wready[0]),
    .s_axil_bresp     (m_axil_bresp[0]),
    .s_axil_bvalid    (m_axil_bvalid[0]),
    .s_axil_bready    (m_axil_bready[0]),
    .s_axil_arvalid   (m_axil_arvalid[0]),
    .s_axil_arready   (m_axil_arready[0]),
    .s_axil_rdata     (m_axil_rdata[0]),
    .s_axil_rresp     (m_axil_rresp[0]),
    .s_axil_rvalid    (m_axil_rvalid[0]),
    .s_axil_rready    (m_axil_rready[0]),
    .rx_valid_i       (bare_valid && may_enter),
    .rx_ready_o       (core_ready),
    .rx_data_i        (bare_data),
    .rx_keep_i        (bare_keep),
    .rx_last_i        (bare_last),
    .rx_error_i       (bare_error),
    .rx_origin_i      (origin),
    .rx_port_i        (bare_port),
    .tx_valid_o       (sent_valid),
    .tx_ready_i       (is_lacp ? m_axis_lacp_tready : sent_ready),
    .tx_data_o        (copy_data),
    .tx_keep_o        (copy_keep),
    .tx_last_o        (copy_last),
    .tx_user_o        (user),
    .tx_channel_o     (channel),
    .outcome_room_i   (outcome_room),
    .outcome_valid_o  (outcome_valid),
    .outcome_o        (outcome),
    .report_port_i    (port_t'(written.collector.port.value[PortW-1:0])),
    .tunnel_settings_o(tunnel_settings),
    .port_settings_o  (port_settings),
    .idle_o           (core_idle)
  );

  assign is_lacp            = 32'(channel) == Ports;
  assign m_axis_lacp_tvalid = sent_valid && is_lacp;
  assign m_axis_lacp_tdata  = copy_data;
  assign m_axis_lacp_tkeep  = copy_keep;
  assign m_axis_lacp_tlast  = copy_last;
  assign m_axis_lacp_tuser  = user;

  gw_switch_notes #(.DataW(DataW), .Ports(Ports), .Depth(2 * Waiting)) u_notes (
    .clk_i,
    .rst_i,
    .write_i        (write),
    .links_i        (links),
    .may_enter_o    (may_enter),
    .entered_i      (bare_valid && may_enter && core_ready && bare_last),
    .received_i     (bare_received),
    .tag_i          (tag),
    .malformed_i    (malformed),
    .origin_o       (origin),
    .empty_o        (pipeline_empty),
    .outcome_room_o (outcome_room),
    .outcome_valid_i(outcome_valid),
    .outcome_i      (outcome),
    .in_valid_i     (sent_valid && !is_lacp),
    .in_ready_o     (sent_ready),
    .data_i         (copy_data),
    .keep_i         (copy_keep),
    .last_i         (copy_last),
    .user_i         (user),
    .port_i         (channel),
    .copy_valid_o   (copy_valid),
    .copy_ready_i   (copy_ready),
    .copy_o         (copy),
    .note_valid_o   (note_valid),
    .note_ready_i   (note_ready),
    .note_o         (note)
  );

  // ---- Out

  slot_t slot;
  trace_t queues_trace;
  logic [DataW-1:0] slot_data;
  logic [Ports-1:0] taken, departs, owes_beats, ended_valid, ended_ready;
  pos_t [Ports-1:0] lengths;
  logic done;

  gw_switch_queues #(.DataW(DataW), .Ports(Ports), .Cells(Cells)) u_queues (
    .clk_i,
    .rst_i,
    .now_ns_i,
    .link_up_i,
    .up_o            (up),
    .hush_i          (hush),
    .write_i         (write),
    .read_i          (read),
    .count_o         (count),
    .free_cells_o    (free_cells),
    .links_i         (links),
    .port_settings_i (port_settings),
    .lossless_i      (lossless),
    .lossless_cells_i(lossless_cells),
    .node_id_i       (node_id),
    .has_collector_i (written.collector.enabled.value),
    .arrival_i       (received.arrival),
    .has_headroom_o  (has_headroom),
    .hold_i          (hold),
    .may_obey_o      (may_obey),
    .obey_i          (obey),
    .obeyed_i        (obeyed),
    .receive_tally_i (receive_tally),
    .stalls_o        (stalls),
    .note_valid_i    (note_valid),
    .note_ready_o    (note_ready),
    .note_i          (note),
    .entry_valid_i   (entry_valid),
    .entry_ready_o   (entry_ready),
    .entry_data_i    (entry_data),
    .entry_last_i    (entry_last),
    .entry_i         (entry),
    .done_o          (done),
    .request_i       (tx_request_i),
    .taken_i         (taken),
    .slot_o          (slot),
    .data_o          (slot_data),
    .owes_beats_o    (owes_beats),
    .trace_o         (queues_trace)
  );

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    gw_switch_transmitter #(.DataW(DataW)) u_transmitter (
      .clk_i,
      .rst_i,
      .now_ns_i,
      .node_id_i     (node_id),
      .byte_time_i   (links[p].byte_time),
      .port_i        (port_t'(p)),
      .slot_i        (slot),
      .data_i        (slot_data),
      .taken_o       (taken[p]),
      .departs_o     (departs[p]),
      .tx_valid_o    (m_axis_tx_tvalid[p]),
      .tx_ready_i    (m_axis_tx_tready[p]),
      .report_valid_o(ended_valid[p]),
      .report_ready_i(ended_ready[p]),
      .data_o        (m_axis_tx_tdata[p*DataW+:DataW]),
      .keep_o        (m_axis_tx_tkeep[p*Bytes+:Bytes]),
      .last_o        (m_axis_tx_tlast[p]),
      .user_o        (m_axis_tx_tuser[p*UserW+:UserW]),
      .length_o      (lengths[p])
    );
  end

  event_t report;
  logic reports_busy;

  gw_switch_reports #(.DataW(DataW), .Ports(Ports)) u_reports (
    .clk_i,
    .rst_i,
    .route_i    (route),
    .node_id_i  (node_id),
    .in_valid_i (ended_valid),
    .in_ready_o (ended_ready),
    .data_i     (m_axis_tx_tdata),
    .keep_i     (m_axis_tx_tkeep),
    .last_i     (m_axis_tx_tlast),
    .length_i   (lengths),
    .out_valid_o(report_valid),
    .out_ready_i(report_ready),
    .data_o     (in_data[Ports]),
    .keep_o     (in_keep[Ports]),
    .last_o     (report_last),
    .port_o     (report_port),
    .report_o   (report),
    .busy_o     (reports_busy)
  );

  // ---- State and trace

  logic [$clog2(8*Waiting)-1:0] unfinished;
  logic has_no_arrival;

  gw_pending_counter #(.Max(8 * Waiting - 1)) u_unfinished (
    .clk_i,
    .rst_i,
    .start_i (receive.valid),
    .finish_i(done),
    .count_o (unfinished)
  );

  assign has_no_arrival = !(receiver_busy && rx_last) && unfinished == '0 && telemetry_idle
      && !reports_busy;
  assign idle           = has_no_arrival && core_idle && owes_beats == '0;

  // Only a testbench reads it.
  /* verilator lint_off UNUSEDSIGNAL */
  trace_t trace;
  /* verilator lint_on UNUSEDSIGNAL */

  always_comb begin
    trace           = queues_trace;
    trace.receive   = receive;
    trace.is_report = received.origin == OriginReport;
    trace.departs   = 16'(departs);
    trace.report    = report;
    trace.quiet &= has_no_arrival && (core_idle || (m_axis_upcall_tvalid && !m_axis_upcall_tready))
        && (owes_beats & ~(m_axis_tx_tvalid & ~m_axis_tx_tready)) == '0;
  end
endmodule
