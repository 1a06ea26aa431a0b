// Looks packets up and runs the winning rule, one step at a time. Each step with a fate sends a
// packet on; one that is not for this table passes through. Order is kept.
//
// Packets move through the search in a line that ends in the head register, where the steps run.
// With Loop, a packet that needs another lookup goes back to the start of the line, and those
// behind it follow it round untouched, which keeps their order. Without Loop, it is left to the
// next stage, and so is a rule with a meter, whose bucket must be in one place.
//
// With ParallelSearch: one step per cycle, latency 5. Without, the search is slow anyway, so a step
// takes three cycles and has shorter paths. Everything waits in the cycle of a command.
module gw_flow_stage import gw_flow_abi_pkg::*, gw_flow_pkg::*; #(
  parameter table_id_e   Table          = TableIdMain,
  parameter int unsigned KeyW           = OuterKeyW,
  parameter int unsigned ExactWays      = 4,
  parameter int unsigned Rows           = 64,
  parameter int unsigned WildcardWays   = 16,
  parameter int unsigned Steps          = 512,
  parameter int unsigned Meters         = 4,
  parameter bit          ParallelSearch = 1'b0,
  parameter bit          Loop           = 1'b1
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic               tick_i,
  input  logic [31:0]        acl_groups_i,
  input  command_t           command_i,
  input  logic [RecordW-1:0] record_i,
  input  logic [KeyW-1:0]    entry_key_i,
  output count_t             count_o,
  input  logic               in_valid_i,
  output logic               in_ready_o,
  input  packet_t            in_packet_i,
  output logic               out_valid_o,
  input  logic               out_ready_i,
  output packet_t            out_packet_o
);
  localparam int unsigned Line = ParallelSearch ? 4 : 1;
  localparam bit Slow = !ParallelSearch;
  localparam int unsigned StepW = $clog2(Steps);

  packet_t entering, line_q[Line], head_q, edited;
  logic [Line-1:0] line_valid_q;
  logic head_valid_q, hit_q, first_step_q;
  logic [StepW-1:0] rule_q;
  logic [2:0] replays_q;  // advances until the packet that jumped is the head again
  logic advance;

  always_comb begin
    entering = in_packet_i;
    entering.pending = in_packet_i.verdict.fate
        == (Table inside {TableIdMain, TableIdIngressAcl} ? FateJump : FateOutput);
    if (Table == TableIdEgress) {entering.group, entering.jumps} = '0;
    if (is_acl(Table)) begin
      entering.pending   = entering.pending && acl_groups_i != '0;
      entering.acl.group = lowest_group(acl_groups_i);
      entering.acl.mark  = in_packet_i.frame.mark;
    end
  end

  // ---- The search

  logic [KeyW-1:0] key;
  table_entry_t entry;
  match_t match;
  logic wanted, searched;

  assign entry  = record_i[$bits(entry)-1:0];
  assign wanted = line_valid_q[0] && line_q[0].pending;

  gw_flow_key #(.KeyW(KeyW), .Table(Table)) u_key (
    .packet_i(line_q[0]),
    .key_o   (key)
  );

  if (ParallelSearch) begin : gen_parallel
    assign searched = 1'b1;

    gw_flow_search_parallel #(
      .KeyW(KeyW), .ExactWays(ExactWays), .Rows(Rows), .WildcardWays(WildcardWays)
    ) u_search (
      .*,
      .entry_i  (entry),
      .advance_i(advance),
      .valid_i  (wanted),
      .key_i    (key),
      .match_o  (match)
    );
  end else begin : gen_serial
    logic done;
    assign searched = done || !wanted;

    gw_flow_search_serial #(
      .KeyW(KeyW), .ExactWays(ExactWays), .Rows(Rows), .WildcardWays(WildcardWays)
    ) u_search (
      .*,
      .entry_i  (entry),
      .restart_i(advance),
      .key_i    (key),
      .done_o   (done),
      .match_o  (match)
    );
  end

  // ---- The head

  step_t stored_step, step;
  logic [1:0] settled_q;  // fills with ones while the head stays
  verdict_t verdict;
  logic paused, replaying, active, hit, admitted, within_rate;
  edit_e edit;
  logic ends, again, decided, loops, sends, done_step, continues, goes_round;

  assign paused    = command_i.pauses[Table];
  assign replaying = replays_q != '0;
  assign active    = head_valid_q && !replaying;
  assign hit       = hit_q && (Loop || !step.metered);

  gw_flow_step #(.Table(Table), .Slow(Slow)) u_step (
    .clk_i,
    .acl_groups_i,
    .active_i     (active && (hit || !hit_q)),
    .hit_i        (hit),
    .step_i       (step),
    .within_rate_i(within_rate),
    .packet_i     (head_q),
    .packet_o     (edited),
    .verdict_o    (verdict),
    .edit_o       (edit),
    .ends_o       (ends),
    .again_o      (again)
  );

  always_comb begin
    out_packet_o         = edited;
    out_packet_o.verdict = verdict;
  end

  assign decided     = active && !paused && (!Slow || settled_q[1]);
  assign loops       = Loop && again && decided;
  assign sends       = !loops && (verdict.fate != FateNone || verdict.last);
  assign out_valid_o = decided && sends;
  assign done_step   = decided && (!sends || out_ready_i);
  assign continues   = done_step && !ends;
  assign goes_round  = loops || replaying;

  // A packet that will only follow another one round need not wait for its search.
  assign advance = !paused && (searched || loops || replays_q > 3'd1)
      && (!active || (done_step && ends));
  assign in_ready_o = advance && !goes_round;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      line_valid_q <= '0;
      head_valid_q <= 1'b0;
      replays_q    <= '0;
    end else if (advance) begin
      line_valid_q <= Line'({line_valid_q, goes_round ? head_valid_q : in_valid_i});
      head_valid_q <= line_valid_q[Line-1];
      replays_q    <= loops ? 3'(Line) : replays_q - 3'(replaying);
    end else if (done_step && ends) begin
      head_valid_q <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      line_q[0] <= goes_round ? edited : entering;
      for (int unsigned i = 1; i < Line; i++) line_q[i] <= line_q[i-1];
      head_q       <= line_q[Line-1];
      hit_q        <= match.hit && line_q[Line-1].pending;
      rule_q       <= match.first_step[StepW-1:0];
      first_step_q <= 1'b1;
    end else if (continues) begin
      head_q       <= edited;
      first_step_q <= 1'b0;
    end
  end

  gw_ram #(.T(step_t), .Depth(Steps)) u_steps (
    .clk_i,
    .we_i   (command_i.write_step),
    .waddr_i(command_i.index[StepW-1:0]),
    .wdata_i(record_i[$bits(step_t)-1:0]),
    .re_i   (advance || continues),
    .raddr_i(continues ? step.next_step[StepW-1:0] : match.first_step[StepW-1:0]),
    .rdata_o(stored_step)
  );

  gw_flow_cut #(.T(step_t), .Registered(Slow)) u_step_cut (
    .clk_i,
    .value_i(stored_step),
    .value_o(step)
  );

  gw_flow_cut #(.Registered(Slow)) u_rate_cut (
    .clk_i,
    .value_i(admitted),
    .value_o(within_rate)
  );

  always_ff @(posedge clk_i) settled_q <= advance || continues ? '0 : {settled_q[0], 1'b1};

  if (Loop) begin : gen_meters
    pos_t length;
    assign length = link_length(head_q.frame.outer.tags) + head_q.frame.outer.body_length;

    gw_flow_meters #(.N(Meters)) u_meters (
      .clk_i,
      .tick_i,
      .command_i,
      .meter_i (record_i[$bits(meter_t)-1:0]),
      .index_i (step.operand[$clog2(Meters)-1:0]),
      .bytes_i (step.edit == EditSample ? pos_t'(1) : length),
      .admits_o(admitted),
      .charge_i(done_step && within_rate && edit inside {EditMeter, EditSample}),
      .fill_i  (done_step && !within_rate && edit == EditSample)
    );
  end else begin : gen_no_meters
    logic unused_meters;
    assign unused_meters = ^{edit, tick_i};
    assign admitted      = 1'b1;
  end

  gw_flow_counters #(.Depth(Steps)) u_counters (
    .clk_i,
    .rst_i,
    .count_i      (done_step && hit && first_step_q),
    .count_index_i(rule_q),
    .count_bytes_i(head_q.frame.length),
    .read_i       (command_i.read_counter),
    .clear_i      (command_i.write_step),
    .index_i      (command_i.index[StepW-1:0]),
    .value_o      (count_o)
  );
endmodule
