// A reset that starts at once, even without a clock, and ends on the fourth edge after its cause.
module gw_board_reset (
  input  logic clk_i,
  input  logic cause_i,
  output logic rst_o
);
  // Zero is reset, because flip-flops are zero when the FPGA has been loaded.
  logic [3:0] released_q;

  always_ff @(posedge clk_i or posedge cause_i) begin
    if (cause_i) released_q <= '0;
    else released_q <= {released_q[2:0], 1'b1};
  end

  assign rst_o = !released_q[3];
endmodule
