// One pulse in each period. The mean is exact even if the period is no whole number of cycles.
module gw_board_tick #(
  parameter int unsigned ClockMhz = 50,
  parameter int unsigned PeriodNs = 1000
) (
  input  logic clk_i,
  input  logic rst_i,
  output logic tick_o
);
  // In thousandths of a cycle.
  localparam int unsigned Cycle  = 1000;
  localparam int unsigned Period = PeriodNs * ClockMhz;
  typedef logic [$clog2(Period)-1:0] phase_t;

  phase_t phase_q;
  logic   wraps;

  assign wraps = phase_q >= phase_t'(Period - Cycle);

  always_ff @(posedge clk_i) begin
    phase_q <= wraps ? phase_q - phase_t'(Period - Cycle) : phase_q + phase_t'(Cycle);
    tick_o  <= wraps;
    if (rst_i) phase_q <= '0;
  end
endmodule
