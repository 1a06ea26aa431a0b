// Tells the engine when a frame's payload is in host memory. Responses start from here, so that
// none leaves before the data that it vouches for. One frame per cycle, in order.
//
// A frame has its place here from the moment that it is decided. So payloads always land, even
// while the engine takes no landing because a completion waits for them.
module gw_rx_landings
  import gw_hca_pkg::*;
#(
  parameter int unsigned Outstanding = 16
) (
  input  logic     clk_i,
  input  logic     rst_i,
  output logic     idle_o,
  output logic     room_o,
  input  logic     push_i,
  input  receipt_t receipt_i,
  input  logic     scattered_i,
  input  logic     scattered_error_i,
  input  logic     atomic_failed_i,
  output logic     landed_o,  // a pulse for every frame, with landed_landing_o
  output landing_t landed_landing_o,
  output logic     landing_valid_o,
  input  logic     landing_ready_i,
  output landing_t landing_o
);
  localparam int unsigned Slack = 8;  // frames inside the engine
  typedef logic [$clog2(Outstanding+1)-1:0] level_t;

  receipt_t   receipt;
  level_t     level_q;
  logic       is_wanted;
  logic [2:0] unused_handshakes;  // level_q keeps both queues from filling

  assign is_wanted = landed_landing_o.failed || landed_landing_o.receipt.lands;
  assign room_o    = level_q < level_t'(Outstanding - Slack);
  assign idle_o    = level_q == '0;

  gw_stream_fifo #(.T(receipt_t), .Depth(Outstanding)) u_receipts (
    .clk_i,
    .rst_i,
    .in_valid_i (push_i),
    .in_ready_o (unused_handshakes[0]),
    .in_data_i  (receipt_i),
    .out_valid_o(unused_handshakes[1]),
    .out_ready_i(scattered_i),
    .out_data_o (receipt)
  );

  always_ff @(posedge clk_i) begin
    landed_o                 <= !rst_i && scattered_i;
    landed_landing_o.receipt <= receipt;
    landed_landing_o.failed  <= receipt.cargo == CargoAtomic ? atomic_failed_i : scattered_error_i;
  end

  gw_stream_fifo #(.T(landing_t), .Depth(Outstanding)) u_landings (
    .clk_i,
    .rst_i,
    .in_valid_i (landed_o && is_wanted),
    .in_ready_o (unused_handshakes[2]),
    .in_data_i  (landed_landing_o),
    .out_valid_o(landing_valid_o),
    .out_ready_i(landing_ready_i),
    .out_data_o (landing_o)
  );

  always_ff @(posedge clk_i) begin
    level_q <= level_q + level_t'(push_i) - level_t'(landed_o && !is_wanted)
        - level_t'(landing_valid_o && landing_ready_i);
    if (rst_i) level_q <= '0;
  end
endmodule
