// Where a StreamTap agent watches a stream between two parts of the design.
module gw_tb_stream_tap #(
  parameter int DataW = 64,
  parameter int UserW = 1
) (
  input logic               clk_i,
  input logic               rst_i,
  input logic [DataW-1:0]   tdata,
  input logic [DataW/8-1:0] tkeep,
  input logic               tlast,
  input logic [UserW-1:0]   tuser,
  input logic               tvalid,
  input logic               tready
);
  int handle = 0;

  gw_tb_stream_monitor #(DataW, UserW) monitor (.*);
endmodule
