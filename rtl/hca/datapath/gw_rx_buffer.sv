// Holds received frames whole, and reads out the parts that control scatters to host memory.
//
// Each frame starts on a beat of its own. Of a frame beyond the longest legal one only the start
// is kept. room_o comes from a register and covers the beat of this cycle.
// Scatters: latency 3, one chunk per cycle, with no idle cycle between them.
module gw_rx_buffer import gw_dma_pkg::*, gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned MaxMtu      = 4096,
  parameter  int unsigned BufferBytes = 8192,
  parameter  int unsigned Frames      = 64,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  output logic             room_o,
  input  logic             beat_valid_i,
  input  logic [DataW-1:0] beat_data_i,
  input  logic             beat_last_i,
  // The parser's findings, once for each frame and some cycles after its last beat
  input  logic             parsed_valid_i,
  input  logic             has_vlan_i,
  input  offset_t          payload_offset_i,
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
  localparam int unsigned Beats      = BufferBytes / Lanes;
  localparam int unsigned BeatW      = $clog2(Beats);
  localparam int unsigned FrameBeats = (MaxMtu + HeaderRoom) / Lanes;
  localparam int unsigned Slack      = 2;  // beats or frames that arrive while room_o falls

  if (Beats != 2 ** BeatW || Beats <= FrameBeats + Slack) begin : gen_bad_size
    $error("gw_rx_buffer: BufferBytes must be a power of two that holds the longest frame");
  end

  typedef logic [BeatW-1:0]       beat_t;
  typedef logic [BeatW+LaneW-1:0] position_t;

  // Writing
  beat_t                         write_q, write_d, free_q;
  logic [$clog2(FrameBeats)-1:0] frame_beats_q;
  logic                          overlong_q, store, frees_frame;
  logic [$clog2(Frames+1)-1:0]   frames;

  assign store   = beat_valid_i && !overlong_q;
  assign write_d = write_q + beat_t'(store);

  always_ff @(posedge clk_i) begin
    write_q <= rst_i ? '0 : write_d;
    room_o  <= !rst_i && beat_t'(write_q - free_q) < beat_t'(Beats - Slack)
               && int'(frames) < Frames - Slack;
    if (rst_i || (beat_valid_i && beat_last_i)) begin
      frame_beats_q <= '0;
      overlong_q    <= 1'b0;
    end else if (store) begin
      frame_beats_q <= frame_beats_q + 1'b1;
      overlong_q    <= int'(frame_beats_q) == FrameBeats - 1;
    end
  end

  gw_pending_counter #(.Max(Frames)) u_frames (
    .clk_i, .rst_i,
    .start_i (beat_valid_i && beat_last_i),
    .finish_i(frees_frame),
    .count_o (frames)
  );

  // The oldest frame. Its end is queued before the parser's findings, and neither queue can fill.
  logic    frame_valid, has_vlan, takes_scatter, takes_frame;
  logic    unused_end_room, unused_end_valid, unused_parsed_room;
  beat_t   frame_start_q, frame_end;
  offset_t payload_offset;

  gw_stream_fifo #(.T(beat_t), .Depth(Frames)) u_ends (
    .clk_i, .rst_i,
    .in_valid_i (beat_valid_i && beat_last_i),
    .in_ready_o (unused_end_room),
    .in_data_i  (write_d),
    .out_valid_o(unused_end_valid),
    .out_ready_i(takes_frame),
    .out_data_o (frame_end)
  );

  gw_stream_fifo #(.T(logic [$bits(offset_t):0]), .Depth(Frames)) u_parsed (
    .clk_i, .rst_i,
    .in_valid_i (parsed_valid_i),
    .in_ready_o (unused_parsed_room),
    .in_data_i  ({has_vlan_i, payload_offset_i}),
    .out_valid_o(frame_valid),
    .out_ready_i(takes_frame),
    .out_data_o ({has_vlan, payload_offset})
  );

  // Reading
  typedef struct packed {
    dma_range_t  range;
    logic        ends_frame;
    logic        is_word;
    logic [63:0] word;
  } errand_t;

  typedef struct packed {
    errand_t errand;
    logic    frees;
    beat_t   frame_end;
  } job_t;

  typedef struct packed {
    errand_t          errand;
    logic [LaneW-1:0] from;
    logic [LaneW:0]   to;
    logic             last;
  } chunk_t;

  scatter_t  scatter;
  logic      scatter_valid, walker_ready, chunk_valid, chunk_ready;
  position_t start, taken, payload_taken_q, network_taken_q, word_taken_q;
  offset_t   origin;
  beat_t     read_beat;
  job_t      job_in, job;
  chunk_t    chunk;

  gw_stream_reg #(.T(scatter_t)) u_scatter (
    .clk_i, .rst_i,
    .in_valid_i (scatter_valid_i),
    .in_ready_o (scatter_ready_o),
    .in_data_i  (scatter_i),
    .out_valid_o(scatter_valid),
    .out_ready_i(frame_valid && walker_ready),
    .out_data_o (scatter)
  );

  assign takes_scatter = scatter_valid && frame_valid && walker_ready;
  assign takes_frame   = takes_scatter && scatter.last && !scatter.keeps_frame;

  always_comb begin
    case (scatter.source)
      ScatterPayload: {origin, taken} = {payload_offset, payload_taken_q};
      ScatterNetwork: {origin, taken} = {network_offset(has_vlan), network_taken_q};
      default:        {origin, taken} = {offset_t'(0), word_taken_q};
    endcase
    start = (position_t'(frame_start_q) << LaneW) + position_t'(origin) + taken;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || takes_frame) frame_start_q <= rst_i ? '0 : frame_end;
    if (rst_i || (takes_scatter && scatter.last)) begin
      {payload_taken_q, network_taken_q, word_taken_q} <= '0;
    end else if (takes_scatter) begin
      case (scatter.source)
        ScatterPayload: payload_taken_q <= taken + position_t'(scatter.range.length);
        ScatterNetwork: network_taken_q <= taken + position_t'(scatter.range.length);
        default:        word_taken_q <= taken + position_t'(scatter.range.length);
      endcase
    end
  end

  assign job_in.frees     = scatter.last && !scatter.keeps_frame;
  assign job_in.frame_end = frame_end;
  assign job_in.errand    = '{
    range:      scatter.range,
    ends_frame: scatter.last,
    is_word:    scatter.source == ScatterWord,
    word:       scatter.word
  };

  gw_span_walker #(
    .BlockBytes(Lanes), .BlockW(BeatW), .LengthW(PayloadLengthW), .UserT(job_t)
  ) u_walker (
    .clk_i, .rst_i,
    .in_valid_i (scatter_valid && frame_valid),
    .in_ready_o (walker_ready),
    .in_start_i (start),
    .in_length_i(payload_length_t'(scatter.range.length)),
    .in_user_i  (job_in),
    .out_valid_o(chunk_valid),
    .out_ready_i(chunk_ready),
    .out_block_o(read_beat),
    .out_from_o (chunk.from),
    .out_to_o   (chunk.to),
    .out_last_o (chunk.last),
    .out_user_o (job)
  );

  assign chunk.errand = job.errand;
  assign frees_frame  = chunk_valid && chunk_ready && chunk.last && job.frees;

  always_ff @(posedge clk_i) begin
    if (rst_i) free_q <= '0;
    else if (frees_frame) free_q <= job.frame_end;
  end

  logic [DataW-1:0] stored;
  errand_t          errand;

  gw_ram #(.T(logic [DataW-1:0]), .Depth(Beats)) u_ram (
    .clk_i,
    .we_i   (store),
    .waddr_i(write_q),
    .wdata_i(beat_data_i),
    .re_i   (chunk_valid && chunk_ready),
    .raddr_i(read_beat),
    .rdata_o(stored)
  );

  gw_stream_stage #(.T(chunk_t)) u_chunk (
    .clk_i, .rst_i, .out_valid_o, .out_ready_i,
    .in_valid_i(chunk_valid),
    .in_ready_o(chunk_ready),
    .in_data_i (chunk),
    .out_data_o({errand, out_from_o, out_to_o, out_last_o})
  );

  assign out_data_o       = errand.is_word ? {(DataW / 64){errand.word}} : stored;
  assign out_range_o      = errand.range;
  assign out_ends_frame_o = errand.ends_frame;
endmodule
