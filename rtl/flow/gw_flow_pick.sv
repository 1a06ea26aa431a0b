// Picks one of 1 to 16 things by a hash: hash_i modulo count_i, by long division. Combinational.
module gw_flow_pick (
  input  logic [7:0] hash_i,
  input  logic [4:0] count_i,
  output logic [3:0] choice_o
);
  always_comb begin
    choice_o = '0;
    for (int i = $bits(hash_i) - 1; i >= 0; i--) begin
      automatic logic [4:0] partial = {choice_o, hash_i[i]};
      choice_o = 4'(partial >= count_i ? partial - count_i : partial);
    end
  end
endmodule
