// Sends the frame that the host has written, again and again while more are wanted.
module gw_board_generator import gw_board_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        write_i,
  input  access_t     access_i,
  input  logic [10:0] last_byte_i,
  input  logic [31:0] interval_i,
  input  logic        into_core_i,
  input  logic        wanted_i,
  output logic        starts_o,
  output logic        valid_o,
  input  logic        ready_i,
  output beat_t       beat_o,
  output logic        into_core_o  // holds for a whole frame
);
  logic [31:0] waited_q;
  logic [10:0] last_byte_q;
  logic [7:0]  row_q;
  logic [63:0] data;
  logic [2:0]  top_lane_q;
  logic        sending_q, fetches, at_end, last_q;

  assign starts_o = wanted_i && !sending_q && !valid_o && waited_q >= interval_i && !rst_i;
  assign fetches  = sending_q && (!valid_o || ready_i);
  assign at_end   = row_q == last_byte_q[10:3];
  assign beat_o   = '{last: last_q, top_lane: top_lane_q, data: data};

  always_ff @(posedge clk_i) begin
    valid_o <= fetches || (valid_o && !ready_i);
    if (waited_q != '1) waited_q <= waited_q + 1'b1;
    if (fetches) begin
      row_q      <= row_q + 1'b1;
      sending_q  <= !at_end;
      last_q     <= at_end;
      top_lane_q <= at_end ? last_byte_q[2:0] : '1;
    end
    if (starts_o) begin
      {sending_q, row_q, waited_q} <= {1'b1, 8'd0, 32'd1};
      {last_byte_q, into_core_o}   <= {last_byte_i, into_core_i};
    end
    if (!wanted_i) waited_q <= '1;  // the first frame of a run goes at once
    if (rst_i) {sending_q, valid_o} <= '0;
  end

  for (genvar half = 0; half < 2; half++) begin : gen_half
    gw_ram #(.T(logic [31:0]), .Depth(256)) u_ram (
      .clk_i,
      .we_i   (write_i && access_i.address[2] == 1'(half)),
      .waddr_i(access_i.address[10:3]),
      .wdata_i(access_i.data),
      .re_i   (fetches),
      .raddr_i(row_q),
      .rdata_o(data[32*half+:32])
    );
  end
endmodule
