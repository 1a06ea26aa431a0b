// What the planner, the engine and the header builder pass to each other.
package gw_send_pkg;
  import gw_dcqcn_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;

  localparam int unsigned TurnLength = 8;    // packets that a QP may plan before the next QP's turn
  localparam int unsigned SmallBytes = 256;  // a shorter message is not counted among them
  localparam int unsigned MaxTurnWqes = 128;

  typedef struct packed {
    ring_index_t     index;
    psn_t            psn;
    logic [PsnW-1:0] packets_done;  // of the WQE at `index`
  } cursor_t;

  typedef logic [$clog2(MaxTurnWqes):0] turn_count_t;

  // A QP's permission to plan packets from its next few WQEs.
  typedef struct packed {
    slot_t       slot;
    logic        is_answer;  // the responder's, for the READ or atomic at cursor.index
    epoch_t      epoch;
    cursor_t     cursor;
    turn_count_t wqes;
    mtu_code_t   mtu;
    budget_t     budget;
  } turn_t;

  typedef struct packed {
    slot_t   slot;
    logic    is_answer;
    cursor_t cursor;
    logic    was_small;  // its last message
    budget_t spent;      // the cost of its plans
  } turn_end_t;

  // What the engine needs to know of a WQE.
  typedef struct packed {
    wc_status_e              status;
    wr_opcode_e              verb;
    logic                    signaled;
    logic                    solicited;
    logic                    fence;
    logic [$clog2(MaxSge):0] entries;
    logic [31:0]             length;
    logic                    uses_window;  // an answer only
    logic                    names_a_gid;  // UD only, as are the next two
    gid_index_t              own_gid_index;
    logic                    peer_is_ipv4;
  } message_t;

  // What only a packet's headers need of a WQE. It goes around the engine.
  typedef struct packed {
    logic [63:0]  address;  // in an atomic's answer, the value that it found
    logic [31:0]  key;
    logic [31:0]  length;
    logic [31:0]  immediate;
    qpn_t         remote_qpn;
    logic [255:0] segment;  // an atomic's operands, or a datagram's address vector
  } fields_t;

  // Where a fetched WQE comes from. An answer is treated as a WQE that needs no fetch.
  typedef struct packed {
    logic    is_answer;
    source_t source;  // of a WQE, only its address
    pd_t     pd;
    qpn_t    qpn;
  } origin_t;

  typedef struct packed {
    message_t message;
    logic     is_inline;
    page_t    page;  // of the WQE itself, where inline data lies
  } checked_wqe_t;

  // One scatter/gather entry after its key check. Every WQE has at least one.
  typedef struct packed {
    position_t   position;
    logic [31:0] length;
    logic        last;
  } span_t;

  // A request packet that may be sent, or with a bad message.status the report of a faulty WQE.
  typedef struct packed {
    slot_t           slot;
    logic            is_answer;
    epoch_t          epoch;
    ring_index_t     index;
    psn_t            psn;
    psn_t            end_psn;
    logic            first;
    logic            last;
    logic            gathered;
    logic            read_failed;
    payload_length_t length;  // for a READ request, that of its last response
    message_t        message;
  } plan_t;

  // A packet to which only its QP's addresses remain to be added.
  typedef struct packed {
    slot_t           slot;
    logic            from_plan;  // so it takes the oldest fields_t
    logic            discards;   // a gathered payload, before anything is sent
    logic            sends;
    logic            runs_locally;  // a bind or invalidation, which sends nothing
    opcode_t         opcode;
    logic            solicited;
    logic            ack_request;
    psn_t            psn;
    payload_length_t length;
    syndrome_t       syndrome;
    msn_t            msn;
  } departure_t;

  function automatic cost_t cost_of(plan_t plan);
    logic unused_fields = ^plan;
    return (plan.gathered ? plan.length : '0) + cost_t'(PacketOverhead);
  endfunction

  function automatic logic is_atomic_verb(wr_opcode_e verb);
    return verb inside {WrOpcodeAtomicCmpAndSwp, WrOpcodeAtomicFetchAndAdd};
  endfunction

  function automatic logic is_local_verb(wr_opcode_e verb);
    return verb inside {WrOpcodeLocalInv, WrOpcodeBindMw};
  endfunction

  function automatic logic awaits_data(wr_opcode_e verb);
    return verb == WrOpcodeRdmaRead || is_atomic_verb(verb);
  endfunction
endpackage
