// Skid buffer: registers valid, data and ready, so no combinational path crosses it.
// Latency 1, one item per cycle, holds two.
module gw_stream_reg #(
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
  logic skid_valid_q;
  T     skid_data_q;
  logic advance;

  assign in_ready_o = !skid_valid_q;
  assign advance    = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      out_valid_o  <= 1'b0;
      skid_valid_q <= 1'b0;
    end else if (advance) begin
      out_valid_o  <= skid_valid_q || in_valid_i;
      skid_valid_q <= 1'b0;
    end else if (in_valid_i) begin
      skid_valid_q <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) skid_data_q <= in_data_i;
    if (advance) out_data_o <= skid_valid_q ? skid_data_q : in_data_i;
  end
endmodule
