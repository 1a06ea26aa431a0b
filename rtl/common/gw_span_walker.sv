// Cuts a span of bytes at every multiple of BlockBytes: into bus beats, or into bursts.
//
// Each piece is bytes [from, to) of one block. An empty span gives one piece with from == to.
// Latency 1, one piece per cycle, and no idle cycle between spans. Every output but out_to_o
// comes straight from a register.
module gw_span_walker #(
  parameter  int unsigned BlockBytes = 8,
  parameter  int unsigned BlockW     = 4,  // bits of a block's number
  parameter  int unsigned LengthW    = 8,
  parameter  type         UserT      = logic,
  localparam int unsigned OffsetW    = $clog2(BlockBytes)
) (
  input  logic                      clk_i,
  input  logic                      rst_i,
  input  logic                      in_valid_i,
  output logic                      in_ready_o,
  input  logic [BlockW+OffsetW-1:0] in_start_i,
  input  logic [LengthW-1:0]        in_length_i,
  input  UserT                      in_user_i,
  output logic                      out_valid_o,
  input  logic                      out_ready_i,
  output logic [BlockW-1:0]         out_block_o,
  output logic [OffsetW-1:0]        out_from_o,
  output logic [OffsetW:0]          out_to_o,
  output logic                      out_last_o,
  output UserT                      out_user_o
);
  localparam int unsigned ReachW = (LengthW > OffsetW ? LengthW : OffsetW + 1) + 1;
  typedef logic [ReachW-1:0] reach_t;
  localparam reach_t Block = reach_t'(BlockBytes);

  reach_t reach_q, reach_d;  // from the start of the current block to the end of the span

  assign in_ready_o = !out_valid_o || (out_ready_i && out_last_o);
  assign out_to_o   = (OffsetW + 1)'(out_last_o ? reach_q : Block);
  assign reach_d    = reach_t'(in_start_i[OffsetW-1:0]) + reach_t'(in_length_i);

  always_ff @(posedge clk_i) begin
    if (rst_i) out_valid_o <= 1'b0;
    else if (in_ready_o) out_valid_o <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      {out_block_o, out_from_o} <= in_start_i;
      out_user_o                <= in_user_i;
      reach_q                   <= reach_d;
      out_last_o                <= reach_d <= Block;
    end else if (out_ready_i) begin
      out_block_o <= out_block_o + 1'b1;
      out_from_o  <= '0;
      reach_q     <= reach_q - Block;
      out_last_o  <= reach_q <= 2 * Block;
    end
  end
endmodule
