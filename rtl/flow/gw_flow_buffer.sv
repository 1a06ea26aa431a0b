// The frame buffer: written a beat at a time, and read as one beat from any even byte address.
//
// Even and odd beats lie in two RAMs, so a read that straddles two beats takes one cycle.
// Latency 1, and data_o holds until the next read.
module gw_flow_buffer #(
  parameter  int unsigned DataW     = 64,
  parameter  int unsigned Bytes     = 16384,
  localparam int unsigned ByteAddrW = $clog2(Bytes),
  localparam int unsigned SkewW     = $clog2(DataW / 8),
  localparam int unsigned AddrW     = ByteAddrW - SkewW
) (
  input  logic                 clk_i,
  input  logic                 store_i,
  input  logic [AddrW-1:0]     store_address_i,
  input  logic [DataW-1:0]     store_data_i,
  input  logic                 read_i,
  input  logic [ByteAddrW-1:1] read_address_i,
  output logic [DataW-1:0]     data_o
);
  logic [1:0][DataW-1:0] beats;
  logic [AddrW-2:0] pair;
  logic [SkewW:1] skew_q;  // in words, from the start of the even beat

  assign pair = read_address_i[ByteAddrW-1:SkewW+1];

  for (genvar odd = 0; odd < 2; odd++) begin : gen_bank
    logic wraps;  // the read starts in the odd beat, and ends in the next pair
    assign wraps = odd == 0 && read_address_i[SkewW];

    gw_ram #(.T(logic [DataW-1:0]), .Depth(2 ** (AddrW - 1))) u_ram (
      .clk_i,
      .we_i   (store_i && store_address_i[0] == 1'(odd)),
      .waddr_i(store_address_i[AddrW-1:1]),
      .wdata_i(store_data_i),
      .re_i   (read_i),
      .raddr_i(pair + (AddrW - 1)'(wraps)),
      .rdata_o(beats[odd])
    );
  end

  always_ff @(posedge clk_i) begin
    if (read_i) skew_q <= read_address_i[SkewW:1];
  end

  assign data_o = DataW'({beats[0], beats[1], beats[0]} >> {skew_q, 4'd0});
endmodule
