// What one cycle at the head of a stage makes of a packet: a step of the rule that it hit, or the
// table's answer to a miss. Combinational, or with Slow one cycle late. While active_i is low the
// packet passes unchanged.
//
// The main table gives a frame its fate. In the others the packet arrives with a verdict, and keeps
// it unless a rule drops it.
module gw_flow_step import gw_flow_abi_pkg::*, gw_flow_pkg::*; #(
  parameter table_id_e Table = TableIdMain,
  parameter bit        Slow  = 1'b0
) (
  input  logic        clk_i,
  input  logic [31:0] acl_groups_i,
  input  logic        active_i,
  input  logic        hit_i,
  input  step_t       step_i,
  input  logic        within_rate_i,
  input  packet_t     packet_i,
  output packet_t     packet_o,
  output verdict_t    verdict_o,  // on what is sent on, if anything is
  output edit_e       edit_o,     // the one that is made
  output logic        ends_o,     // the packet is done with this lookup
  output logic        again_o     // and needs another one
);
  localparam bit IsAcl = is_acl(Table);

  packet_t edited;
  drop_cause_e edit_fault, fault;
  logic searching, runs, jumps;

  assign searching = active_i && packet_i.pending;
  assign runs      = searching && hit_i && !(IsAcl && packet_i.acl.fault != DropCauseNone);
  assign jumps     = !IsAcl && runs && step_i.fate == FateJump;
  assign edit_o    = runs ? edit_e'(step_i.edit) : EditNone;

  // What follows decides whether the whole stage advances, so with Slow it starts from registers.
  logic has_searched, has_run, has_jumped, has_sampled;

  gw_flow_cut #(.T(logic [3:0]), .Registered(Slow)) u_settled (
    .clk_i,
    .value_i({searching, runs, jumps, edit_o == EditSample}),
    .value_o({has_searched, has_run, has_jumped, has_sampled})
  );

  gw_flow_edit #(.Slow(Slow)) u_edit (
    .clk_i,
    .packet_i,
    .edit_i       (edit_o),
    .operand_i    (step_i.operand),
    .operand_sum_i(step_i.operand_sum),
    .within_rate_i,
    .packet_o     (edited),
    .fault_o      (edit_fault)
  );

  always_comb begin
    if (!has_run) fault = IsAcl && has_searched ? packet_i.acl.fault : DropCauseNone;
    else if (edit_fault != DropCauseNone) fault = edit_fault;
    else if (step_i.fate == FateDrop) fault = DropCauseRule;
    else if (has_jumped && packet_i.jumps == 3'(MaxLookups - 1)) fault = DropCauseJumpLoop;
    else fault = DropCauseNone;
  end

  logic [31:0] later_groups;

  assign later_groups = acl_groups_i & (~32'd1 << packet_i.acl.group);
  assign ends_o       = !has_run || step_i.last || fault != DropCauseNone;
  assign again_o      = IsAcl ? has_searched && ends_o && later_groups != '0
                              : has_jumped && fault == DropCauseNone;

  always_comb begin
    packet_o = edited;
    if (jumps) begin
      packet_o.group = step_i.target[7:0];
      packet_o.jumps = packet_i.jumps + 1'b1;
    end
    if (IsAcl && searching && again_o) begin
      packet_o.acl.group = lowest_group(later_groups);
      packet_o.acl.fault = fault;
    end
  end

  // ---- The verdict

  verdict_t stepped;
  logic [3:0] rss_choice;

  gw_flow_pick u_rss (
    .hash_i  (packet_i.frame.hash[7:0]),
    .count_i (step_i.target[4:0]),
    .choice_o(rss_choice)
  );

  always_comb begin
    stepped.fate   = fate_e'(step_i.fate);
    stepped.target = step_i.target;
    stepped.cause  = DropCauseNone;
    stepped.last   = step_i.last;
    stepped.encap = '{
      kind: tunnel_kind_e'(step_i.tunnel),
      index: step_i.tunnel_index,
      words: step_i.tunnel_words,
      ip_sum: step_i.tunnel_ip_sum,
      has_tag: step_i.tunnel_tagged,
      ipv6: step_i.tunnel_ipv6,
      entropy: step_i.tunnel_entropy
    };
    if (has_sampled && within_rate_i) stepped.fate = FateNone;
    if (step_i.fate == FateRss) begin
      stepped.fate   = FateQueue;
      stepped.target = index_t'(step_i.operand[8*rss_choice+:8]);
    end
  end

  always_comb begin
    verdict_o = packet_i.verdict;
    if (fault != DropCauseNone) begin
      verdict_o.fate  = FateDrop;
      verdict_o.cause = fault;
    end else if (has_run && (Table == TableIdMain || !step_i.last)) begin
      verdict_o = stepped;
    end else if (has_run && stepped.encap.kind != TunnelKindNone) begin
      verdict_o.encap = stepped.encap;
    end else if (has_searched && Table == TableIdMain) begin
      verdict_o.fate = FateUpcall;
    end
  end
endmodule
