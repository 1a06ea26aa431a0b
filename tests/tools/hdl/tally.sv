// Small enough to list its mutants, with one of each thing that must have none.
module tally #(
  parameter int Limit = 9
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic [3:0] step_i,
  output logic [3:0] sum_o,
  output logic       is_odd_o,
  output logic       is_special_o
);
  function automatic int twice(int value);
    return value << 1;
  endfunction

  localparam int Special = twice(Limit - 6);

  always_ff @(posedge clk_i) begin
    if (rst_i) sum_o <= '0;
    else sum_o <= sum_o + step_i;
    assert (rst_i || step_i != 4'd15);
  end

  assign is_odd_o     = sum_o[Limit-9+:1] inside {1'b1};
  assign is_special_o = twice(int'(sum_o)) == Special;

  logic unused_bits;
  assign unused_bits = ^step_i;

`ifndef SYNTHESIS
  logic is_idle;
  assign is_idle = step_i == '0;
`endif

  if (Limit > 100) begin : gen_never
    logic is_busy;
    assign is_busy = step_i != '0;
  end
endmodule
