// DCQCN among the engine's owners. It watches every job beside the owner that decides it, and alone
// changes a QP's congestion_t. Its own jobs are the visit that time asks for, and the CNP.
module gw_dcqcn
  import gw_context_pkg::*;
  import gw_dcqcn_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
(
  input  logic        clk_i,
  input  dcqcn_t      settings_i,
  input  ticks_t      now_i,
  input  view_t       early_i,
  input  view_t       late_i,
  input  logic        admits_cnp_i,  // in the late stage, as is the rest
  input  logic        admits_mark_i,
  input  logic        sends_plan_i,
  input  logic        starts_turn_i,
  output pace_t       pace_o,
  output congestion_t congestion_o,
  output step_t       step_o,
  output work_t       wakes_o,
  output counts_t     counts_o,
  output departure_t  departure_o
);
  // Below this rate, sixteen packets can take long enough for an ACK timer to run out.
  localparam rate_t SlowRate = rate_t'(1024) << FractionW;

  congestion_t early, late;
  job_kind_e   early_kind;
  cost_t       cost;
  logic        is_limiting, is_slow_q, is_overdrawn, is_held, may_free_credit_q;
  logic        takes_mark, cuts, sends_cnp, wakes_notify, refills, ends_period;

  assign early      = early_i.qp.congestion;
  assign late       = late_i.qp.congestion;
  assign early_kind = early_i.job.kind;
  assign cost       = cost_of(early_i.job.plan);
  assign takes_mark = admits_mark_i && settings_i.notifies;
  assign cuts       = admits_cnp_i && settings_i.reacts;

  always_ff @(posedge clk_i) begin
    is_slow_q         <= is_limiting && early.reactor.rate < SlowRate;
    may_free_credit_q <= early_kind inside {JobPace, JobPlan}
        && (early.reactor.is_recovering || early.pacer.is_filling);
  end

  gw_cnp_notifier u_notifier (
    .clk_i,
    .interval_i  (settings_i.cnp_interval),
    .now_i       (32'(now_i)),
    .early_i     (early.notifier),
    .late_i      (late.notifier),
    .takes_mark_i(takes_mark),
    .has_turn_i  (late_i.job.kind == JobNotify),
    .notifier_o  (congestion_o.notifier),
    .wakes_o     (wakes_notify),
    .sends_o     (sends_cnp)
  );

  gw_rate_reactor u_reactor (
    .clk_i,
    .settings_i,
    .now_i              (stamp_t'(now_i)),
    .early_i            (early.reactor),
    .early_is_arrival_i (early_kind == JobArrival),
    .early_is_visit_i   (early_kind == JobPace),
    .early_cost_i       (cost),
    .early_is_limiting_o(is_limiting),
    .late_i             (late.reactor),
    .cuts_i             (cuts),
    .charges_i          (sends_plan_i),
    .reactor_o          (congestion_o.reactor),
    .rate_o             (pace_o.rate),
    .ends_period_o      (ends_period)
  );

  gw_pacer u_pacer (
    .clk_i,
    .now_i              (stamp_t'(now_i)),
    .early_i            (early.pacer),
    .early_rate_i       (early.reactor.rate),
    .early_is_limiting_i(is_limiting),
    .early_is_visit_i   (early_kind == JobPace),
    .early_is_plan_i    (early_kind == JobPlan),
    .early_cost_i       (cost),
    .early_spent_i      (early_kind == JobTurnEnd ? early_i.job.turn_end.spent : '0),
    .late_i             (late.pacer),
    .charges_i          (sends_plan_i),
    .pacer_o            (congestion_o.pacer),
    .refills_o          (refills),
    .is_overdrawn_o     (is_overdrawn),
    .is_held_o          (is_held),
    .budget_o           (pace_o.budget)
  );

  // Requests and answers wait in queues of different lengths, and the shorter would always take the
  // credit first. So a turn that takes credit leaves a permit to the other, if that is waiting.
  logic     is_answer, takes_credit;
  permits_t permits;

  assign is_answer      = late_i.job.kind == JobAnswer;
  assign takes_credit   = starts_turn_i && !is_held;
  assign pace_o.is_held = is_held && !(is_answer ? late.permits.answer : late.permits.request);
  assign pace_o.is_slow = is_slow_q;

  always_comb begin
    permits = late.permits;
    if (takes_credit && is_answer) permits.request = late_i.qp.queued.schedule;
    if (takes_credit && !is_answer) permits.answer = late_i.qp.queued.answer;
    if (late_i.job.kind == JobSchedule) permits.request = 1'b0;
    if (is_answer) permits.answer = 1'b0;
  end

  assign congestion_o.permits = permits;

  always_comb begin
    step_o.is_valid = sends_cnp || refills || ends_period;
    step_o.kind     = sends_cnp ? StepKindNotify : StepKindPace;

    wakes_o          = '0;
    wakes_o.notify   = wakes_notify;
    wakes_o.schedule = may_free_credit_q && is_overdrawn;
    wakes_o.answer   = may_free_credit_q && is_overdrawn;

    counts_o                                = '0;
    counts_o[CounterNpEcnMarkedRocePackets] = takes_mark;
    counts_o[CounterNpCnpSent]              = sends_cnp;
    counts_o[CounterSentPkts]               = sends_cnp;
    counts_o[CounterRpCnpHandled]           = cuts;
    counts_o[CounterRpCnpIgnored]           = admits_cnp_i && !cuts;
  end

  assign departure_o = '{slot: late_i.job.slot, sends: sends_cnp, opcode: OpcodeCnp, default: '0};

  logic unused_fields;
  assign unused_fields = ^{now_i, early_i, late_i, early.permits};
endmodule
