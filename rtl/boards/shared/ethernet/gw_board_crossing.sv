// A queue of 16 items between two unrelated clocks, with Gray-coded pointers.
//
// The resets must overlap: each side leaves reset only after the other's has had a clock edge.
module gw_board_crossing #(
  parameter type T = logic
) (
  input  logic in_clk_i,
  input  logic in_rst_i,
  input  logic in_valid_i,
  output logic in_ready_o,
  input  T     in_data_i,
  input  logic out_clk_i,
  input  logic out_rst_i,
  output logic out_valid_o,
  input  logic out_ready_i,
  output T     out_data_o
);
  localparam int unsigned AddrW = 4;
  typedef logic [AddrW:0] pointer_t;
  localparam pointer_t OneLapInGray = {2'b11, {(AddrW - 1){1'b0}}};

  function automatic pointer_t gray(pointer_t pointer);
    return pointer ^ (pointer >> 1);
  endfunction

  logic [$bits(T)-1:0] items[2**AddrW];
  pointer_t write_q, write_gray_q, write_seen, read_q, read_gray_q, read_seen;

  assign in_ready_o = (write_gray_q ^ read_seen) != OneLapInGray;

  always_ff @(posedge in_clk_i) begin
    if (in_valid_i && in_ready_o) begin
      items[write_q[AddrW-1:0]] <= in_data_i;
      write_q                   <= write_q + 1'b1;
      write_gray_q              <= gray(write_q + 1'b1);
    end
    if (in_rst_i) {write_q, write_gray_q} <= '0;
  end

  // An item is offered no sooner than a cycle after the one before it went. That halves the rate,
  // and keeps out_ready_i away from the wide register.
  always_ff @(posedge out_clk_i) begin
    if (!out_valid_o) out_data_o <= T'(items[read_q[AddrW-1:0]]);
    out_valid_o <= out_valid_o ? !out_ready_i : read_gray_q != write_seen;
    if (out_valid_o && out_ready_i) begin
      read_q      <= read_q + 1'b1;
      read_gray_q <= gray(read_q + 1'b1);
    end
    if (out_rst_i) {read_q, read_gray_q, out_valid_o} <= '0;
  end

  gw_board_sync #(.T(pointer_t)) u_write (
    .clk_i(out_clk_i), .bits_i(write_gray_q), .bits_o(write_seen)
  );
  gw_board_sync #(.T(pointer_t)) u_read (
    .clk_i(in_clk_i), .bits_i(read_gray_q), .bits_o(read_seen)
  );
endmodule
