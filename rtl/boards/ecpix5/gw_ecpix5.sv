// LambdaConcept's ECPIX-5 85F. Its PHY delays the receive clock, but not the transmit clock.
module gw_ecpix5 import gw_board_pkg::*; #(
  parameter int unsigned Baud       = 1_000_000,
  parameter int unsigned PhyResetUs = 16_000
) (
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       uart_rx_i,
  output logic       uart_tx_o,
  output logic [3:0] red_no,
  output logic [3:0] green_no,
  output logic [3:0] blue_no,

  output logic       rgmii_tx_clk_o,
  output logic       rgmii_tx_ctl_o,
  output logic [3:0] rgmii_tx_data_o,
  input  logic       rgmii_rx_clk_i,
  input  logic       rgmii_rx_ctl_i,
  input  logic [3:0] rgmii_rx_data_i,
  output logic       phy_rst_no,
  output logic       mdc_o,
  inout  wire        mdio_io
);
  localparam int unsigned CoreMhz = 50;

  logic  core_clk, mac_clk, locked, phy_reset, mdio_in, mdio_out, mdio_drive;
  gmii_t gmii_tx, gmii_rx;
  leds_t leds;

  assign phy_rst_no = !phy_reset;
  assign red_no     = ~{leds.fault, 1'b0, leds.wrong_link, 1'b0};
  assign green_no   = ~{2'b00, leds.link, leds.alive};
  assign blue_no    = ~{1'b0, leds.traffic, 2'b00};

  gw_ecp5_pll #(.InputMhz(100), .CoreMhz(CoreMhz)) u_pll (
    .clk_i, .mac_clk_o(mac_clk), .core_clk_o(core_clk), .locked_o(locked)
  );

  gw_ecp5_rgmii #(.TxClockDelayPs(2000), .RxDataDelayPs(0)) u_rgmii (
    .tx_clk_i(mac_clk), .gmii_tx_i(gmii_tx), .gmii_rx_o(gmii_rx), .*
  );

  BB u_mdio (.I(mdio_out), .T(!mdio_drive), .O(mdio_in), .B(mdio_io));

  gw_board #(.Name("ECPIX-5"), .ClockMhz(CoreMhz), .Baud(Baud), .PhyResetUs(PhyResetUs)) u_board (
    .uart_rx_i, .uart_tx_o, .mdc_o,
    .clk_i        (core_clk),
    .reset_i      (!locked || !rst_ni),
    .leds_o       (leds),
    .gmii_tx_clk_i(mac_clk),
    .gmii_tx_o    (gmii_tx),
    .gmii_rx_clk_i(rgmii_rx_clk_i),
    .gmii_rx_i    (gmii_rx),
    .phy_reset_o  (phy_reset),
    .mdio_o       (mdio_out),
    .mdio_drive_o (mdio_drive),
    .mdio_i       (mdio_in)
  );
endmodule
