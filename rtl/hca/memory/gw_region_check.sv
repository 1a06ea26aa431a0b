// Checks a key against the tables of regions and windows, and finds the address's place in the page
// table. Each user has its own copy of the tables. Latency 3, one query per cycle, no stalls.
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
  input  windows_t      windows_i,
  input  logic          valid_i,
  input  region_query_t query_i,
  input  tag_t          tag_i,
  output logic          valid_o,
  output logic          allowed_o,
  output logic          names_window_o,  // one that is bound, through the query's QP
  output position_t     position_o,
  output tag_t          tag_o
);
  localparam int unsigned IndexW = $clog2(NumRegions);

  // The entry that the key names, and the query's range.
  typedef struct packed {
    logic                  is_entitled;
    logic                  names_window;
    logic [63:0]           address;
    logic [64:0]           limit;  // one bit wider than an address, so that a range cannot wrap
    logic [63:0]           granted_first;
    logic [64:0]           granted_limit;
    logic [31-PageShift:0] page_delta;
  } partial_t;

  region_t       region;
  window_t       window;
  region_query_t query_q;
  partial_t      partial_d, partial_q;
  tag_t [1:0]    tags_q;
  logic [1:0]    valid_q;
  logic          region_entitles, window_entitles;

  function automatic logic is_named(logic [31:0] key, pd_t pd);
    return key == query_q.key && pd == query_q.pd;
  endfunction

  function automatic logic grants(logic [7:0] access);
    return (access & query_q.access) == query_q.access;
  endfunction

  gw_ram #(.T(region_t), .Depth(NumRegions)) u_regions (
    .clk_i,
    .we_i   (set_region_i),
    .waddr_i(region_i.key[KeyTagW+:IndexW]),
    .wdata_i(region_i),
    .re_i   (valid_i),
    .raddr_i(query_i.key[KeyTagW+:IndexW]),
    .rdata_o(region)
  );

  gw_ram #(.T(window_t), .Depth(NumWindows)) u_windows (
    .clk_i,
    .we_i   (windows_i.binds),
    .waddr_i(window_of(windows_i.window.range.key)),
    .wdata_i(windows_i.window),
    .re_i   (valid_i),
    .raddr_i(window_of(query_i.key)),
    .rdata_o(window)
  );

  always_comb begin
    partial_d.names_window = query_q.is_remote && windows_i.is_bound[window_of(query_q.key)]
        && is_named(window.range.key, window.range.pd) && window.qpn == query_q.qpn;

    region_entitles = region.is_used && is_named(region.key, region.pd) && grants(region.access);
    window_entitles = partial_d.names_window && window.range.is_used
        && windows_i.has_region[window_of(query_q.key)] && grants(window.range.access);

    partial_d.is_entitled   = region_entitles || window_entitles;
    partial_d.address       = query_q.address;
    partial_d.limit         = 65'(query_q.address) + 65'(query_q.length);
    partial_d.granted_first = region_entitles ? region.first : window.range.first;
    partial_d.granted_limit = region_entitles ? region.limit : window.range.limit;
    partial_d.page_delta    = region_entitles ? region.page_delta : window.range.page_delta;
  end

  always_ff @(posedge clk_i) begin
    query_q   <= query_i;
    partial_q <= partial_d;
    allowed_o      <= partial_q.is_entitled && partial_q.address >= partial_q.granted_first
        && partial_q.limit <= partial_q.granted_limit;
    names_window_o <= partial_q.names_window;
    position_o     <= position_t'(partial_q.address) + {partial_q.page_delta, PageShift'(0)};
    tags_q         <= {tags_q[0], tag_i};
    tag_o          <= tags_q[1];
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) {valid_o, valid_q} <= '0;
    else {valid_o, valid_q} <= {valid_q, valid_i};
  end
endmodule
