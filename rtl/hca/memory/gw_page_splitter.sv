// Turns a piece of a region into one or two ranges of host memory, through its own copy of the
// page table. Latency 2, one range per cycle, in order.
module gw_page_splitter
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
#(
  parameter int unsigned NumPages = 512
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  setup_t     setup_i,
  input  logic       piece_valid_i,
  output logic       piece_ready_o,
  input  piece_t     piece_i,
  output logic       range_valid_o,
  input  logic       range_ready_i,
  output dma_range_t range_o,
  output logic       range_last_o
);
  localparam int unsigned IndexW = $clog2(NumPages);

  page_args_t      page_args;
  piece_t          piece_q, part_q;
  logic            piece_valid_q;
  logic            straddles_q;
  payload_length_t head_length_q;  // the bytes up to the end of the page
  payload_length_t head_length;
  page_t           page;
  logic            advance;

  assign page_args     = setup_i.args[$bits(page_args)-1:0];
  assign head_length   = payload_length_t'(1 << PageShift) - {1'b0, PageShift'(piece_i.position)};
  assign advance       = piece_valid_q && (!range_valid_o || range_ready_i);
  assign piece_ready_o = !piece_valid_q || (advance && !straddles_q);

  always_ff @(posedge clk_i) begin
    if (piece_ready_o) begin
      piece_q       <= piece_i;
      straddles_q   <= piece_i.length > head_length;
      head_length_q <= head_length;
    end else if (advance) begin
      piece_q.position <= (piece_q.position | position_t'((1 << PageShift) - 1)) + 1'b1;
      piece_q.length   <= piece_q.length - head_length_q;
      straddles_q      <= 1'b0;
    end

    if (advance) begin
      part_q        <= piece_q;
      part_q.length <= straddles_q ? head_length_q : piece_q.length;
      part_q.last   <= piece_q.last && !straddles_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      piece_valid_q <= 1'b0;
      range_valid_o <= 1'b0;
    end else begin
      if (piece_ready_o) piece_valid_q <= piece_valid_i;
      range_valid_o <= advance || (range_valid_o && !range_ready_i);
    end
  end

  gw_ram #(.T(page_t), .Depth(NumPages)) u_pages (
    .clk_i,
    .we_i   (setup_i.set_page),
    .waddr_i(IndexW'(page_args.index)),
    .wdata_i(page_args.address[63:PageShift]),
    .re_i   (advance),
    .raddr_i(piece_q.position[PageShift+:IndexW]),
    .rdata_o(page)
  );

  assign range_o.addr = {part_q.is_direct ? part_q.direct_page : page, PageShift'(part_q.position)};
  assign range_o.length = dma_length_t'(part_q.length);
  assign range_last_o = part_q.last;

  logic unused_fields;
  assign unused_fields = ^{setup_i, page_args};
endmodule
