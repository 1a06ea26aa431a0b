// A value that the solver picks freely during reset, and that then never changes.
module gw_proof_choice #(
  parameter type T = logic
) (
  input  logic clk_i,
  input  logic rst_i,
  input  T     any_i,
  output T     chosen_o
);
  always_ff @(posedge clk_i) begin
    if (rst_i) chosen_o <= any_i;
  end
endmodule
