// N wildcard rules in registers, all compared at once. The best match follows two edges after the
// key: the first with sample_i, the second with choose_i.
//
// Only the comparison is sampled, so a removed rule keeps its rank and step until no lookup that
// began before is left.
module gw_flow_wildcards import gw_flow_pkg::*; #(
  parameter int unsigned KeyW = FullKeyW,
  parameter int unsigned N    = 16
) (
  input  logic            clk_i,
  input  command_t        command_i,
  input  logic [N-1:0]    addressed_i,  // the rule that the command names
  input  match_t          entry_i,
  input  logic [KeyW-1:0] entry_key_i,
  input  logic            sample_i,
  input  logic [KeyW-1:0] key_i,
  input  logic            choose_i,
  output match_t          match_o
);
  match_t candidates[N];

  // Not an array in a loop, which synthesis would take for a RAM with N ports.
  for (genvar i = 0; i < N; i++) begin : gen_rule
    logic [KeyW-1:0] mask_q, key_q;
    match_t entry_q;
    logic hit_q;

    always_ff @(posedge clk_i) begin
      if (sample_i) begin
        hit_q <= 1'b0;
        if (entry_q.hit) hit_q <= (key_i & mask_q) == key_q;
      end
      if (addressed_i[i]) begin
        if (command_i.write_mask) mask_q <= entry_key_i;
        if (command_i.write_entry) key_q <= entry_key_i;
        if (command_i.write_entry) entry_q <= entry_i;
      end
      if (command_i.sweep) entry_q.hit <= 1'b0;
    end

    always_comb begin
      candidates[i]     = entry_q;
      candidates[i].hit = hit_q;
    end
  end

  gw_flow_best #(.N(N)) u_best (
    .clk_i,
    .advance_i(choose_i),
    .matches_i(candidates),
    .best_o   (match_o)
  );
endmodule
