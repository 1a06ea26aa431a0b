// A small table with one write port, read without a clock, as distributed RAM is.
// A read sees the value from before the write of its cycle. The contents are not reset.
// Indexes are cut to the depth, so a queue or a port serves as one.
module gw_switch_table import gw_switch_pkg::*; #(
  parameter type         T       = logic,
  parameter int unsigned Depth   = 32,
  parameter int unsigned Readers = 1
) (
  input  logic                 clk_i,
  input  logic                 write_i,
  input  queue_t               write_index_i,
  input  T                     value_i,
  input  queue_t [Readers-1:0] index_i,
  output T [Readers-1:0]       value_o
);
  localparam int unsigned AddrW = $clog2(Depth);

  logic [$bits(T)-1:0] values[Depth];

  always_ff @(posedge clk_i) begin
    if (write_i) values[write_index_i[AddrW-1:0]] <= value_i;
  end

  for (genvar r = 0; r < Readers; r++) begin : gen_reader
    assign value_o[r] = values[index_i[r][AddrW-1:0]];
  end
endmodule
