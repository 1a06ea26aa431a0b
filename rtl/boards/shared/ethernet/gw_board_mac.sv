// A gigabit full-duplex MAC, seen from the core's clock, which must be 40 MHz or more.
//
// Arrivals cannot be held up, and a frame to send must come without a pause. In loopback, frames
// come back at a beat in four cycles and the PHY sees none.
module gw_board_mac import gw_board_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  logic     loopback_i,  // changes only during reset
  input  logic     tx_valid_i,
  output logic     tx_ready_o,
  input  beat_t    tx_beat_i,
  output logic     rx_valid_o,
  output arrival_t rx_arrival_o,
  output link_t    link_o,
  output logic     rx_clock_o,

  input  logic     gmii_tx_clk_i,
  output gmii_t    gmii_tx_o,
  input  logic     gmii_rx_clk_i,
  input  gmii_t    gmii_rx_i
);
  // The PHY's clock may stand still. So this side of each crossing stays in reset until the other
  // side is seen to have left it.
  logic reset_cause_q, tx_rst, rx_rst, tx_rst_seen, rx_rst_seen;

  always_ff @(posedge clk_i) reset_cause_q <= rst_i;

  gw_board_reset u_tx_reset (.clk_i(gmii_tx_clk_i), .cause_i(reset_cause_q), .rst_o(tx_rst));
  gw_board_reset u_rx_reset (.clk_i(gmii_rx_clk_i), .cause_i(reset_cause_q), .rst_o(rx_rst));
  gw_board_sync #(.T(logic [1:0])) u_resets (
    .clk_i, .bits_i({tx_rst, rx_rst}), .bits_o({tx_rst_seen, rx_rst_seen})
  );

  logic      line_tx_valid, line_tx_ready, line_rx_valid, crossing_ready, crossed_valid;
  logic      unused_room;
  logic [1:0] pace_q;
  beat_t     line_tx_beat;
  arrival_t  line_arrival, crossed_arrival;
  link_t     line_link, link;

  assign tx_ready_o = loopback_i ? pace_q == '0 : crossing_ready && !tx_rst_seen;
  assign rx_clock_o = !rx_rst_seen;
  assign link_o     = rx_clock_o ? link : '0;

  always_ff @(posedge clk_i) begin
    pace_q       <= pace_q + 1'b1;
    rx_valid_o   <= loopback_i ? tx_valid_i && tx_ready_o : crossed_valid;
    rx_arrival_o <= loopback_i ? '{beat: tx_beat_i, default: 1'b0} : crossed_arrival;
    if (rst_i) {pace_q, rx_valid_o} <= '0;
  end

  gw_board_crossing #(.T(beat_t)) u_tx_crossing (
    .in_clk_i   (clk_i),
    .in_rst_i   (rst_i || tx_rst_seen),
    .in_valid_i (tx_valid_i && !loopback_i),
    .in_ready_o (crossing_ready),
    .in_data_i  (tx_beat_i),
    .out_clk_i  (gmii_tx_clk_i),
    .out_rst_i  (tx_rst),
    .out_valid_o(line_tx_valid),
    .out_ready_i(line_tx_ready),
    .out_data_o (line_tx_beat)
  );

  gw_board_mac_tx u_tx (
    .clk_i  (gmii_tx_clk_i),
    .rst_i  (tx_rst),
    .valid_i(line_tx_valid),
    .ready_o(line_tx_ready),
    .beat_i (line_tx_beat),
    .gmii_o (gmii_tx_o)
  );

  gw_board_mac_rx u_rx (
    .clk_i    (gmii_rx_clk_i),
    .rst_i    (rx_rst),
    .gmii_i   (gmii_rx_i),
    .valid_o  (line_rx_valid),
    .arrival_o(line_arrival),
    .link_o   (line_link)
  );

  // It is emptied faster than the line can fill it.
  gw_board_crossing #(.T(arrival_t)) u_rx_crossing (
    .in_clk_i   (gmii_rx_clk_i),
    .in_rst_i   (rx_rst),
    .in_valid_i (line_rx_valid),
    .in_ready_o (unused_room),
    .in_data_i  (line_arrival),
    .out_clk_i  (clk_i),
    .out_rst_i  (rst_i || rx_rst_seen),
    .out_valid_o(crossed_valid),
    .out_ready_i(1'b1),
    .out_data_o (crossed_arrival)
  );

  gw_board_sync #(.T(link_t)) u_link (.clk_i, .bits_i(line_link), .bits_o(link));
endmodule
