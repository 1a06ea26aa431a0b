// Round-robin choice among N requests. Combinational from req_i to the grant.
//
// ready_i says that the grant is taken this cycle, which gives the winner the lowest priority.
// Until then the grant stays with the same requester, for as long as it keeps requesting.
module gw_rr_arbiter #(
  parameter  int unsigned N      = 2,
  localparam int unsigned IndexW = N > 1 ? $clog2(N) : 1
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  logic [N-1:0]      req_i,
  input  logic              ready_i,
  output logic              valid_o,
  output logic [N-1:0]      grant_o,  // one-hot, or zero without a request
  output logic [IndexW-1:0] index_o
);
  logic [N-1:0] ahead_q;  // requesters whose turn comes before the order wraps around
  logic [N-1:0] candidates;
  logic [N-1:0] from_winner;  // the winner and everyone above it

  assign valid_o    = |req_i;
  assign candidates = |(req_i & ahead_q) ? req_i & ahead_q : req_i;
  assign grant_o    = from_winner & ~(from_winner << 1);

  always_comb begin
    from_winner = '0;
    index_o     = '0;
    for (int i = N - 1; i >= 0; i--) begin
      if (candidates[i]) begin
        from_winner = {N{1'b1}} << i;
        index_o     = IndexW'(i);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) ahead_q <= '1;
    else if (valid_o) ahead_q <= ready_i ? from_winner << 1 : from_winner;
  end
endmodule
