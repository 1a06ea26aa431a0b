// A query is allowed exactly if the region that was last written under its key's index, or the
// window, grants every byte of it. Ranges are compared at a width in which no sum can wrap.
module gw_region_check_proof
  import gw_hca_pkg::*;
#(
  parameter  int unsigned NumRegions = 16,
  localparam int unsigned IndexW     = $clog2(NumRegions)
) (
  input logic          clk_i,
  input logic [31:0]   any_key_i,
  input logic          set_region_i,
  input region_t       region_i,
  input windows_t      windows_i,
  input logic          valid_i,
  input region_query_t query_i
);
  typedef logic [65:0] wide_t;

  logic              rst_i, valid_o, allowed_o;
  logic [31:0]       key;  // the one whose entries are followed; it stands for all
  logic [IndexW-1:0] index;
  position_t         position_o;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_proof_choice #(.T(logic [31:0])) u_key (.any_i(any_key_i), .chosen_o(key), .*);
  gw_region_check #(.NumRegions(NumRegions)) u_check (
    .tag_i         (1'b0),
    .tag_o         (),
    .names_window_o(),
    .*
  );

  // ---- The entries, as they were last written

  region_t region_q;
  window_t window_q;
  logic    sets_region, sets_window, knows_region_q, knows_window_q;

  assign index       = key[KeyTagW+:IndexW];
  assign sets_region = set_region_i && region_i.key[KeyTagW+:IndexW] == index;
  assign sets_window = windows_i.binds && window_of(windows_i.window.range.key) == window_of(key);

  always_ff @(posedge clk_i) begin
    if (sets_region) region_q <= region_i;
    if (sets_window) window_q <= windows_i.window;
    knows_region_q <= !rst_i && (knows_region_q || sets_region);
    knows_window_q <= !rst_i && (knows_window_q || sets_window);
  end

  // ---- What a query should be told

  typedef struct packed {
    logic      is_followed;
    logic      by_region;
    logic      by_window;
    logic      wraps;
    position_t position;
  } verdict_t;

  region_query_t  query_q;
  region_t        asked_region_q;
  window_t        asked_window_q;
  logic           is_followed_q, region_entitles, window_entitles;
  logic [2:0]     valid_q;
  verdict_t       verdict;
  verdict_t [1:0] verdicts_q;

  function automatic logic entitles(region_t range);
    return range.is_used && range.key == query_q.key && range.pd == query_q.pd
        && (query_q.access & ~range.access) == '0;
  endfunction

  function automatic logic contains(region_t range);
    return range.first <= query_q.address
        && wide_t'(query_q.address) + wide_t'(query_q.length) <= wide_t'(range.limit);
  endfunction

  function automatic position_t position_in(logic [31-PageShift:0] page_delta);
    return {query_q.address[31:PageShift] + page_delta, query_q.address[PageShift-1:0]};
  endfunction

  always_comb begin
    region_entitles = entitles(asked_region_q);
    window_entitles = entitles(asked_window_q.range) && query_q.is_remote
        && asked_window_q.qpn == query_q.qpn
        && windows_i.is_bound[window_of(key)] && windows_i.has_region[window_of(key)];

    verdict.is_followed = is_followed_q;
    verdict.by_region   = region_entitles && contains(asked_region_q);
    verdict.by_window   = !region_entitles && window_entitles && contains(asked_window_q.range);
    verdict.wraps       = region_entitles && query_q.address > ~64'(query_q.length);
    verdict.position =
        position_in(region_entitles ? asked_region_q.page_delta : asked_window_q.range.page_delta);
  end

  always_ff @(posedge clk_i) begin
    {query_q, asked_region_q, asked_window_q} <= {query_i, region_q, window_q};
    // A read of the entry that is being written is undefined.
    is_followed_q <= !rst_i && valid_i && query_i.key == key
        && knows_region_q && knows_window_q && !sets_region && !sets_window;
    verdicts_q <= rst_i ? '0 : {verdicts_q[0], verdict};
    valid_q    <= rst_i ? '0 : {valid_q[1:0], valid_i};
  end

  verdict_t due;

  assign due = verdicts_q[1];

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      answers_each_query : assert (valid_o == valid_q[2]);
      // These two let the induction see into the tables.
      keeps_the_region : assert (!knows_region_q || u_check.u_regions.words[index] == region_q);
      keeps_the_window :
      assert (!knows_window_q || u_check.u_windows.words[window_of(key)] == window_q);
    end

    if (!rst_i && due.is_followed) begin
      allows_just_what_is_granted : assert (allowed_o == (due.by_region || due.by_window));
      finds_the_page : assert (!allowed_o || position_o == due.position);

      allows_by_a_region : cover (due.by_region && key != '0);
      allows_by_a_window : cover (due.by_window);
      refuses_a_range_that_wraps : cover (due.wraps && !allowed_o);
    end
  end
endmodule
