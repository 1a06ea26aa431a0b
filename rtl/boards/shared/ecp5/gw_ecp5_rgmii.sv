// RGMII's pads on an ECP5: double data rate outside, single inside.
//
// RGMII wants each clock about 2 ns behind its data. The delays are for whatever part of that the
// PHY and the traces do not add, in steps of 25 ps.
module gw_ecp5_rgmii import gw_board_pkg::*; #(
  parameter int unsigned TxClockDelayPs = 2000,
  parameter int unsigned RxDataDelayPs  = 0
) (
  input  logic       tx_clk_i,
  input  gmii_t      gmii_tx_i,
  output gmii_t      gmii_rx_o,
  output logic       rgmii_tx_clk_o,
  output logic       rgmii_tx_ctl_o,
  output logic [3:0] rgmii_tx_data_o,
  input  logic       rgmii_rx_clk_i,
  input  logic       rgmii_rx_ctl_i,
  input  logic [3:0] rgmii_rx_data_i
);
  localparam int unsigned StepPs = 25;

  logic [4:0] tx_rising, tx_falling, tx_pins, rx_rising, rx_falling, rx_pins;
  logic       tx_clock;

  assign tx_rising  = {gmii_tx_i.valid, gmii_tx_i.data[3:0]};
  assign tx_falling = {gmii_tx_i.valid ^ gmii_tx_i.error, gmii_tx_i.data[7:4]};
  assign {rgmii_tx_ctl_o, rgmii_tx_data_o} = tx_pins;

  assign rx_pins   = {rgmii_rx_ctl_i, rgmii_rx_data_i};
  assign gmii_rx_o = '{
    valid: rx_rising[4],
    error: rx_rising[4] ^ rx_falling[4],
    data: {rx_falling[3:0], rx_rising[3:0]}
  };

  ODDRX1F u_clock (.SCLK(tx_clk_i), .RST(1'b0), .D0(1'b1), .D1(1'b0), .Q(tx_clock));
  DELAYG #(.DEL_MODE("USER_DEFINED"), .DEL_VALUE(TxClockDelayPs / StepPs)) u_clock_delay (
    .A(tx_clock), .Z(rgmii_tx_clk_o)
  );

  for (genvar i = 0; i < 5; i++) begin : gen_pin
    logic undelayed, delayed;

    // The data pass a delay cell too, so that the clock's lag is its steps alone.
    ODDRX1F u_out (.SCLK(tx_clk_i), .RST(1'b0), .D0(tx_rising[i]), .D1(tx_falling[i]), .Q(undelayed));
    DELAYG #(.DEL_MODE("USER_DEFINED"), .DEL_VALUE(0)) u_out_delay (.A(undelayed), .Z(tx_pins[i]));

    DELAYG #(.DEL_MODE("USER_DEFINED"), .DEL_VALUE(RxDataDelayPs / StepPs)) u_in_delay (
      .A(rx_pins[i]), .Z(delayed)
    );
    IDDRX1F u_in (
      .SCLK(rgmii_rx_clk_i), .RST(1'b0), .D(delayed), .Q0(rx_rising[i]), .Q1(rx_falling[i])
    );
  end
endmodule
