// Knows which keys the table of regions holds, and forms the entry that a command writes there.
// Its outputs follow its inputs by one cycle.
module gw_region_directory
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter  int unsigned NumRegions = 16,
  localparam int unsigned IndexW = $clog2(NumRegions)
) (
  input  logic clk_i,
  /* verilator lint_off UNUSEDSIGNAL */  // reserved bits, and those of a page beyond any table
  input  region_args_t args_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic              registers_i,  // else the entry is a free one
  input  logic              clears_i,     // a free entry for clear_index_i, whatever the arguments
  input  logic [IndexW-1:0] clear_index_i,
  input  logic              look_up_i,
  input  logic              write_i,      // region_o is written in this cycle
  output region_t           region_o,
  output logic              is_used_o,
  output logic              exists_o
);
  localparam int unsigned PageIndexW = $bits(region_o.page_delta);

  typedef struct packed {
    logic        is_used;
    logic [31:0] key;
  } entry_t;

  entry_t entry;

  always_ff @(posedge clk_i) begin
    region_o.is_used    <= registers_i && !clears_i;
    region_o.key        <= args_i.key;
    region_o.first      <= args_i.address;
    region_o.limit      <= 65'(args_i.address) + 65'(args_i.length);
    region_o.page_delta <= PageIndexW'(args_i.first_page) - args_i.address[PageShift+:PageIndexW];
    region_o.pd         <= args_i.pd;
    region_o.access     <= args_i.access;
    if (clears_i) region_o.key[KeyTagW+:IndexW] <= clear_index_i;
  end

  gw_ram #(.T(entry_t), .Depth(NumRegions)) u_entries (
    .clk_i,
    .we_i   (write_i),
    .waddr_i(region_o.key[KeyTagW+:IndexW]),
    .wdata_i({region_o.is_used, region_o.key}),
    .re_i   (look_up_i),
    .raddr_i(args_i.key[KeyTagW+:IndexW]),
    .rdata_o(entry)
  );

  assign is_used_o = entry.is_used;
  assign exists_o  = entry.is_used && entry.key == args_i.key;
endmodule
