// Resets a proof in its first cycle. Every register without a reset starts from any value.
module gw_proof_reset (
  input  logic clk_i,
  output logic rst_o
);
  logic started_q = 1'b0;

  assign rst_o = !started_q;

  always_ff @(posedge clk_i) started_q <= 1'b1;
endmodule
