// Chooses the engine's next job, in round robin among those whose results would find room, and
// keeps the queues of QPs that wait for one. Latency 1, one job per cycle.
module gw_job_select
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumQps = 16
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
  input  logic                   due_valid_i,
  output logic                   due_ready_o,
  input  slot_t                  due_slot_i,
  output logic                   job_valid_o,
  input  logic                   job_ready_i,
  output job_t                   job_o
);
  localparam int unsigned SlotW     = $clog2(NumQps);
  localparam int unsigned NumQueues = $bits(work_t);
  localparam job_kind_e   QueueJobs[NumQueues] = '{JobRespond, JobComplete, JobSchedule};  // work_t, from bit 0

  logic [NumJobKinds-1:0]            offered, granted, taken;
  logic [NumJobKinds-1:0][SlotW-1:0] slots;
  logic [$bits(job_kind_e)-1:0]      winner;
  logic [NumQueues-1:0]              queue_empty;
  logic                              has_winner, accepts;
  job_t                              job;

  assign offered[JobOrder]    = order_valid_i;
  assign offered[JobDoorbell] = doorbell_valid_i;
  assign offered[JobArrival]  = arrival_valid_i;
  assign offered[JobLanding]  = landing_valid_i;
  assign offered[JobTurnEnd]  = turn_end_valid_i;
  assign offered[JobPlan]     = plan_valid_i;
  assign offered[JobTimeout]  = due_valid_i;

  assign slots[JobOrder]    = SlotW'(order_i.slot);
  assign slots[JobDoorbell] = SlotW'(doorbell_i.number);
  assign slots[JobArrival]  = SlotW'(arrival_i.qpn);
  assign slots[JobLanding]  = SlotW'(landing_i.receipt.slot);
  assign slots[JobTurnEnd]  = SlotW'(turn_end_i.slot);
  assign slots[JobPlan]     = SlotW'(plan_i.slot);
  assign slots[JobTimeout]  = SlotW'(due_slot_i);

  assign order_ready_o    = taken[JobOrder];
  assign doorbell_ready_o = taken[JobDoorbell];
  assign arrival_ready_o  = taken[JobArrival];
  assign landing_ready_o  = taken[JobLanding];
  assign turn_end_ready_o = taken[JobTurnEnd];
  assign plan_ready_o     = taken[JobPlan];
  assign due_ready_o      = taken[JobTimeout];

  for (genvar i = 0; i < NumQueues; i++) begin : gen_queues
    logic unused_room;  // a QP stands in each queue at most once

    gw_slack_fifo #(.T(logic [SlotW-1:0]), .Depth(NumQps), .Slack(0)) u_queue (
      .clk_i,
      .rst_i,
      .room_o     (unused_room),
      .empty_o    (queue_empty[i]),
      .push_i     (wakes_i[i]),
      .in_data_i  (SlotW'(wake_slot_i)),
      .out_valid_o(offered[QueueJobs[i]]),
      .out_ready_i(taken[QueueJobs[i]]),
      .out_data_o (slots[QueueJobs[i]])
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
  assign idle_o = &queue_empty && !due_valid_i;

  assign job = '{
    kind:     job_kind_e'(winner),
    slot:     slot_t'(slots[winner]),
    order:    order_i,
    doorbell: doorbell_i,
    arrival:  arrival_i,
    landing:  landing_i,
    turn_end: turn_end_i.cursor,
    plan:     plan_i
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
  assign unused_fields = ^{wake_slot_i, due_slot_i};
endmodule
