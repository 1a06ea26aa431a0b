// Lets two clients take turns at a port that answers each request once, in order, and steers the
// answers back. It adds no latency, and allows Outstanding requests at once.
module gw_port_share #(
  parameter type         T           = logic,
  parameter int unsigned Outstanding = 16
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic [1:0] request_valid_i,
  output logic [1:0] request_ready_o,
  input  T     [1:0] request_i,
  output logic [1:0] answer_valid_o,
  input  logic [1:0] answer_ready_i,
  output logic       request_valid_o,
  input  logic       request_ready_i,
  output T           request_o,
  input  logic       answer_valid_i,
  output logic       answer_ready_o
);
  logic       has_request, has_room, winner, owner, has_owner;
  logic [1:0] grant;

  gw_rr_arbiter #(.N(2)) u_arbiter (
    .clk_i,
    .rst_i,
    .req_i  (request_valid_i),
    .ready_i(request_ready_i && has_room),
    .valid_o(has_request),
    .grant_o(grant),
    .index_o(winner)
  );

  assign request_valid_o = has_request && has_room;
  assign request_ready_o = request_ready_i && has_room ? grant : '0;
  assign request_o       = request_i[winner];

  gw_stream_fifo #(.T(logic), .Depth(Outstanding)) u_owners (
    .clk_i,
    .rst_i,
    .in_valid_i (has_request && request_ready_i),
    .in_ready_o (has_room),
    .in_data_i  (winner),
    .out_valid_o(has_owner),
    .out_ready_i(answer_valid_i && answer_ready_o),
    .out_data_o (owner)
  );

  assign answer_valid_o = 2'(answer_valid_i && has_owner) << owner;
  assign answer_ready_o = has_owner && answer_ready_i[owner];
endmodule
