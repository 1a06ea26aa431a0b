// First-in first-out queue in RAM. No combinational path crosses it.
// Latency 2, one item per cycle. It holds Depth items and one more in the output register.
module gw_stream_fifo #(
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
  localparam int unsigned AddrW = $clog2(Depth);

  if (Depth < 2 || Depth != 2 ** AddrW) begin : gen_bad_depth
    $error("gw_stream_fifo: Depth must be a power of two, 2 or more");
  end

  logic [AddrW-1:0] write_q, write_next;
  logic [AddrW-1:0] read_q, read_next;
  logic full_q, empty_q;
  logic push, fetch;

  assign in_ready_o = !full_q;
  assign push       = in_valid_i && !full_q;
  assign fetch      = !empty_q && (!out_valid_o || out_ready_i);
  assign write_next = write_q + 1'b1;
  assign read_next  = read_q + 1'b1;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      write_q     <= '0;
      read_q      <= '0;
      full_q      <= 1'b0;
      empty_q     <= 1'b1;
      out_valid_o <= 1'b0;
    end else begin
      if (push) write_q <= write_next;
      if (fetch) read_q <= read_next;
      if (push != fetch) begin
        full_q  <= push && write_next == read_q;
        empty_q <= fetch && read_next == write_q;
      end
      out_valid_o <= fetch || (out_valid_o && !out_ready_i);
    end
  end

  gw_ram #(.T(T), .Depth(Depth)) u_ram (
    .clk_i,
    .we_i   (push),
    .waddr_i(write_q),
    .wdata_i(in_data_i),
    .re_i   (fetch),
    .raddr_i(read_q),
    .rdata_o(out_data_o)
  );
endmodule
