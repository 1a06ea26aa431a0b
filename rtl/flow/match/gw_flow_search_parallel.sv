// Searches every way at once: one key per cycle, and its match three advances later.
//
// All ways are sampled on the same edge, so a key sees the tables either before or after any one
// write. The user does not advance in the cycle of a command.
module gw_flow_search_parallel import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_search_pkg::*; #(
  parameter int unsigned KeyW         = FullKeyW,
  parameter int unsigned ExactWays    = 4,
  parameter int unsigned Rows         = 64,
  parameter int unsigned WildcardWays = 16
) (
  input  logic            clk_i,
  input  command_t        command_i,
  input  table_entry_t    entry_i,
  input  logic [KeyW-1:0] entry_key_i,
  input  logic            advance_i,
  input  logic            valid_i,
  input  logic [KeyW-1:0] key_i,
  output match_t          match_o
);
  localparam int unsigned RowW = $clog2(Rows);
  localparam int unsigned Heat = 16;  // wildcard rules in one first round of comparisons
  localparam int unsigned Heats = WildcardWays / Heat;

  if (WildcardWays % Heat != 0) begin : gen_bad_wildcards
    $error("gw_flow_search_parallel: WildcardWays must be a multiple of 16");
  end

  typedef logic [KeyW-1:0] key_t;

  typedef struct packed {
    match_t match;
    key_t   key;
  } row_t;

  key_t   key_q;
  match_t written;
  match_t finalists[ExactWays+Heats];
  logic sample, sampled_q;

  assign sample  = advance_i && valid_i;
  assign written = command_i.sweep ? '0 : match_of(entry_i);

  always_ff @(posedge clk_i) begin
    if (sample) key_q <= key_i;
    if (advance_i) sampled_q <= valid_i;
  end

  for (genvar w = 0; w < ExactWays; w++) begin : gen_exact
    key_t mask_q;
    row_t row;
    match_t match_q;
    logic [RowW-1:0] row_number;

    gw_flow_rows #(.KeyW(KeyW), .RowW(RowW), .FirstWay(w)) u_rows (
      .masked_key_i(key_i & mask_q),
      .rows_o      (row_number)
    );

    gw_ram #(.T(row_t), .Depth(Rows)) u_rows_ram (
      .clk_i,
      .we_i   (command_i.sweep || (command_i.write_entry && command_i.way == w)),
      .waddr_i(command_i.index[RowW-1:0]),
      .wdata_i({written, entry_key_i}),
      .re_i   (sample),
      .raddr_i(row_number),
      .rdata_o(row)
    );

    always_ff @(posedge clk_i) begin
      if (command_i.write_mask && command_i.way == w) mask_q <= entry_key_i;
      if (advance_i && sampled_q) begin
        match_q     <= row.match;
        match_q.hit <= row.match.hit && row.key == (key_q & mask_q);
      end
    end

    assign finalists[w] = match_q;
  end

  for (genvar h = 0; h < Heats; h++) begin : gen_heat
    logic [Heat-1:0] addressed;

    for (genvar i = 0; i < Heat; i++) begin : gen_addressed
      assign addressed[i] = command_i.way == 8'(ExactWays + Heat * h + i);
    end

    gw_flow_wildcards #(.KeyW(KeyW), .N(Heat)) u_wildcards (
      .clk_i,
      .command_i,
      .addressed_i(addressed),
      .entry_i    (written),
      .entry_key_i,
      .sample_i   (sample),
      .key_i,
      .choose_i   (advance_i && sampled_q),
      .match_o    (finalists[ExactWays+h])
    );
  end

  gw_flow_best #(.N(ExactWays + Heats)) u_final (
    .clk_i,
    .advance_i,
    .matches_i(finalists),
    .best_o   (match_o)
  );
endmodule
