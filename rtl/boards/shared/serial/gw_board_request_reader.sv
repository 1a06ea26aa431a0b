// Takes one SLIP frame off the line and holds it until done_i, so that none of a damaged request
// is carried out. Empty frames are skipped.
module gw_board_request_reader import gw_board_abi_pkg::*, gw_board_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  logic           byte_valid_i,
  output logic           byte_ready_o,
  input  logic [7:0]     byte_i,
  output logic           valid_o,
  output logic           intact_o,
  output serial_header_t header_o,
  input  logic           done_i,
  input  logic [6:0]     index_i,
  output logic [31:0]    word_o  // the data word at index_i, a cycle later
);
  localparam int unsigned MaxWords = 128, HeaderWords = 2, CrcWords = 1;

  logic [9:0]  length_q;  // in bytes; it sticks at its odd maximum, which no request has
  logic [23:0] partial_q;
  logic [31:0] word, crc;
  logic [16:0] data_words;
  logic [7:0]  decoded, position;
  logic        escaped_q, takes, is_data, is_known;

  assign byte_ready_o = !valid_o;
  assign takes        = byte_valid_i && byte_ready_o;
  assign is_data      = takes && byte_i != SlipEnd && byte_i != SlipEscape;
  assign decoded      = !escaped_q ? byte_i : byte_i == SlipEscapedEnd ? SlipEnd : SlipEscape;
  assign word         = {decoded, partial_q};
  assign position     = length_q[9:2] - 8'(HeaderWords);

  always_comb begin
    is_known = header_o.words != '0;
    case (header_o.opcode)
      8'(SerialOpcodeRead):  data_words = '0;
      8'(SerialOpcodeFill):  data_words = 17'd1;
      8'(SerialOpcodeWrite): data_words = 17'(header_o.words);
      default:               {is_known, data_words} = '0;
    endcase
  end

  assign intact_o = is_known && crc == CrcResidue && data_words <= 17'(MaxWords)
      && 19'(length_q) == {data_words + 17'(HeaderWords + CrcWords), 2'b00};

  always_ff @(posedge clk_i) begin
    if (takes) escaped_q <= byte_i == SlipEscape;
    if (takes && byte_i == SlipEnd) valid_o <= length_q != '0;
    if (is_data) begin
      partial_q <= word[31:8];
      if (length_q != '1) length_q <= length_q + 1'b1;
      if (length_q < 10'(4 * HeaderWords)) header_o[8*length_q[2:0]+:8] <= decoded;
    end
    if (rst_i || done_i) {valid_o, escaped_q, length_q} <= '0;
  end

  gw_board_crc u_crc (
    .clk_i,
    .clear_i(rst_i || done_i),
    .add_i  (is_data),
    .byte_i (decoded),
    .shift_i(1'b0),
    .crc_o  (crc)
  );

  gw_ram #(.T(logic [31:0]), .Depth(MaxWords)) u_words (
    .clk_i,
    .we_i   (is_data && length_q[1:0] == '1 && position < 8'(MaxWords)),
    .waddr_i(position[6:0]),
    .wdata_i(word),
    .re_i   (valid_o),
    .raddr_i(index_i),
    .rdata_o(word_o)
  );
endmodule
