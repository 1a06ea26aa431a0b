// An output FIFO that holds the longest copy. A copy with a checksum over its payload waits there
// until it is whole, and gets the checksum on the way out. Any other copy passes straight through.
//
// One beat per cycle, latency 2. Copies are announced before their beats arrive, so that has_room_o
// can tell whether one more would fit even if nothing left.
module gw_flow_sender import gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter  int unsigned DataW  = 64,
  parameter  int unsigned Copies = 16,
  localparam int unsigned Bytes  = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             announce_i,
  input  pos_t             length_i,
  output logic             has_room_o,
  output logic             empty_o,
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  logic [DataW-1:0] data_i,
  input  logic [Bytes-1:0] keep_i,
  input  logic             first_i,
  input  logic             last_i,
  input  label_t           label_i,
  output logic             tvalid_o,
  input  logic             tready_i,
  output logic [DataW-1:0] tdata_o,
  output logic [Bytes-1:0] tkeep_o,
  output logic             tlast_o,
  output user_t            tuser_o,
  output port_t            channel_o
);
  localparam int unsigned Lanes = DataW / 16;
  localparam int unsigned Beats = 2 ** $clog2(MaxFrame + 2 * TemplateBytes) / Bytes;

  typedef struct packed {
    logic [DataW-1:0]         data;
    logic [$clog2(Bytes)-1:0] top_byte;
    logic                     last;
  } stored_beat_t;

  stored_beat_t beat_in, beat;
  label_t label;
  logic beat_room, label_room, has_beat, has_label, taken, sent;

  assign in_ready_o = beat_room && label_room;
  assign taken      = in_valid_i && in_ready_o;

  assign beat_in.data     = data_i;
  assign beat_in.top_byte = $clog2(Bytes)'($countones(keep_i) - 1);
  assign beat_in.last     = last_i;

  gw_stream_fifo #(.T(stored_beat_t), .Depth(Beats)) u_beats (
    .clk_i,
    .rst_i,
    .in_valid_i (taken),
    .in_ready_o (beat_room),
    .in_data_i  (beat_in),
    .out_valid_o(has_beat),
    .out_ready_i(sent),
    .out_data_o (beat)
  );

  gw_stream_fifo #(.T(label_t), .Depth(Copies)) u_labels (
    .clk_i,
    .rst_i,
    .in_valid_i (taken && (label_i.summed ? last_i : first_i)),
    .in_ready_o (label_room),
    .in_data_i  (label_i),
    .out_valid_o(has_label),
    .out_ready_i(sent && beat.last),
    .out_data_o (label)
  );

  pos_t index_q;

  assign tvalid_o  = has_beat && has_label;
  assign sent      = tvalid_o && tready_i;
  assign tkeep_o   = {Bytes{1'b1}} >> ~beat.top_byte;
  assign tlast_o   = beat.last;
  assign tuser_o   = label.user;
  assign channel_o = label.channel;

  always_ff @(posedge clk_i) begin
    if (rst_i || (sent && beat.last)) index_q <= '0;
    else if (sent) index_q <= index_q + 1'b1;
  end

  always_comb begin
    tdata_o = beat.data;
    for (int unsigned lane = 0; lane < Lanes; lane++) begin
      if (label.summed && 32'(index_q) * Lanes + lane == 32'(label.checksum_word)) begin
        tdata_o[16*lane+:16] = swap_bytes(label.checksum);
      end
    end
  end

  // What has been announced and not yet sent. It can exceed the FIFOs by what the assembler holds.
  pos_t owed_beats_q, beats;
  logic [$clog2(Copies):0] owed_copies_q;

  assign beats      = beats_of(length_i, Bytes);
  assign has_room_o = owed_beats_q + beats < pos_t'(Beats) && 32'(owed_copies_q) < Copies - 1;
  assign empty_o    = owed_copies_q == '0;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      owed_beats_q  <= '0;
      owed_copies_q <= '0;
    end else begin
      owed_beats_q <= owed_beats_q + (announce_i ? beats : '0) - pos_t'(sent);
      if (announce_i != (sent && beat.last)) begin
        owed_copies_q <= announce_i ? owed_copies_q + 1'b1 : owed_copies_q - 1'b1;
      end
    end
  end
endmodule
