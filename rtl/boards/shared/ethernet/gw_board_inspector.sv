// Judges each arriving frame, and captures one for the host. Verdicts come with the last beat.
module gw_board_inspector import gw_board_echo_pkg::*, gw_board_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  station_t    own_i,
  input  logic        valid_i,
  input  arrival_t    arrival_i,
  output logic        phy_error_o,
  output logic        bad_fcs_o,
  output logic        runt_o,
  output logic        good_o,
  output logic        asks_echo_o,

  input  logic        armed_i,
  input  logic [15:0] ether_type_i,
  output logic        captured_o,
  output logic [15:0] captured_length_o,
  input  logic [10:0] address_i,
  output logic [31:0] data_o  // the captured word at address_i, a cycle later
);
  localparam int unsigned CaptureBeats = 256;

  logic [12:0]                  beats_q;  // before this one
  logic [HeaderBeats-1:0][63:0] header_q;
  logic [15:0]                  length;
  logic [63:0]                  row;
  logic                         ends, is_short, was_armed_q, records;
  arp_t                         as_arp;

  assign as_arp   = arp_t'(header_q);
  assign ends     = valid_i && arrival_i.beat.last;
  assign length   = {beats_q, arrival_i.beat.top_lane} + 1'b1;
  assign is_short = length < 16'(MinFrameBytes);

  assign phy_error_o = ends && arrival_i.phy_error;
  assign bad_fcs_o   = ends && !arrival_i.phy_error && arrival_i.bad_fcs;
  assign runt_o      = ends && !arrival_i.phy_error && !arrival_i.bad_fcs && is_short;
  assign good_o      = ends && !arrival_i.phy_error && !arrival_i.bad_fcs && !is_short;
  assign asks_echo_o = asks_arp(as_arp, own_i) || asks_ping(ping_t'(header_q), own_i);

  // A frame counts only if the capture was armed before its first beat.
  assign records    = armed_i && (beats_q == '0 || was_armed_q);
  assign captured_o = records && good_o && as_arp.ethernet.ether_type == ether_type_i;
  assign data_o     = row[32*address_i[2]+:32];

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      was_armed_q <= records;
      beats_q     <= ends ? '0 : beats_q + 13'(beats_q != '1);
      if (beats_q < 13'(HeaderBeats)) begin
        header_q <= {header_q[HeaderBeats-2:0], swap_bytes(arrival_i.beat.data)};
      end
    end
    if (captured_o) captured_length_o <= length;
    if (rst_i) {beats_q, captured_length_o} <= '0;
  end

  gw_ram #(.T(logic [63:0]), .Depth(CaptureBeats)) u_capture (
    .clk_i,
    .we_i   (valid_i && records && beats_q < 13'(CaptureBeats)),
    .waddr_i(beats_q[7:0]),
    .wdata_i(arrival_i.beat.data),
    .re_i   (1'b1),
    .raddr_i(address_i[10:3]),
    .rdata_o(row)
  );
endmodule
