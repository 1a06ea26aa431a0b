// Writes each decided frame's payload to host memory, or discards it, and tells the engine when
// it has landed. Responses start from here, so that none leaves before the data it vouches for.
// One frame per cycle, in order.
module gw_rx_placement
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
#(
  parameter int unsigned NumPages    = 512,
  parameter int unsigned Outstanding = 16
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  setup_t     setup_i,
  output logic       idle_o,
  output logic       room_o,
  input  logic       push_i,
  input  placement_t placement_i,
  output logic       scatter_valid_o,
  input  logic       scatter_ready_i,
  output scatter_t   scatter_o,
  input  logic       scattered_valid_i,
  output logic       scattered_ready_o,
  input  logic       scattered_error_i,
  output logic       landing_valid_o,
  input  logic       landing_ready_i,
  output landing_t   landing_o,
  output logic       message_landed_o
);
  placement_t placement;
  logic       placement_valid, placements_empty;
  logic       piece_ready, receipt_room, start;
  piece_t     piece;
  receipt_t   receipt;
  logic       receipt_valid, receipts_empty;
  logic       landed, landing_room;

  gw_slack_fifo #(.T(placement_t)) u_placements (
    .clk_i,
    .rst_i,
    .room_o,
    .empty_o    (placements_empty),
    .push_i,
    .in_data_i  (placement_i),
    .out_valid_o(placement_valid),
    .out_ready_i(piece_ready && receipt_room),
    .out_data_o (placement)
  );

  assign start = placement_valid && piece_ready && receipt_room;
  assign piece = '{position: placement.position, length: placement.length, last: 1'b1, default: '0};

  gw_page_splitter #(.NumPages(NumPages)) u_splitter (
    .clk_i,
    .rst_i,
    .setup_i,
    .piece_valid_i(placement_valid && receipt_room),
    .piece_ready_o(piece_ready),
    .piece_i      (piece),
    .range_valid_o(scatter_valid_o),
    .range_ready_i(scatter_ready_i),
    .range_o      (scatter_o.range),
    .range_last_o (scatter_o.last)
  );

  assign scatter_o.network = 1'b0;

  gw_slack_fifo #(.T(receipt_t), .Depth(Outstanding), .Slack(0)) u_receipts (
    .clk_i,
    .rst_i,
    .room_o     (receipt_room),
    .empty_o    (receipts_empty),
    .push_i     (start),
    .in_data_i  (placement.receipt),
    .out_valid_o(receipt_valid),
    .out_ready_i(landed),
    .out_data_o (receipt)
  );

  assign landing_room      = !landing_valid_o;
  assign scattered_ready_o = receipt_valid && landing_room;
  assign landed            = scattered_valid_i && scattered_ready_o;
  assign idle_o = placements_empty && receipts_empty && !landing_valid_o && !message_landed_o;

  always_ff @(posedge clk_i) begin
    if (landing_room) landing_o <= '{failed: scattered_error_i, receipt: receipt};
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      landing_valid_o  <= 1'b0;
      message_landed_o <= 1'b0;
    end else begin
      if (landed) landing_valid_o <= receipt.responds || scattered_error_i;
      else if (landing_ready_i) landing_valid_o <= 1'b0;
      message_landed_o <= landed && receipt.ends_message && !scattered_error_i;
    end
  end

  logic unused_fields;
  assign unused_fields = placement.is_executed;
endmodule
