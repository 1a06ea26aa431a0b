// The best of N matches, by a tree of comparisons. Latency 1.
module gw_flow_best import gw_flow_pkg::*, gw_flow_search_pkg::*; #(
  parameter int unsigned N = 2
) (
  input  logic   clk_i,
  input  logic   advance_i,
  input  match_t matches_i[N],
  output match_t best_o
);
  // Node i has the children 2i and 2i + 1.
  function automatic match_t winner();
    match_t nodes[1:2*N-1];
    for (int unsigned i = 0; i < N; i++) nodes[N+i] = matches_i[i];
    for (int unsigned i = N - 1; i >= 1; i--) nodes[i] = better(nodes[2*i], nodes[2*i+1]);
    return nodes[1];
  endfunction

  always_ff @(posedge clk_i) begin
    if (advance_i) best_o <= winner();
  end
endmodule
