// Memory with one write port and one registered read port. The contents are not reset.
//
// rdata_o changes one cycle after re_i and holds until the next read. Block RAM leaves a read of
// the address being written undefined. With Forward that read returns the new value. Without it
// the result must not be used, and simulation inverts it so that a design which does is caught.
module gw_ram #(
  parameter  type         T       = logic,
  parameter  int unsigned Depth   = 16,
  parameter  bit          Forward = 1'b0,
  localparam int unsigned AddrW   = Depth > 1 ? $clog2(Depth) : 1
) (
  input  logic             clk_i,
  input  logic             we_i,
  input  logic [AddrW-1:0] waddr_i,
  input  T                 wdata_i,
  input  logic             re_i,
  input  logic [AddrW-1:0] raddr_i,
  output T                 rdata_o
);
  typedef logic [$bits(T)-1:0] word_t;

  (* no_rw_check *) word_t words[Depth];
  word_t read_q;

  always_ff @(posedge clk_i) begin
    if (we_i) words[waddr_i] <= wdata_i;
  end

  always_ff @(posedge clk_i) begin
    if (re_i) read_q <= words[raddr_i];
`ifndef SYNTHESIS
    if (re_i && we_i && raddr_i == waddr_i) read_q <= ~words[raddr_i];
`endif
  end

  if (Forward) begin : gen_forward
    logic  collided_q;
    word_t written_q;

    always_ff @(posedge clk_i) begin
      if (re_i) begin
        collided_q <= we_i && raddr_i == waddr_i;
        written_q  <= wdata_i;
      end
    end

    assign rdata_o = T'(collided_q ? written_q : read_q);
  end else begin : gen_plain
    assign rdata_o = T'(read_q);
  end
endmodule
