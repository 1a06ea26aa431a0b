// Lends the numbers from First to Size - 1, one per cycle, and takes them back.
// The number on offer stays until it is taken. None is written at a reset: a counter gives each
// its first time, and only then do those that came back have their turn.
module gw_switch_pool #(
  parameter  int unsigned Size  = 512,
  parameter  int unsigned First = 0,
  localparam int unsigned Width = $clog2(Size)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  output logic             valid_o,
  output logic [Width-1:0] number_o,
  input  logic             take_i,
  input  logic             give_i,
  input  logic [Width-1:0] given_i
);
  logic [Width:0] fresh_q;
  logic [Width-1:0] returned;
  logic all_lent, has_returned, unused_room;

  assign all_lent = fresh_q[Width];
  assign valid_o  = !all_lent || has_returned;
  assign number_o = all_lent ? returned : fresh_q[Width-1:0];

  always_ff @(posedge clk_i) begin
    if (rst_i) fresh_q <= (Width + 1)'(First);
    else if (take_i && !all_lent) fresh_q <= fresh_q + 1'b1;
  end

  gw_stream_fifo #(.T(logic [Width-1:0]), .Depth(Size)) u_returned (
    .clk_i,
    .rst_i,
    .in_valid_i (give_i),
    .in_ready_o (unused_room),
    .in_data_i  (given_i),
    .out_valid_o(has_returned),
    .out_ready_i(take_i && all_lent),
    .out_data_o (returned)
  );
endmodule
