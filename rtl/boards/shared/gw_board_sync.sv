// Brings bits into a clock domain. They must be independent, or change one at a time. Latency 2.
module gw_board_sync #(
  parameter type T = logic
) (
  input  logic clk_i,
  input  T     bits_i,
  output T     bits_o
);
  T unsettled_q;

  always_ff @(posedge clk_i) begin
    unsettled_q <= bits_i;
    bits_o      <= unsettled_q;
  end
endmodule
