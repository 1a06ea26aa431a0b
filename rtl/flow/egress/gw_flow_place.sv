// Lines a header up with one beat of a frame: lane 0 gets word place_i of the header, which wraps
// if the header starts in a later lane. Lanes outside the header get any value. Combinational.
//
// The words that can meet in one lane are chosen first and rotated together afterwards, which takes
// a fraction of the logic of a choice among all words for every lane.
module gw_flow_place import gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned Lanes = 4,
  parameter int unsigned Words = 16
) (
  input  word_t [Words-1:0] header_i,  // first word at the top
  input  pos_t              place_i,
  output word_t [Lanes-1:0] words_o
);
  localparam int unsigned Rows = 2 ** $clog2((Words + Lanes - 1) / Lanes);

  logic [$clog2(Lanes)-1:0] skew;
  logic [Lanes-1:0] in_next_row;
  word_t [Lanes-1:0] chosen;

  assign skew        = place_i[$clog2(Lanes)-1:0];
  assign in_next_row = ~({Lanes{1'b1}} << skew);

  for (genvar column = 0; column < Lanes; column++) begin : gen_column
    int unsigned row;
    assign row = (32'(place_i) / Lanes + 32'(in_next_row[column])) % Rows;

    always_comb begin
      chosen[column] = header_i[Words-1-column%Words];
      for (int unsigned word = column + Lanes; word < Words; word += Lanes) begin
        if (row == word / Lanes) chosen[column] = header_i[Words-1-word];
      end
    end
  end

  assign words_o = (16 * Lanes)'({chosen, chosen} >> {skew, 4'd0});
endmodule
