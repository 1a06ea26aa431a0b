// Lays out one frame of a copy: where its parts come from, its block's head, and how its lengths
// and sums change. It leaves a gap for this node's record, or sets the flag that says why there
// is none. Combinational.
module gw_ipt_layout
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*;
  import gw_ipt_edit_pkg::*, gw_ipt_plan_pkg::*;
(
  input  ipt_domain_t   domain_i,
  input  stored_copy_t  copy_i,
  input  trace_t        trace_i,
  input  order_t        order_i,
  output frame_layout_t layout_o
);
  step_e step;
  logic from_trace, has_block, is_truncated;
  carrier_t carrier;

  assign step         = order_i.step;
  assign from_trace   = step inside {StepUnchanged, StepReport};
  assign has_block    = step != StepData
      || (order_i.escapes && order_i.entry.refusal == IptRefusalNone);
  assign is_truncated = step inside {StepClone, StepReport};
  assign carrier      = from_trace ? trace_i.carrier : copy_i.carrier;

  // ---- The frame with its block, before this node's record

  head_t head;
  pos_t source_end, inserted, cut_off, length;
  logic [4:0] max_hops;

  // gw_ipt_fate counts on the first record when it announces a report's length.
  assign max_hops = domain_i.max_hops == '0 ? 5'd1 : domain_i.max_hops;

  always_comb begin
    head = trace_i.head;
    if (step inside {StepData, StepInline, StepClone}) begin
      head         = new_head(domain_i.marker, step == StepData ? '0 : max_hops);
      head.discard = order_i.entry.follows;
      head.escape  = step == StepData;
    end
    if (from_trace) source_end = is_truncated ? trace_i.cut_at : trace_i.length;
    else source_end = is_truncated ? copy_i.cut_at : copy_i.length;
    inserted = has_block && !from_trace ? block_bytes(head) : '0;
    cut_off  = is_truncated ? pos_t'(carrier.ip_end) - source_end : '0;
    length   = source_end + inserted;
  end

  // ---- The record

  head_t next_head;
  pos_t gap;

  always_comb begin
    next_head = head;
    gap       = '0;
    if (step != StepData) begin
      if (!has_hops_left(head)) begin
        next_head.hop_limit_exceeded = 1'b1;
      end else if (!order_i.entry.is_report && length + RecordBytes > copy_i.longest) begin
        next_head.mtu_exceeded = 1'b1;
      end else begin
        next_head.length         = head.length + HopLength;
        next_head.remaining_hops = head.remaining_hops - 1'b1;
        gap                      = RecordBytes;
      end
    end
  end

  splice_t splice;
  ipt_entry_t entry;

  always_comb begin
    splice            = '0;
    splice.from_trace = from_trace;
    splice.base       = copy_i.base;
    splice.records_at = trace_i.carrier.payload + HeadBytes;
    splice.head       = next_head;
    if (has_block) begin
      splice.headers_end = carrier.payload;
      splice.head_end    = carrier.payload + HeadBytes;
      splice.gap_end     = splice.head_end + gap;
      splice.records_end = from_trace ? splice.gap_end : carrier.payload + inserted + gap;
      splice.tail_at     = from_trace ? splice.head_end : carrier.payload;
    end
    if (order_i.entry.refusal == IptRefusalNone) splice.length = length + gap;
  end

  always_comb begin
    entry           = order_i.entry;
    entry.length    = splice.length;
    entry.record_at = gap != '0 ? splice.head_end : '0;
    if (entry.attached || entry.refusal != IptRefusalNone) entry.size = '0;
    else entry.size = from_trace ? trace_i.length : length;
  end

  // Only a new probe and the report of an inline packet get a checksum of their own.
  logic [31:0] added;

  always_comb begin
    added = from_trace ? minus(head_sum(head)) : '0;
    if (step == StepClone) added += plus(copy_i.cut_sum);
    if (step == StepReport && !head.discard) added += plus(trace_i.cut_sum);
  end

  assign layout_o = '{
    splice: splice,
    entry: entry,
    carrier: carrier,
    has_block: has_block,
    is_resized: gap != '0 || inserted != cut_off,
    growth: growth_t'(inserted) + growth_t'(gap) - growth_t'(cut_off),
    added: fold_sum(added)
  };
endmodule
