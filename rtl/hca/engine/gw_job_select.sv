// Chooses the engine's next job, in round robin among those whose results would find room, and
// keeps the queues of QPs that wait for one. Latency 1, one job per cycle.
module gw_job_select
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
#(
  parameter int unsigned NumQps         = 16,
  parameter int unsigned ExtraCompletes = 0
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic [NumJobKinds-1:0] allowed_i,
  output logic                   idle_o,
  input  work_t                  wakes_i,
  input  slot_t                  wake_slot_i,
  input  logic                   order_valid_i,
  output logic                   order_ready_o,
  input  order_t                 order_i,
  input  logic                   doorbell_valid_i,
  output logic                   doorbell_ready_o,
  input  doorbell_t              doorbell_i,
  input  logic                   arrival_valid_i,
  output logic                   arrival_ready_o,
  input  arrival_t               arrival_i,
  input  logic                   landing_valid_i,
  output logic                   landing_ready_o,
  input  landing_t               landing_i,
  input  logic                   turn_end_valid_i,
  output logic                   turn_end_ready_o,
  input  turn_end_t              turn_end_i,
  input  logic                   plan_valid_i,
  output logic                   plan_ready_o,
  input  plan_t                  plan_i,
  input  logic                   announcement_valid_i,
  output logic                   announcement_ready_o,
  input  announcement_t          announcement_i,
  input  logic                   due_valid_i,
  output logic                   due_ready_o,
  input  slot_t                  due_slot_i,
  input  logic                   visit_valid_i,
  output logic                   visit_ready_o,
  input  slot_t                  visit_slot_i,
  output logic                   job_valid_o,
  input  logic                   job_ready_i,
  output job_t                   job_o
);
  localparam int unsigned SlotW     = $clog2(NumQps + 1);
  localparam int unsigned NumQueues = $bits(work_t);

  logic [NumJobKinds-1:0]            offered, granted, taken;
  logic [NumJobKinds-1:0][SlotW-1:0] slots;
  logic [$bits(job_kind_e)-1:0]      winner;
  logic [NumQueues-1:0]              queue_empty;
  logic                              has_winner, accepts, uses_rings, may_send;
  job_t                              job;

  // A CQ's number may lie beyond the last slot. Its job then reads any QP and leaves it alone.
  function automatic logic [SlotW-1:0] in_range(slot_t number);
    return number == slot_t'(NumQps) ? SlotW'(NumQps) : SlotW'(number % slot_t'(NumQps));
  endfunction

  assign offered[JobOrder]    = order_valid_i;
  assign offered[JobDoorbell] = doorbell_valid_i;
  assign offered[JobArrival]  = arrival_valid_i;
  assign offered[JobLanding]  = landing_valid_i;
  assign offered[JobTurnEnd]  = turn_end_valid_i;
  assign offered[JobPlan]     = plan_valid_i;
  assign offered[JobTimeout]  = due_valid_i;
  assign offered[JobPace]     = visit_valid_i;
  assign offered[JobForecast] = announcement_valid_i;

  assign slots[JobOrder]    = in_range(order_i.slot);
  assign slots[JobDoorbell] = in_range(doorbell_i.number);
  assign slots[JobArrival]  = SlotW'(arrival_i.slot);
  assign slots[JobLanding]  = SlotW'(landing_i.receipt.slot);
  assign slots[JobTurnEnd]  = SlotW'(turn_end_i.slot);
  assign slots[JobPlan]     = SlotW'(plan_i.slot);
  assign slots[JobTimeout]  = SlotW'(due_slot_i);
  assign slots[JobPace]     = SlotW'(visit_slot_i);
  assign slots[JobForecast] = SlotW'(announcement_i.slot);

  assign order_ready_o        = taken[JobOrder];
  assign doorbell_ready_o     = taken[JobDoorbell];
  assign arrival_ready_o      = taken[JobArrival];
  assign landing_ready_o      = taken[JobLanding];
  assign turn_end_ready_o     = taken[JobTurnEnd];
  assign plan_ready_o         = taken[JobPlan];
  assign due_ready_o          = taken[JobTimeout];
  assign visit_ready_o        = taken[JobPace];
  assign announcement_ready_o = taken[JobForecast];

  for (genvar i = 0; i < NumQueues; i++) begin : gen_queues
    localparam int unsigned Places = int'(JobRespond) + i == int'(JobComplete)
        ? 1 + ExtraCompletes : 1;
    localparam int unsigned Depth = 2 ** $clog2(Places * (NumQps + 1));

    logic unused_room;  // there is room for every place of every QP

    gw_slack_fifo #(.T(logic [SlotW-1:0]), .Depth(Depth), .Slack(0)) u_queue (
      .clk_i,
      .rst_i,
      .room_o     (unused_room),
      .empty_o    (queue_empty[i]),
      .push_i     (wakes_i[i]),
      .in_data_i  (SlotW'(wake_slot_i)),
      .out_valid_o(offered[int'(JobRespond) + i]),
      .out_ready_i(taken[int'(JobRespond) + i]),
      .out_data_o (slots[int'(JobRespond) + i])
    );
  end

  gw_rr_arbiter #(.N(NumJobKinds)) u_arbiter (
    .clk_i,
    .rst_i,
    .req_i  (offered & allowed_i),
    .ready_i(accepts),
    .valid_o(has_winner),
    .grant_o(granted),
    .index_o(winner)
  );

  assign taken  = accepts ? granted : '0;
  assign idle_o = &queue_empty && !due_valid_i && !visit_valid_i;

  assign uses_rings = granted[JobOrder] || granted[JobDoorbell] || granted[JobComplete]
      || granted[JobFlush] || granted[JobForecast]
      || (granted[JobArrival] && (arrival_i.traits.is_send || arrival_i.traits.has_immediate));

  // A landing sends its own ACK, and a doorbell starts its own turn, if that job could run now.
  assign may_send = granted[JobRespond] || granted[JobSchedule] || granted[JobAnswer]
      || granted[JobNotify] || granted[JobPlan] || (granted[JobLanding] && allowed_i[JobRespond])
      || (granted[JobDoorbell] && allowed_i[JobSchedule]);

  assign job = '{
    kind:         job_kind_e'(winner),
    slot:         slot_t'(slots[winner]),
    uses_rings:   uses_rings,
    may_send:     may_send,
    order:        order_i,
    doorbell:     doorbell_i,
    arrival:      arrival_i,
    landing:      landing_i,
    turn_end:     turn_end_i,
    plan:         plan_i,
    announcement: announcement_i
  };

  gw_stream_stage #(.T(job_t)) u_chosen (
    .clk_i,
    .rst_i,
    .in_valid_i (has_winner),
    .in_ready_o (accepts),
    .in_data_i  (job),
    .out_valid_o(job_valid_o),
    .out_ready_i(job_ready_i),
    .out_data_o (job_o)
  );

  logic unused_fields;
  assign unused_fields = ^{wake_slot_i, due_slot_i, visit_slot_i};
endmodule
