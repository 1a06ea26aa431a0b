// The receive half of the datapath: frames in, one descriptor for each, and scattered bytes out.
//
// Store and forward: a descriptor appears 7 cycles after its frame's last beat, with the verdict.
// One beat per cycle; when the buffer is full tready falls, and nothing is dropped.
module gw_rx_path import gw_dma_pkg::*, gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned MaxMtu      = 4096,
  parameter  int unsigned BufferBytes = 8192,
  parameter  int unsigned Frames      = 64,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             s_axis_rx_tvalid,
  output logic             s_axis_rx_tready,
  input  logic [DataW-1:0] s_axis_rx_tdata,
  input  logic [Lanes-1:0] s_axis_rx_tkeep,
  input  logic             s_axis_rx_tlast,
  input  logic             s_axis_rx_tuser,
  output logic             rx_valid_o,
  input  logic             rx_ready_i,
  output rx_desc_t         rx_desc_o,
  input  logic             scatter_valid_i,
  output logic             scatter_ready_o,
  input  scatter_t         scatter_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [LaneW-1:0] out_from_o,
  output logic [LaneW:0]   out_to_o,
  output logic             out_last_o,
  output dma_range_t       out_range_o,
  output logic             out_ends_frame_o
);
  typedef struct packed {
    route_t      route;
    bth_t        bth;
    extension_t  extension;
    logic [31:0] immediate;
  } fields_t;

  typedef struct packed {
    rx_verdict_e     verdict;
    payload_length_t payload_length;
  } outcome_t;

  logic     beat_valid, fields_valid, outcome_valid, has_vlan;
  offset_t  payload_offset;
  fields_t  fields_in, fields;
  outcome_t outcome_in, outcome;

  assign beat_valid = s_axis_rx_tvalid && s_axis_rx_tready;

  gw_rx_parser #(.DataW(DataW), .MaxMtu(MaxMtu)) u_parser (
    .clk_i, .rst_i,
    .valid_i         (beat_valid),
    .data_i          (s_axis_rx_tdata),
    .keep_i          (s_axis_rx_tkeep),
    .last_i          (s_axis_rx_tlast),
    .damaged_i       (s_axis_rx_tuser),
    .fields_valid_o  (fields_valid),
    .route_o         (fields_in.route),
    .bth_o           (fields_in.bth),
    .extension_o     (fields_in.extension),
    .immediate_o     (fields_in.immediate),
    .verdict_valid_o (outcome_valid),
    .verdict_o       (outcome_in.verdict),
    .has_vlan_o      (has_vlan),
    .payload_offset_o(payload_offset),
    .payload_length_o(outcome_in.payload_length)
  );

  gw_rx_buffer #(
    .DataW(DataW), .MaxMtu(MaxMtu), .BufferBytes(BufferBytes), .Frames(Frames)
  ) u_buffer (
    .clk_i, .rst_i, .scatter_valid_i, .scatter_ready_o, .scatter_i,
    .out_valid_o, .out_ready_i, .out_data_o, .out_from_o, .out_to_o, .out_last_o,
    .out_range_o, .out_ends_frame_o,
    .room_o          (s_axis_rx_tready),
    .beat_valid_i    (beat_valid),
    .beat_data_i     (s_axis_rx_tdata),
    .beat_last_i     (s_axis_rx_tlast),
    .parsed_valid_i  (outcome_valid),
    .has_vlan_i      (has_vlan),
    .payload_offset_i(payload_offset)
  );

  // The buffer admits no more frames than these queues hold, and fields precede their outcome.
  logic unused_fields_room, unused_fields_valid, unused_outcome_room;

  gw_stream_fifo #(.T(fields_t), .Depth(Frames)) u_fields (
    .clk_i, .rst_i,
    .in_valid_i (fields_valid),
    .in_ready_o (unused_fields_room),
    .in_data_i  (fields_in),
    .out_valid_o(unused_fields_valid),
    .out_ready_i(rx_valid_o && rx_ready_i),
    .out_data_o (fields)
  );

  gw_stream_fifo #(.T(outcome_t), .Depth(Frames)) u_outcomes (
    .clk_i, .rst_i,
    .in_valid_i (outcome_valid),
    .in_ready_o (unused_outcome_room),
    .in_data_i  (outcome_in),
    .out_valid_o(rx_valid_o),
    .out_ready_i(rx_ready_i),
    .out_data_o (outcome)
  );

  assign rx_desc_o.verdict = outcome.verdict;
  assign rx_desc_o.packet  = '{
    route:          fields.route,
    bth:            fields.bth,
    extension:      fields.extension,
    immediate:      fields.immediate,
    payload_length: outcome.payload_length
  };
endmodule
