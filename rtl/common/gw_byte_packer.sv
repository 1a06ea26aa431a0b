// Packs chunks of bytes into full beats.
//
// A chunk is lanes [from, to) of a beat and may be empty. A transfer is the chunks through `last`;
// its first byte goes to the lane given with its first chunk. Lanes that are not kept are zero,
// and a beat carries the user value of the latest chunk.
//
// Latency 2, one chunk per cycle, and one more cycle when a last chunk spills into a further beat.
// in_ready_o and all outputs come from registers.
module gw_byte_packer #(
  parameter  int unsigned DataW = 64,
  parameter  type         UserT = logic,
  localparam int unsigned Lanes = DataW / 8,
  localparam int unsigned LaneW = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  logic [DataW-1:0] in_data_i,
  input  logic [LaneW-1:0] in_from_i,
  input  logic [LaneW:0]   in_to_i,
  input  logic             in_last_i,
  input  logic [LaneW-1:0] in_first_lane_i,
  input  UserT             in_user_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [Lanes-1:0] out_keep_o,
  output logic             out_last_o,
  output UserT             out_user_o
);
  // A chunk and where it goes: lanes [lane, end_lane), of which those past the beat wrap around.
  typedef struct packed {
    logic [DataW-1:0] data;
    logic [LaneW-1:0] rotation;
    logic [LaneW-1:0] lane;
    logic [LaneW:0]   end_lane;
    logic             last;
    UserT             user;
  } placed_t;

  function automatic logic [DataW-1:0] rotate_up(logic [DataW-1:0] data, logic [LaneW-1:0] lanes);
    logic [DataW-1:0] result = data;
    for (int i = 0; i < LaneW; i++) begin
      if (lanes[i]) result = (result << (8 << i)) | (result >> (DataW - (8 << i)));
    end
    return result;
  endfunction

  placed_t          placed_d, placed;
  logic             placed_valid, placed_ready;
  logic             open_q;
  logic [LaneW-1:0] next_lane_q;

  always_comb begin
    placed_d.data     = in_data_i;
    placed_d.lane     = open_q ? next_lane_q : in_first_lane_i;
    placed_d.rotation = placed_d.lane - in_from_i;
    placed_d.end_lane = {1'b0, placed_d.lane} + (in_to_i - {1'b0, in_from_i});
    placed_d.last     = in_last_i;
    placed_d.user     = in_user_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) begin
      open_q      <= !in_last_i;
      next_lane_q <= placed_d.end_lane[LaneW-1:0];
    end
    if (rst_i) open_q <= 1'b0;
  end

  gw_stream_reg #(.T(placed_t)) u_placed (
    .clk_i, .rst_i, .in_valid_i, .in_ready_o,
    .in_data_i  (placed_d),
    .out_valid_o(placed_valid),
    .out_ready_i(placed_ready),
    .out_data_o (placed)
  );

  logic [DataW-1:0] rotated, held_q, merged;
  logic [Lanes-1:0] held_keep_q, below_end, fresh;
  logic             flush_q;  // the held bytes are a transfer's last
  logic             advance, take, fills, spills;

  assign rotated      = rotate_up(placed.data, placed.rotation);
  assign below_end    = ~({Lanes{1'b1}} << placed.end_lane[LaneW-1:0]);
  assign fills        = placed.end_lane[LaneW];
  assign spills       = fills && below_end[0];
  assign fresh        = flush_q ? '0 : ({Lanes{1'b1}} << placed.lane) & (fills ? '1 : below_end);
  assign advance      = !out_valid_o || out_ready_i;
  assign placed_ready = advance && !flush_q;
  assign take         = placed_valid && placed_ready;

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      if (held_keep_q[i]) merged[8*i+:8] = held_q[8*i+:8];
      else merged[8*i+:8] = fresh[i] ? rotated[8*i+:8] : 8'h00;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      out_valid_o <= 1'b0;
      flush_q     <= 1'b0;
      held_keep_q <= '0;
    end else if (advance) begin
      out_valid_o <= flush_q || (take && (fills || placed.last));
      flush_q     <= take && placed.last && spills;
      if (take && fills) held_keep_q <= below_end;
      else if (take && !placed.last) held_keep_q <= held_keep_q | fresh;
      else if (take || flush_q) held_keep_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      out_data_o <= merged;
      out_keep_o <= held_keep_q | fresh;
      out_last_o <= flush_q || (placed.last && !spills);
    end
    if (take) begin
      out_user_o <= placed.user;
      for (int i = 0; i < Lanes; i++) begin
        if (fills || fresh[i]) held_q[8*i+:8] <= rotated[8*i+:8];
      end
    end
  end
endmodule
