// Prepares requests and answers ahead of the engine: fetches and checks WQEs, cuts them into
// packets and reads the payloads into the transmit buffer. It changes no QP. A plan is offered once
// its payload is in the buffer, and the engine sends or discards it. Everything is in order.
module gw_tx_planner
  import gw_dma_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
#(
  parameter int unsigned NumQps      = 16,
  parameter int unsigned NumRegions  = 16,
  parameter int unsigned NumPages    = 512,
  parameter int unsigned Outstanding = 16,
  parameter bit          RunsAhead   = 1'b0
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  setup_t        setup_i,
  input  windows_t      windows_i,
  output logic          idle_o,
  output logic          turn_room_o,
  input  logic          turn_push_i,
  input  turn_t         turn_i,
  input  source_write_t source_i,
  output logic          turn_end_valid_o,
  input  logic          turn_end_ready_i,
  output turn_end_t     turn_end_o,
  output logic          plan_valid_o,
  input  logic          plan_ready_i,
  output plan_t         plan_o,
  input  logic          fields_ready_i,  // one for each plan, which keeps it valid long before
  output fields_t       fields_o,
  output logic          fetch_valid_o,
  input  logic          fetch_ready_i,
  output dma_range_t    fetch_o,
  input  logic          fetched_valid_i,
  output logic          fetched_ready_o,
  input  logic [1023:0] fetched_data_i,
  input  logic          fetched_error_i,
  output logic          gather_valid_o,
  input  logic          gather_ready_i,
  output gather_t       gather_o,
  input  logic          gathered_valid_i,
  output logic          gathered_ready_o,
  input  logic          gathered_error_i
);
  // Every turn makes a plan and a QP's epoch moves at most once a turn, so it cannot lap a plan.
  if (2 * Outstanding > 2 ** $bits(epoch_t)) begin : gen_bad_outstanding
    $error("gw_tx_planner: Outstanding is too large for the epoch's width");
  end

  // Deep enough to be put in block RAM, which these wide queues would otherwise cost in logic.
  localparam int unsigned FieldsDepth = Outstanding < 128 ? 128 : Outstanding;

  // ---- Turns. One copy starts the fetches, and the other waits for their results.

  turn_t      new_turn, open_turn;
  logic       new_turn_valid, new_turn_ready, open_turn_valid, turns_empty;
  logic [4:0] unused_ready;  // credits, or the other queue of turns, keep these from filling

  gw_stream_fifo #(.T(turn_t), .Depth(16)) u_new_turns (
    .clk_i,
    .rst_i,
    .in_valid_i (turn_push_i),
    .in_ready_o (unused_ready[0]),
    .in_data_i  (turn_i),
    .out_valid_o(new_turn_valid),
    .out_ready_i(new_turn_ready),
    .out_data_o (new_turn)
  );

  gw_slack_fifo #(.T(turn_t), .Depth(16)) u_open_turns (
    .clk_i,
    .rst_i,
    .room_o     (turn_room_o),
    .empty_o    (turns_empty),
    .push_i     (turn_push_i),
    .in_data_i  (turn_i),
    .out_valid_o(open_turn_valid),
    .out_ready_i(turn_end_valid_o && turn_end_ready_i),
    .out_data_o (open_turn)
  );

  // ---- WQEs

  origin_t      new_origin, origin;
  logic         origin_push, origin_valid, origin_ready;
  fields_t      new_fields, wqe_fields;
  logic [1:0]   unused_valid;  // the fields are there before what they belong to
  span_t        new_span, span;
  logic         new_span_valid, span_valid, span_ready;
  checked_wqe_t new_wqe, wqe;
  logic         new_wqe_valid, wqe_valid, wqe_ready;

  gw_wqe_fetch #(.NumQps(NumQps), .Credits(Outstanding)) u_fetch (
    .clk_i,
    .rst_i,
    .setup_i,
    .turn_valid_i(new_turn_valid),
    .turn_ready_o(new_turn_ready),
    .turn_i      (new_turn),
    .source_i,
    .fetch_valid_o,
    .fetch_ready_i,
    .fetch_o,
    .origin_push_o(origin_push),
    .origin_o     (new_origin),
    .retire_i     (wqe_ready)
  );

  gw_stream_fifo #(.T(origin_t), .Depth(Outstanding)) u_origins (
    .clk_i,
    .rst_i,
    .in_valid_i (origin_push),
    .in_ready_o (unused_ready[1]),
    .in_data_i  (new_origin),
    .out_valid_o(origin_valid),
    .out_ready_i(origin_ready),
    .out_data_o (origin)
  );

  gw_wqe_check #(.NumRegions(NumRegions)) u_check (
    .clk_i,
    .rst_i,
    .setup_i,
    .windows_i,
    .wqe_valid_i    (origin_valid && (origin.is_answer || fetched_valid_i)),
    .wqe_ready_o    (origin_ready),
    .wqe_i          (fetched_data_i),
    .wqe_error_i    (fetched_error_i),
    .origin_i       (origin),
    .fields_o       (new_fields),
    .span_valid_o   (new_span_valid),
    .span_o         (new_span),
    .checked_valid_o(new_wqe_valid),
    .checked_o      (new_wqe)
  );

  assign fetched_ready_o = origin_ready && !origin.is_answer;

  gw_stream_fifo #(.T(fields_t), .Depth(FieldsDepth)) u_wqe_fields (
    .clk_i,
    .rst_i,
    .in_valid_i (origin_ready),
    .in_ready_o (unused_ready[4]),
    .in_data_i  (new_fields),
    .out_valid_o(unused_valid[0]),
    .out_ready_i(wqe_ready),
    .out_data_o (wqe_fields)
  );

  gw_stream_fifo #(.T(span_t), .Depth(MaxSge * Outstanding)) u_spans (
    .clk_i,
    .rst_i,
    .in_valid_i (new_span_valid),
    .in_ready_o (unused_ready[2]),
    .in_data_i  (new_span),
    .out_valid_o(span_valid),
    .out_ready_i(span_ready),
    .out_data_o (span)
  );

  gw_stream_fifo #(.T(checked_wqe_t), .Depth(Outstanding)) u_wqes (
    .clk_i,
    .rst_i,
    .in_valid_i (new_wqe_valid),
    .in_ready_o (unused_ready[3]),
    .in_data_i  (new_wqe),
    .out_valid_o(wqe_valid),
    .out_ready_i(wqe_ready),
    .out_data_o (wqe)
  );

  // ---- Packets

  plan_t   new_plan, oldest_plan;
  logic    plan_room, plan_push, oldest_plan_valid, plans_empty;
  fields_t plan_fields;
  logic    fields_room;
  piece_t  piece;
  logic    piece_valid, piece_ready;

  gather_t gather;
  logic    gather_valid, gather_ready;

  gw_segmenter u_segmenter (
    .clk_i,
    .rst_i,
    .turn_valid_i (open_turn_valid),
    .turn_i       (open_turn),
    .wqe_valid_i  (wqe_valid),
    .wqe_ready_o  (wqe_ready),
    .wqe_i        (wqe),
    .fields_i     (wqe_fields),
    .span_valid_i (span_valid),
    .span_ready_o (span_ready),
    .span_i       (span),
    .plan_room_i  (plan_room && fields_room),
    .plan_push_o  (plan_push),
    .plan_o       (new_plan),
    .fields_o     (plan_fields),
    .piece_valid_o(piece_valid),
    .piece_ready_i(piece_ready),
    .piece_o      (piece),
    .turn_end_valid_o,
    .turn_end_ready_i,
    .turn_end_o
  );

  gw_page_splitter #(.NumPages(NumPages)) u_splitter (
    .clk_i,
    .rst_i,
    .setup_i,
    .piece_valid_i(piece_valid),
    .piece_ready_o(piece_ready),
    .piece_i      (piece),
    .range_valid_o(gather_valid),
    .range_ready_i(gather_ready),
    .range_o      (gather.range),
    .range_last_o (gather.last)
  );

  // Reads return in order. If a turn ends while its last gathers still wait here, the next turn's
  // WQEs are read ahead of them, and one QP alone keeps the read channel busy.
  if (RunsAhead) begin : gen_run_ahead
    gw_bypass_fifo #(.T(gather_t), .Depth(2 * TurnLength)) u_gathers (
      .clk_i,
      .rst_i,
      .in_valid_i (gather_valid),
      .in_ready_o (gather_ready),
      .in_data_i  (gather),
      .out_valid_o(gather_valid_o),
      .out_ready_i(gather_ready_i),
      .out_data_o (gather_o)
    );
  end else begin : gen_direct
    assign {gather_valid_o, gather_o, gather_ready} = {gather_valid, gather, gather_ready_i};
  end

  gw_slack_fifo #(.T(plan_t), .Depth(Outstanding), .Slack(0)) u_plans (
    .clk_i,
    .rst_i,
    .room_o     (plan_room),
    .empty_o    (plans_empty),
    .push_i     (plan_push),
    .in_data_i  (new_plan),
    .out_valid_o(oldest_plan_valid),
    .out_ready_i(plan_valid_o && plan_ready_i),
    .out_data_o (oldest_plan)
  );

  gw_stream_fifo #(.T(fields_t), .Depth(FieldsDepth)) u_plan_fields (
    .clk_i,
    .rst_i,
    .in_valid_i (plan_push),
    .in_ready_o (fields_room),
    .in_data_i  (plan_fields),
    .out_valid_o(unused_valid[1]),
    .out_ready_i(fields_ready_i),
    .out_data_o (fields_o)
  );

  assign plan_valid_o     = oldest_plan_valid && (!oldest_plan.gathered || gathered_valid_i);
  assign gathered_ready_o = oldest_plan_valid && oldest_plan.gathered && plan_ready_i;
  assign idle_o           = turns_empty && plans_empty;

  always_comb begin
    plan_o             = oldest_plan;
    plan_o.read_failed = oldest_plan.gathered && gathered_error_i;
  end
endmodule
