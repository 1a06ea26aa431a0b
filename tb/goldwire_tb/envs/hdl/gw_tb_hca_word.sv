// A step of the HCA's commit trace with its time, as the scoreboard reads it.
module gw_tb_hca_word (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic [39:0] ticks_i,
  input  logic [7:0]  kind_i,
  input  logic [15:0] slot_i,
  output logic [63:0] word_o
);
  logic [1:0][39:0] ticks_q;  // the engine reads the time two cycles before it traces a step

  always_ff @(posedge clk_i) ticks_q <= rst_i ? '0 : {ticks_q[0], ticks_i};

  assign word_o = {ticks_q[1], kind_i, slot_i};
endmodule
