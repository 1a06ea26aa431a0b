// What the units of the HCA's control pass to each other.
//
// Indices have their largest width here. A unit uses only the bits that its parameters need, and
// synthesis removes the rest.
package gw_hca_pkg;
  import gw_hca_abi_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;

  localparam logic [31:0] Features = 32'(FeatureRcWrite) | 32'(FeatureInline) | 32'(FeatureEvents)
      | 32'(FeatureIpv6) | 32'(FeatureVlan) | 32'(FeatureRoceV1);

  localparam int unsigned MaxRdAtomic = 0;
  localparam int unsigned NumGids     = 4;
  localparam int unsigned NumPkeys    = 4;
  localparam int unsigned NumCounters = int'(CounterRpCnpIgnored) + 1;
  localparam int unsigned MaxSge      = 4;
  localparam int unsigned PageShift   = 12;
  localparam int unsigned RingShift   = 7;  // rings start on 128 bytes, the size of a send WQE
  localparam int unsigned KeyTagW     = 8;
  localparam int unsigned TurnLength  = 8;   // packets that a QP may plan before the next QP's turn
  localparam int unsigned SendWindow  = 64;  // send WQEs of one QP between planning and completion

  typedef logic [15:0]                 slot_t;
  typedef logic [15:0]                 ring_index_t;
  typedef logic [63-RingShift:0]       ring_base_t;
  typedef logic [63-PageShift:0]       page_t;
  typedef logic [31:0]                 position_t;  // a page table index, then a byte offset
  typedef logic [15:0]                 pd_t;
  typedef logic [7:0]                  epoch_t;
  typedef logic [32:0]                 ticks_t;  // the longest wait is 2^31, and a sign bit
  typedef logic [$clog2(NumGids)-1:0]  gid_index_t;
  typedef logic [$clog2(NumPkeys)-1:0] pkey_index_t;
  typedef logic [NumCounters-1:0]      counts_t;  // a bit for each counter that goes up by one

  // ---- Tables that only commands change

  typedef struct packed {
    logic        is_used;
    framing_e    framing;
    logic        has_vlan;
    logic [11:0] vlan_id;
    gid_t        gid;
  } gid_entry_t;

  typedef struct packed {
    mac_t                      mac;
    gid_entry_t [NumGids-1:0]  gids;
    logic [NumPkeys-1:0][15:0] pkeys;
  } port_t;

  typedef struct packed {
    logic                  is_used;
    logic [31:0]           key;
    logic [63:0]           first;
    logic [64:0]           limit;       // the address after the last byte
    logic [31-PageShift:0] page_delta;  // from a virtual page number to its page table index
    pd_t                   pd;
    logic [7:0]            access;
  } region_t;

  // An accepted command, for every unit that keeps a part of a table. The strobes last one cycle.
  typedef struct packed {
    logic         set_gid;
    logic         set_pkey;
    logic         set_page;
    logic         set_region;
    logic         create_eq;
    logic         create_qp;
    logic         modify_qp;   // to a state that takes attributes
    logic         connect_qp;  // from INIT to RTR
    slot_t        slot;
    region_t      region;
    logic [511:0] args;
  } setup_t;

  // ---- Memory

  typedef struct packed {
    logic [31:0] key;
    logic [63:0] address;
    logic [31:0] length;
    pd_t         pd;
    logic [7:0]  access;  // the rights that are needed
  } region_query_t;

  // Up to one page of bytes, which may straddle two entries of the page table.
  typedef struct packed {
    position_t       position;
    payload_length_t length;
    logic            last;
    logic            is_direct;  // lies in direct_page, not in a region
    page_t           direct_page;
  } piece_t;

  // ---- Receiving

  // A frame's header with the results of every look-up that needs no changing context.
  typedef struct packed {
    rx_verdict_e     verdict;
    logic            is_for_port;
    logic            is_for_own_gid;
    logic            is_from_peer;
    logic            pkey_matches;
    logic            key_allows;
    qpn_t            qpn;
    opcode_t         opcode;
    logic            ack_request;
    psn_t            psn;
    payload_length_t payload_length;
    logic [31:0]     dma_length;
    syndrome_t       syndrome;
    position_t       position;
  } arrival_t;

  typedef struct packed {
    syndrome_t syndrome;
    psn_t      psn;
    msn_t      msn;
  } response_t;

  // What follows once a frame's payload is in host memory.
  typedef struct packed {
    slot_t     slot;
    logic      responds;
    logic      ends_message;  // and response.msn does not count it yet
    response_t response;
  } receipt_t;

  typedef struct packed {
    logic            is_executed;
    position_t       position;
    payload_length_t length;  // 0 discards the payload
    receipt_t        receipt;
  } placement_t;

  typedef struct packed {
    logic     failed;
    receipt_t receipt;
  } landing_t;

  // ---- Sending

  typedef struct packed {
    ring_index_t     index;
    psn_t            psn;
    logic [PsnW-1:0] packets_done;  // of the WQE at `index`
  } cursor_t;

  typedef logic [$clog2(TurnLength):0] turn_count_t;

  // A QP's permission to plan packets from its next few WQEs.
  typedef struct packed {
    slot_t       slot;
    epoch_t      epoch;
    cursor_t     cursor;
    turn_count_t wqes;
    mtu_code_t   mtu;
  } turn_t;

  typedef struct packed {
    slot_t   slot;
    cursor_t cursor;
  } turn_end_t;

  typedef struct packed {
    wc_status_e  status;
    logic        signaled;
    logic [63:0] remote_address;
    logic [31:0] remote_key;
    logic [31:0] length;
  } message_t;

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
    epoch_t          epoch;
    ring_index_t     index;
    psn_t            psn;
    logic            first;
    logic            last;
    logic            gathered;
    logic            read_failed;
    payload_length_t length;
    message_t        message;
  } plan_t;

  // A packet to which only its QP's addresses remain to be added.
  typedef struct packed {
    slot_t           slot;
    logic            gathered;
    logic            discard;
    opcode_t         opcode;
    logic            ack_request;
    psn_t            psn;
    payload_length_t length;
    logic [127:0]    extension;  // the first 16 bytes after the BTH
  } departure_t;

  // ---- The host

  typedef enum logic [2:0] {
    DoorbellSend,
    DoorbellCq,
    DoorbellArm,
    DoorbellEvent,
    DoorbellDead  // for a queue that cannot exist
  } doorbell_kind_e;

  typedef struct packed {
    doorbell_kind_e kind;
    slot_t          number;
    ring_index_t    value;
  } doorbell_t;

  // A command looks at a QP and a CQ through the engine before it asks for a change.
  typedef enum logic [2:0] {
    OrderProbe,
    OrderClear,  // the sweep after reset
    OrderNothing,
    OrderCreateQp,
    OrderModifyQp,
    OrderDestroyQp,
    OrderCreateCq,
    OrderDestroyCq
  } order_kind_e;

  typedef struct packed {
    order_kind_e kind;
    slot_t       slot;
    slot_t       cq;
  } order_t;

  typedef struct packed {
    logic      qp_exists;
    qpn_t      qpn;
    qp_state_e state;
    logic      cq_exists;
  } probe_t;

  // The events of one step. They enter the event ring from the lowest bit up.
  typedef struct packed {
    logic completion;
    logic qp_access_error;
    logic qp_request_error;
    logic qp_fatal;
    logic cq_error;
    logic established;
  } events_t;

  // What one step has to tell the host.
  typedef struct packed {
    logic        has_completion;
    wc_status_e  status;
    wc_opcode_e  opcode;
    ring_index_t wqe_index;
    qpn_t        qpn;
    slot_t       cq;
    ring_base_t  cq_base;
    ring_index_t cq_entry;
    logic        phase;
    events_t     events;
    logic        is_event_doorbell;  // with the consumer in wqe_index, kept in order with the events
  } notice_t;

  function automatic ring_index_t ring_entry(ring_index_t index, logic [3:0] log_size);
    return index & ~({$bits(ring_index_t){1'b1}} << log_size);
  endfunction

  function automatic logic ring_phase(ring_index_t index, logic [3:0] log_size);
    return !index[log_size];
  endfunction

  // Whether `index` lies from `low` to `high`, both included, on the circle of ring indices.
  function automatic logic ring_spans(ring_index_t low, ring_index_t index, ring_index_t high);
    return ring_index_t'(index - low) <= ring_index_t'(high - low);
  endfunction

  // The host's records hold addresses in wire order from bit 0 up; the datapath takes numbers.
  function automatic gid_t gid_from_record(logic [127:0] bytes);
    return {<<8{bytes}};
  endfunction

  function automatic mac_t mac_from_record(logic [47:0] bytes);
    return {<<8{bytes}};
  endfunction
endpackage
