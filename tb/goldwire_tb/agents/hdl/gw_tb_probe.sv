// Where a Probe agent samples a word in each cycle in which it is valid.
module gw_tb_probe import gw_tb_pkg::*; #(
  parameter int Width = 32
) (
  input logic             clk_i,
  input logic             rst_i,
  input logic             valid,
  input logic [Width-1:0] word
);
  int handle = 0;

  always_ff @(posedge clk_i) begin
    if (handle != 0 && !rst_i && valid) gw_tb_probe_sample(handle, $time, wide_t'(word));
  end
endmodule
