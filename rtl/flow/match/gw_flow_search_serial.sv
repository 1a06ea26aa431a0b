// Searches one way per cycle with a single comparator, for small devices. Masks and entries are
// all in RAM.
//
// The user holds key_i from restart_i until done_o, which follows after the number of ways plus 4
// cycles. A table write in between starts the search again, so it never sees half a change.
module gw_flow_search_serial import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_search_pkg::*; #(
  parameter int unsigned KeyW         = OuterKeyW,
  parameter int unsigned ExactWays    = 4,
  parameter int unsigned Rows         = 64,
  parameter int unsigned WildcardWays = 16
) (
  input  logic            clk_i,
  input  command_t        command_i,
  input  table_entry_t    entry_i,
  input  logic [KeyW-1:0] entry_key_i,
  input  logic            restart_i,
  input  logic [KeyW-1:0] key_i,
  output logic            done_o,
  output match_t          match_o
);
  localparam int unsigned Ways = ExactWays + WildcardWays;
  localparam int unsigned Depth = ExactWays * Rows + WildcardWays;
  localparam int unsigned RowW = $clog2(Rows);
  localparam int unsigned AddrW = $clog2(Depth);

  // A way is probed in these cycles, counted from the read of its mask.
  localparam int unsigned ReadEntry = 2;
  localparam int unsigned Choose = 4;

  typedef logic [KeyW-1:0] key_t;

  typedef struct packed {
    match_t match;
    key_t   key;
  } row_t;

  function automatic logic [AddrW-1:0] address_of(logic [7:0] way, logic [RowW-1:0] row);
    if (way < 8'(ExactWays)) return AddrW'({way, row});
    return AddrW'(way) + AddrW'(ExactWays * Rows - ExactWays);
  endfunction

  logic [7:0] cycle_q, probed_way;
  logic [ExactWays-1:0][RowW-1:0] rows;
  logic [AddrW-1:0] write_address;
  key_t mask, masked_q, compared_q;
  row_t row, written;
  match_t candidate_q;
  logic changed;

  assign changed    = command_i.sweep || command_i.write_entry || command_i.write_mask;
  assign done_o     = cycle_q == 8'(Ways + Choose);
  assign probed_way = cycle_q - 8'(ReadEntry);

  always_ff @(posedge clk_i) begin
    if (restart_i || changed) cycle_q <= '0;
    else if (!done_o) cycle_q <= cycle_q + 1'b1;
  end

  // Deeper than it need be: so wide a RAM would otherwise be built from thousands of LUTs.
  gw_ram #(.T(key_t), .Depth(2 ** $bits(command_i.way))) u_masks (
    .clk_i,
    .we_i   (command_i.write_mask),
    .waddr_i(command_i.way),
    .wdata_i(entry_key_i),
    .re_i   (cycle_q < 8'(Ways)),
    .raddr_i(cycle_q),
    .rdata_o(mask)
  );

  gw_flow_rows #(.KeyW(KeyW), .RowW(RowW), .Ways(ExactWays)) u_rows (
    .masked_key_i(masked_q),
    .rows_o      (rows)
  );

  always_comb begin
    written       = {match_of(entry_i), entry_key_i};
    write_address = address_of(command_i.way, command_i.index[RowW-1:0]);
    if (command_i.sweep) begin
      written.match.hit = 1'b0;
      write_address     = command_i.index[AddrW-1:0];
    end
  end

  gw_ram #(.T(row_t), .Depth(2 ** AddrW)) u_entries (
    .clk_i,
    .we_i   (command_i.sweep || command_i.write_entry),
    .waddr_i(write_address),
    .wdata_i(written),
    .re_i   (!done_o),
    .raddr_i(address_of(probed_way, rows[probed_way[$clog2(ExactWays)-1:0]])),
    .rdata_o(row)
  );

  always_ff @(posedge clk_i) begin
    if (!done_o) begin
      masked_q        <= key_i & mask;
      compared_q      <= masked_q;
      candidate_q     <= row.match;
      candidate_q.hit <= row.match.hit && row.key == compared_q;
      match_o         <= better(match_o, candidate_q);
      if (cycle_q < 8'(Choose)) match_o.hit <= 1'b0;
    end
  end
endmodule
