// What the engine remembers of each QP and queue.
package gw_context_pkg;
  import gw_dcqcn_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;

  localparam int unsigned MaxSendWindow = 256;  // WQEs of one QP between planning and completion

  // Counts READs and atomics freely. Its low bits are a record_t.
  typedef logic [$bits(record_t):0] tally_t;

  // The part of a QP that only commands change.
  typedef struct packed {
    logic       exists;
    qpn_t       qpn;
    service_e   service;
    slot_t      send_cq;
    slot_t      receive_cq;
    logic       has_srq;
    slot_t      srq;
    pd_t        pd;
    ring_base_t send_base;
    logic [3:0] log_send_size;
    logic       allows_write;
    logic       allows_read;
    logic       allows_atomic;
    mtu_code_t  mtu;
    gid_index_t own_gid_index;
    logic       peer_is_ipv4;
    logic [4:0] timeout;
    logic [2:0] retry_limit;
    logic [2:0] rnr_retry_limit;
    logic [4:0] rnr_wait;
    tally_t     max_awaited;
    tally_t     max_served;
  } attributes_t;

  // The requester's transmit side. The planner runs ahead of it on speculation.
  typedef struct packed {
    ring_index_t producer;
    ring_index_t started_index;  // the first WQE never begun
    ring_index_t sent_index;     // the first WQE whose last packet was never sent
    psn_t        next_psn;
    psn_t        fresh_psn;      // the first PSN never sent
    tally_t      awaited_head;   // READs and atomics sent
    logic        in_step;        // plans of `epoch` continue from next_psn; a rewind clears this
    logic        is_behind;      // since a rewind, no WQE has ended for the first time
    epoch_t      epoch;
    cursor_t     planned;
    logic        sends_small;    // so a turn is worth many WQEs
    logic        is_halted;      // this epoch has reached a WQE that could not go, at halt_index
    logic        is_stalled;     // and nothing has happened since that might let it
    ring_index_t halt_index;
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
    ring_index_t                 head_index;  // the oldest WQE not retired
    psn_t                        head_psn;    // its first PSN
    psn_t                        unacked_psn;
    tally_t                      awaited_tail;    // READs and atomics answered
    logic                        list_is_cached;  // of the oldest that is not
    logic [$clog2(MaxSendWindow):0] landed_answers;  // whose data is in memory, not yet retired
    logic                        lost_data;
    logic                        has_rewound;  // since the last progress
    logic [2:0]                  retries;
    logic [2:0]                  rnr_retries;
    wc_status_e                  failure;  // for the oldest unfinished WQE, once the QP is in ERR
    logic                        notifies_drained;
    timer_t                      timer;
  } completer_t;

  // The responder's receive side.
  typedef struct packed {
    logic        is_established;
    psn_t        expected_psn;
    psn_t        last_data_psn;  // of a SEND or WRITE, which is what a duplicate's ACK names
    msn_t        msn;
    logic        nak_issued;
    logic        send_is_open;
    logic        write_is_open;
    logic [31:0] offset;
    logic [31:0] write_left;
    logic        holds_wqe;
    ring_index_t held_index;
  } receiver_t;

  // The ACK or NAK that the responder owes.
  typedef struct packed {
    logic      owes;
    logic      is_silenced;  // memory failed, so nothing later may be acknowledged or answered
    logic      lost_send;    // it did so in a receive buffer
    response_t owed;
  } acker_t;

  // The responder's READs and atomics, as positions in its ring of served_t.
  typedef struct packed {
    tally_t  head;        // accepted
    tally_t  landed;      // with every earlier payload in memory
    tally_t  answered;    // in full at least once
    tally_t  tail;        // none before this is owed
    tally_t  owed_count;
    tally_t  remembered;  // how many a duplicate may match
    logic    in_step;
    epoch_t  epoch;
    cursor_t planned;
  } answerer_t;

  // The QP's messages that wait in the receive buffer.
  typedef struct packed {
    logic [5:0] sends;
    logic [5:0] answers;
  } announced_t;

  // One bit for each queue of QPs that wait for the engine.
  typedef struct packed {
    logic notify;
    logic flush;
    logic answer;
    logic schedule;
    logic complete;
    logic respond;
  } work_t;

  typedef struct packed {
    qp_state_e   state;
    work_t       queued;  // keeps a QP from standing in one queue twice
    logic [1:0]  extra_completes;  // its places in that queue beyond the one of `queued`
    sender_t     sender;
    completer_t  completer;
    receiver_t   receiver;
    acker_t      acker;
    answerer_t   answerer;
    announced_t  announced;
    congestion_t congestion;
  } context_t;

  // What completion needs to know of a send WQE, so that it never reads one again.
  typedef struct packed {
    psn_t        end_psn;  // the PSN after its last
    logic        signaled;
    wr_opcode_e  verb;
    logic [31:0] length;
  } sent_wqe_t;

  // A READ or atomic whose responses the requester awaits.
  typedef struct packed {
    psn_t                    first_psn;
    psn_t                    end_psn;
    payload_length_t         last_length;
    logic                    is_atomic;
    ring_index_t             wqe_index;
    logic [$clog2(MaxSge):0] entries;
  } awaited_t;

  // A READ or atomic that the responder has accepted. A duplicate starts a new answer to it.
  typedef struct packed {
    psn_t first_psn;
    psn_t end_psn;
    logic is_atomic;
    logic is_owed;
    psn_t answer_psn;
    psn_t next_psn;
    msn_t msn;
  } served_t;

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

  // A QP's own ring of receive WQEs, or a shared one.
  typedef struct packed {
    logic        exists;
    ring_base_t  base;
    logic [3:0]  log_size;
    pd_t         pd;
    ring_index_t producer;
    ring_index_t consumer;
    ring_index_t limit;
  } rq_t;

  // Strictly after the deadline, since a timer starts somewhere inside a tick.
  function automatic logic has_passed(ticks_t deadline, ticks_t now);
    return 1'((deadline - now) >> ($bits(ticks_t) - 1));
  endfunction

  function automatic timer_t ack_timer(ticks_t now, logic [4:0] timeout);
    return '{
      is_running:  timeout != '0,
      is_rnr_wait: 1'b0,
      deadline:    now + (ticks_t'(1) << timeout)
    };
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */  // each of these reads a few fields of a whole context
  function automatic list_t send_list(attributes_t attributes, ring_index_t index);
    return '{
      base:      attributes.send_base,
      number:    {ring_entry(index, attributes.log_send_size), 1'b1},
      wqe_index: index
    };
  endfunction

  function automatic list_t receive_list(rq_t rq, ring_index_t index);
    return '{base: rq.base, number: {1'b0, ring_entry(index, rq.log_size)}, wqe_index: index};
  endfunction

  // How many awaited READs and atomics come before the one whose answer is announced next.
  function automatic logic [7:0] answers_ahead(context_t qp);
    return 8'(qp.announced.answers) + 8'(qp.completer.list_is_cached);
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  function automatic logic sends_requests(qp_state_e state);
    return state inside {QpStateRts, QpStateSqd};
  endfunction

  function automatic logic flushes_sends(qp_state_e state);
    return state inside {QpStateSqe, QpStateErr};
  endfunction
endpackage
