// Queue that an item passes with no delay while it is empty. One item per cycle, in order.
module gw_bypass_fifo #(
  parameter type         T     = logic,
  parameter int unsigned Depth = 16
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
  logic is_empty, stored_valid, holds_q;
  T     stored, held_q;

  // An item that is offered and not taken must stay on offer, so it waits in a register.
  assign out_valid_o = holds_q || (is_empty ? in_valid_i : stored_valid);
  assign out_data_o  = holds_q ? held_q : is_empty ? in_data_i : stored;

  always_ff @(posedge clk_i) begin
    held_q  <= out_data_o;
    holds_q <= !rst_i && out_valid_o && !out_ready_i;
  end

  gw_slack_fifo #(.T(T), .Depth(Depth), .Slack(0)) u_fifo (
    .clk_i,
    .rst_i,
    .room_o     (in_ready_o),
    .empty_o    (is_empty),
    .push_i     (in_valid_i && in_ready_o && (holds_q || !is_empty)),
    .in_data_i,
    .out_valid_o(stored_valid),
    .out_ready_i(!holds_q),
    .out_data_o (stored)
  );
endmodule
