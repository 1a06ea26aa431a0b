// What the ECP5's cells do, as far as a board's top uses them. Times are in ns.

// Measures one period of its input, and runs on from that and its dividers.
module EHXPLLL #(
  parameter int CLKI_DIV = 1, CLKFB_DIV = 1,
  parameter int CLKOP_DIV = 8, CLKOP_CPHASE = 0, CLKOS_DIV = 8, CLKOS_CPHASE = 0,
  parameter FEEDBK_PATH = "CLKOP", CLKOP_ENABLE = "ENABLED", CLKOS_ENABLE = "DISABLED"
) (
  input  logic CLKI, CLKFB, RST, STDBY, PLLWAKESYNC, ENCLKOP, ENCLKOS,
  input  logic PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG,
  output logic CLKOP, CLKOS, LOCK
);
  localparam int LockCycles = 20;
  // A real PLL keeps its outputs in step. This one does not, so that nothing can rely on it.
  localparam real Drift = 0.9997;

  realtime first_edge, oscillator_period;

  initial begin
    {CLKOP, CLKOS, LOCK} = '0;
    @(posedge CLKI) first_edge = $realtime;
    @(posedge CLKI);
    oscillator_period = ($realtime - first_edge) * CLKI_DIV / (CLKFB_DIV * CLKOP_DIV);
    if (oscillator_period < 1.25 || oscillator_period > 2.5) begin
      $fatal(1, "the PLL's oscillator is outside 400 to 800 MHz");
    end
    fork
      forever #(oscillator_period * CLKOP_DIV / 2) CLKOP = !CLKOP;
      forever #(oscillator_period * CLKOS_DIV / 2 * Drift) CLKOS = !CLKOS;
      #(oscillator_period * CLKOS_DIV * LockCycles) LOCK = 1'b1;
    join
  end
endmodule

module ODDRX1F (input logic SCLK, RST, D0, D1, output logic Q);
  logic second;

  always @(posedge SCLK or negedge SCLK) begin
    if (SCLK) {Q, second} <= {D0, D1};
    else Q <= second;
  end
endmodule

module IDDRX1F (input logic SCLK, RST, D, output logic Q0, Q1);
  logic first, second;

  always @(posedge SCLK) {first, Q0, Q1} <= {D, first, second};
  always @(negedge SCLK) second <= D;
endmodule

module DELAYG #(
  parameter DEL_MODE = "USER_DEFINED",
  parameter int DEL_VALUE = 0
) (input logic A, output logic Z);
  if (DEL_VALUE == 0) begin : gen_direct
    assign Z = A;
  end else begin : gen_delayed
    always @(A) #(0.025 * DEL_VALUE) Z = A;
  end
endmodule

module BB (input logic I, T, output logic O, inout wire B);
  assign B = T ? 1'bz : I;
  assign O = B;
endmodule
