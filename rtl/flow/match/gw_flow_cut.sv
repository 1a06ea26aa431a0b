// A register in a long path if Registered, and otherwise a wire. The user waits for it to settle.
module gw_flow_cut #(
  parameter type T          = logic,
  parameter bit  Registered = 1'b0
) (
  input  logic clk_i,
  input  T     value_i,
  output T     value_o
);
  if (Registered) begin : gen_register
    always_ff @(posedge clk_i) value_o <= value_i;
  end else begin : gen_wire
    logic unused_clk;
    assign unused_clk = clk_i;
    assign value_o    = value_i;
  end
endmodule
