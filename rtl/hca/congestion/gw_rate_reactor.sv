// Owns a QP's rate: a CNP cuts it, and the timer and the byte counter raise it again.
// One multiplier serves the cut and the hyper increase, since no job does both.
module gw_rate_reactor
  import gw_dcqcn_pkg::*;
(
  input  logic     clk_i,
  input  dcqcn_t   settings_i,
  input  stamp_t   now_i,
  input  reactor_t early_i,
  input  logic     early_is_arrival_i,
  input  logic     early_is_visit_i,
  input  cost_t    early_cost_i,
  output logic     early_is_limiting_o,
  input  reactor_t late_i,
  input  logic     cuts_i,  // in the late stage, as is the rest
  input  logic     charges_i,
  output reactor_t reactor_o,
  output rate_t    rate_o,  // before this job
  output logic     ends_period_o
);
  localparam alpha_t      AlphaOne = alpha_t'(1) << AlphaFractionW;
  localparam int unsigned FactorW  = 18;  // so many of alpha's top bits enter the product
  localparam int unsigned RateW    = $bits(rate_t);

  typedef logic [FactorW-1:0]       factor_t;
  typedef logic [RateW+FactorW-1:0] product_t;

  typedef struct packed {
    logic    is_limiting;
    rate_t   rate;
    alpha_t  alpha;
    alpha_t  decay;
    logic    alpha_is_due;
    logic    increase_is_due;
    stamp_t  alpha_due;
    stamp_t  increase_due;
    logic    bytes_are_due;
    volume_t bytes;
    steps_t  own_steps;  // of the timer on a visit, else of the byte counter
    logic    is_additive;
    logic    is_hyper;
  } facts_t;

  // ---- Early

  facts_t                   facts_d, facts_q;
  steps_t                   own_steps, other_steps, fewer_steps;
  logic [$bits(volume_t):0] bytes;
  rate_t                    multiplicand;
  factor_t                  factor;
  product_t                 product_q;

  assign early_is_limiting_o = settings_i.reacts && early_i.is_recovering
      && early_i.rate < settings_i.line_rate;

  assign own_steps   = early_is_visit_i ? early_i.timer_steps : early_i.byte_steps;
  assign other_steps = early_is_visit_i ? early_i.byte_steps : early_i.timer_steps;
  assign fewer_steps = own_steps < other_steps ? own_steps + 1'b1 : other_steps;
  assign bytes       = {1'b0, early_i.bytes} + $bits(bytes)'(early_cost_i);

  always_comb begin
    facts_d.is_limiting = early_is_limiting_o;
    facts_d.rate        = early_is_limiting_o ? early_i.rate : settings_i.line_rate;
    facts_d.alpha       = early_i.has_cut ? early_i.alpha : AlphaOne;
    facts_d.decay       = facts_d.alpha >> settings_i.gain_shift;

    facts_d.alpha_is_due =
        early_is_visit_i && early_i.is_recovering && has_come(early_i.alpha_due, now_i);
    facts_d.increase_is_due =
        early_is_visit_i && early_i.is_recovering && has_come(early_i.increase_due, now_i);
    facts_d.alpha_due =
        (early_is_visit_i ? early_i.alpha_due : now_i) + stamp_t'(settings_i.alpha_period);
    facts_d.increase_due =
        (early_is_visit_i ? early_i.increase_due : now_i) + stamp_t'(settings_i.increase_period);

    facts_d.bytes_are_due = bytes >= {1'b0, settings_i.increase_bytes};
    facts_d.bytes         = volume_t'(bytes);
    facts_d.own_steps     = own_steps + steps_t'(own_steps != '1);
    facts_d.is_hyper      = fewer_steps >= settings_i.fast_recovery_steps;
    facts_d.is_additive   = facts_d.own_steps >= settings_i.fast_recovery_steps
        || other_steps >= settings_i.fast_recovery_steps;
  end

  assign multiplicand = early_is_arrival_i ? facts_d.rate : settings_i.hyper_step;
  assign factor = early_is_arrival_i ? facts_d.alpha[AlphaFractionW-:FactorW]
      : factor_t'(steps_t'(fewer_steps - settings_i.fast_recovery_steps)) + 1'b1;

  always_ff @(posedge clk_i) begin
    facts_q   <= facts_d;
    product_q <= product_t'(multiplicand) * product_t'(factor);
  end

  // ---- Late

  rate_t          cut_rate, target_step, target;
  logic [RateW:0] raised_target, sum;
  logic           is_far_up, counts_bytes, steps_by_bytes, steps_by_timer;

  assign cut_rate = facts_q.rate - product_q[FactorW+:RateW];

  always_comb begin
    if (facts_q.is_hyper) target_step = rate_t'(product_q);
    else target_step = facts_q.is_additive ? settings_i.additive_step : '0;
  end

  assign is_far_up     = facts_q.is_hyper && product_q >> RateW != '0;
  assign raised_target = {1'b0, late_i.target} + {1'b0, target_step};
  assign target = is_far_up || raised_target > {1'b0, settings_i.line_rate}
      ? settings_i.line_rate : rate_t'(raised_target);
  assign sum = {1'b0, target} + {1'b0, late_i.rate} + 1'b1;  // upwards, or it would never arrive

  assign counts_bytes   = charges_i && facts_q.is_limiting;
  assign steps_by_bytes = counts_bytes && facts_q.bytes_are_due;
  assign steps_by_timer = facts_q.increase_is_due && facts_q.is_limiting;
  assign ends_period_o  = facts_q.alpha_is_due || facts_q.increase_is_due;
  assign rate_o         = facts_q.rate;

  always_comb begin
    reactor_o = late_i;

    if (ends_period_o) begin
      reactor_o.is_recovering = facts_q.is_limiting || (settings_i.reacts && facts_q.decay != '0);
    end
    if (facts_q.alpha_is_due || cuts_i) begin
      reactor_o.alpha = facts_q.alpha - facts_q.decay
          + (cuts_i ? AlphaOne >> settings_i.gain_shift : '0);
      reactor_o.alpha_due = facts_q.alpha_due;
    end
    if (facts_q.increase_is_due || cuts_i) reactor_o.increase_due = facts_q.increase_due;

    if (counts_bytes) reactor_o.bytes = facts_q.bytes_are_due ? '0 : facts_q.bytes;
    if (steps_by_bytes) reactor_o.byte_steps = facts_q.own_steps;
    if (steps_by_timer) reactor_o.timer_steps = facts_q.own_steps;
    if (steps_by_bytes || steps_by_timer) begin
      reactor_o.target = target;
      reactor_o.rate   = rate_t'(sum >> 1);
    end

    if (cuts_i) begin
      reactor_o.has_cut       = 1'b1;
      reactor_o.is_recovering = 1'b1;
      reactor_o.target        = facts_q.rate;
      reactor_o.rate          = cut_rate < settings_i.min_rate ? settings_i.min_rate : cut_rate;
      reactor_o.timer_steps   = '0;
      reactor_o.byte_steps    = '0;
      reactor_o.bytes         = '0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{settings_i, early_i};
endmodule
