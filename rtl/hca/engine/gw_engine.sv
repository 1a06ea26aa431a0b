// The one place where a QP or CQ changes. Jobs pass through it in a single file, so the order in
// which they leave is a serial order: the commit trace. Latency 5, up to one job per cycle.
//
// The engine never waits for memory or the wire. A job is only chosen while the queues that its
// results may enter have room.
module gw_engine
  import gw_context_pkg::*;
  import gw_dcqcn_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumQps = 16,
  parameter int unsigned NumCqs = 16,
  parameter int unsigned MaxMtu = 4096,
  parameter bit          IsFast = 1'b0  // spends logic and RAM on small messages of one QP
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  logic          tick_i,
  input  logic [511:0]  args_i,
  input  port_t         port_i,
  input  logic          hold_tx_i,   // starts no turn and no response
  input  logic          hold_all_i,  // nor any timeout or completion
  output logic          drained_o,   // no job is under way
  output logic          idle_o,      // and none is waiting
  input  logic          order_valid_i,
  output logic          order_ready_o,
  input  order_t        order_i,
  input  logic          doorbell_valid_i,
  output logic          doorbell_ready_o,
  input  doorbell_t     doorbell_i,
  input  logic          arrival_valid_i,
  output logic          arrival_ready_o,
  input  arrival_t      arrival_i,
  input  logic          landing_valid_i,
  output logic          landing_ready_o,
  input  landing_t      landing_i,
  input  logic          turn_end_valid_i,
  output logic          turn_end_ready_o,
  input  turn_end_t     turn_end_i,
  input  logic          plan_valid_i,
  output logic          plan_ready_o,
  input  plan_t         plan_i,
  input  logic          announcement_valid_i,
  output logic          announcement_ready_o,
  input  announcement_t announcement_i,
  input  logic          placement_room_i,
  input  logic          departure_room_i,
  input  logic          turn_room_i,
  input  logic          notice_room_i,
  output messages_t     messages_o,
  output logic          notifies_o,
  output counts_t       counts_o,
  output logic          is_sending_o,  // a job under way may still start a turn or a packet
  output step_t         step_o,
  output slot_t         step_slot_o
);
  localparam int unsigned SendWindow = IsFast ? MaxSendWindow : 64;

  // A completion that wakes the next takes 9 cycles to come round, so several do so at once.
  localparam int unsigned ExtraCompletes = IsFast ? 2 : 0;

  logic [NumJobKinds-1:0] allowed_d, allowed_q;

  always_comb begin
    allowed_d[JobOrder]    = 1'b1;
    allowed_d[JobForecast] = 1'b1;
    allowed_d[JobTurnEnd]  = 1'b1;
    allowed_d[JobDoorbell] = notice_room_i;
    allowed_d[JobArrival]  = notice_room_i && placement_room_i;
    allowed_d[JobLanding]  = notice_room_i;
    allowed_d[JobPlan]     = departure_room_i && notice_room_i;
    allowed_d[JobRespond]  = !hold_tx_i && departure_room_i;
    allowed_d[JobNotify]   = !hold_tx_i && departure_room_i;
    allowed_d[JobSchedule] = !hold_tx_i && turn_room_i;
    allowed_d[JobAnswer]   = !hold_tx_i && turn_room_i;
    allowed_d[JobFlush]    = !hold_all_i && notice_room_i;
    allowed_d[JobTimeout]  = !hold_all_i && notice_room_i;
    allowed_d[JobPace]     = !hold_all_i;
    allowed_d[JobComplete] = !hold_all_i && notice_room_i;
  end

  always_ff @(posedge clk_i) allowed_q <= rst_i ? '0 : allowed_d;

  logic   job_valid, job_ready, select_idle, store_idle;
  job_t   job;
  work_t  wakes_q;
  timer_t timer_q;
  logic   committed_q;
  ticks_t now_q;
  logic   due_valid, due_ready, visit_valid, visit_ready;
  slot_t  due_slot, visit_slot;
  visit_t visit_q;

  always_ff @(posedge clk_i) now_q <= rst_i ? '0 : now_q + ticks_t'(tick_i);

  gw_timer_scan #(.NumSlots(NumQps + 1)) u_timer_scan (
    .clk_i,
    .rst_i,
    .now_i       (now_q),
    .update_i    (committed_q),
    .slot_i      (step_slot_o),
    .is_running_i(timer_q.is_running),
    .deadline_i  (timer_q.deadline),
    .due_valid_o (due_valid),
    .due_ready_i (due_ready),
    .due_slot_o  (due_slot)
  );

  // A visit is due in its own tick, and not only after it.
  gw_timer_scan #(.NumSlots(NumQps + 1), .time_t(stamp_t)) u_visit_scan (
    .clk_i,
    .rst_i,
    .now_i       (stamp_t'(now_q) + 1'b1),
    .update_i    (committed_q),
    .slot_i      (step_slot_o),
    .is_running_i(visit_q.is_filling || visit_q.is_recovering),
    .deadline_i  (first_due(visit_q)),
    .due_valid_o (visit_valid),
    .due_ready_i (visit_ready),
    .due_slot_o  (visit_slot)
  );

  gw_job_select #(.NumQps(NumQps), .ExtraCompletes(ExtraCompletes)) u_select (
    .allowed_i    (allowed_q),
    .idle_o       (select_idle),
    .wakes_i      (wakes_q),
    .wake_slot_i  (step_slot_o),
    .due_valid_i  (due_valid),
    .due_ready_o  (due_ready),
    .due_slot_i   (due_slot),
    .visit_valid_i(visit_valid),
    .visit_ready_o(visit_ready),
    .visit_slot_i (visit_slot),
    .job_valid_o  (job_valid),
    .job_ready_i  (job_ready),
    .job_o        (job),
    .*
  );

  view_t     early, late;
  logic      late_valid;
  outcome_t  outcome;
  updates_t  updates;
  messages_t messages;

  gw_context_store #(
    .NumSlots  (NumQps + 1),
    .NumCqs    (NumCqs),
    .SendWindow(SendWindow),
    .Forward   (IsFast)
  ) u_store (
    .clk_i,
    .rst_i,
    .idle_o      (store_idle),
    .job_valid_i (job_valid),
    .job_ready_o (job_ready),
    .job_i       (job),
    .early_o     (early),
    .late_valid_o(late_valid),
    .late_o      (late),
    .qp_i        (outcome.qp),
    .updates_i   (updates)
  );

  gw_owners #(
    .DatagramMtu   (mtu_code_t'($clog2(MaxMtu) - MtuCodeBias)),
    .SendWindow    (SendWindow),
    .Forecasts     (IsFast),
    .ExtraCompletes(ExtraCompletes)
  ) u_owners (
    .clk_i,
    .args_i,
    .port_i,
    .now_i     (now_q),
    .early_i   (early),
    .late_i    (late),
    .outcome_o (outcome),
    .updates_o (updates),
    .messages_o(messages)
  );

  // ---- The commit

  always_ff @(posedge clk_i) begin
    committed_q        <= late_valid;
    messages_o         <= messages;
    counts_o           <= outcome.counts;
    wakes_q            <= outcome.wakes;
    step_o             <= outcome.step;
    step_slot_o        <= late.job.slot;
    timer_q            <= outcome.qp.completer.timer;
    timer_q.is_running <= outcome.qp.completer.timer.is_running && outcome.qp.state != QpStateErr;
    visit_q            <= visit_of(outcome.qp.congestion);

    if (rst_i || !late_valid) begin
      committed_q                         <= 1'b0;
      messages_o.places                   <= 1'b0;
      messages_o.replays                  <= 1'b0;
      messages_o.forecasts                <= 1'b0;
      messages_o.departs                  <= 1'b0;
      messages_o.starts_turn              <= 1'b0;
      messages_o.answers                  <= 1'b0;
      messages_o.notice.has_completion    <= 1'b0;
      messages_o.notice.events            <= '0;
      messages_o.notice.is_event_doorbell <= 1'b0;
      counts_o                            <= '0;
      wakes_q                             <= '0;
      step_o.is_valid                     <= 1'b0;
    end
  end

  // A change to a window leaves an empty notice, whose fence holds back every later completion.
  assign notifies_o = messages_o.notice.has_completion || messages_o.notice.events != '0
      || messages_o.notice.is_event_doorbell
      || (messages_o.departs && messages_o.departure.runs_locally);

  assign drained_o = store_idle && !committed_q && !allowed_q[JobTimeout];
  assign idle_o    = store_idle && !committed_q && select_idle;

  logic unused_fields;
  assign unused_fields = ^{outcome.events, timer_q.is_rnr_wait};  // events leave in the notice

  // Jobs that send are counted from their choice to their commit.
  logic [2:0] sending_q;
  logic       sender_enters, sender_leaves_q;

  assign sender_enters = job_valid && job_ready && job.may_send;
  assign is_sending_o  = allowed_q[JobRespond] || allowed_q[JobSchedule]
      || (job_valid && job.may_send) || sending_q != '0;

  always_ff @(posedge clk_i) begin
    sender_leaves_q <= !rst_i && late_valid && late.job.may_send;
    sending_q       <= rst_i ? '0 : sending_q + 3'(sender_enters) - 3'(sender_leaves_q);
  end
endmodule
