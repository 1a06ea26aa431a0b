// Builds frames from transmit descriptors and gathered payloads, in the descriptors' order.
//
// Frames carry no FCS and are not padded to 60 bytes. tvalid may fall for single cycles inside a
// frame, where a chunk is shorter than a beat. A packet takes one cycle for each chunk of its
// headers, payload and pad, and two at least.
module gw_deparser import gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Lanes = DataW / 8,
  localparam int unsigned LaneW = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             tx_valid_i,
  output logic             tx_ready_o,
  input  tx_desc_t         tx_desc_i,
  input  logic             payload_valid_i,
  output logic             payload_ready_o,
  input  logic [DataW-1:0] payload_data_i,
  input  logic [LaneW-1:0] payload_from_i,
  input  logic [LaneW:0]   payload_to_i,
  input  logic             payload_last_i,
  input  logic             payload_error_i,
  output logic             m_axis_tx_tvalid,
  input  logic             m_axis_tx_tready,
  output logic [DataW-1:0] m_axis_tx_tdata,
  output logic [Lanes-1:0] m_axis_tx_tkeep,
  output logic             m_axis_tx_tlast
);
  logic             header_valid, header_ready, header_last;
  logic [DataW-1:0] header_data;
  logic [LaneW-1:0] header_from;
  logic [LaneW:0]   header_to;
  tx_plan_t         plan;

  gw_tx_header #(.DataW(DataW)) u_header (
    .clk_i, .rst_i, .tx_valid_i, .tx_ready_o, .tx_desc_i,
    .out_valid_o(header_valid),
    .out_ready_i(header_ready),
    .out_data_o (header_data),
    .out_from_o (header_from),
    .out_to_o   (header_to),
    .out_last_o (header_last),
    .out_plan_o (plan)
  );

  logic             beat_valid, beat_ready, beat_last, spoiled;
  logic [DataW-1:0] beat_data;
  logic [Lanes-1:0] beat_keep;
  layout_t          layout;

  gw_tx_assembler #(.DataW(DataW)) u_assembler (
    .clk_i, .rst_i, .payload_valid_i, .payload_ready_o, .payload_data_i,
    .payload_from_i, .payload_to_i, .payload_last_i, .payload_error_i,
    .header_valid_i(header_valid),
    .header_ready_o(header_ready),
    .header_data_i (header_data),
    .header_from_i (header_from),
    .header_to_i   (header_to),
    .header_last_i (header_last),
    .header_plan_i (plan),
    .out_valid_o   (beat_valid),
    .out_ready_i   (beat_ready),
    .out_data_o    (beat_data),
    .out_keep_o    (beat_keep),
    .out_last_o    (beat_last),
    .out_layout_o  (layout),
    .out_spoiled_o (spoiled)
  );

  gw_icrc_inserter #(.DataW(DataW)) u_inserter (
    .clk_i, .rst_i,
    .in_valid_i  (beat_valid),
    .in_ready_o  (beat_ready),
    .in_data_i   (beat_data),
    .in_keep_i   (beat_keep),
    .in_last_i   (beat_last),
    .in_layout_i (layout),
    .in_spoiled_i(spoiled),
    .out_valid_o (m_axis_tx_tvalid),
    .out_ready_i (m_axis_tx_tready),
    .out_data_o  (m_axis_tx_tdata),
    .out_keep_o  (m_axis_tx_tkeep),
    .out_last_o  (m_axis_tx_tlast)
  );
endmodule
