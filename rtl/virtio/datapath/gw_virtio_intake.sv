// Stores frames for the guests whole, each behind a gap for its net header, so that header and
// frame go to memory in one run of beats. Of an oversize frame one byte too many is kept.
// One beat per cycle, and one more cycle when the gap pushes a frame into a further beat.
module gw_virtio_intake import gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Vnics       = 2,
  parameter  int unsigned BufferBytes = 16384,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned BeatW       = $clog2(BufferBytes / Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  output logic             idle_o,
  output logic [7:0]       backlog_o,  // frames that have come in whole and are not decided

  input  logic             s_axis_rx_tvalid,
  output logic             s_axis_rx_tready,
  input  logic [DataW-1:0] s_axis_rx_tdata,
  input  logic [Lanes-1:0] s_axis_rx_tkeep,
  input  logic             s_axis_rx_tlast,
  input  logic [3:0]       s_axis_rx_tdest,
  input  logic [2:0]       s_axis_rx_tuser,

  output logic             arrival_valid_o,
  input  logic             arrival_ready_i,
  output arrival_t         arrival_o,

  input  logic             read_i,
  input  logic [BeatW-1:0] read_beat_i,
  output logic [DataW-1:0] buffered_o,
  input  logic [BeatW:0]   oldest_i
);
  localparam int unsigned LaneW = $clog2(Lanes);
  localparam int unsigned MaxArrivals = 64;
  localparam length_t MaxBeats = length_t'(MaxFrame / Lanes);
  localparam logic [BeatW:0] GapBeats = (BeatW + 1)'(HeaderBytes / Lanes);

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [LaneW:0]   bytes;
    logic             last;
    length_t          index;
    vnic_t            vnic;
    logic [2:0]       pair_hint;
  } beat_t;

  // ---- The stage

  beat_t entering, beat;
  length_t index_q, length_q;
  logic is_known, enters, beat_valid, beat_ready, leaves;

  assign is_known = 32'(s_axis_rx_tdest) < Vnics;
  assign enters   = s_axis_rx_tvalid && s_axis_rx_tready && is_known;
  assign leaves   = beat_valid && beat_ready;

  always_comb begin
    entering = '{
      data: s_axis_rx_tdata, bytes: (LaneW + 1)'($countones(s_axis_rx_tkeep)),
      last: s_axis_rx_tlast, index: index_q, vnic: s_axis_rx_tdest, pair_hint: s_axis_rx_tuser
    };
    if (index_q == MaxBeats) entering.bytes = (LaneW + 1)'(s_axis_rx_tkeep[0]);
    if (index_q > MaxBeats) entering.bytes = '0;
  end

  gw_stream_stage #(.T(beat_t)) u_stage (
    .clk_i, .rst_i,
    .in_valid_i (s_axis_rx_tvalid && is_known),
    .in_ready_o (s_axis_rx_tready),
    .in_data_i  (entering),
    .out_valid_o(beat_valid),
    .out_ready_i(beat_ready),
    .out_data_o (beat)
  );

  // ---- What is known of each frame

  arrival_t known, arrival;
  logic closing_q, arrival_room, described, packer_ready;

  assign known = '{
    vnic: beat.vnic, pair_hint: beat.pair_hint, length: length_q + length_t'(beat.bytes),
    default: '0
  };
  assign beat_ready = packer_ready && (!closing_q || arrival_room);

  always_ff @(posedge clk_i) begin
    if (enters) index_q <= s_axis_rx_tlast ? '0 : index_q + length_t'(index_q <= MaxBeats);
    if (leaves) length_q <= beat.last ? '0 : known.length;
    closing_q <= (leaves && beat.last) || (closing_q && !arrival_room);
    if (rst_i) {index_q, length_q, closing_q} <= '0;
  end

  gw_virtio_inspect #(.DataW(DataW)) u_inspect (
    .clk_i,
    .enter_i     (enters),
    .enter_beat_i(index_q),
    .enter_data_i(s_axis_rx_tdata),
    .leave_i     (leaves),
    .leave_beat_i(beat.index),
    .leave_data_i(beat.data),
    .known_i     (known),
    .arrival_o   (arrival)
  );

  gw_stream_fifo #(.T(arrival_t), .Depth(MaxArrivals)) u_arrivals (
    .clk_i, .rst_i,
    .in_valid_i (closing_q),
    .in_ready_o (arrival_room),
    .in_data_i  (arrival),
    .out_valid_o(described),
    .out_ready_i(arrival_ready_i),
    .out_data_o (arrival_o)
  );

  // ---- The buffer

  logic [DataW-1:0] shifted;
  logic [Lanes-1:0] unused_keep;
  logic [BeatW:0] free_q, used;
  logic [7:0] stored;
  logic shifted_valid, shifted_last, writes, unused_user;

  gw_byte_packer #(.DataW(DataW)) u_packer (
    .clk_i, .rst_i,
    .in_valid_i     (leaves),
    .in_ready_o     (packer_ready),
    .in_data_i      (beat.data),
    .in_from_i      ('0),
    .in_to_i        (beat.bytes),
    .in_last_i      (beat.last),
    .in_first_lane_i(LaneW'(HeaderBytes)),
    .in_user_i      (1'b0),
    .out_valid_o    (shifted_valid),
    .out_ready_i    (!used[BeatW]),
    .out_data_o     (shifted),
    .out_keep_o     (unused_keep),
    .out_last_o     (shifted_last),
    .out_user_o     (unused_user)
  );

  assign used   = free_q - oldest_i;
  assign writes = shifted_valid && !used[BeatW];

  always_ff @(posedge clk_i) begin
    if (rst_i) free_q <= GapBeats;
    else if (writes) free_q <= free_q + 1'b1 + (shifted_last ? GapBeats : '0);
  end

  gw_ram #(.T(logic [DataW-1:0]), .Depth(2 ** BeatW)) u_buffer (
    .clk_i,
    .we_i   (writes),
    .waddr_i(free_q[BeatW-1:0]),
    .wdata_i(shifted),
    .re_i   (read_i),
    .raddr_i(read_beat_i),
    .rdata_o(buffered_o)
  );

  gw_pending_counter #(.Max(255)) u_stored (
    .clk_i, .rst_i, .start_i(writes && shifted_last), .finish_i(arrival_ready_i), .count_o(stored)
  );

  gw_pending_counter #(.Max(255)) u_backlog (
    .clk_i, .rst_i,
    .start_i(enters && s_axis_rx_tlast), .finish_i(arrival_ready_i), .count_o(backlog_o)
  );

  assign arrival_valid_o = described && stored != '0;
  assign idle_o          = backlog_o == '0 && index_q == '0 && used == GapBeats;
endmodule
