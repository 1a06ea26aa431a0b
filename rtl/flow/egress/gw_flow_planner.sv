// Takes the last decisions about a copy, counts its outcome, and plans its assembly.
// One copy per cycle, with no register between its input and its output.
module gw_flow_planner import gw_flow_abi_pkg::*, gw_flow_pkg::*; #(
  parameter int unsigned Ports = 4
) (
  input  logic     clk_i,
  input  logic     rst_i,
  input  command_t command_i,
  output count_t   count_o,
  input  logic     shed_i,  // the copy is to be dropped if it is for software
  input  logic     in_valid_i,
  output logic     in_ready_o,
  input  copy_t    copy_i,
  output logic     out_valid_o,
  input  logic     out_ready_i,
  output plan_t    plan_o,
  input  logic     outcome_room_i,
  output logic     outcome_valid_o,
  output outcome_t outcome_o
);
  verdict_t verdict;
  layout_t  layout;
  logic paused, taken, withheld;
  logic upcalled_q;  // an earlier copy of this frame was an upcall

  assign paused      = command_i.sweep || command_i.read_counter || !outcome_room_i;
  assign out_valid_o = in_valid_i && !paused;
  assign in_ready_o  = out_ready_i && !paused;
  assign taken       = in_valid_i && in_ready_o;

  always_comb begin
    verdict = copy_i.job.verdict;
    if (verdict.fate == FateUpcall && upcalled_q) verdict.fate = FateNone;
    withheld = verdict.fate inside {FateUpcall, FateQueue} && copy_i.job.frame.is_probe;
    if (withheld) verdict.fate = FateNone;
    if (verdict.fate inside {FateUpcall, FateQueue} && shed_i) begin
      verdict.fate  = FateDrop;
      verdict.cause = DropCauseUpcallOverflow;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || (taken && verdict.last)) upcalled_q <= 1'b0;
    else if (taken && copy_i.job.verdict.fate == FateUpcall) upcalled_q <= 1'b1;
  end

  gw_flow_layout #(.Ports(Ports)) u_layout (
    .copy_i,
    .layout_o(layout)
  );

  assign plan_o = '{
    sends: !(verdict.fate inside {FateNone, FateDrop}),
    last: verdict.last,
    stored_length: copy_i.job.frame.length,
    shift: 15'(layout.layer.body_offset) - 15'({layout.body_start, 1'b0}),
    template_index: verdict.encap.index,
    layout: layout
  };

  assign outcome_o.for_port = verdict.fate == FateOutput;
  assign outcome_o.withheld = withheld;
  assign outcome_o.last     = verdict.last;
  assign outcome_valid_o    = taken && outcome_o != '0;

  port_t counted;

  always_comb begin
    if (verdict.fate == FateDrop) counted = verdict.cause;
    else if (verdict.fate == FateOutput) counted = port_t'(verdict.target);
    else counted = copy_i.job.frame.port;
  end

  gw_flow_counters #(.Depth(OutcomeCounters)) u_counters (
    .clk_i,
    .rst_i,
    .count_i      (taken),
    .count_index_i({verdict.fate, counted}),
    .count_bytes_i(copy_i.length),
    .read_i       (command_i.read_counter),
    .clear_i      (command_i.sweep),
    .index_i      (command_i.index[$clog2(OutcomeCounters)-1:0]),
    .value_o      (count_o)
  );
endmodule
