// No core: frames for it are discarded. This builds in minutes, to try a board's pins and clocks.
module gw_board_core import gw_board_abi_pkg::*, gw_board_pkg::*; #(
  parameter int unsigned ClockMhz = 50
) (
  input  logic           clk_i,
  input  logic           rst_i,
  output core_kind_e     kind_o,
  output logic [7:0]     windows_o,
  input  logic           link_up_i,
  input  axil_request_t  axil_i,
  output axil_response_t axil_o,
  output axi_request_t   axi_o,
  input  axi_response_t  axi_i,
  input  logic           rx_valid_i,
  output logic           rx_ready_o,
  input  beat_t          rx_beat_i,
  output logic           tx_valid_o,
  input  logic           tx_ready_i,
  output beat_t          tx_beat_o,
  input  logic           test_valid_i,
  output logic           test_ready_o,
  input  beat_t          test_beat_i
);
  logic unused;

  assign unused = ^{ClockMhz, clk_i, rst_i, link_up_i, axil_i, axi_i, rx_valid_i, rx_beat_i,
                    tx_ready_i, test_valid_i, test_beat_i};
  assign kind_o = CoreKindBare;
  assign {windows_o, axil_o, axi_o, tx_valid_o, tx_beat_o} = '0;
  assign {rx_ready_o, test_ready_o} = '1;
endmodule
