// Frame and byte counters in RAM. One count per cycle, to any index or always the same.
//
// A read or a clear takes the cycle of a count, so the user must not ask for both at once.
// value_o holds the counter in the cycle after read_i.
module gw_flow_counters import gw_flow_pkg::*; #(
  parameter  int unsigned Depth = 16,
  localparam int unsigned AddrW = $clog2(Depth)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             count_i,
  input  logic [AddrW-1:0] count_index_i,
  input  pos_t             count_bytes_i,
  input  logic             read_i,
  input  logic             clear_i,
  input  logic [AddrW-1:0] index_i,
  output count_t           value_o
);
  logic counting_q, clearing_q;
  logic [AddrW-1:0] index, index_q;
  pos_t   bytes_q;
  count_t updated;

  assign index = read_i || clear_i ? index_i : count_index_i;

  always_ff @(posedge clk_i) begin
    counting_q <= count_i && !rst_i;
    clearing_q <= clear_i && !rst_i;
    index_q    <= index;
    bytes_q    <= count_bytes_i;
  end

  assign updated.frames = clearing_q ? '0 : value_o.frames + 64'd1;
  assign updated.bytes  = clearing_q ? '0 : value_o.bytes + 64'(bytes_q);

  gw_ram #(.T(count_t), .Depth(Depth), .Forward(1'b1)) u_ram (
    .clk_i,
    .we_i   (counting_q || clearing_q),
    .waddr_i(index_q),
    .wdata_i(updated),
    .re_i   (count_i || read_i),
    .raddr_i(index),
    .rdata_o(value_o)
  );
endmodule
