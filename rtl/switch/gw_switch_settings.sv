// One user's copy of the queues' settings. Synthesis keeps only the fields that it reads.
module gw_switch_settings import gw_switch_abi_pkg::*, gw_switch_pkg::*; #(
  parameter int unsigned Queues = 32
) (
  input  logic            clk_i,
  input  write_t          write_i,
  input  queue_t          queue_i,
  output queue_settings_t settings_o
);
  gw_switch_table #(.T(queue_settings_t), .Depth(Queues)) u_table (
    .clk_i,
    .write_i      (write_i.queue),
    .write_index_i(queue_t'(write_i.index)),
    .value_i      (write_i.queue_settings),
    .index_i      (queue_i),
    .value_o      (settings_o)
  );
endmodule
