// One clause 22 access to a PHY, with MDC at 2.5 MHz or less.
module gw_board_mdio #(
  parameter int unsigned ClockMhz = 50
) (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        start_i,
  input  logic        write_i,
  input  logic [4:0]  phy_i,
  input  logic [4:0]  index_i,
  input  logic [15:0] data_i,
  output logic        busy_o,
  output logic        absent_o,
  output logic [15:0] data_o,
  output logic        mdc_o,
  output logic        mdio_o,
  output logic        mdio_drive_o,
  input  logic        mdio_i
);
  localparam int unsigned HalfCycles = (ClockMhz + 4) / 5;
  // Counted down: 32 bits of preamble, 32 of the frame, and an idle one in which the PHY lets go.
  localparam logic [6:0] AllBits = 7'd65, FrameBits = 7'd33, TurnaroundBits = 7'd19, IdleBits = 7'd1;
  localparam logic [1:0] Start = 2'b01, Write = 2'b01, Read = 2'b10, Turnaround = 2'b10;

  logic [$clog2(HalfCycles)-1:0] timer_q;
  logic [6:0]  bits_q;
  logic [31:0] out_q;
  logic        writes_q, line;

  gw_board_sync u_sync (.clk_i, .bits_i(mdio_i), .bits_o(line));

  assign busy_o = bits_q != '0;

  always_ff @(posedge clk_i) begin
    mdio_o       <= bits_q > FrameBits || out_q[31];
    mdio_drive_o <= bits_q > (writes_q ? IdleBits : TurnaroundBits);
    timer_q      <= timer_q + 1'b1;
    if (!busy_o) begin
      timer_q  <= '0;
      writes_q <= write_i;
      out_q    <= {Start, write_i ? Write : Read, phy_i, index_i, Turnaround, data_i};
      if (start_i) bits_q <= AllBits;
    end else if (timer_q == $bits(timer_q)'(HalfCycles - 1)) begin
      timer_q <= '0;
      mdc_o   <= !mdc_o;
      if (mdc_o) begin
        bits_q <= bits_q - 1'b1;
        if (bits_q <= FrameBits) out_q <= out_q << 1;
      end else if (bits_q > IdleBits) begin
        // A PHY drives the second turnaround bit low, just ahead of its data.
        {absent_o, data_o} <= {data_o, line};
      end
    end
    if (rst_i) {bits_q, mdc_o, mdio_drive_o} <= '0;
  end
endmodule
