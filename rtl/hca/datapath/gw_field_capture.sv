// Picks Bytes bytes out of a frame as its beats pass. The field's first byte ends up most
// significant, one cycle after the beat that holds it, and stays until another frame replaces it.
//
// Fields start at StartRemainder bytes into a 32-bit word, so only whole words need steering.
module gw_field_capture import gw_frame_pkg::*; #(
  parameter  int unsigned DataW          = 64,
  parameter  int unsigned Bytes          = 4,
  parameter  logic [1:0]  StartRemainder = 0,
  localparam int unsigned Lanes          = DataW / 8,
  localparam int unsigned LaneW          = $clog2(Lanes),
  localparam int unsigned BeatW          = $bits(offset_t) - LaneW
) (
  input  logic               clk_i,
  input  logic               valid_i,
  input  logic [BeatW-1:0]   beat_i,
  input  logic [DataW-1:0]   data_i,
  input  word_offset_t       start_word_i,
  output logic [8*Bytes-1:0] field_o
);
  offset_t          start;
  logic [DataW-1:0] rotated;  // byte i of the field, if it is in this beat, is in lane i % Lanes
  logic [Lanes-1:0] wraps;    // lanes of `rotated` that came from below the field's first lane
  logic [BeatW:0]   beats_in;

  assign start    = {start_word_i, StartRemainder};
  assign wraps    = ~({Lanes{1'b1}} >> start[LaneW-1:0]);
  assign beats_in = {1'b0, beat_i} - {1'b0, start[LaneW+:BeatW]};

  always_comb begin
    rotated = data_i;
    for (int i = 0; i < LaneW; i++) begin
      if (start[i]) rotated = (rotated >> (8 << i)) | (rotated << (DataW - (8 << i)));
    end
  end

  for (genvar i = 0; i < Bytes; i++) begin : gen_byte
    localparam int unsigned    Lane = i % Lanes;
    localparam logic [BeatW:0] Beat = (BeatW + 1)'(i / Lanes);

    always_ff @(posedge clk_i) begin
      if (valid_i && beats_in == (wraps[Lane] ? Beat + 1'b1 : Beat)) begin
        field_o[8*(Bytes-1-i)+:8] <= rotated[8*Lane+:8];
      end
    end
  end
endmodule
