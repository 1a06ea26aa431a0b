// Turns events into lights that stay on for long enough to be seen.
module gw_board_leds import gw_board_abi_pkg::*, gw_board_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic [31:0] microseconds_i,
  input  link_t       link_i,
  input  logic        traffic_i,
  input  logic        fault_i,
  output leds_t       leds_o
);
  localparam int unsigned BlinkBit = 19, GlowBit = 15;  // about a second, and 65 ms

  logic       glow_phase_q, is_gigabit;
  logic [1:0] traffic_q;
  logic [7:0] fault_q;

  assign is_gigabit = link_i.speed == LinkSpeedMbps1000 && link_i.full_duplex;

  always_ff @(posedge clk_i) begin
    glow_phase_q <= microseconds_i[GlowBit];
    if (microseconds_i[GlowBit] && !glow_phase_q) begin
      traffic_q <= traffic_q >> 1;
      fault_q   <= fault_q >> 1;
    end
    if (traffic_i) traffic_q <= '1;
    if (fault_i) fault_q <= '1;
    leds_o <= '{
      alive: !microseconds_i[BlinkBit],
      link: link_i.up && is_gigabit,
      wrong_link: link_i.up && !is_gigabit,
      traffic: traffic_q[0],
      fault: fault_q[0]
    };
    if (rst_i) {traffic_q, fault_q, leds_o} <= '0;
  end
endmodule
