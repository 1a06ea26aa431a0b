// Where a StreamSink agent takes frames from the design.
module gw_tb_stream_sink import gw_tb_pkg::*; #(
  parameter int DataW = 64,
  parameter int UserW = 1
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic [DataW-1:0]   tdata,
  input  logic [DataW/8-1:0] tkeep,
  input  logic               tlast,
  input  logic [UserW-1:0]   tuser,
  input  logic               tvalid,
  output logic               tready
);
  int handle = 0;

  gw_tb_stream_monitor #(DataW, UserW) monitor (.*);

  always @(posedge clk_i) begin
    if (handle != 0) tready <= gw_tb_sink_ready(handle);
  end
endmodule
