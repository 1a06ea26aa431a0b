// A queue that passes on only whole frames, and so without a pause. One beat per cycle.
//
// A frame is dropped if it is longer than the queue. If Lossy, the input is never held up, and a
// frame that finds no room is dropped too.
module gw_board_frame_fifo import gw_board_pkg::*; #(
  parameter int unsigned Bytes = 8192,
  parameter bit          Lossy = 1'b1
) (
  input  logic  clk_i,
  input  logic  rst_i,
  input  logic  in_valid_i,
  output logic  in_ready_o,
  input  beat_t in_beat_i,
  input  logic  in_wanted_i,  // with the last beat
  output logic  dropped_o,    // a frame that was wanted
  output logic  out_valid_o,
  input  logic  out_ready_i,
  output beat_t out_beat_o
);
  localparam int unsigned Depth = Bytes / 8;
  localparam int unsigned AddrW = $clog2(Depth);

  logic [AddrW:0] write_q, frame_start_q, read_q;
  logic dropping_q, full, has_frames, takes, drops, fetches;

  assign full       = write_q - read_q == (AddrW + 1)'(Depth);
  assign has_frames = read_q != frame_start_q;
  assign in_ready_o = Lossy || !full || !has_frames;
  assign takes      = in_valid_i && in_ready_o;
  assign drops      = dropping_q || full;
  assign dropped_o  = takes && in_beat_i.last && in_wanted_i && drops;
  assign fetches    = has_frames && (!out_valid_o || out_ready_i);

  always_ff @(posedge clk_i) begin
    if (takes) begin
      dropping_q <= drops && !in_beat_i.last;
      if (drops || (in_beat_i.last && !in_wanted_i)) begin
        write_q <= frame_start_q;
      end else begin
        write_q <= write_q + 1'b1;
        if (in_beat_i.last) frame_start_q <= write_q + 1'b1;
      end
    end
    if (fetches) read_q <= read_q + 1'b1;
    out_valid_o <= fetches || (out_valid_o && !out_ready_i);
    if (rst_i) {write_q, frame_start_q, read_q, dropping_q, out_valid_o} <= '0;
  end

  gw_ram #(.T(beat_t), .Depth(Depth)) u_ram (
    .clk_i,
    .we_i   (takes && !drops),
    .waddr_i(write_q[AddrW-1:0]),
    .wdata_i(in_beat_i),
    .re_i   (fetches),
    .raddr_i(read_q[AddrW-1:0]),
    .rdata_o(out_beat_o)
  );
endmodule
