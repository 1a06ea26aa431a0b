// Checks a key against the table of memory regions, and finds the address's place in the page
// table. Each user has its own copy of the table. Latency 3, one query per cycle, no stalls.
module gw_region_check
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumRegions = 16,
  parameter type         tag_t      = logic  // travels with the query
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  logic          set_region_i,
  input  region_t       region_i,
  input  logic          valid_i,
  input  region_query_t query_i,
  input  tag_t          tag_i,
  output logic          valid_o,
  output logic          allowed_o,
  output position_t     position_o,
  output tag_t          tag_o
);
  localparam int unsigned IndexW = $clog2(NumRegions);

  typedef struct packed {
    logic        is_entitled;
    logic        starts_inside;
    logic [64:0] limit;  // one bit wider than an address, so that a range cannot wrap
    logic [64:0] region_limit;
    position_t   position;
  } partial_t;

  region_t       region;
  region_query_t query_q;
  partial_t      partial_d, partial_q;
  tag_t [1:0]    tags_q;
  logic [1:0]    valid_q;

  gw_ram #(.T(region_t), .Depth(NumRegions)) u_regions (
    .clk_i,
    .we_i   (set_region_i),
    .waddr_i(region_i.key[KeyTagW+:IndexW]),
    .wdata_i(region_i),
    .re_i   (valid_i),
    .raddr_i(query_i.key[KeyTagW+:IndexW]),
    .rdata_o(region)
  );

  always_comb begin
    partial_d.is_entitled = region.is_used && region.key == query_q.key && region.pd == query_q.pd
        && (region.access & query_q.access) == query_q.access;
    partial_d.starts_inside = query_q.address >= region.first;
    partial_d.limit         = 65'(query_q.address) + 65'(query_q.length);
    partial_d.region_limit  = region.limit;
    partial_d.position      = position_t'(query_q.address) + {region.page_delta, PageShift'(0)};
  end

  always_ff @(posedge clk_i) begin
    query_q    <= query_i;
    partial_q  <= partial_d;
    allowed_o  <= partial_q.is_entitled && partial_q.starts_inside
        && partial_q.limit <= partial_q.region_limit;
    position_o <= partial_q.position;
    tags_q     <= {tags_q[0], tag_i};
    tag_o      <= tags_q[1];
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) {valid_o, valid_q} <= '0;
    else {valid_o, valid_q} <= {valid_q, valid_i};
  end
endmodule
