// A number for each queue, which one user adds to while another takes from it.
//
// It is the difference of two totals that wrap, so that each table has a single writer. Both
// outputs are combinational, and of two changes in one cycle the addition is the earlier.
module gw_switch_balance import gw_switch_pkg::*; #(
  parameter type         T      = bytes_t,
  parameter int unsigned Queues = 32
) (
  input  logic   clk_i,
  input  write_t write_i,
  input  logic   add_i,
  input  queue_t add_queue_i,
  input  T       added_i,
  output T       before_add_o,
  input  logic   take_i,
  input  queue_t take_queue_i,
  input  T       taken_i,
  output T       after_take_o
);
  localparam int unsigned Adder = 0;
  localparam int unsigned Taker = 1;

  T [1:0] added, taken;
  T new_added, new_taken;

  assign new_added = added[Adder] + added_i;
  assign new_taken = taken[Taker] + taken_i;

  gw_switch_table #(.T(T), .Depth(Queues), .Readers(2)) u_added (
    .clk_i,
    .write_i      (add_i || write_i.sweep),
    .write_index_i(write_i.sweep ? queue_t'(write_i.index) : add_queue_i),
    .value_i      (write_i.sweep ? '0 : new_added),
    .index_i      ({take_queue_i, add_queue_i}),
    .value_o      (added)
  );

  gw_switch_table #(.T(T), .Depth(Queues), .Readers(2)) u_taken (
    .clk_i,
    .write_i      (take_i || write_i.sweep),
    .write_index_i(write_i.sweep ? queue_t'(write_i.index) : take_queue_i),
    .value_i      (write_i.sweep ? '0 : new_taken),
    .index_i      ({take_queue_i, add_queue_i}),
    .value_o      (taken)
  );

  assign before_add_o = added[Adder] - taken[Adder];
  assign after_take_o =
      (add_i && add_queue_i == take_queue_i ? new_added : added[Taker]) - new_taken;
endmodule
