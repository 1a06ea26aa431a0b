// Releases a lossless arrival's bytes when the last of its queued frames has left. Latency 1.
//
// Most arrivals have one frame, which needs no count. The others take a handle, and a count in
// RAM. Only one arrival is open, and so can gain frames: its count is a register, and its handle
// is the one that the pool has on offer.
module gw_switch_holders import gw_switch_pkg::*; #(
  parameter int unsigned Cells = 512
) (
  input  logic   clk_i,
  input  logic   rst_i,
  output logic   has_handle_o,
  output cells_t handle_o,
  output logic   is_held_o,  // a frame of the open arrival is queued
  input  logic   share_i,    // one more is
  input  logic   close_i,    // never in the cycle of leave_i
  input  claim_t closed_i,
  input  logic   leave_i,
  input  claim_t left_i,
  output logic   release_o,
  output claim_t released_o
);
  localparam int unsigned CellW = $clog2(Cells);
  typedef logic [CellW-1:0] count_t;

  logic [CellW-1:0] handle;
  count_t open_q, closed_q, stored, remaining;
  logic leaves_open, valid_q, closing_q, frees;

  assign handle_o    = cells_t'(handle);
  assign is_held_o   = open_q != '0;
  assign leaves_open = leave_i && left_i.shared && is_held_o && left_i.handle == handle_o;

  always_ff @(posedge clk_i) begin
    if (rst_i) open_q <= '0;
    else open_q <= (close_i ? '0 : open_q) + count_t'(share_i) - count_t'(leaves_open);

    valid_q    <= (close_i || (leave_i && !leaves_open)) && !rst_i;
    closing_q  <= close_i;
    closed_q   <= open_q;
    released_o <= close_i ? closed_i : left_i;
    if (close_i) {released_o.shared, released_o.handle} <= {is_held_o, handle_o};
  end

  assign remaining = closing_q ? closed_q : stored - 1'b1;
  assign frees     = valid_q && released_o.shared && remaining == '0;
  assign release_o = frees || (valid_q && !released_o.shared);

  gw_ram #(.T(count_t), .Depth(Cells), .Forward(1'b1)) u_counts (
    .clk_i,
    .we_i   (valid_q && released_o.shared),
    .waddr_i(released_o.handle[CellW-1:0]),
    .wdata_i(remaining),
    .re_i   (leave_i),
    .raddr_i(left_i.handle[CellW-1:0]),
    .rdata_o(stored)
  );

  gw_switch_pool #(.Size(Cells)) u_handles (
    .clk_i,
    .rst_i,
    .valid_o (has_handle_o),
    .number_o(handle),
    .take_i  (close_i && is_held_o),
    .give_i  (frees),
    .given_i (released_o.handle[CellW-1:0])
  );
endmodule
