// Pipeline register: registers valid and data, and passes ready through combinationally.
// Latency 1, one item per cycle, holds one. It needs no logic per bit, unlike gw_stream_reg.
module gw_stream_stage #(
  parameter type T = logic
) (
  input  logic clk_i,
  input  logic rst_i,
  input  logic in_valid_i,
  output logic in_ready_o,
  input  T     in_data_i,
  output logic out_valid_o,
  input  logic out_ready_i,
  output T     out_data_o
);
  assign in_ready_o = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    if (rst_i) out_valid_o <= 1'b0;
    else if (in_ready_o) out_valid_o <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) out_data_o <= in_data_i;
  end
endmodule
