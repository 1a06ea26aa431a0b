// The owners of a QP's state, side by side. Each sees every job in its early and late stages, and
// the job's kind says whose outcome counts. What follows from any outcome is added here.
module gw_owners
  import gw_context_pkg::*;
  import gw_dcqcn_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter mtu_code_t   DatagramMtu    = 5,
  parameter int unsigned SendWindow     = 64,
  parameter bit          Forecasts      = 1'b0,
  parameter int unsigned ExtraCompletes = 0
) (
  input  logic         clk_i,
  input  logic [511:0] args_i,
  input  port_t        port_i,
  input  ticks_t       now_i,
  input  view_t        early_i,
  input  view_t        late_i,
  output outcome_t     outcome_o,
  output updates_t     updates_o,
  output messages_t    messages_o
);
  typedef struct packed {
    logic lifecycle;
    logic arrivals;
    logic acks;
    logic answers;
    logic scheduler;
    logic transmit;
    logic complete;
  } choice_t;

  job_t      early_job;
  job_kind_e kind;
  choice_t   choice_q;
  timer_t    ack_timer_q;

  assign early_job = early_i.job;
  assign kind      = late_i.job.kind;

  always_ff @(posedge clk_i) begin
    ack_timer_q <= ack_timer(now_i, early_i.attributes.timeout);
    choice_q    <= '0;
    unique case (early_job.kind)
      JobOrder:    choice_q.lifecycle <= 1'b1;
      JobDoorbell: choice_q.scheduler <= early_job.doorbell.kind == DoorbellSend;
      JobRespond:  choice_q.acks <= 1'b1;
      JobComplete: choice_q.complete <= 1'b1;
      JobSchedule: choice_q.scheduler <= 1'b1;
      JobAnswer:   choice_q.answers <= 1'b1;
      JobForecast: ;  // it changes only what gw_list_forecast owns
      JobPace, JobNotify: ;  // and these what gw_dcqcn owns
      JobLanding: begin
        if (early_job.landing.receipt.cargo == CargoResponse) choice_q.complete <= 1'b1;
        else choice_q.acks <= 1'b1;
      end
      JobTurnEnd: begin
        if (early_job.turn_end.is_answer) choice_q.answers <= 1'b1;
        else choice_q.scheduler <= 1'b1;
      end
      JobPlan: begin
        if (early_job.plan.is_answer) choice_q.answers <= 1'b1;
        else choice_q.transmit <= 1'b1;
      end
      default: choice_q.arrivals <= 1'b1;
    endcase
  end

  outcome_t   ordered, arrived, acked, answered, scheduled, transmitted, completed;
  request_e   verdict;
  entry_t     receive_entry, send_entry, entry;
  departure_t ack, answer, request, cnp;
  turn_t      answer_turn, send_turn;
  logic       starts_answer_turn, starts_send_turn, updates_served, ends_wqe, awaits;
  logic       head_is_acked, takes_wqe, replays, entry_is_lost;
  logic       refuses_doorbell, doorbell_wakes_flush, reaches_limit;
  logic       admits_cnp, admits_mark;
  pace_t      pace;
  counts_t    cq_counts;
  events_t    cq_events;

  gw_qp_lifecycle #(.DatagramMtu(DatagramMtu)) u_lifecycle (
    .late_i,
    .args_i,
    .attributes_o(updates_o.attributes),
    .outcome_o   (ordered)
  );

  gw_arrival_owners u_arrivals (
    .clk_i,
    .now_i,
    .ack_timer_i(ack_timer_q),
    .early_i,
    .late_i,
    .answered_i      (answered),
    .updates_served_i(updates_served),
    .verdict_o       (verdict),
    .outcome_o       (arrived),
    .entry_o         (receive_entry),
    .takes_wqe_o     (takes_wqe),
    .admits_cnp_o    (admits_cnp),
    .admits_mark_o   (admits_mark),
    .replays_o       (replays),
    .replay_o        (messages_o.replay),
    .placement_o     (messages_o.placement)
  );

  gw_responder_acks u_acks (.clk_i, .early_i, .late_i, .outcome_o(acked), .departure_o(ack));

  gw_responder_answers u_answers (
    .clk_i,
    .early_i,
    .late_i,
    .verdict_i       (verdict),
    .pace_i          (pace),
    .outcome_o       (answered),
    .updates_served_o(updates_served),
    .served_o        (updates_o.served),
    .starts_turn_o   (starts_answer_turn),
    .turn_o          (answer_turn),
    .departure_o     (answer)
  );

  gw_send_scheduler #(.SendWindow(SendWindow)) u_scheduler (
    .clk_i,
    .early_i,
    .late_i,
    .head_is_acked_i(head_is_acked),
    .pace_i         (pace),
    .outcome_o      (scheduled),
    .starts_turn_o  (starts_send_turn),
    .turn_o         (send_turn)
  );

  gw_requester_transmit u_transmit (
    .clk_i,
    .port_i,
    .early_i,
    .late_i,
    .ack_timer_i(ack_timer_q),
    .is_slow_i  (pace.is_slow),
    .outcome_o  (transmitted),
    .departure_o(request),
    .ends_wqe_o (ends_wqe),
    .sent_wqe_o (updates_o.sent_wqe),
    .awaits_o   (awaits),
    .awaited_o  (updates_o.awaited)
  );

  gw_requester_complete u_complete (
    .clk_i,
    .early_i,
    .late_i,
    .head_is_acked_o(head_is_acked),
    .outcome_o      (completed),
    .entry_o        (send_entry)
  );

  assign entry = kind == JobComplete ? send_entry : receive_entry;

  gw_cq_owner u_cqs (
    .clk_i,
    .args_i,
    .early_doorbell_i(early_job.doorbell),
    .early_cq_i      (early_i.linked.cq),
    .late_job_i      (late_i.job),
    .late_cq_i       (late_i.linked.cq),
    .entry_i         (entry),
    .cq_o            (updates_o.cq),
    .is_lost_o       (entry_is_lost),
    .counts_o        (cq_counts),
    .events_o        (cq_events)
  );

  gw_rq_owner u_rqs (
    .clk_i,
    .args_i,
    .early_i,
    .late_i,
    .takes_wqe_i       (takes_wqe),
    .rq_o              (updates_o.rq),
    .refuses_doorbell_o(refuses_doorbell),
    .wakes_flush_o     (doorbell_wakes_flush),
    .reaches_limit_o   (reaches_limit)
  );

  announced_t announced;

  gw_list_forecast u_forecast (
    .clk_i,
    .early_i,
    .late_i,
    .replays_i  (replays),
    .announced_o(announced),
    .forecast_o (messages_o.forecast)
  );

  congestion_t congestion;
  step_t       dcqcn_step;
  work_t       dcqcn_wakes;
  counts_t     dcqcn_counts;
  logic        sends_plan;

  // The NAK that takes the place of a failed answer is not paced.
  assign sends_plan = kind == JobPlan && (choice_q.answers
      ? answer.sends && operation_of(answer.opcode) != OpAcknowledge : request.sends);

  gw_dcqcn u_dcqcn (
    .clk_i,
    .settings_i(port_i.dcqcn),
    .now_i,
    .early_i,
    .late_i,
    .admits_cnp_i (admits_cnp),
    .admits_mark_i(admits_mark),
    .sends_plan_i (sends_plan),
    .starts_turn_i(starts_answer_turn || starts_send_turn),
    .pace_o       (pace),
    .congestion_o (congestion),
    .step_o       (dcqcn_step),
    .wakes_o      (dcqcn_wakes),
    .counts_o     (dcqcn_counts),
    .departure_o  (cnp)
  );

  // ---- The outcome

  outcome_t   decided;
  logic [1:0] extra_places;
  logic       takes_extra_place;

  assign extra_places = ExtraCompletes == 0 ? '0 : decided.qp.extra_completes;

  always_comb begin
    if (choice_q.lifecycle) decided = ordered;
    else if (choice_q.arrivals) decided = arrived;
    else if (choice_q.acks) decided = acked;
    else if (choice_q.answers) decided = answered;
    else if (choice_q.scheduler) decided = scheduled;
    else if (choice_q.transmit) decided = transmitted;
    else if (choice_q.complete) decided = completed;
    else decided = unchanged(late_i.qp);
  end

  always_comb begin
    outcome_o                             = decided;
    outcome_o.counts                     |= cq_counts | dcqcn_counts;
    outcome_o.counts[CounterBadDoorbell] |= refuses_doorbell;
    outcome_o.events                     |= cq_events;
    outcome_o.events.srq_limit_reached    = reaches_limit;
    outcome_o.wakes                      |= dcqcn_wakes;
    outcome_o.wakes.flush                |= doorbell_wakes_flush;
    outcome_o.qp.announced                = Forecasts ? announced : '0;
    if (kind == JobDoorbell) outcome_o.step = step(StepKindDoorbell);
    if (dcqcn_step.is_valid) outcome_o.step = dcqcn_step;
    if (!choice_q.lifecycle) outcome_o.qp.congestion = congestion;
    else outcome_o.qp.congestion = ordered.qp.congestion;

    if (entry_is_lost) begin
      outcome_o.qp.state          = QpStateErr;
      outcome_o.events.qp_fatal   = kind == JobArrival || decided.qp.state != QpStateErr;
      outcome_o.events.sq_drained = 1'b0;
    end
    if (outcome_o.qp.state == QpStateErr && late_i.qp.state != QpStateErr) begin
      outcome_o.wakes.complete = 1'b1;
      outcome_o.wakes.flush    = 1'b1;
      outcome_o.events.last_wqe_reached = late_i.attributes.has_srq
          && !decided.qp.receiver.holds_wqe;
    end

    takes_extra_place = outcome_o.wakes.complete && decided.qp.queued.complete
        && extra_places != 2'(ExtraCompletes);
    outcome_o.wakes             &= ~decided.qp.queued;
    outcome_o.qp.queued         |= outcome_o.wakes;
    outcome_o.qp.queued.notify  &= kind != JobNotify;
    outcome_o.wakes.complete    |= takes_extra_place;
    outcome_o.qp.extra_completes = extra_places + 2'(takes_extra_place);
  end

  assign updates_o.ends_wqe = choice_q.transmit && ends_wqe;
  assign updates_o.awaits   = choice_q.transmit && awaits;
  assign updates_o.updates_served = (kind == JobArrival || (kind == JobPlan && choice_q.answers))
      && updates_served;

  // ---- Messages

  assign messages_o.places      = kind == JobArrival && !replays;
  assign messages_o.replays     = replays;
  assign messages_o.forecasts   = kind == JobForecast;
  assign messages_o.starts_turn = starts_answer_turn || starts_send_turn;
  assign messages_o.turn        = choice_q.answers ? answer_turn : send_turn;
  assign messages_o.departs     = kind == JobPlan || (choice_q.acks && ack.sends) || cnp.sends;
  assign messages_o.answers     = kind == JobOrder;

  always_comb begin
    if (choice_q.acks) messages_o.departure = ack;
    else if (choice_q.answers) messages_o.departure = answer;
    else messages_o.departure = choice_q.transmit ? request : cnp;
  end

  assign messages_o.probe = '{
    qp_exists:   late_i.attributes.exists,
    qpn:         late_i.attributes.qpn,
    state:       late_i.qp.state,
    is_draining: late_i.qp.state == QpStateSqd
        && late_i.qp.completer.head_index != late_i.qp.sender.started_index,
    rate:       pace.rate,
    cq_exists:  late_i.linked.cq.exists,
    srq_exists: late_i.linked.rq.exists
  };

  logic succeeds, returns_memory;  // to the host: a WQE's buffer, or the range of a window

  assign succeeds       = entry.status == WcStatusSuccess;
  assign returns_memory = kind == JobPlan || (entry.is_valid && (entry.is_receive || !succeeds));

  assign messages_o.notice = '{
    has_completion: entry.is_valid && !entry_is_lost,
    is_receive: entry.is_receive,
    is_fenced: returns_memory,
    slot: late_i.job.slot,
    srq: late_i.rq_number,
    status: entry.status,
    opcode: succeeds ? entry.opcode : wc_opcode_e'(0),
    byte_length: succeeds ? entry.byte_length : '0,
    wqe_index: kind == JobDoorbell ? late_i.job.doorbell.value : entry.wqe_index,
    qpn: late_i.attributes.qpn,
    cq: late_i.cq_number,
    cq_base: late_i.linked.cq.base,
    cq_entry: ring_entry(late_i.linked.cq.producer, late_i.linked.cq.log_size),
    phase: ring_phase(late_i.linked.cq.producer, late_i.linked.cq.log_size),
    events: outcome_o.events,
    is_event_doorbell: kind == JobDoorbell && late_i.job.doorbell.kind == DoorbellEvent
  };

  logic unused_fields;
  assign unused_fields = ^early_job;
endmodule
