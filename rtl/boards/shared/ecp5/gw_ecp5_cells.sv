// The ECP5's own cells, with the ports and parameters in use here. Synthesis fills them in, and
// simulation takes the testbench's models in place of this file.
/* verilator lint_save */
/* verilator lint_off DECLFILENAME */
/* verilator lint_off UNDRIVEN */
/* verilator lint_off UNUSED */

(* blackbox *)
module EHXPLLL #(
  parameter int CLKI_DIV = 1, CLKFB_DIV = 1,
  parameter int CLKOP_DIV = 8, CLKOP_CPHASE = 0, CLKOS_DIV = 8, CLKOS_CPHASE = 0,
  parameter FEEDBK_PATH = "CLKOP", CLKOP_ENABLE = "ENABLED", CLKOS_ENABLE = "DISABLED"
) (
  input  logic CLKI, CLKFB, RST, STDBY, PLLWAKESYNC, ENCLKOP, ENCLKOS,
  input  logic PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG,
  output logic CLKOP, CLKOS, LOCK
);
endmodule

(* blackbox *)
module ODDRX1F (input logic SCLK, RST, D0, D1, output logic Q);
endmodule

(* blackbox *)
module IDDRX1F (input logic SCLK, RST, D, output logic Q0, Q1);
endmodule

(* blackbox *)
module DELAYG #(
  parameter DEL_MODE = "USER_DEFINED",
  parameter int DEL_VALUE = 0
) (input logic A, output logic Z);
endmodule

(* blackbox *)
module BB (input logic I, T, output logic O, inout wire B);
endmodule

/* verilator lint_restore */
