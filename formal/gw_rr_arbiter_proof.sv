// The round-robin arbiter grants one requester, keeps a grant until it is taken, and passes over
// nobody more often than there are other requesters.
module gw_rr_arbiter_proof #(
  parameter  int unsigned N      = 4,
  localparam int unsigned IndexW = N > 1 ? $clog2(N) : 1
) (
  input logic         clk_i,
  input logic [N-1:0] req_i,
  input logic         ready_i
);
  logic              rst_i, valid_o;
  logic [N-1:0]      grant_o, untaken_q;
  logic [IndexW-1:0] index_o;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_rr_arbiter #(.N(N)) u_arbiter (.*);

  always_ff @(posedge clk_i) begin
    untaken_q <= rst_i || ready_i ? '0 : grant_o;
    if (!rst_i) begin
      serves_any_request : assert (valid_o == (req_i != '0));
      grants_the_index_alone : assert (grant_o == N'(valid_o) << index_o);
      grants_a_requester : assert ((grant_o & ~req_i) == '0);
      keeps_its_grant : assert ((untaken_q & req_i) == '0 || grant_o == untaken_q);

      repeats_a_grant : cover (untaken_q[N-1] && req_i == '1);
    end
  end

  for (genvar i = 0; i < N; i++) begin : gen_requester
    logic [IndexW:0] passed_q;

    always_ff @(posedge clk_i) begin
      if (rst_i || !req_i[i] || (grant_o[i] && ready_i)) passed_q <= '0;
      else if (ready_i) passed_q <= passed_q + 1'b1;

      if (!rst_i) begin
        is_fair : assert (passed_q < N);
        waits_for_all_others : cover (passed_q == N - 1 && grant_o[i]);
      end
    end
  end
endmodule
