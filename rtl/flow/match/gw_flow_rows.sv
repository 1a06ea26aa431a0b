// The rows in which a masked key may stand, in Ways exact ways from FirstWay on. Combinational.
module gw_flow_rows import gw_flow_search_pkg::*; #(
  parameter int unsigned KeyW     = 32,
  parameter int unsigned RowW     = 6,
  parameter int unsigned FirstWay = 0,
  parameter int unsigned Ways     = 1
) (
  input  logic [KeyW-1:0]           masked_key_i,
  output logic [Ways-1:0][RowW-1:0] rows_o
);
  localparam int unsigned Words = KeyW / 32;

  logic [31:0] shares[Words];
  logic [31:0] digest;

  for (genvar w = 0; w < Words; w++) begin : gen_word
    localparam logic [14:0] Turns = 15'(scrambled(w));
    assign shares[w] = spread(masked_key_i[32*w+:32], Turns);
  end

  always_comb begin
    digest = '0;
    for (int unsigned w = 0; w < Words; w++) digest ^= shares[w];
    digest = mixed(digest);
  end

  for (genvar way = 0; way < Ways; way++) begin : gen_way
    for (genvar b = 0; b < RowW; b++) begin : gen_bit
      localparam logic [31:0] Taps = row_taps(FirstWay + way, b);
      assign rows_o[way][b] = ^(digest & Taps);
    end
  end
endmodule
