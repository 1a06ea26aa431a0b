// A slack FIFO behind a pipeline of Slack stages that cannot stall: together they are a queue.
module gw_slack_fifo_proof #(
  parameter  int unsigned Depth = 4,
  parameter  int unsigned Slack = 2,
  localparam type         T     = logic [1:0]
) (
  input logic clk_i,
  input logic in_valid_i,
  input T     in_data_i,
  input logic out_ready_i
);
  logic             rst_i, has_room, out_valid;
  logic [Slack-1:0] valid_q;
  T     [Slack-1:0] data_q;
  T                 out_data;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));

  always_ff @(posedge clk_i) begin
    valid_q <= rst_i ? '0 : Slack'({valid_q, in_valid_i && has_room});
    data_q  <= $bits(data_q)'({data_q, in_data_i});
  end

  gw_slack_fifo #(.T(T), .Depth(Depth), .Slack(Slack)) u_fifo (
    .clk_i,
    .rst_i,
    .room_o     (has_room),
    .empty_o    (),
    .push_i     (valid_q[Slack-1]),
    .in_data_i  (data_q[Slack-1]),
    .out_valid_o(out_valid),
    .out_ready_i,
    .out_data_o (out_data)
  );

  gw_queue_rules #(.T(T), .Capacity(Depth), .Room(Depth - Slack), .Latency(Slack + 2)) u_rules (
    .in_ready_i (has_room),
    .out_valid_i(out_valid),
    .out_data_i (out_data),
    .*
  );
endmodule
