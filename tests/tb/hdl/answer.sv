// The smallest design that shows which sources and parameters a build came from.
`include "answer.svh"
module answer #(
  parameter int Offset = 0
) (
  input  logic clk_i,
  output int   answer_o,
  output logic never_o
);
  assign answer_o = `BASE + Offset;
  assign never_o = 1'b0;
endmodule
