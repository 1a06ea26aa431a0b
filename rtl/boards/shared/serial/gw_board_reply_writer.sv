// Adds a CRC-32 to a reply's bytes, and frames them by SLIP.
module gw_board_reply_writer import gw_board_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic       in_valid_i,
  output logic       in_ready_o,
  input  logic [7:0] in_byte_i,
  input  logic       in_last_i,
  output logic       out_valid_o,
  input  logic       out_ready_i,
  output logic [7:0] out_byte_o
);
  logic [2:0]  trailer_q;  // bytes to come after the reply's own: the CRC's four, and the end mark
  logic [31:0] crc;
  logic [7:0]  plain;
  logic        escaped_q, in_body, at_end, needs_escape, advances;

  assign in_body      = trailer_q == '0;
  assign at_end       = trailer_q == 3'd1;
  assign plain        = in_body ? in_byte_i : ~crc[7:0];
  assign needs_escape = !at_end && !escaped_q && (plain == SlipEnd || plain == SlipEscape);
  assign out_valid_o  = in_valid_i || !in_body;
  assign advances     = out_valid_o && out_ready_i && !needs_escape;
  assign in_ready_o   = in_body && advances;

  always_comb begin
    if (at_end) out_byte_o = SlipEnd;
    else if (needs_escape) out_byte_o = SlipEscape;
    else if (escaped_q) out_byte_o = plain == SlipEnd ? SlipEscapedEnd : SlipEscapedEscape;
    else out_byte_o = plain;
  end

  always_ff @(posedge clk_i) begin
    if (out_valid_o && out_ready_i) escaped_q <= needs_escape;
    if (advances && !in_body) trailer_q <= trailer_q - 1'b1;
    if (in_ready_o && in_last_i) trailer_q <= 3'd5;
    if (rst_i) {trailer_q, escaped_q} <= '0;
  end

  gw_board_crc u_crc (
    .clk_i,
    .clear_i(rst_i || at_end),
    .add_i  (in_ready_o),
    .byte_i (in_byte_i),
    .shift_i(advances && !in_body),
    .crc_o  (crc)
  );
endmodule
