// Decides which frames a copy makes: it starts a trace, passes one on, ends one, or is plain data.
// Combinational. docs/switch.md has the rules.
module gw_ipt_fate
  import gw_flow_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*, gw_ipt_edit_pkg::*, gw_ipt_plan_pkg::*;
(
  input  stored_copy_t copy_i,
  input  trace_t       trace_i,  // if its tag says that it has one
  output order_t       first_o,
  output order_t       second_o  // unless the first is its last
);
  duty_t duty;
  pos_t trace_bytes;
  logic can_be_cloned, can_carry, head_fits;

  assign duty          = copy_i.duty;
  assign trace_bytes   = block_bytes(trace_i.head);
  assign can_be_cloned = is_whole(copy_i.carrier, copy_i.length);
  assign can_carry     = can_be_cloned && is_restorable(copy_i.carrier);
  assign head_fits     = copy_i.length + HeadBytes <= copy_i.longest;

  // The next node would take a payload that starts with the marker for a block.
  order_t as_data;

  always_comb begin
    as_data         = '0;
    as_data.step    = StepData;
    as_data.escapes = duty.stays_inside && copy_i.has_marker;
    if (as_data.escapes && !can_be_cloned) as_data.entry.refusal = IptRefusalMalformed;
    else if (as_data.escapes && !head_fits) as_data.entry.refusal = IptRefusalMtu;
  end

  // A probe that the pipeline left alone goes on with the inner lengths that it came with.
  logic is_unchanged, passes, starts;

  assign is_unchanged = copy_i.tag.was_cut && copy_i.matches_bare
      && far_t'(copy_i.length) + far_t'(trace_bytes) == trace_i.carrier.ip_end;

  always_comb begin
    if (is_unchanged) passes = trace_i.length <= copy_i.longest;
    else passes = can_carry && copy_i.length + trace_bytes <= copy_i.longest;
    if (duty.is_inline) starts = can_carry && (head_fits || !duty.goes_on);
    else starts = can_be_cloned && (copy_i.cut_at + HeadBytes <= copy_i.longest || !duty.goes_on);
  end

  pos_t report_length;

  always_comb begin
    if (!copy_i.tag.traced) report_length = copy_i.cut_at + HeadBytes + RecordBytes;
    else report_length = trace_i.cut_at + (has_hops_left(trace_i.head) ? RecordBytes : '0);
  end

  always_comb begin
    logic has_second;
    {first_o, second_o, has_second} = '0;
    if (!copy_i.tag.traced) begin
      if (duty.is_sampled && starts && duty.is_inline && duty.goes_on) begin
        first_o.step = StepInline;
      end else begin
        first_o                  = as_data;
        has_second               = duty.is_sampled && starts;
        second_o.step            = StepClone;
        second_o.entry.is_report = !duty.goes_on;
        second_o.entry.follows   = !duty.is_inline;
        second_o.entry.attached  = duty.is_inline;
      end
      first_o.entry.sampled = duty.is_sampled && starts && first_o.entry.refusal == IptRefusalNone;
      first_o.entry.skipped = duty.is_sampled && !starts;
    end else if (duty.goes_on && passes) begin
      first_o.step = is_unchanged ? StepUnchanged : StepPutBack;
    end else if (copy_i.tag.is_probe) begin
      first_o.step            = StepReport;
      first_o.entry.is_report = 1'b1;
    end else begin
      // A block that cannot go on ends early, so that telemetry never costs the user a packet.
      first_o                  = as_data;
      has_second               = 1'b1;
      second_o.step            = StepReport;
      second_o.entry.is_report = 1'b1;
      second_o.entry.attached  = 1'b1;
    end
    first_o.entry.last  = !has_second || first_o.entry.refusal != IptRefusalNone;
    second_o.entry.last = 1'b1;
    if (!first_o.entry.last && second_o.entry.attached) first_o.entry.report_length = report_length;
  end
endmodule
