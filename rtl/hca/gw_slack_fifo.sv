// Queue at the end of a pipeline that cannot stall. An item may enter that pipeline while room_o
// is high, as long as at most Slack items are on their way here. Latency 2, one item per cycle.
module gw_slack_fifo #(
  parameter type         T     = logic,
  parameter int unsigned Depth = 16,
  parameter int unsigned Slack = 8
) (
  input  logic clk_i,
  input  logic rst_i,
  output logic room_o,
  output logic empty_o,
  input  logic push_i,
  input  T     in_data_i,
  output logic out_valid_o,
  input  logic out_ready_i,
  output T     out_data_o
);
  localparam int unsigned LevelW = $clog2(Depth + 1);

  logic [LevelW-1:0] level_q;
  logic              pop;
  logic              in_ready;

  assign pop     = out_valid_o && out_ready_i;
  assign room_o  = level_q < LevelW'(Depth - Slack);
  assign empty_o = level_q == '0;

  always_ff @(posedge clk_i) begin
    if (rst_i) level_q <= '0;
    else if (push_i && !pop) level_q <= level_q + 1'b1;
    else if (pop && !push_i) level_q <= level_q - 1'b1;
  end

  gw_stream_fifo #(.T(T), .Depth(Depth)) u_fifo (
    .clk_i,
    .rst_i,
    .in_valid_i(push_i),
    .in_ready_o(in_ready),
    .in_data_i,
    .out_valid_o,
    .out_ready_i,
    .out_data_o
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && push_i) assert (in_ready) else $fatal(1, "%m: more items came than Slack allows");
  end
`endif
endmodule
