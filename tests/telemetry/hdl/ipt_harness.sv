// The telemetry blocks, with a bench in the place of the pipeline and of the queues.
module ipt_harness import gw_flow_pkg::*, gw_ipt_pkg::*; #(
  parameter int DataW = 64,
  parameter int Ports = 4,
  parameter int MarkRoles = 2
) (
  input  logic                            clk_i,
  input  logic                            rst_i,
  input  logic [$bits(ipt_domain_t)-1:0]  domain_i,
  input  logic [Ports*$bits(ipt_assignment_t)-1:0]    port_roles_i,
  input  logic [MarkRoles*$bits(ipt_mark_role_t)-1:0] mark_roles_i,
  input  logic [Ports*16-1:0]             mtus_i,
  input  logic [31:0]                     finished_i,  // bare frames whose copies were all taken
  output logic                            idle_o,
  input  logic [$bits(ipt_hop_t)-1:0]     hop_i,
  input  logic [63:0]                     epoch_ns_i,
  input  logic [$bits(ipt_route_t)-1:0]   route_i,
  input  logic [63:0]                     now_ns_i,
  input  logic [39:0]                     byte_time_i,
  input  logic                            start_i,
  input  logic [13:0]                     length_i,
  output logic [16:0]                     utilisation_o
);
  localparam int Bytes = DataW / 8;
  localparam int ShortMarkW = 8;  // so that a copy's labels fit a stream's user value

  typedef struct packed {
    logic             valid;
    logic             last;
    logic [Bytes-1:0] keep;
    logic [DataW-1:0] data;
  } stream_t;

  `define IPT_STREAM(name) .clk_i, .rst_i, .tvalid(name.valid), .tready(name``_ready), \
      .tdata(name.data), .tlast(name.last), .tuser(name``_user)

  stream_t rx, bare, copy, entry, stamped, probe, report;
  logic rx_ready, bare_ready, copy_ready, stamped_ready, probe_ready, report_ready;
  logic [63:0] rx_user, bare_user, copy_user, stamped_user, probe_user, report_user;

  // The agents know no beat without bytes, so a dropped frame shows as one byte.
  gw_tb_stream_source #(DataW, 64) rx_source (`IPT_STREAM(rx), .tkeep(rx.keep));
  gw_tb_stream_sink #(DataW, 64) bare_sink (`IPT_STREAM(bare), .tkeep(bare.keep | 1));
  gw_tb_stream_source #(DataW, 64) copy_source (`IPT_STREAM(copy), .tkeep(copy.keep));
  gw_tb_stream_sink #(DataW, 64) entry_sink (`IPT_STREAM(stamped), .tkeep(stamped.keep | 1));
  gw_tb_stream_source #(DataW, 64) probe_source (`IPT_STREAM(probe), .tkeep(probe.keep));
  gw_tb_stream_sink #(DataW, 64) report_sink (`IPT_STREAM(report), .tkeep(report.keep));

  ipt_tag_t bare_tag;
  ipt_copy_t copy_labels;
  ipt_entry_t entry_labels;
  port_t bare_port;
  logic [15:0] bare_serial;
  logic [31:0] entered_q;
  logic bare_error, bare_malformed;

  assign bare_user    = 64'({bare_tag, bare_malformed, bare_serial, bare_error, bare_port});
  assign stamped_user = entry_labels;

  always_comb begin
    copy_labels = '0;
    {copy_labels.tag, copy_labels.ingress_port, copy_labels.egress_port, copy_labels.marked,
     copy_labels.mark[ShortMarkW-1:0], copy_labels.first, copy_labels.own} = 48'(copy_user);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) entered_q <= '0;
    else if (bare.valid && bare_ready && bare.last) entered_q <= entered_q + 1;
  end

  gw_ipt #(
    .DataW     (DataW),
    .Ports     (Ports),
    .MarkRoles (MarkRoles),
    .QueueDepth(32),
    .ArrivalT  (logic [15:0])
  ) u_ipt (
    .clk_i, .rst_i, .domain_i, .port_roles_i, .mark_roles_i, .mtus_i, .idle_o,
    .restart_ports_i ('0),
    .restart_marks_i ('0),
    .vxlan_port_i    (16'd4789),
    .geneve_port_i   (16'd6081),
    .rx_valid_i      (rx.valid),
    .rx_ready_o      (rx_ready),
    .rx_data_i       (rx.data),
    .rx_keep_i       (rx.keep),
    .rx_last_i       (rx.last),
    .rx_port_i       (rx_user[4:0]),
    .rx_error_i      (rx_user[5]),
    .rx_user_i       (rx_user[21:6]),
    .bare_valid_o    (bare.valid),
    .bare_ready_i    (bare_ready),
    .bare_data_o     (bare.data),
    .bare_keep_o     (bare.keep),
    .bare_last_o     (bare.last),
    .bare_port_o     (bare_port),
    .bare_error_o    (bare_error),
    .bare_malformed_o(bare_malformed),
    .bare_tag_o      (bare_tag),
    .bare_user_o     (bare_serial),
    .copy_valid_i    (copy.valid),
    .copy_ready_o    (copy_ready),
    .copy_data_i     (copy.data),
    .copy_keep_i     (copy.keep),
    .copy_last_i     (copy.last),
    .copy_i          (copy_labels),
    .pipeline_idle_i (entered_q == finished_i),
    .entry_valid_o   (entry.valid),
    .entry_ready_i   (stamped_ready),
    .entry_data_o    (entry.data),
    .entry_keep_o    (entry.keep),
    .entry_last_o    (entry.last),
    .entry_o         (entry_labels)
  );

  assign {stamped.valid, stamped.last, stamped.keep} = {entry.valid, entry.last, entry.keep};

  gw_ipt_stamper #(.DataW(DataW)) u_stamper (
    .clk_i, .rst_i, .hop_i,
    .take_i       (entry.valid && stamped_ready),
    .last_i       (entry.last),
    .data_i       (entry.data),
    .data_o       (stamped.data),
    .record_at_i  (entry_labels.record_at),
    .attached_i   (entry_labels.attached),
    .now_ns_i     (epoch_ns_i + 64'(cycle_q)),
    .utilisation_i(17'(cycle_q))
  );

  // The number of the cycle that ends with the next rising edge.
  longint cycle_q;
  always_ff @(posedge clk_i) cycle_q <= $time / 4 + 1;

  gw_ipt_reporter #(.DataW(DataW), .UserT(logic [63:0])) u_reporter (
    .clk_i, .rst_i, .route_i,
    .node_i        (hop_i[$bits(hop_i)-1-:32]),
    .probe_valid_i (probe.valid),
    .probe_ready_o (probe_ready),
    .probe_data_i  (probe.data),
    .probe_keep_i  (probe.keep),
    .probe_last_i  (probe.last),
    .probe_length_i(pos_t'(probe_user)),
    .probe_user_i  (probe_user),
    .report_valid_o(report.valid),
    .report_ready_i(report_ready),
    .report_data_o (report.data),
    .report_keep_o (report.keep),
    .report_last_o (report.last),
    .report_user_o (report_user)
  );

  gw_ipt_utilisation u_utilisation (.*);
endmodule
