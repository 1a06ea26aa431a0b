// The Ethernet CRC-32 register, a byte at a time. It starts afresh with clear_i.
module gw_board_crc (
  input  logic        clk_i,
  input  logic        clear_i,
  input  logic        add_i,
  input  logic [7:0]  byte_i,
  input  logic        shift_i,  // brings the next byte of the result to the bottom
  output logic [31:0] crc_o
);
  logic [31:0] feedback;

  gw_crc32_map #(.InW(8), .Steps(8)) u_map (.bits_i(crc_o[7:0] ^ byte_i), .crc_o(feedback));

  always_ff @(posedge clk_i) begin
    if (clear_i) crc_o <= '1;
    else if (add_i || shift_i) crc_o <= (crc_o >> 8) ^ (shift_i ? '0 : feedback);
  end
endmodule
