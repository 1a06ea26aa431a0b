// The transmit buffer. A frame's place is reserved before it is read from memory, so a stalled
// output never stalls the bus. Frames leave whole, in order, with their checksums put in.
// One beat per cycle, also across frames.
module gw_virtio_sender import gw_virtio_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Vnics       = 2,
  parameter  int unsigned BufferBytes = 16384,
  localparam int unsigned Lanes       = DataW / 8
) (
  input  logic                clk_i,
  input  logic                rst_i,
  output logic [MaxVnics-1:0] sending_o,

  output logic                room_o,  // for the longest frame
  input  logic                reserve_i,
  input  vnic_t               reserve_vnic_i,
  input  length_t             reserve_length_i,
  input  logic                write_i,
  input  logic [DataW-1:0]    data_i,
  input  logic                departs_i,
  input  departure_t          departure_i,

  output logic                m_axis_tx_tvalid,
  input  logic                m_axis_tx_tready,
  output logic [DataW-1:0]    m_axis_tx_tdata,
  output logic [Lanes-1:0]    m_axis_tx_tkeep,
  output logic                m_axis_tx_tlast,
  output logic [3:0]          m_axis_tx_tid
);
  localparam int unsigned LaneW = $clog2(Lanes);
  localparam int unsigned LengthW = $bits(length_t);
  localparam int unsigned Beats = BufferBytes / Lanes;
  localparam int unsigned BeatW = $clog2(Beats);
  localparam int unsigned MaxFrames = 64;

  typedef logic [BeatW:0] beats_t;
  typedef logic [$clog2(MaxFrames+1)-1:0] frames_t;

  typedef struct packed {
    departure_t               frame;
    logic [LengthW-LaneW-1:0] beat;
    logic [LaneW:0]           to;
    logic                     last;
  } piece_t;

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [Lanes-1:0] keep;
    logic             last;
    vnic_t            vnic;
    logic             discarded;
  } beat_t;

  departure_t frame;
  piece_t walked, piece;
  logic [DataW-1:0] buffered;
  logic [BeatW-1:0] write_q, read_q;
  logic [LaneW-1:0] unused_from;
  beats_t reserved_q, needed;
  frames_t frames;
  logic frame_valid, frame_ready, walked_valid, walked_ready, piece_valid, piece_ready;
  logic reads, finishes, unused_room;

  assign needed = beats_t'((32'(reserve_length_i) + Lanes - 1) / Lanes);
  assign reads  = walked_valid && walked_ready;
  assign room_o = reserved_q <= beats_t'(Beats - MaxFrame / Lanes) && frames < frames_t'(MaxFrames);

  always_ff @(posedge clk_i) begin
    reserved_q <= reserved_q + (reserve_i ? needed : '0) - beats_t'(reads);
    if (write_i) write_q <= write_q + 1'b1;
    if (reads) read_q <= read_q + 1'b1;
    if (rst_i) {reserved_q, write_q, read_q} <= '0;
  end

  gw_pending_counter #(.Max(MaxFrames)) u_frames (
    .clk_i, .rst_i, .start_i(reserve_i), .finish_i(finishes), .count_o(frames)
  );

  gw_ram #(.T(logic [DataW-1:0]), .Depth(Beats)) u_buffer (
    .clk_i,
    .we_i   (write_i),
    .waddr_i(write_q),
    .wdata_i(data_i),
    .re_i   (reads),
    .raddr_i(read_q),
    .rdata_o(buffered)
  );

  gw_stream_fifo #(.T(departure_t), .Depth(MaxFrames)) u_departures (
    .clk_i, .rst_i,
    .in_valid_i (departs_i),
    .in_ready_o (unused_room),
    .in_data_i  (departure_i),
    .out_valid_o(frame_valid),
    .out_ready_i(frame_ready),
    .out_data_o (frame)
  );

  gw_span_walker #(
    .BlockBytes(Lanes), .BlockW(LengthW - LaneW), .LengthW(LengthW), .UserT(departure_t)
  ) u_walker (
    .clk_i, .rst_i,
    .in_valid_i (frame_valid),
    .in_ready_o (frame_ready),
    .in_start_i ('0),
    .in_length_i(frame.length),
    .in_user_i  (frame),
    .out_valid_o(walked_valid),
    .out_ready_i(walked_ready),
    .out_block_o(walked.beat),
    .out_from_o (unused_from),
    .out_to_o   (walked.to),
    .out_last_o (walked.last),
    .out_user_o (walked.frame)
  );

  gw_stream_stage #(.T(piece_t)) u_piece (
    .clk_i, .rst_i,
    .in_valid_i (walked_valid),
    .in_ready_o (walked_ready),
    .in_data_i  (walked),
    .out_valid_o(piece_valid),
    .out_ready_i(piece_ready),
    .out_data_o (piece)
  );

  beat_t patched, beat;
  length_t high_place, low_place;
  logic beat_valid, beat_ready;

  assign high_place = piece.frame.checksum_place;
  assign low_place  = piece.frame.checksum_place + 1'b1;

  always_comb begin
    patched = '{
      data: buffered, keep: ~({Lanes{1'b1}} << piece.to), last: piece.last, vnic: piece.frame.vnic,
      discarded: piece.frame.discarded
    };
    for (int i = 0; i < Lanes; i++) begin
      automatic length_t place = {piece.beat, LaneW'(i)};
      if (piece.frame.has_checksum && place == high_place) begin
        patched.data[8*i+:8] = piece.frame.checksum[15:8];
      end
      if (piece.frame.has_checksum && place == low_place) begin
        patched.data[8*i+:8] = piece.frame.checksum[7:0];
      end
    end
  end

  gw_stream_reg #(.T(beat_t)) u_out (
    .clk_i, .rst_i,
    .in_valid_i (piece_valid),
    .in_ready_o (piece_ready),
    .in_data_i  (patched),
    .out_valid_o(beat_valid),
    .out_ready_i(beat_ready),
    .out_data_o (beat)
  );

  assign beat_ready       = beat.discarded || m_axis_tx_tready;
  assign finishes         = beat_valid && beat_ready && beat.last;
  assign m_axis_tx_tvalid = beat_valid && !beat.discarded;
  assign m_axis_tx_tdata  = beat.data;
  assign m_axis_tx_tkeep  = beat.keep;
  assign m_axis_tx_tlast  = beat.last;
  assign m_axis_tx_tid    = beat.vnic;

  for (genvar v = 0; v < MaxVnics; v++) begin : gen_vnic
    if (v < Vnics) begin : gen_built
      frames_t own;

      gw_pending_counter #(.Max(MaxFrames)) u_own (
        .clk_i, .rst_i,
        .start_i (reserve_i && reserve_vnic_i == v),
        .finish_i(finishes && beat.vnic == v),
        .count_o (own)
      );

      assign sending_o[v] = own != '0;
    end else begin : gen_absent
      assign sending_o[v] = 1'b0;
    end
  end
endmodule
