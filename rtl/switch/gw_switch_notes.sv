// Keeps what the switch knows of each frame beside the flow pipeline, and joins it to the copies.
//
// The pipeline keeps the order of frames, so arrivals wait in a FIFO, and its outcomes say which
// copy belongs to which. Every copy for a port, and whatever else must be counted or ends an
// arrival, becomes a note. Notes wait while telemetry works on the copies. One per cycle.
module gw_switch_notes
  import gw_flow_pkg::*, gw_ipt_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Ports = 4,
  parameter  int unsigned Depth = 32,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  write_t                     write_i,
  input  link_settings_t [Ports-1:0] links_i,

  // Frames as they enter the pipeline.
  output logic                       may_enter_o,
  input  logic                       entered_i,
  input  received_t                  received_i,
  input  ipt_tag_t                   tag_i,
  input  logic                       malformed_i,
  output origin_e                    origin_o,
  output logic                       empty_o,  // no frame has a copy still to come

  output logic                       outcome_room_o,
  input  logic                       outcome_valid_i,
  input  outcome_t                   outcome_i,

  // The pipeline's copies for ports, on their way to telemetry.
  input  logic                       in_valid_i,
  output logic                       in_ready_o,
  input  logic [DataW-1:0]           data_i,
  input  logic [Bytes-1:0]           keep_i,
  input  logic                       last_i,
  input  user_t                      user_i,
  input  port_t                      port_i,
  output logic                       copy_valid_o,
  input  logic                       copy_ready_i,
  output ipt_copy_t                  copy_o,

  output logic                       note_valid_o,
  input  logic                       note_ready_i,
  output note_t                      note_o
);
  typedef struct packed {
    received_t received;
    ipt_tag_t  tag;
    logic      malformed;
  } entered_t;

  always_comb begin
    origin_o = received_i.origin;
    if (origin_o == OriginWire && tag_i.traced && tag_i.is_probe) origin_o = OriginProbe;
    if (malformed_i) origin_o = OriginVoid;
  end

  entered_t frame;
  outcome_t outcome;
  logic [$clog2(Depth):0] frames;
  logic has_frame, has_outcome, noted;

  gw_stream_fifo #(.T(entered_t), .Depth(Depth)) u_frames (
    .clk_i,
    .rst_i,
    .in_valid_i (entered_i),
    .in_ready_o (may_enter_o),
    .in_data_i  ({received_i, tag_i, malformed_i}),
    .out_valid_o(has_frame),
    .out_ready_i(noted && outcome.last),
    .out_data_o (frame)
  );

  gw_pending_counter #(.Max(Depth + 1)) u_inside (
    .clk_i,
    .rst_i,
    .start_i (entered_i),
    .finish_i(noted && outcome.last),
    .count_o (frames)
  );

  gw_stream_fifo #(.T(outcome_t), .Depth(Depth)) u_outcomes (
    .clk_i,
    .rst_i,
    .in_valid_i (outcome_valid_i),
    .in_ready_o (outcome_room_o),
    .in_data_i  (outcome_i),
    .out_valid_o(has_outcome),
    .out_ready_i(noted),
    .out_data_o (outcome)
  );

  assign empty_o = frames == '0;

  // ---- The copies

  logic may_note, is_due, taken, has_copied_q;

  assign is_due       = has_frame && has_outcome && may_note;
  assign copy_valid_o = is_due && outcome.for_port && in_valid_i;
  assign in_ready_o   = is_due && outcome.for_port && copy_ready_i;
  assign taken        = in_valid_i && in_ready_o;
  assign noted        = outcome.for_port ? taken && last_i : is_due;

  assign copy_o = '{
    tag: frame.tag,
    ingress_port: port_t'(frame.received.arrival.queue.port),
    egress_port: port_i,
    marked: user_i.marked,
    mark: user_i.mark,
    first: !has_copied_q,
    own: frame.received.origin == OriginReport
  };

  always_ff @(posedge clk_i) begin
    if (rst_i) has_copied_q <= 1'b0;
    else if (noted) has_copied_q <= !outcome.last && (has_copied_q || outcome.for_port);
  end

  // ---- The notes. A copy's queue is known one cycle after its last beat.

  note_t begun, staged, whole;
  queue_t queue;
  ecn_site_t site;
  pause_frame_t unused_head;
  pos_t unused_length;
  logic is_staged, has_room;

  always_comb begin
    begun         = '0;
    begun.closes  = outcome.last;
    begun.arrival = frame.received.arrival;
    begun.user    = user_i;
    if (outcome.for_port) begun.kind = NoteCopy;
    else if (outcome.withheld) begun.kind = NoteWithheld;
    else if (frame.received.origin == OriginVoid) begun.kind = NoteVoid;
    else begun.kind = frame.malformed ? NoteMalformed : NoteNothing;
  end

  gw_stream_stage #(.T(note_t)) u_staged (
    .clk_i,
    .rst_i,
    .in_valid_i (noted),
    .in_ready_o (may_note),
    .in_data_i  (begun),
    .out_valid_o(is_staged),
    .out_ready_i(has_room),
    .out_data_o (staged)
  );

  gw_switch_classifier #(.DataW(DataW), .Ports(Ports)) u_classifier (
    .*,
    .take_i  (taken),
    .head_o  (unused_head),
    .length_o(unused_length),
    .queue_o (queue),
    .site_o  (site)
  );

  always_comb begin
    whole       = staged;
    whole.queue = queue;
    whole.site  = site;
  end

  gw_stream_fifo #(.T(note_t), .Depth(Depth)) u_notes (
    .clk_i,
    .rst_i,
    .in_valid_i (is_staged),
    .in_ready_o (has_room),
    .in_data_i  (whole),
    .out_valid_o(note_valid_o),
    .out_ready_i(note_ready_i),
    .out_data_o (note_o)
  );
endmodule
