// The ones' complement sum of the selected bytes of a frame, taken as big-endian words.
// sum_o covers the frame up to the last beat taken, one cycle earlier.
module gw_flow_sum import gw_flow_wire_pkg::*; #(
  parameter int unsigned DataW = 64
) (
  input  logic               clk_i,
  input  logic               take_i,
  input  logic               first_i,
  input  logic [DataW-1:0]   data_i,
  input  logic [DataW/8-1:0] bytes_i,
  output word_t              sum_o
);
  logic [31:0] sum_q;  // the longest frame cannot overflow it

  function automatic logic [31:0] beat_sum(logic [DataW-1:0] data, logic [DataW/8-1:0] bytes);
    logic [31:0] sum = '0;
    for (int i = 0; i < DataW / 16; i++) begin
      word_t selected = {{8{bytes[2*i+1]}}, {8{bytes[2*i]}}};
      sum += {16'd0, data[16*i+:16] & selected};
    end
    return sum;
  endfunction

  always_ff @(posedge clk_i) begin
    if (take_i) sum_q <= (first_i ? '0 : sum_q) + beat_sum(data_i, bytes_i);
  end

  // The sum does not depend on byte order, so one swap at the end serves for all words.
  assign sum_o = swap_bytes(fold_sum(sum_q));
endmodule
