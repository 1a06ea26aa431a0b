// Counts work that has started and not finished. The caller keeps it within Max.
module gw_pending_counter #(
  parameter  int unsigned Max    = 15,
  localparam int unsigned CountW = $clog2(Max + 1)
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  logic              start_i,
  input  logic              finish_i,
  output logic [CountW-1:0] count_o
);
  always_ff @(posedge clk_i) begin
    if (rst_i) count_o <= '0;
    else if (start_i != finish_i) count_o <= count_o + (start_i ? CountW'(1) : '1);
  end
endmodule
