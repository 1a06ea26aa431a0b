// Carries out verdicts: routes, counts and assembles each copy, and sends it to a port, to the
// LACP channel or to software. One copy and one beat per cycle, in order.
//
// Software has a FIFO of its own, so with shed_upcalls_i it holds up nothing else.
module gw_flow_egress import gw_flow_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Ports       = 4,
  parameter  int unsigned BufferBytes = 16384,
  parameter  int unsigned Tunnels     = 32,
  parameter  int unsigned QueueDepth  = 1,
  localparam int unsigned Bytes       = DataW / 8,
  localparam int unsigned ByteAddrW   = $clog2(BufferBytes),
  localparam int unsigned AddrW       = $clog2(BufferBytes / Bytes)
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  command_t                   command_i,
  input  logic [DataW-1:0]           template_i,
  output count_t                     count_o,
  input  port_settings_t [Ports-1:0] port_settings_i,
  input  logic [Ports-1:0]           link_up_i,
  input  logic                       shed_upcalls_i,
  output logic                       finished_o,
  output logic                       empty_o,
  input  logic                       in_valid_i,
  output logic                       in_ready_o,
  input  job_t                       job_i,
  input  logic                       outcome_room_i,
  output logic                       outcome_valid_o,
  output outcome_t                   outcome_o,
  // The frame buffer.
  output logic                       read_o,
  output logic [ByteAddrW-1:1]       read_address_o,
  input  logic [DataW-1:0]           stored_i,
  output logic [AddrW:0]             oldest_o,
  // Stream 0 is for the ports and LACP, as channel_o says, and stream 1 for software.
  output logic [1:0]                 tvalid_o,
  input  logic [1:0]                 tready_i,
  output logic [1:0][DataW-1:0]      tdata_o,
  output logic [1:0][Bytes-1:0]      tkeep_o,
  output logic [1:0]                 tlast_o,
  output user_t [1:0]                tuser_o,
  output port_t                      channel_o
);
  localparam int unsigned SenderCopies = QueueDepth > 16 ? QueueDepth : 16;

  copy_t routed, copy;
  logic copy_valid, copy_ready;

  gw_flow_route #(.Ports(Ports)) u_route (
    .settings_i(port_settings_i),
    .link_up_i,
    .job_i,
    .copy_o    (routed)
  );

  gw_stream_stage #(.T(copy_t)) u_routed (
    .clk_i,
    .rst_i,
    .in_valid_i,
    .in_ready_o,
    .in_data_i  (routed),
    .out_valid_o(copy_valid),
    .out_ready_i(copy_ready),
    .out_data_o (copy)
  );

  plan_t plan;
  logic plan_valid, plan_ready;
  logic [1:0] has_room, empty, sender_ready;

  gw_flow_planner #(.Ports(Ports)) u_planner (
    .clk_i,
    .rst_i,
    .command_i,
    .count_o,
    .outcome_room_i,
    .outcome_valid_o,
    .outcome_o,
    .shed_i     (shed_upcalls_i && !has_room[1]),
    .in_valid_i (copy_valid),
    .in_ready_o (copy_ready),
    .copy_i     (copy),
    .out_valid_o(plan_valid),
    .out_ready_i(plan_ready),
    .plan_o     (plan)
  );

  logic [DataW-1:0] data;
  logic [Bytes-1:0] keep;
  logic beat_valid, first, last;
  label_t label;
  port_t [1:0] channels;

  gw_flow_assembler #(.DataW(DataW), .BufferBytes(BufferBytes), .Tunnels(Tunnels)) u_assembler (
    .*,
    .in_valid_i (plan_valid),
    .in_ready_o (plan_ready),
    .plan_i     (plan),
    .out_valid_o(beat_valid),
    .out_ready_i(sender_ready[label.to_software]),
    .data_o     (data),
    .keep_o     (keep),
    .first_o    (first),
    .last_o     (last),
    .label_o    (label)
  );

  for (genvar s = 0; s < 2; s++) begin : gen_sender
    gw_flow_sender #(.DataW(DataW), .Copies(SenderCopies)) u_sender (
      .clk_i,
      .rst_i,
      .announce_i(plan_valid && plan_ready && plan.sends && plan.layout.label.to_software == 1'(s)),
      .length_i  (copy.length),
      .has_room_o(has_room[s]),
      .empty_o   (empty[s]),
      .in_valid_i(beat_valid && label.to_software == 1'(s)),
      .in_ready_o(sender_ready[s]),
      .data_i    (data),
      .keep_i    (keep),
      .first_i   (first),
      .last_i    (last),
      .label_i   (label),
      .tvalid_o  (tvalid_o[s]),
      .tready_i  (tready_i[s]),
      .tdata_o   (tdata_o[s]),
      .tkeep_o   (tkeep_o[s]),
      .tlast_o   (tlast_o[s]),
      .tuser_o   (tuser_o[s]),
      .channel_o (channels[s])
    );
  end

  assign channel_o = channels[0];
  assign empty_o   = &empty;
endmodule
