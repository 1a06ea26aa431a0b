// The jobs that the engine takes, and the outcomes that its owners decide.
package gw_engine_pkg;
  import gw_context_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;

  typedef enum logic [3:0] {
    JobOrder,
    JobDoorbell,
    JobArrival,
    JobLanding,
    JobTurnEnd,
    JobPlan,
    JobTimeout,
    JobPace,
    JobForecast,
    JobRespond,  // this and the rest come from the queues of work_t, in the order of its bits
    JobComplete,
    JobSchedule,
    JobAnswer,
    JobFlush,
    JobNotify
  } job_kind_e;

  localparam int unsigned NumJobKinds = int'(JobNotify) + 1;

  // No new WQE or turn starts this far ahead, so the unacknowledged PSNs stay within half of all.
  localparam psn_t MaxPsnsAhead = psn_t'(1 << (PsnW - 2));

  // Only the member that `kind` names has a meaning. Keeping them side by side costs flip-flops,
  // which an FPGA has to spare, and saves a wide multiplexer.
  typedef struct packed {
    job_kind_e     kind;
    slot_t         slot;
    logic          uses_rings;  // a CQ or a receive queue, which QPs may share
    logic          may_send;    // a turn or a packet, for which there is room
    order_t        order;
    doorbell_t     doorbell;
    arrival_t      arrival;
    landing_t      landing;
    turn_end_t     turn_end;
    plan_t         plan;
    announcement_t announcement;
  } job_t;

  // What a QP's context points to, and is therefore read a cycle after it.
  typedef struct packed {
    cq_t       cq;
    rq_t       rq;
    sent_wqe_t head_wqe;
    awaited_t  awaited;
    served_t   served;
  } linked_t;

  // A job with everything that was read for it.
  typedef struct packed {
    job_t        job;
    attributes_t attributes;
    context_t    qp;
    slot_t       cq_number;
    slot_t       rq_number;
    logic        rq_is_shared;
    tally_t      served_index;
    linked_t     linked;
  } view_t;

  // What is written back beside the QP's context.
  typedef struct packed {
    attributes_t attributes;
    cq_t         cq;
    rq_t         rq;
    logic        ends_wqe;
    sent_wqe_t   sent_wqe;
    logic        awaits;
    awaited_t    awaited;
    logic        updates_served;
    served_t     served;
  } updates_t;

  typedef struct packed {
    logic       is_valid;
    step_kind_e kind;
  } step_t;

  typedef struct packed {
    logic        is_valid;
    logic        is_receive;
    logic        solicited;
    wc_status_e  status;
    wc_opcode_e  opcode;
    ring_index_t wqe_index;
    logic [31:0] byte_length;
  } entry_t;

  // What any owner may decide, beside the messages that only it sends.
  typedef struct packed {
    context_t qp;
    step_t    step;
    work_t    wakes;
    counts_t  counts;
    events_t  events;
  } outcome_t;

  // What a job sends to the units around the engine, each message behind its flag.
  typedef struct packed {
    logic       places;
    placement_t placement;
    logic       replays;
    replay_t    replay;
    logic       forecasts;
    forecast_t  forecast;
    logic       departs;
    departure_t departure;
    logic       starts_turn;
    turn_t      turn;
    logic       answers;
    probe_t     probe;
    notice_t    notice;
  } messages_t;

  typedef enum logic [3:0] {
    RequestExecute,
    RequestServe,  // a READ or atomic
    RequestNeedsBuffer,
    RequestAhead,
    RequestDuplicate,
    RequestSearch,  // a duplicate READ or atomic whose original may lie further back
    RequestRepeat,  // one whose original is at hand
    RequestNotReady,
    RequestBadQkey,
    RequestInvalid,
    RequestDenied,
    RequestOverflow,
    RequestBadInvalidate,
    RequestBadBuffer
  } request_e;

  typedef enum logic [2:0] {
    ResponseUnusable,
    ResponseAck,
    ResponseSequenceNak,
    ResponseRnrNak,
    ResponseFatalNak,
    ResponseData
  } response_e;

  // How a response stands to what its requester has sent.
  typedef struct packed {
    response_e  kind;
    logic       is_blocked;  // it passes a READ or atomic that is still unanswered
    logic       advances;
    psn_t       acked_psn;  // the first that it leaves unacknowledged, its own data aside
    logic       overtakes;  // acknowledges a packet that a rewind is about to send again
    logic       is_newest;
    logic       is_awaited_data;
    psn_t       packets_before;  // of the same answer
    wc_status_e fatal_status;
  } standing_t;

  // A plan's departure, with its payload sent or discarded.
  function automatic departure_t departure_of(plan_t plan, logic sends);
    logic unused_fields = ^plan;
    return '{
      slot:      plan.slot,
      from_plan: 1'b1,
      sends:     sends,
      discards:  plan.gathered && !sends,
      psn:       plan.psn,
      length:    plan.gathered ? plan.length : '0,
      default:   '0
    };
  endfunction

  function automatic outcome_t unchanged(context_t qp);
    outcome_t outcome = '0;
    outcome.qp = qp;
    return outcome;
  endfunction

  function automatic step_t step(step_kind_e kind);
    return '{is_valid: 1'b1, kind: kind};
  endfunction
endpackage
