// The engine's contexts, the jobs that it takes and the outcomes that its owners decide.
package gw_engine_pkg;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;

  // ---- Contexts

  // The part of a QP that only commands change.
  typedef struct packed {
    logic       exists;
    qpn_t       qpn;
    slot_t      send_cq;
    logic [3:0] log_send_size;
    logic       allows_write;
    mtu_code_t  mtu;
    gid_index_t own_gid_index;
    logic       peer_is_ipv4;
    logic [4:0] timeout;
    logic [2:0] retry_limit;
    logic [2:0] rnr_retry_limit;
  } attributes_t;

  // The requester's transmit side. The planner runs ahead of it on speculation.
  typedef struct packed {
    ring_index_t producer;
    ring_index_t sent_index;  // the first WQE whose last packet was never sent
    psn_t        next_psn;
    psn_t        fresh_psn;   // the first PSN never sent
    logic        in_step;     // plans of `epoch` continue from next_psn; a rewind clears this
    epoch_t      epoch;
    cursor_t     planned;
    logic        at_fault;    // this epoch has reached the faulty WQE
    wc_status_e  fault;
    ring_index_t fault_index;
  } sender_t;

  typedef struct packed {
    logic   is_running;
    logic   is_rnr_wait;
    ticks_t deadline;
  } timer_t;

  // The requester's completion side.
  typedef struct packed {
    ring_index_t head_index;  // the oldest WQE not retired
    psn_t        head_psn;    // its first PSN
    psn_t        unacked_psn;
    logic [2:0]  retries;
    logic [2:0]  rnr_retries;
    wc_status_e  failure;  // for the oldest unacknowledged WQE, once the QP is in ERR
    timer_t      timer;
  } completer_t;

  // The responder's receive side.
  typedef struct packed {
    logic        is_established;
    psn_t        expected_psn;
    msn_t        msn;
    logic        nak_issued;
    logic        is_writing;
    logic [31:0] write_left;
  } receiver_t;

  // The responder's transmit side.
  typedef struct packed {
    logic      owes;
    logic      is_silenced;  // a payload was lost, so nothing after it may be acknowledged
    response_t owed;
  } answerer_t;

  // One bit for each queue of QPs that wait for the engine.
  typedef struct packed {
    logic schedule;
    logic complete;
    logic respond;
  } work_t;

  typedef struct packed {
    qp_state_e  state;
    work_t      queued;  // keeps a QP from standing in one queue twice
    sender_t    sender;
    completer_t completer;
    receiver_t  receiver;
    answerer_t  answerer;
  } context_t;

  // What completion needs to know of a WQE, so that it never reads one again.
  typedef struct packed {
    psn_t end_psn;  // the PSN after its last
    logic signaled;
  } sent_wqe_t;

  typedef struct packed {
    logic        exists;
    logic        is_broken;
    logic        is_armed;
    logic        solicited_only;
    ring_base_t  base;
    logic [3:0]  log_size;
    ring_index_t producer;
    ring_index_t consumer;
  } cq_t;

  // ---- Jobs

  typedef enum logic [3:0] {
    JobOrder,
    JobDoorbell,
    JobArrival,
    JobLanding,
    JobRespond,
    JobSchedule,
    JobTurnEnd,
    JobPlan,
    JobTimeout,
    JobComplete
  } job_kind_e;

  localparam int unsigned NumJobKinds = int'(JobComplete) + 1;

  // Only the member that `kind` names has a meaning. Keeping them side by side costs flip-flops,
  // which an FPGA has to spare, and saves a wide multiplexer.
  typedef struct packed {
    job_kind_e kind;
    slot_t     slot;
    order_t    order;
    doorbell_t doorbell;
    arrival_t  arrival;
    landing_t  landing;
    cursor_t   turn_end;
    plan_t     plan;
  } job_t;

  // A job with everything that was read for it.
  typedef struct packed {
    job_t        job;
    attributes_t attributes;
    context_t    qp;
  } view_t;

  // ---- Outcomes

  typedef struct packed {
    logic       is_valid;
    step_kind_e kind;
  } step_t;

  // What any owner may decide, beside the messages that only it sends.
  typedef struct packed {
    context_t qp;
    step_t    step;
    work_t    wakes;
    counts_t  counts;
    events_t  events;
  } outcome_t;

  typedef struct packed {
    logic       is_valid;
    wc_status_e status;
  } entry_t;

  // What a job sends to the units around the engine, each message behind its flag.
  typedef struct packed {
    logic       places;
    placement_t placement;
    logic       departs;
    departure_t departure;
    logic       starts_turn;
    turn_t      turn;
    logic       answers;
    probe_t     probe;
    notice_t    notice;
  } messages_t;

  function automatic logic may_send(job_kind_e kind);
    return kind inside {JobRespond, JobSchedule, JobPlan};
  endfunction

  function automatic outcome_t unchanged(context_t qp);
    outcome_t outcome = '0;
    outcome.qp = qp;
    return outcome;
  endfunction

  function automatic step_t step(step_kind_e kind);
    return '{is_valid: 1'b1, kind: kind};
  endfunction

  // Strictly after the deadline, since a timer starts somewhere inside a tick.
  function automatic logic has_passed(ticks_t deadline, ticks_t now);
    return 1'((deadline - now) >> ($bits(ticks_t) - 1));
  endfunction

  function automatic timer_t ack_timer(ticks_t now, logic [4:0] timeout);
    return '{is_running: timeout != '0, is_rnr_wait: 1'b0, deadline: now + (ticks_t'(1) << timeout)};
  endfunction
endpackage
