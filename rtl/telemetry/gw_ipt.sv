// The roles of In-band Path Telemetry, around a flow pipeline. docs/ipt-rtl.md has the interface.
//
// A block is taken out of an arriving frame, so that rules treat a trace as they treat its flow.
// Each copy that the pipeline makes then gets it back, starts a trace or ends one. What goes to the
// queues is finished but for a gap, which gw_ipt_stamper fills as the frame leaves. Both halves
// store and forward, carry one beat per cycle, and keep frames in order.
module gw_ipt import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_plan_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Ports       = 4,
  parameter  int unsigned MarkRoles   = 4,
  parameter  int unsigned BufferBytes = 16384,  // for each of arrivals, traces and copies
  parameter  int unsigned QueueDepth  = 32,     // frames that can wait behind a long one
  parameter  type         ArrivalT    = logic,
  localparam int unsigned Bytes       = DataW / 8
) (
  input  logic                            clk_i,
  input  logic                            rst_i,

  input  ipt_domain_t                     domain_i,
  input  ipt_assignment_t [Ports-1:0]     port_roles_i,
  input  ipt_mark_role_t  [MarkRoles-1:0] mark_roles_i,
  input  logic            [Ports-1:0]     restart_ports_i,
  input  logic            [MarkRoles-1:0] restart_marks_i,
  input  word_t           [Ports-1:0]     mtus_i,
  input  word_t                           vxlan_port_i,
  input  word_t                           geneve_port_i,

  // Arriving frames. The port holds for the frame; error and user count with its last beat.
  input  logic                            rx_valid_i,
  output logic                            rx_ready_o,
  input  logic [DataW-1:0]                rx_data_i,
  input  logic [Bytes-1:0]                rx_keep_i,
  input  logic                            rx_last_i,
  input  port_t                           rx_port_i,
  input  logic                            rx_error_i,
  input  ArrivalT                         rx_user_i,

  // To the pipeline. A malformed frame is one beat without bytes, and is not for the pipeline.
  output logic                            bare_valid_o,
  input  logic                            bare_ready_i,
  output logic [DataW-1:0]                bare_data_o,
  output logic [Bytes-1:0]                bare_keep_o,
  output logic                            bare_last_o,
  output port_t                           bare_port_o,
  output logic                            bare_error_o,
  output logic                            bare_malformed_o,
  output ipt_tag_t                        bare_tag_o,
  output ArrivalT                         bare_user_o,

  // From the pipeline. copy_i holds for the frame.
  input  logic                            copy_valid_i,
  output logic                            copy_ready_o,
  input  logic [DataW-1:0]                copy_data_i,
  input  logic [Bytes-1:0]                copy_keep_i,
  input  logic                            copy_last_i,
  input  ipt_copy_t                       copy_i,
  // No frame whose last beat was taken in an earlier cycle has a copy still to come.
  input  logic                            pipeline_idle_i,

  // To the queues.
  output logic                            entry_valid_o,
  input  logic                            entry_ready_i,
  output logic [DataW-1:0]                entry_data_o,
  output logic [Bytes-1:0]                entry_keep_o,
  output logic                            entry_last_o,
  output ipt_entry_t                      entry_o,
  // Every frame whose last beat was taken, at either input, has left.
  output logic                            idle_o
);
  if (!(DataW inside {64, 128, 256, 512})) begin : gen_bad_width
    $error("gw_ipt: DataW must be 64, 128, 256 or 512");
  end
  if (!(Ports inside {2, 4, 8, 16}) || MarkRoles < 1) begin : gen_bad_roles
    $error("gw_ipt: Ports must be 2, 4, 8 or 16, and MarkRoles 1 or more");
  end
  if (!(BufferBytes inside {16384, 32768, 65536})) begin : gen_bad_buffer
    $error("gw_ipt: BufferBytes must be 16, 32 or 64 KiB");
  end

  // ---- Before the pipeline

  logic [MaxPorts-1:0] transit;
  logic [DataW-1:0] arriving_data, arrived_data;
  logic [15:0] arrived_place;
  logic [9:0] slot;
  pos_t arriving_index;
  store_write_t arrival_write, trace_write;
  store_state_t arrivals, traces;
  ipt_pointer_t oldest_arrival, arrived_base;
  arrival_t arrival;
  ArrivalT arrival_user;
  logic has_slot, arrival_valid, arrival_ready, read_arrival;

  always_comb begin
    transit = '0;
    for (int unsigned i = 0; i < Ports; i++) transit[i] = port_roles_i[i].role == IptRoleTransit;
  end

  gw_ipt_arrivals #(.DataW(DataW), .UserT(ArrivalT)) u_arrivals (
    .clk_i, .rst_i, .domain_i, .vxlan_port_i, .geneve_port_i,
    .transit_i      (transit),
    .valid_i        (rx_valid_i),
    .ready_o        (rx_ready_o),
    .data_i         (rx_data_i),
    .keep_i         (rx_keep_i),
    .last_i         (rx_last_i),
    .error_i        (rx_error_i),
    .port_i         (rx_port_i),
    .user_i         (rx_user_i),
    .index_o        (arriving_index),
    .data_o         (arriving_data),
    .frame_write_o  (arrival_write),
    .frames_i       (arrivals),
    .trace_write_o  (trace_write),
    .traces_i       (traces),
    .slot_i         (slot),
    .has_slot_i     (has_slot),
    .arrival_valid_o(arrival_valid),
    .arrival_ready_i(arrival_ready),
    .arrival_o      (arrival),
    .user_o         (arrival_user)
  );

  gw_ipt_store #(.DataW(DataW), .BufferBytes(BufferBytes)) u_arrival_store (
    .clk_i, .rst_i,
    .index_i     (arriving_index),
    .data_i      (arriving_data),
    .write_i     (arrival_write),
    .state_o     (arrivals),
    .oldest_i    (oldest_arrival),
    .read_i      (read_arrival),
    .read_base_i (arrived_base),
    .read_place_i(arrived_place),
    .data_o      (arrived_data)
  );

  gw_ipt_unwrap #(.DataW(DataW), .QueueDepth(QueueDepth), .UserT(ArrivalT)) u_unwrap (
    .clk_i, .rst_i,
    .arrival_valid_i(arrival_valid),
    .arrival_ready_o(arrival_ready),
    .arrival_i      (arrival),
    .user_i         (arrival_user),
    .oldest_o       (oldest_arrival),
    .read_o         (read_arrival),
    .read_base_o    (arrived_base),
    .read_place_o   (arrived_place),
    .stored_i       (arrived_data),
    .valid_o        (bare_valid_o),
    .ready_i        (bare_ready_i),
    .data_o         (bare_data_o),
    .keep_o         (bare_keep_o),
    .last_o         (bare_last_o),
    .label_o        ({bare_tag_o, bare_port_o, bare_error_o, bare_malformed_o}),
    .user_o         (bare_user_o)
  );

  // ---- Behind the pipeline

  logic [DataW-1:0] compared_data, copied_data, frame_data, trace_data;
  logic [15:0] frame_place, trace_place;
  pos_t copied_index;
  store_write_t copy_write;
  store_state_t copies;
  ipt_pointer_t compare_pointer, oldest_copy, frame_base;
  ipt_tag_t look_up_tag, read_tag;
  ipt_copy_t copy;
  duty_t duty;
  stored_copy_t stored;
  trace_t trace;
  logic compare, stored_valid, stored_ready, look_up, read;

  gw_ipt_copies #(.DataW(DataW), .Ports(Ports)) u_copies (
    .clk_i, .rst_i, .domain_i, .mtus_i, .copy_i,
    .valid_i          (copy_valid_i),
    .ready_o          (copy_ready_o),
    .data_i           (copy_data_i),
    .keep_i           (copy_keep_i),
    .last_i           (copy_last_i),
    .compare_o        (compare),
    .compare_pointer_o(compare_pointer),
    .bare_data_i      (compared_data),
    .copy_o           (copy),
    .duty_i           (duty),
    .index_o          (copied_index),
    .data_o           (copied_data),
    .write_o          (copy_write),
    .store_i          (copies),
    .stored_valid_o   (stored_valid),
    .stored_ready_i   (stored_ready),
    .stored_o         (stored)
  );

  gw_ipt_roles #(.Ports(Ports), .MarkRoles(MarkRoles)) u_roles (
    .clk_i, .rst_i, .port_roles_i, .mark_roles_i, .restart_ports_i, .restart_marks_i,
    .enabled_i(domain_i.enabled),
    .take_i   (copy_write.commit),
    .copy_i   (copy),
    .duty_o   (duty)
  );

  gw_ipt_store #(.DataW(DataW), .BufferBytes(BufferBytes)) u_copy_store (
    .clk_i, .rst_i,
    .index_i     (copied_index),
    .data_i      (copied_data),
    .write_i     (copy_write),
    .state_o     (copies),
    .oldest_i    (oldest_copy),
    .read_i      (read),
    .read_base_i (frame_base),
    .read_place_i(frame_place),
    .data_o      (frame_data)
  );

  gw_ipt_planner #(.DataW(DataW), .QueueDepth(QueueDepth)) u_planner (
    .clk_i, .rst_i, .domain_i, .entry_o,
    .copy_valid_i (stored_valid),
    .copy_ready_o (stored_ready),
    .copy_i       (stored),
    .look_up_o    (look_up),
    .look_up_tag_o(look_up_tag),
    .trace_i      (trace),
    .oldest_o     (oldest_copy),
    .read_o       (read),
    .read_base_o  (frame_base),
    .read_tag_o   (read_tag),
    .frame_place_o(frame_place),
    .trace_place_o(trace_place),
    .frame_data_i (frame_data),
    .trace_data_i (trace_data),
    .valid_o      (entry_valid_o),
    .ready_i      (entry_ready_i),
    .data_o       (entry_data_o),
    .keep_o       (entry_keep_o),
    .last_o       (entry_last_o)
  );

  // ---- Beside the pipeline

  // Frames in each half, and those of the first that have been stored.
  logic [15:0] arrivals_q, stored_arrivals_q, copies_q;
  logic arrival_enters, arrival_leaves, copy_enters, copy_leaves;

  assign arrival_enters = rx_valid_i && rx_ready_o && rx_last_i;
  assign arrival_leaves = bare_valid_o && bare_ready_i && bare_last_o;
  assign copy_enters    = copy_valid_i && copy_ready_o && copy_last_i;
  assign copy_leaves    = entry_valid_o && entry_ready_i && entry_last_o && entry_o.last;
  assign idle_o         = arrivals_q == '0 && copies_q == '0;

  always_ff @(posedge clk_i) begin
    arrivals_q        <= arrivals_q + 16'(arrival_enters) - 16'(arrival_leaves);
    stored_arrivals_q <= stored_arrivals_q + 16'(arrival_write.commit) - 16'(arrival_leaves);
    copies_q          <= copies_q + 16'(copy_enters) - 16'(copy_leaves);
    if (rst_i) {arrivals_q, stored_arrivals_q, copies_q} <= '0;
  end

  gw_ipt_traces #(.DataW(DataW), .BufferBytes(BufferBytes)) u_traces (
    .clk_i, .rst_i,
    .index_i          (arriving_index),
    .data_i           (arriving_data),
    .write_i          (trace_write),
    .state_o          (traces),
    .slot_o           (slot),
    .has_slot_o       (has_slot),
    .describe_i       (arrival_valid),
    .arrival_i        (arrival),
    .bare_taken_i     (bare_valid_o && bare_ready_i),
    .bare_data_i      (bare_data_o),
    .bare_last_i      (bare_last_o),
    .bare_tag_i       (bare_tag_o),
    .compare_i        (compare),
    .compare_pointer_i(compare_pointer),
    .bare_data_o      (compared_data),
    .look_up_i        (look_up),
    .look_up_tag_i    (look_up_tag),
    .trace_o          (trace),
    .read_i           (read),
    .read_tag_i       (read_tag),
    .read_place_i     (trace_place),
    .data_o           (trace_data),
    .drained_i        (stored_arrivals_q == '0 && pipeline_idle_i && copies_q == '0)
  );
endmodule
