// Queues what the steps have to tell the host, and holds a completion back until the payloads that
// it reports are in memory. Latency 3, one notice per cycle, in order.
//
// A bus error shows only after the step that completes a receive. Such a completion, and every
// later one of its QP until that is set up anew, leaves here with LOC_PROT_ERR.
module gw_notice_queue
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumQps = 16
) (
  input  logic    clk_i,
  input  logic    rst_i,
  output logic    empty_o,
  output logic    room_o,
  input  logic    push_i,
  input  notice_t notice_i,
  input  detail_t detail_i,
  input  logic    placed_i,  // a pulse for each frame decided,
  input  logic    landed_i,  // and one when it is in memory,
  input  logic    spoils_i,  // with this if the payload of a request was lost
  input  slot_t   spoiled_slot_i,
  input  logic    renews_i,
  input  slot_t   renewed_slot_i,
  output logic    out_valid_o,
  input  logic    out_ready_i,
  output notice_t out_notice_o,
  output detail_t out_detail_o,
  output logic    out_is_spoiled_o
);
  localparam int unsigned SlotW = $clog2(NumQps + 1);

  typedef logic [15:0] frame_count_t;

  typedef struct packed {
    notice_t notice;
    detail_t detail;
  } report_t;

  typedef struct packed {
    report_t      report;
    frame_count_t fence;
  } waiting_t;

  frame_count_t placed_d, placed_q, landed_q, beyond_fence;
  waiting_t     oldest;
  report_t      report;
  logic         oldest_valid, may_pass, stage_ready, queue_empty, slot_is_spoiled;

  assign placed_d     = placed_q + frame_count_t'(placed_i);
  assign beyond_fence = landed_q - oldest.fence;
  assign may_pass     = !oldest.report.notice.is_fenced || $signed(beyond_fence) >= 0;
  assign empty_o      = queue_empty && !out_valid_o;

  always_ff @(posedge clk_i) begin
    placed_q <= rst_i ? '0 : placed_d;
    landed_q <= rst_i ? '0 : landed_q + frame_count_t'(landed_i);
  end

  gw_slack_fifo #(.T(waiting_t)) u_waiting (
    .clk_i,
    .rst_i,
    .room_o,
    .empty_o(queue_empty),
    .push_i,
    .in_data_i  ({notice_i, detail_i, placed_d}),
    .out_valid_o(oldest_valid),
    .out_ready_i(may_pass && stage_ready),
    .out_data_o (oldest)
  );

  gw_stream_stage #(.T(report_t)) u_passed (
    .clk_i,
    .rst_i,
    .in_valid_i(oldest_valid && may_pass),
    .in_ready_o(stage_ready),
    .in_data_i (oldest.report),
    .out_valid_o,
    .out_ready_i,
    .out_data_o(report)
  );

  gw_ram #(.T(logic), .Depth(NumQps + 1), .Forward(1'b1)) u_spoiled (
    .clk_i,
    .we_i   (spoils_i || renews_i),
    .waddr_i(SlotW'(renews_i ? renewed_slot_i : spoiled_slot_i)),
    .wdata_i(spoils_i),
    .re_i   (stage_ready),
    .raddr_i(SlotW'(oldest.report.notice.slot)),
    .rdata_o(slot_is_spoiled)
  );

  assign out_detail_o = report.detail;
  assign out_is_spoiled_o = slot_is_spoiled && report.notice.is_receive
      && report.notice.status == WcStatusSuccess;

  always_comb begin
    out_notice_o = report.notice;
    if (out_is_spoiled_o) out_notice_o.status = WcStatusLocProtErr;
  end
endmodule
