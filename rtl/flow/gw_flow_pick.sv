// Picks one of 1 to Most things by a hash: hash_i modulo count_i. Combinational.
// Each half of the hash finds its remainder in a table, which is far shallower than a divider.
module gw_flow_pick #(
  parameter int unsigned Most = 16
) (
  input  logic [7:0] hash_i,
  input  logic [4:0] count_i,
  output logic [3:0] choice_o
);
  typedef logic [15:0][3:0] remainders_t;

  function automatic remainders_t remainders(int unsigned weight, int unsigned count);
    remainders_t result;
    for (int unsigned digit = 0; digit < 16; digit++) result[digit] = 4'(digit * weight % count);
    return result;
  endfunction

  remainders_t high[1:Most], low[1:Most];
  remainders_t chosen_high, chosen_low;
  logic [4:0] sum;

  for (genvar count = 1; count <= Most; count++) begin : gen_count
    localparam remainders_t High = remainders(16, count);
    localparam remainders_t Low = remainders(1, count);
    assign high[count] = High;
    assign low[count]  = Low;
  end

  always_comb begin
    {chosen_high, chosen_low} = '0;
    for (int unsigned count = 1; count <= Most; count++) begin
      if (count_i == 5'(count)) {chosen_high, chosen_low} = {high[count], low[count]};
    end
  end

  assign sum      = 5'(chosen_high[hash_i[7:4]]) + 5'(chosen_low[hash_i[3:0]]);
  assign choice_o = 4'(sum >= count_i ? sum - count_i : sum);
endmodule
