// Owns a QP's credit, which each tick adds to and each packet takes from.
//
// The planner runs ahead of the packets, so what it has planned is claimed until the engine sends
// or discards it. A turn gets the credit that is not claimed, and none starts without any. So a
// slow QP waits here and not in the planner, where it would hold up the others.
module gw_pacer
  import gw_dcqcn_pkg::*;
(
  input  logic    clk_i,
  input  stamp_t  now_i,
  input  pacer_t  early_i,
  input  rate_t   early_rate_i,
  input  logic    early_is_limiting_i,
  input  logic    early_is_visit_i,
  input  logic    early_is_plan_i,
  input  cost_t   early_cost_i,
  input  budget_t early_spent_i,  // by a turn that ends, else 0
  input  pacer_t  late_i,
  input  logic    charges_i,  // in the late stage, as is the rest
  output pacer_t  pacer_o,
  output logic    refills_o,
  output logic    is_overdrawn_o,  // before this job, as are the next two
  output logic    is_held_o,
  output budget_t budget_o
);
  // A late visit makes up for a power of two of ticks, which takes a shift and no product.
  localparam int unsigned LongestShift  = 4;
  localparam int unsigned MostTicksOwed = 32;

  typedef struct packed {
    logic     is_limiting;
    logic     refills;
    logic     is_full;
    credit_t  change;
    stamp_t   refill_due;
    balance_t unclaimed;
    balance_t claimed;
  } facts_t;

  // ---- Early

  facts_t     facts_d, facts_q;
  stamp_t     ticks_late;
  logic [2:0] shift;

  assign ticks_late = now_i - early_i.refill_due;

  always_comb begin
    shift = '0;
    for (int i = 1; i <= LongestShift; i++) if (ticks_late >= stamp_t'(2 ** i - 1)) shift = 3'(i);
  end

  always_comb begin
    facts_d.is_limiting = early_is_limiting_i;
    facts_d.refills = early_is_visit_i && early_i.is_filling && has_come(early_i.refill_due, now_i);
    facts_d.is_full = early_i.credit >= credit_t'(early_rate_i);
    facts_d.change = early_is_visit_i ? credit_t'(early_rate_i) << shift
                                      : -(credit_t'(early_cost_i) << FractionW);
    facts_d.refill_due = early_is_visit_i && ticks_late < stamp_t'(MostTicksOwed)
        ? early_i.refill_due + (stamp_t'(1) << shift) : now_i + 1'b1;
    facts_d.unclaimed = balance_t'(early_i.credit >>> FractionW) - early_i.claimed;
    facts_d.claimed = early_i.claimed
        + (early_is_plan_i ? -balance_t'(early_cost_i) : balance_t'(early_spent_i));
  end

  rate_t rate_q;

  always_ff @(posedge clk_i) begin
    facts_q <= facts_d;
    rate_q  <= early_rate_i;
  end

  // ---- Late

  logic pays;

  assign pays           = charges_i && facts_q.is_limiting;
  assign refills_o      = facts_q.refills;
  assign is_overdrawn_o = late_i.credit < 0 || facts_q.unclaimed < 0;
  assign is_held_o      = facts_q.is_limiting ? is_overdrawn_o : late_i.credit < 0;

  always_comb begin
    if (is_held_o) budget_o = '0;
    else if (!facts_q.is_limiting || facts_q.unclaimed >> $bits(budget_t) != '0) budget_o = '1;
    else budget_o = budget_t'(facts_q.unclaimed);
  end

  always_comb begin
    pacer_o         = late_i;
    pacer_o.claimed = facts_q.claimed;

    if (pays || facts_q.refills) pacer_o.credit = late_i.credit + facts_q.change;
    if ((pays && !late_i.is_filling) || facts_q.refills) begin
      pacer_o.is_filling = 1'b1;
      pacer_o.refill_due = facts_q.refill_due;
    end
    if (facts_q.refills && (facts_q.is_full || !facts_q.is_limiting)) begin
      pacer_o.credit     = facts_q.is_limiting ? credit_t'(rate_q) << 1 : '0;
      pacer_o.is_filling = 1'b0;
    end
  end
endmodule
