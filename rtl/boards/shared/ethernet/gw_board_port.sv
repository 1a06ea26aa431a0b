// Everything between the MAC and the core.
//
// Good frames go to the core, except that ARP and ping for the board's address are answered here.
// The core, the answers and the generator take turns on the link, frame by frame.
module gw_board_port import gw_board_echo_pkg::*, gw_board_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  station_t own_i,

  input  logic     mac_rx_valid_i,
  input  beat_t    mac_rx_beat_i,
  input  logic     mac_rx_good_i,  // with the last beat
  input  logic     mac_rx_asks_echo_i,
  output logic     mac_tx_valid_o,
  input  logic     mac_tx_ready_i,
  output beat_t    mac_tx_beat_o,

  output logic     core_rx_valid_o,
  input  logic     core_rx_ready_i,
  output beat_t    core_rx_beat_o,
  input  logic     core_tx_valid_i,
  output logic     core_tx_ready_o,
  input  beat_t    core_tx_beat_i,

  input  logic     generated_valid_i,
  output logic     generated_ready_o,
  input  beat_t    generated_beat_i,

  output logic     overflow_o,
  output logic     too_long_o,
  output logic     arp_o,
  output logic     ping_o
);
  localparam int unsigned FrameBytes = 8192, EchoBytes = 2048, Senders = 3;

  logic  core_overflow, echo_overflow, request_valid, request_ready, answer_valid, answer_ready;
  logic  unused_core_ready, unused_echo_ready;
  beat_t request_beat, answer_beat;

  assign overflow_o = core_overflow || echo_overflow;

  gw_board_frame_fifo #(.Bytes(FrameBytes)) u_for_core (
    .clk_i, .rst_i,
    .in_valid_i (mac_rx_valid_i),
    .in_ready_o (unused_core_ready),
    .in_beat_i  (mac_rx_beat_i),
    .in_wanted_i(mac_rx_good_i && !mac_rx_asks_echo_i),
    .dropped_o  (core_overflow),
    .out_valid_o(core_rx_valid_o),
    .out_ready_i(core_rx_ready_i),
    .out_beat_o (core_rx_beat_o)
  );

  gw_board_frame_fifo #(.Bytes(EchoBytes)) u_for_echo (
    .clk_i, .rst_i,
    .in_valid_i (mac_rx_valid_i),
    .in_ready_o (unused_echo_ready),
    .in_beat_i  (mac_rx_beat_i),
    .in_wanted_i(mac_rx_good_i && mac_rx_asks_echo_i),
    .dropped_o  (echo_overflow),
    .out_valid_o(request_valid),
    .out_ready_i(request_ready),
    .out_beat_o (request_beat)
  );

  gw_board_echo u_echo (
    .clk_i, .rst_i, .own_i, .arp_o, .ping_o,
    .in_valid_i (request_valid),
    .in_ready_o (request_ready),
    .in_beat_i  (request_beat),
    .out_valid_o(answer_valid),
    .out_ready_i(answer_ready),
    .out_beat_o (answer_beat)
  );

  logic [Senders-1:0]  offers, grant;
  beat_t [Senders-1:0] beats;
  logic [1:0]          sender;
  logic                granted, in_frame_q, offered, room;

  assign offers  = {generated_valid_i, answer_valid, core_tx_valid_i};
  assign beats   = {generated_beat_i, answer_beat, core_tx_beat_i};
  assign offered = granted && offers[sender];
  assign {generated_ready_o, answer_ready, core_tx_ready_o} = room ? grant : '0;

  // A sender keeps its turn through a pause inside a frame.
  logic [Senders-1:0] holder_q;

  always_ff @(posedge clk_i) begin
    if (offered && room) {in_frame_q, holder_q} <= {!beats[sender].last, grant};
    if (rst_i) in_frame_q <= 1'b0;
  end

  gw_rr_arbiter #(.N(Senders)) u_turns (
    .clk_i, .rst_i,
    .req_i  (in_frame_q ? holder_q : offers),
    .ready_i(offered && room && beats[sender].last),
    .valid_o(granted),
    .grant_o(grant),
    .index_o(sender)
  );

  gw_board_frame_fifo #(.Bytes(FrameBytes), .Lossy(1'b0)) u_for_link (
    .clk_i, .rst_i,
    .in_valid_i (offered),
    .in_ready_o (room),
    .in_beat_i  (beats[sender]),
    .in_wanted_i(1'b1),
    .dropped_o  (too_long_o),
    .out_valid_o(mac_tx_valid_o),
    .out_ready_i(mac_tx_ready_i),
    .out_beat_o (mac_tx_beat_o)
  );
endmodule
