// The MAC's transmit half, at 125 MHz: adds preamble, padding, FCS and a gap of twelve bytes.
// Once a frame has begun, each next beat must be there within eight cycles.
module gw_board_mac_tx import gw_board_pkg::*; (
  input  logic  clk_i,
  input  logic  rst_i,
  input  logic  valid_i,
  output logic  ready_o,
  input  beat_t beat_i,
  output gmii_t gmii_o
);
  localparam logic [3:0] PreambleBytes = 4'd8, FcsBytes = 4'd4, GapBytes = 4'd12;

  typedef enum logic [2:0] {Gap, Lead, Data, Pad, Fcs} part_e;

  part_e       part_q;
  logic [3:0]  left_q;     // bytes of this part or beat after the present one
  logic        ends_q;     // left_q is 0
  logic [5:0]  missing_q;  // from the shortest frame, after the present byte
  logic        is_long_q;  // missing_q has reached 0
  logic [63:0] shift_q;
  logic        last_q;

  always_ff @(posedge clk_i) begin
    ready_o <= 1'b0;
    shift_q <= ends_q ? beat_i.data : shift_q >> 8;
    if (ends_q) last_q <= beat_i.last;

    if (!ends_q) begin
      left_q <= left_q - 1'b1;
      ends_q <= left_q == 4'd1;
    end else if (part_q == Gap) begin
      if (valid_i) {part_q, left_q, ends_q} <= {Lead, PreambleBytes - 1'b1, 1'b0};
    end else if (part_q == Lead || (part_q == Data && !last_q)) begin
      {part_q, left_q, ends_q} <= {Data, 4'(beat_i.top_lane), beat_i.top_lane == '0};
      ready_o                  <= 1'b1;
    end else if (part_q == Fcs) begin
      {part_q, left_q, ends_q} <= {Gap, GapBytes - 1'b1, 1'b0};
    end else if (is_long_q) begin
      {part_q, left_q, ends_q} <= {Fcs, FcsBytes - 1'b1, 1'b0};
    end else begin
      part_q <= Pad;
    end

    missing_q <= part_q == Lead ? 6'(MinFrameBytes - 1) : missing_q - 1'b1;
    is_long_q <= part_q != Lead && (is_long_q || missing_q == 6'd1);
    if (rst_i) {part_q, ends_q, ready_o} <= {Gap, 1'b1, 1'b0};
  end

  logic [7:0]  byte_q;
  logic [31:0] crc;
  logic        sends_q, is_lead_q, is_fcs_q;

  always_ff @(posedge clk_i) begin
    case (part_q)
      Lead:    byte_q <= ends_q ? StartOfFrame : Preamble;
      Data:    byte_q <= shift_q[7:0];
      default: byte_q <= '0;
    endcase
    sends_q   <= part_q != Gap;
    is_lead_q <= part_q == Lead;
    is_fcs_q  <= part_q == Fcs;
    gmii_o    <= '{valid: sends_q && !rst_i, error: 1'b0, data: is_fcs_q ? ~crc[7:0] : byte_q};
  end

  gw_board_crc u_crc (
    .clk_i,
    .clear_i(is_lead_q),
    .add_i  (1'b1),
    .byte_i (byte_q),
    .shift_i(is_fcs_q),
    .crc_o  (crc)
  );
endmodule
