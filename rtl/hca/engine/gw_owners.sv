// The owners of a QP's state, side by side. Each sees every job in its early and late stages, and
// the job's kind says whose outcome counts. What follows from any outcome is added here.
module gw_owners
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
(
  input  logic         clk_i,
  input  logic [511:0] args_i,
  input  port_t        port_i,
  input  ticks_t       now_i,
  input  view_t        early_i,
  input  cq_t          early_cq_i,
  input  sent_wqe_t    early_head_i,
  input  view_t        late_i,
  input  cq_t          late_cq_i,
  input  slot_t        late_cq_number_i,
  output outcome_t     outcome_o,
  output attributes_t  attributes_o,
  output cq_t          cq_o,
  output logic         record_o,
  output sent_wqe_t    sent_wqe_o,
  output messages_t    messages_o
);
  job_kind_e kind;
  timer_t    ack_timer_q;

  assign kind = late_i.job.kind;

  always_ff @(posedge clk_i) ack_timer_q <= ack_timer(now_i, early_i.attributes.timeout);

  outcome_t   ordered, received, answered, scheduled, transmitted, recovered, completed;
  logic       is_request, is_response;
  step_t      arrival_step;
  counts_t    arrival_counts, cq_counts;
  events_t    cq_events;
  logic       responds, requests, starts_turn, ends_wqe, head_is_done, entry_is_lost;
  departure_t response, request;
  entry_t     send_entry, entry;

  gw_qp_lifecycle u_lifecycle (.late_i, .args_i, .attributes_o, .outcome_o(ordered));

  gw_admission u_admission (
    .clk_i,
    .early_i,
    .is_request_o (is_request),
    .is_response_o(is_response),
    .step_o       (arrival_step),
    .counts_o     (arrival_counts)
  );

  gw_responder_receive u_responder_receive (
    .clk_i,
    .early_i,
    .late_i,
    .is_request_i(is_request),
    .outcome_o   (received),
    .placement_o (messages_o.placement)
  );

  gw_responder_transmit u_responder_transmit (
    .clk_i,
    .early_i,
    .late_i,
    .outcome_o  (answered),
    .departs_o  (responds),
    .departure_o(response)
  );

  gw_send_scheduler u_scheduler (
    .clk_i,
    .early_i,
    .late_i,
    .head_is_done_i(head_is_done),
    .outcome_o     (scheduled),
    .starts_turn_o (starts_turn),
    .turn_o        (messages_o.turn)
  );

  gw_requester_transmit u_requester_transmit (
    .clk_i,
    .port_i,
    .early_i,
    .late_i,
    .ack_timer_i(ack_timer_q),
    .outcome_o  (transmitted),
    .departs_o  (requests),
    .departure_o(request),
    .record_o   (ends_wqe),
    .sent_wqe_o
  );

  gw_requester_recovery u_recovery (
    .clk_i,
    .now_i,
    .early_i,
    .late_i,
    .ack_timer_i(ack_timer_q),
    .outcome_o  (recovered)
  );

  gw_requester_complete u_complete (
    .clk_i,
    .early_i,
    .early_head_i,
    .late_i,
    .head_is_done_o(head_is_done),
    .outcome_o     (completed),
    .entry_o       (send_entry)
  );

  assign entry = '{is_valid: kind == JobComplete && send_entry.is_valid, status: send_entry.status};

  gw_cq_owner u_cq_owner (
    .clk_i,
    .args_i,
    .early_doorbell_i(early_i.job.doorbell),
    .early_cq_i,
    .late_job_i      (late_i.job),
    .late_cq_i,
    .entry_i         (entry),
    .cq_o,
    .is_lost_o       (entry_is_lost),
    .counts_o        (cq_counts),
    .events_o        (cq_events)
  );

  outcome_t decided;

  always_comb begin
    unique case (kind)
      JobOrder:                decided = ordered;
      JobLanding, JobRespond:  decided = answered;
      JobSchedule, JobTurnEnd: decided = scheduled;
      JobPlan:                 decided = transmitted;
      JobTimeout:              decided = recovered;
      JobComplete:             decided = completed;
      JobDoorbell: begin
        decided      = late_i.job.doorbell.kind == DoorbellSend ? scheduled : unchanged(late_i.qp);
        decided.step = step(StepKindDoorbell);
      end
      default: begin
        decided         = is_response ? recovered : received;
        decided.step    = arrival_step;
        decided.counts |= arrival_counts;
      end
    endcase
  end

  always_comb begin
    outcome_o         = decided;
    outcome_o.counts |= cq_counts;
    outcome_o.events |= cq_events;
    if (entry_is_lost) begin
      outcome_o.qp.state        = QpStateErr;
      outcome_o.events.qp_fatal = decided.qp.state != QpStateErr;
    end
    if (decided.qp.state == QpStateErr && late_i.qp.state != QpStateErr) outcome_o.wakes.complete = 1'b1;

    outcome_o.wakes     &= ~decided.qp.queued;
    outcome_o.qp.queued |= outcome_o.wakes;
  end

  assign record_o               = kind == JobPlan && ends_wqe;
  assign messages_o.places      = kind == JobArrival;
  assign messages_o.starts_turn = starts_turn;
  assign messages_o.departs     = responds || (kind == JobPlan && requests);
  assign messages_o.departure   = kind == JobRespond ? response : request;
  assign messages_o.answers     = kind == JobOrder;

  assign messages_o.probe = '{
    qp_exists: late_i.attributes.exists,
    qpn:       late_i.attributes.qpn,
    state:     late_i.qp.state,
    cq_exists: late_cq_i.exists
  };

  assign messages_o.notice = '{
    has_completion:    entry.is_valid && !entry_is_lost,
    status:            entry.status,
    opcode:            entry.status == WcStatusSuccess ? WcOpcodeRdmaWrite : wc_opcode_e'(0),
    wqe_index:         kind == JobDoorbell ? late_i.job.doorbell.value : late_i.qp.completer.head_index,
    qpn:               late_i.attributes.qpn,
    cq:                late_cq_number_i,
    cq_base:           late_cq_i.base,
    cq_entry:          ring_entry(late_cq_i.producer, late_cq_i.log_size),
    phase:             ring_phase(late_cq_i.producer, late_cq_i.log_size),
    events:            outcome_o.events,
    is_event_doorbell: kind == JobDoorbell && late_i.job.doorbell.kind == DoorbellEvent
  };
endmodule
