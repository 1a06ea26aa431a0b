// Eight data bits, no parity, one stop bit. A byte without its stop bit is dropped.
module gw_board_uart #(
  parameter int unsigned BitCycles = 50
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic       rx_i,
  output logic       tx_o,
  output logic       rx_valid_o,
  output logic [7:0] rx_byte_o,
  input  logic       tx_valid_i,
  output logic       tx_ready_o,
  input  logic [7:0] tx_byte_i
);
  localparam logic [3:0] FrameBits = 4'd10;
  typedef logic [$clog2(BitCycles)-1:0] timer_t;

  if (BitCycles < 4) begin : gen_bad_rate
    $error("gw_board_uart: a bit needs 4 cycles or more");
  end

  timer_t     rx_timer_q, tx_timer_q;
  logic [3:0] rx_bits_q, tx_bits_q;
  logic [7:0] tx_shift_q;
  logic       line, line_q;

  gw_board_sync u_sync (.clk_i, .bits_i(rx_i), .bits_o(line));

  always_ff @(posedge clk_i) begin
    line_q     <= line;
    rx_valid_o <= 1'b0;
    rx_timer_q <= rx_timer_q - 1'b1;
    if (rx_bits_q == '0) begin
      rx_timer_q <= timer_t'((BitCycles - 1) / 2 - 1);  // to the middle of the start bit
      if (line_q && !line) rx_bits_q <= FrameBits;
    end else if (rx_timer_q == '0) begin
      rx_timer_q <= timer_t'(BitCycles - 1);
      rx_bits_q  <= rx_bits_q == FrameBits && line ? '0 : rx_bits_q - 1'b1;
      if (rx_bits_q == 4'd1) rx_valid_o <= line;
      else rx_byte_o <= {line, rx_byte_o[7:1]};
    end
    if (rst_i) {rx_bits_q, rx_valid_o} <= '0;
  end

  assign tx_ready_o = tx_bits_q == '0 && tx_timer_q == '0;

  always_ff @(posedge clk_i) begin
    if (tx_timer_q != '0) begin
      tx_timer_q <= tx_timer_q - 1'b1;
    end else if (tx_bits_q != '0) begin
      {tx_shift_q, tx_o} <= {1'b1, tx_shift_q};
      tx_bits_q          <= tx_bits_q - 1'b1;
      tx_timer_q         <= timer_t'(BitCycles - 1);
    end else if (tx_valid_i) begin
      {tx_shift_q, tx_o} <= {tx_byte_i, 1'b0};
      tx_bits_q          <= FrameBits - 1'b1;
      tx_timer_q         <= timer_t'(BitCycles - 1);
    end
    if (rst_i) begin
      {tx_bits_q, tx_timer_q} <= '0;
      tx_o                    <= 1'b1;
    end
  end
endmodule
