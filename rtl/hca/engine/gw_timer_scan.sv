// Counts ticks, and walks a copy of the QPs' deadlines, one a cycle, to find those that have
// passed. What it finds is only a hint: the owner of the timer looks again.
module gw_timer_scan
  import gw_context_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumSlots = 17
) (
  input  logic   clk_i,
  input  logic   rst_i,
  input  logic   tick_i,
  output ticks_t now_o,
  input  logic   update_i,
  input  slot_t  slot_i,
  input  timer_t timer_i,
  output logic   due_valid_o,
  input  logic   due_ready_i,
  output slot_t  due_slot_o
);
  localparam int unsigned SlotW = $clog2(NumSlots);

  logic [SlotW-1:0] next_slot_q, slot_q;
  timer_t           timer;

  gw_ram #(.T(timer_t), .Depth(NumSlots), .Forward(1'b1)) u_timers (
    .clk_i,
    .we_i   (update_i),
    .waddr_i(SlotW'(slot_i)),
    .wdata_i(timer_i),
    .re_i   (!due_valid_o),
    .raddr_i(next_slot_q),
    .rdata_o(timer)
  );

  always_ff @(posedge clk_i) begin
    if (!due_valid_o) begin
      slot_q     <= next_slot_q;
      due_slot_o <= slot_t'(slot_q);
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      now_o       <= '0;
      next_slot_q <= '0;
      due_valid_o <= 1'b0;
    end else begin
      if (tick_i) now_o <= now_o + 1'b1;
      if (!due_valid_o)
        next_slot_q <= next_slot_q == SlotW'(NumSlots - 1) ? '0 : next_slot_q + 1'b1;
      due_valid_o <= due_valid_o
          ? !due_ready_i : timer.is_running && has_passed(timer.deadline, now_o);
    end
  end

  logic unused_fields;
  assign unused_fields = ^{slot_i, timer.is_rnr_wait};
endmodule
