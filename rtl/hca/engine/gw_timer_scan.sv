// Walks a copy of one deadline of each QP, one a cycle, to find those that lie before now_i. What
// it finds is only a hint: the owner of the timer looks again.
module gw_timer_scan import gw_hca_pkg::*; #(
  parameter int unsigned NumSlots = 17,
  parameter type         time_t   = ticks_t
) (
  input  logic  clk_i,
  input  logic  rst_i,
  input  time_t now_i,
  input  logic  update_i,
  input  slot_t slot_i,
  input  logic  is_running_i,
  input  time_t deadline_i,
  output logic  due_valid_o,
  input  logic  due_ready_i,
  output slot_t due_slot_o
);
  localparam int unsigned SlotW = $clog2(NumSlots);

  logic [SlotW-1:0] next_slot_q, slot_q;
  logic             is_running, is_past;
  time_t            deadline;

  gw_ram #(.T(logic [$bits(time_t):0]), .Depth(NumSlots), .Forward(1'b1)) u_timers (
    .clk_i,
    .we_i   (update_i),
    .waddr_i(SlotW'(slot_i)),
    .wdata_i({is_running_i, deadline_i}),
    .re_i   (!due_valid_o),
    .raddr_i(next_slot_q),
    .rdata_o({is_running, deadline})
  );

  assign is_past = 1'((deadline - now_i) >> ($bits(time_t) - 1));

  always_ff @(posedge clk_i) begin
    if (!due_valid_o) begin
      slot_q     <= next_slot_q;
      due_slot_o <= slot_t'(slot_q);
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      next_slot_q <= '0;
      due_valid_o <= 1'b0;
    end else begin
      if (!due_valid_o)
        next_slot_q <= next_slot_q == SlotW'(NumSlots - 1) ? '0 : next_slot_q + 1'b1;
      due_valid_o <= due_valid_o ? !due_ready_i : is_running && is_past;
    end
  end

  logic unused_fields;
  assign unused_fields = ^slot_i;
endmodule
