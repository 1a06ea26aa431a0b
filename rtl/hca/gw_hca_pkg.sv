// What the units of the HCA's control pass to each other.
//
// Indices have their largest width here. A unit uses only the bits that its parameters need, and
// synthesis removes the rest.
package gw_hca_pkg;
  import gw_dcqcn_pkg::*;
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;

  localparam logic [31:0] Features = 32'(FeatureRcWrite) | 32'(FeatureRcSend) | 32'(FeatureRcRead)
      | 32'(FeatureAtomics) | 32'(FeatureImmediate) | 32'(FeatureInline) | 32'(FeatureUc)
      | 32'(FeatureUd) | 32'(FeatureSrq) | 32'(FeatureDrain) | 32'(FeatureEvents)
      | 32'(FeatureIpv6) | 32'(FeatureVlan) | 32'(FeatureRoceV1) | 32'(FeatureWindows)
      | 32'(FeatureDcqcn);

  localparam int unsigned MaxRdAtomic = 16;
  localparam int unsigned NumSrqs     = 8;
  localparam int unsigned NumWindows  = 16;
  localparam int unsigned NumGids     = 4;
  localparam int unsigned NumPkeys    = 4;
  localparam int unsigned NumCounters = int'(CounterRpCnpHandled) + 1;
  localparam int unsigned MaxSge      = 4;
  localparam int unsigned PageShift   = 12;
  localparam int unsigned RingShift   = 7;  // rings start on 128 bytes, the size of a send WQE
  localparam int unsigned KeyTagW     = 8;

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

  typedef logic [$clog2(MaxRdAtomic)-1:0] record_t;  // one of a QP's remembered READs and atomics

  // QP1 has the slot after the last, so there are qps + 1 slots.
  function automatic slot_t slot_of(qpn_t qpn, int unsigned qps);
    return qpn == ManagementQpn ? slot_t'(qps) : slot_t'(qpn) & slot_t'(qps - 1);
  endfunction

  // ---- Tables that only commands change, and the port's registers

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
    dcqcn_t                    dcqcn;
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

  // Rights that change memory, which a region must also allow locally.
  localparam logic [7:0] RemoteChange = 8'(AccessRemoteWrite) | 8'(AccessRemoteAtomic);

  typedef logic [$clog2(NumWindows)-1:0] window_index_t;

  function automatic window_index_t window_of(logic [31:0] key);
    return window_index_t'(key >> KeyTagW);
  endfunction

  // A bound window is a region that serves the peer of one QP.
  typedef struct packed {
    region_t range;
    qpn_t    qpn;
  } window_t;

  typedef struct packed {
    logic [NumWindows-1:0] is_bound;
    logic [NumWindows-1:0] has_region;  // else it was deregistered, and the window grants nothing
    logic                  binds;       // a strobe, with `window`
    window_t               window;
  } windows_t;

  typedef struct packed {
    logic is_attached;
    logic has_room;
  } membership_t;

  // An accepted command, for every unit that keeps a part of a table. The strobes last one cycle.
  typedef struct packed {
    logic         set_gid;
    logic         set_pkey;
    logic         set_page;
    logic         set_region;
    logic         allocate_window;
    logic         free_window;
    logic         create_eq;
    logic         create_qp;
    logic         modify_qp;   // to a state that takes attributes
    logic         connect_qp;  // from INIT to RTR
    logic         destroy_qp;
    logic         attach;      // to a multicast group
    logic         detach;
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
    logic        is_remote;  // so a window may grant it,
    qpn_t        qpn;        // if it was bound through this QP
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

  // How a payload fits the scatter list that the engine named. The first fault that applies counts.
  typedef enum logic [2:0] {
    BufferUnknown,
    BufferFits,
    BufferUnreadable,
    BufferTooShort,  // or the message passes 2^31 bytes
    BufferForbidden  // by the key of an entry that the payload touches
  } buffer_e;

  // A frame's header with the results of every look-up that needs no changing context.
  typedef struct packed {
    rx_verdict_e verdict;
    logic        is_copy;    // of a multicast frame, which is not announced
    logic        is_repeat;  // a later copy of a multicast frame
    slot_t slot;
    logic is_for_port;
    logic is_for_own_gid;
    logic is_from_peer;
    logic pkey_matches;
    logic qkey_matches;
    logic key_allows;  // the WRITE, READ, atomic or invalidation that the opcode asks for
    logic is_marked;   // by a switch, and RoCEv2
    logic is_aligned;  // an atomic's address
    qpn_t qpn;
    opcode_t opcode;
    traits_t traits;
    logic solicited;
    logic ack_request;
    psn_t psn;
    psn_t end_psn;  // after the PSNs that it uses: one, or a READ request's responses
    payload_length_t payload_length;
    logic [31:0] dma_length;
    syndrome_t syndrome;
    position_t position;
    buffer_e buffer;
    logic [$bits(record_t):0] searches;  // how often the engine has asked for it again
  } arrival_t;

  // Where a scatter list lies: a whole receive WQE, or the second half of a send WQE.
  typedef struct packed {
    ring_base_t                   base;
    logic [$bits(ring_index_t):0] number;  // of lists from the base
    ring_index_t                  wqe_index;
  } list_t;

  // A message that waits in the receive buffer, and the engine's guess at its scatter list.
  typedef struct packed {
    slot_t slot;
    logic  is_read;
  } announcement_t;

  typedef struct packed {
    logic  is_known;
    list_t list;
  } forecast_t;

  function automatic logic opens_list(rx_verdict_e verdict, traits_t traits);
    logic unused_fields = ^traits;
    return verdict == RxGood && traits.starts && (traits.is_send || traits.is_answer);
  endfunction

  function automatic dma_range_t range_of(list_t list);
    localparam int unsigned Bytes = MaxSge * $bits(gather_entry_t) / 8;
    logic unused_fields = ^list.wqe_index;
    return '{
      addr:   {list.base, RingShift'(0)} + (dma_addr_t'(list.number) << $clog2(Bytes)),
      length: dma_length_t'(Bytes)
    };
  endfunction

  // The engine cannot decide yet, and asks for the same arrival again: with `buffer` filled in, or
  // else with `searches` one higher.
  typedef struct packed {
    logic                    needs_buffer;
    logic                    is_cached;  // the list is that of the slot's last packet of this kind
    logic                    is_read;    // the list is in a send WQE, not in a receive WQE
    list_t                   list;
    pd_t                     pd;
    logic [$clog2(MaxSge):0] entries;
    logic [31:0]             offset;     // in bytes; 0 on UD, where the GRH area comes first
  } replay_t;

  typedef struct packed {
    syndrome_t syndrome;
    psn_t      psn;
    msn_t      msn;
  } response_t;

  typedef enum logic [2:0] {
    CargoNone,
    CargoWrite,
    CargoSend,
    CargoRead,     // an accepted READ request
    CargoAtomic,   // an accepted atomic request
    CargoResponse  // the data of a READ or atomic response
  } cargo_e;

  // What follows once a frame's payload is in host memory.
  typedef struct packed {
    slot_t     slot;
    cargo_e    cargo;
    logic      lands;         // the engine wants to hear of it even if nothing fails
    logic      responds;
    logic      ends_message;  // and response.msn does not count it yet
    response_t response;
  } receipt_t;

  // The engine's decision on a frame. receipt.cargo says where its payload goes.
  typedef struct packed {
    position_t       position;  // for CargoWrite and CargoAtomic
    payload_length_t length;    // for CargoWrite
    logic            records;   // a READ, new or repeated: its RETH goes to `record`
    record_t         record;    // where an atomic's result goes too
    receipt_t        receipt;
  } placement_t;

  // What the answer to a READ or atomic is made from.
  typedef struct packed {
    logic [63:0] address;  // for an atomic, the value that it found
    logic [31:0] key;
    logic [31:0] length;   // 0 for an atomic
  } source_t;

  typedef struct packed {
    logic    is_valid;
    slot_t   slot;
    record_t record;
    source_t source;
  } source_write_t;

  typedef struct packed {
    logic     failed;
    receipt_t receipt;
  } landing_t;

  // ---- The host

  typedef enum logic [2:0] {
    DoorbellSend,
    DoorbellReceive,
    DoorbellSrq,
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
  typedef enum logic [3:0] {
    OrderProbe,
    OrderClear,  // the sweep after reset
    OrderNothing,
    OrderCreateQp,
    OrderModifyQp,
    OrderDestroyQp,
    OrderCreateCq,
    OrderDestroyCq,
    OrderCreateSrq,
    OrderArmSrq,
    OrderDestroySrq,
    OrderLoseCompletion  // memory refused one; the only order that comes while other jobs run
  } order_kind_e;

  typedef struct packed {
    order_kind_e kind;
    slot_t       slot;
    slot_t       cq;  // or the SRQ
  } order_t;

  typedef struct packed {
    logic      qp_exists;
    qpn_t      qpn;
    qp_state_e state;
    logic      is_draining;
    rate_t     rate;
    logic      cq_exists;
    logic      srq_exists;
  } probe_t;

  // The events of one step. They enter the event ring from the lowest bit up.
  typedef struct packed {
    logic completion;
    logic sq_drained;
    logic last_wqe_reached;
    logic qp_access_error;
    logic qp_request_error;
    logic qp_fatal;
    logic cq_error;
    logic srq_limit_reached;
    logic established;
  } events_t;

  // The fields of a receive completion that come straight from its last packet.
  typedef struct packed {
    logic [31:0] immediate;
    logic        has_immediate;
    logic        has_invalidate;
    logic        is_datagram;  // the rest is 0 otherwise
    qpn_t        source_qpn;
    gid_index_t  gid_index;
    mac_t        source_mac;
    pkey_index_t pkey_index;
    logic [2:0]  sl;
  } detail_t;

  // What one step has to tell the host.
  typedef struct packed {
    logic has_completion;
    logic is_receive;
    logic is_fenced;  // waits for the payloads of this step and of all before it
    slot_t slot;
    slot_t srq;
    logic [31:0] byte_length;
    wc_status_e status;
    wc_opcode_e opcode;
    ring_index_t wqe_index;
    qpn_t qpn;
    slot_t cq;
    ring_base_t cq_base;
    ring_index_t cq_entry;
    logic phase;
    events_t events;
    logic is_event_doorbell;  // with the consumer in wqe_index, kept in order with the events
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
