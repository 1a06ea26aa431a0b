// The MAC's receive half, on the PHY's clock: strips preamble and FCS, and packs bytes into beats.
// A burst of under five bytes after the preamble gives nothing.
module gw_board_mac_rx import gw_board_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  gmii_t    gmii_i,
  output logic     valid_o,
  output arrival_t arrival_o,
  output link_t    link_o
);
  // A byte is known not to be FCS when four more have come, and to be the last when a fifth has not.
  localparam int unsigned Delay = 5;

  gmii_t               pins_q, early_q;
  logic                is_preamble_q, is_start_q, in_frame_q;
  logic [Delay:0]      valid_q;
  logic [Delay:0][7:0] bytes_q;
  logic [7:0]          lane_q;  // one-hot
  logic [31:0]         crc;
  logic                is_payload_q, ends, phy_error_q;

  always_ff @(posedge clk_i) begin
    pins_q        <= gmii_i;
    early_q       <= pins_q;
    is_preamble_q <= pins_q.data == Preamble;
    is_start_q    <= pins_q.data == StartOfFrame;
    if (!early_q.valid && !early_q.error) link_o <= early_q.data[3:0];

    // Whatever ends the preamble starts a frame, so that wrongly sampled pins show as errors.
    in_frame_q <= early_q.valid && (in_frame_q || !is_preamble_q);
    if (early_q.valid && !in_frame_q) phy_error_q <= !is_start_q || early_q.error;
    else if (early_q.valid && early_q.error) phy_error_q <= 1'b1;

    valid_q      <= {valid_q[Delay-1:0], early_q.valid && in_frame_q};
    bytes_q      <= {bytes_q[Delay-1:0], early_q.data};
    is_payload_q <= &valid_q[Delay-1:0];
    if (rst_i) {in_frame_q, valid_q, is_payload_q, link_o} <= '0;
  end

  assign ends = !valid_q[0];

  always_ff @(posedge clk_i) begin
    for (int lane = 0; lane < 8; lane++) begin
      if (lane_q[lane]) arrival_o.beat.data[8*lane+:8] <= bytes_q[Delay];
    end
    lane_q                  <= is_payload_q ? {lane_q[6:0], lane_q[7]} : 8'd1;
    arrival_o.beat.top_lane <= lane_q[0] ? '0 : arrival_o.beat.top_lane + 1'b1;
    arrival_o.beat.last     <= ends;
    arrival_o.bad_fcs       <= crc != CrcResidue;
    arrival_o.phy_error     <= phy_error_q;
    valid_o                 <= is_payload_q && (lane_q[7] || ends) && !rst_i;
  end

  gw_board_crc u_crc (
    .clk_i,
    .clear_i(ends),
    .add_i  (1'b1),
    .byte_i (bytes_q[0]),
    .shift_i(1'b0),
    .crc_o  (crc)
  );
endmodule
