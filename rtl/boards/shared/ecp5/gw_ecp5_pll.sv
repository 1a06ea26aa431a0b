// 125 MHz for the MAC, and the core's clock, from a multiple of 25 MHz.
// nextpnr derives both clocks' constraints from these dividers.
module gw_ecp5_pll #(
  parameter int unsigned InputMhz = 100,
  parameter int unsigned CoreMhz  = 50
) (
  input  logic clk_i,
  output logic mac_clk_o,
  output logic core_clk_o,
  output logic locked_o
);
  localparam int unsigned CompareMhz = 25, MacMhz = 125, OscillatorMhz = 750;
  localparam int unsigned MacDivider = OscillatorMhz / MacMhz;
  localparam int unsigned CoreDivider = OscillatorMhz / CoreMhz;

  if (InputMhz % CompareMhz != 0 || OscillatorMhz % CoreMhz != 0) begin : gen_bad_rate
    $error("gw_ecp5_pll: InputMhz must be a multiple of 25, and CoreMhz must divide 750");
  end

  // The loop filter's settings are those that Project Trellis's ecppll gives.
  (* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", MFG_GMCREF_SEL = "2" *)
  EHXPLLL #(
    .CLKI_DIV    (InputMhz / CompareMhz),
    .CLKFB_DIV   (MacMhz / CompareMhz),
    .FEEDBK_PATH ("CLKOP"),
    .CLKOP_ENABLE("ENABLED"),
    .CLKOP_DIV   (MacDivider),
    .CLKOP_CPHASE(MacDivider - 1),
    .CLKOS_ENABLE("ENABLED"),
    .CLKOS_DIV   (CoreDivider),
    .CLKOS_CPHASE(CoreDivider - 1)
  ) u_pll (
    .CLKI(clk_i), .CLKFB(mac_clk_o), .CLKOP(mac_clk_o), .CLKOS(core_clk_o), .LOCK(locked_o),
    .RST(1'b0), .STDBY(1'b0), .PLLWAKESYNC(1'b0), .ENCLKOP(1'b0), .ENCLKOS(1'b0),
    .PHASESEL0(1'b0), .PHASESEL1(1'b0), .PHASEDIR(1'b1), .PHASESTEP(1'b1), .PHASELOADREG(1'b1)
  );
endmodule
