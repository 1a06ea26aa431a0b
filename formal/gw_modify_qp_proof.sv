// MODIFY_QP succeeds only for the transitions of the verbs' table, and is refused as a bad
// transition only for the others. All its other arguments are free.
module gw_modify_qp_proof
  import gw_hca_abi_pkg::*;
  import gw_host_pkg::*;
(
  input logic        clk_i,
  input mailbox_t    mailbox_i,
  input findings_t   findings_i,
  input logic [64:0] region_limit_i
);
  logic            rst_i, is_listed_q, exists_q;
  logic [2:0]      from_q, to_q;
  modify_qp_args_t modify;
  command_result_e result;

  gw_proof_reset u_reset (.clk_i, .rst_o(rst_i));
  gw_command_check u_check (.opcode_i(8'(CommandModifyQp)), .result_o(result), .*);

  assign modify = mailbox_i[$bits(modify)-1:0];

  function automatic logic is_listed(logic [2:0] from, logic [2:0] to);
    return to inside {QpStateReset, QpStateErr} || {from, to} inside {
      {QpStateReset, QpStateInit},
      {QpStateInit, QpStateInit},
      {QpStateInit, QpStateRtr},
      {QpStateRtr, QpStateRts},
      {QpStateRts, QpStateRts},
      {QpStateRts, QpStateSqd},
      {QpStateSqd, QpStateSqd},
      {QpStateSqd, QpStateRts},
      {QpStateSqe, QpStateRts}
    };
  endfunction

  always_ff @(posedge clk_i) begin
    is_listed_q    <= is_listed(findings_i.qp_state, modify.state);
    exists_q       <= findings_i.qp_exists;
    {from_q, to_q} <= {findings_i.qp_state, modify.state};

    if (!rst_i) begin
      needs_a_qp : assert (exists_q == (result != CommandResultNotFound));
      follows_the_table :
      assert (!exists_q || is_listed_q == (result != CommandResultBadTransition));

      connects : cover (result == CommandResultOk && from_q == QpStateInit && to_q == QpStateRtr);
      recovers : cover (result == CommandResultOk && from_q == QpStateSqe && to_q == QpStateRts);
      refuses : cover (result == CommandResultBadTransition);
    end
  end
endmodule
