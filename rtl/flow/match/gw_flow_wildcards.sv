// N wildcard rules in registers, all compared at once. The best match follows two edges after the
// key: the first with sample_i, the second with choose_i.
//
// Only the comparison is sampled, so a removed rule keeps its rank and step until no lookup that
// began before is left.
module gw_flow_wildcards import gw_flow_pkg::*; #(
  parameter int unsigned KeyW     = FullKeyW,
  parameter int unsigned FirstWay = 0,
  parameter int unsigned N        = 16
) (
  input  logic            clk_i,
  input  command_t        command_i,
  input  match_t          entry_i,
  input  logic [KeyW-1:0] entry_key_i,
  input  logic            sample_i,
  input  logic [KeyW-1:0] key_i,
  input  logic            choose_i,
  output match_t          match_o
);
  logic [KeyW-1:0] masks_q[N], keys_q[N];
  match_t entries_q[N], candidates[N];
  logic [N-1:0] hits_q;

  always_ff @(posedge clk_i) begin
    for (int unsigned i = 0; i < N; i++) begin
      if (sample_i) begin
        hits_q[i] <= 1'b0;
        if (entries_q[i].hit) hits_q[i] <= (key_i & masks_q[i]) == keys_q[i];
      end
      if (command_i.way == 8'(FirstWay + i)) begin
        if (command_i.write_mask) masks_q[i] <= entry_key_i;
        if (command_i.write_entry) keys_q[i] <= entry_key_i;
        if (command_i.write_entry) entries_q[i] <= entry_i;
      end
      if (command_i.sweep) entries_q[i].hit <= 1'b0;
    end
  end

  always_comb begin
    candidates = entries_q;
    for (int unsigned i = 0; i < N; i++) candidates[i].hit = hits_q[i];
  end

  gw_flow_best #(.N(N)) u_best (
    .clk_i,
    .advance_i(choose_i),
    .matches_i(candidates),
    .best_o   (match_o)
  );
endmodule
