// The ECPIX-5's top between its oscillator and the pins of its PHY, whose clock is unrelated.
module gw_ecpix5_harness #(
  parameter int unsigned Baud       = 1_000_000,
  parameter int unsigned PhyResetUs = 1
) (
  input  logic       rst_ni,
  input  logic       uart_rx_i,
  output logic       uart_tx_o,
  output logic [31:0] baud,
  output logic [3:0] red_no, green_no, blue_no,

  input  logic       phy_clock_runs,
  input  logic [3:0] phy_status,
  output logic       phy_rx_clk,
  input  logic       phy_rx_ctl,
  input  logic [3:0] phy_rx_data,
  output logic       rgmii_tx_clk_o,
  output logic       rgmii_tx_ctl_o,
  output logic [3:0] rgmii_tx_data_o,
  output logic       phy_rst_no,
  output logic       mdc_o,
  output logic       mdio,
  input  logic       phy_pulls_mdio
);
  logic clk_i = 1'b0;
  tri1  mdio_io;

  // The PLL's model needs only the first edges, and each further one would cost time.
  initial repeat (8) #5 clk_i = !clk_i;

  initial begin
    phy_rx_clk = 1'b0;
    #1.3 forever #3.999 phy_rx_clk = !phy_rx_clk && phy_clock_runs;
  end

  assign mdio_io = phy_pulls_mdio ? 1'b0 : 1'bz;
  assign mdio    = mdio_io;
  assign baud    = Baud;

  // Between frames a PHY shows the link's state on the data pins.
  logic in_frame;
  always @(posedge phy_rx_clk) in_frame <= phy_rx_ctl;

  gw_ecpix5 #(.Baud(Baud), .PhyResetUs(PhyResetUs)) dut (
    .rgmii_rx_clk_i (phy_rx_clk),
    .rgmii_rx_ctl_i (phy_rx_ctl),
    .rgmii_rx_data_i(phy_rx_ctl || in_frame ? phy_rx_data : phy_status),
    .*
  );

  // RGMII gives a receiver 1 ns of set-up and of hold.
  realtime data_changed = 0, clock_changed = 0;

  always @(rgmii_tx_ctl_o or rgmii_tx_data_o) begin
    data_changed = $realtime;
    if (phy_rst_no && $realtime > 1000 && $realtime - clock_changed < 1) $fatal(1, "RGMII hold");
  end

  always @(rgmii_tx_clk_o) begin
    clock_changed = $realtime;
    if (phy_rst_no && $realtime > 1000 && $realtime - data_changed < 1) $fatal(1, "RGMII set-up");
  end
endmodule
