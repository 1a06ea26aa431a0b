// The virtio back end's limits, and what its parts pass to each other.
package gw_virtio_pkg;
  import gw_virtio_abi_pkg::*;
  import gw_virtio_spec_pkg::*;

  // ---- Limits. They are the same in every build, so that a vNIC can migrate between builds.

  localparam int unsigned MaxVnics        = 16;
  localparam int unsigned MaxPairs        = 8;
  localparam int unsigned MaxQueueSize    = 1024;
  localparam int unsigned MaxSegments     = 64;  // of one chain or frame, and prefetched in a queue
  localparam int unsigned MaxAddresses    = 16;
  localparam int unsigned MaxFrame        = 9216;
  localparam int unsigned MinMtu          = 68;
  localparam int unsigned MaxMtu          = 9198;
  localparam int unsigned MaxCommandBytes = 2048;
  localparam int unsigned MaxBatch        = 16;  // available entries in one read
  localparam int unsigned PageW           = 12;
  localparam int unsigned BlockW          = 256;  // of saved state
  localparam int unsigned StateVersion    = 1;

  localparam logic [63:0] ControlFeatures = 64'd1 << FeatureControlRx | 64'd1 << FeatureControlVlan
      | 64'd1 << FeatureAnnounce | 64'd1 << FeatureMultiqueue | 64'd1 << FeatureControlMac;
  localparam logic [63:0] OfferedFeatures = ControlFeatures | 64'd1 << FeatureControlQueue
      | 64'd1 << FeatureCsum | 64'd1 << FeatureGuestCsum | 64'd1 << FeatureMtu
      | 64'd1 << FeatureMac | 64'd1 << FeatureMergeable | 64'd1 << FeatureStatus
      | 64'd1 << FeatureIndirect | 64'd1 << FeatureEventIndex | 64'd1 << FeatureVersion1
      | 64'd1 << FeatureAccessPlatform;

  typedef logic [$clog2(MaxVnics)-1:0]     vnic_t;
  typedef logic [$clog2(MaxPairs):0]       pairs_t;
  typedef logic [$clog2(MaxQueueSize)-1:0] head_t;
  typedef logic [$clog2(MaxSegments):0]    segments_t;
  typedef logic [13:0]                     length_t;  // longer ones saturate
  typedef logic [47:0]                     mac_t;     // the first byte is the low one
  typedef logic [BlockW-1:0]               block_t;
  typedef mac_t [MaxAddresses-1:0]         mac_table_t;

  // Guest addresses become offsets into the window when they are checked, and only offsets travel
  // on. Nothing that a guest wrote can therefore reach the bus unchecked.
  typedef logic [32+PageW-1:0] offset_t;

  // ---- Queues

  // Receive queues are even and transmit queues odd, as for the guest.
  typedef logic [$clog2(MaxPairs)+1:0] queue_number_t;
  localparam queue_number_t ControlQueue = queue_number_t'(2 * MaxPairs);

  typedef struct packed {
    vnic_t         vnic;
    queue_number_t number;
  } queue_t;

  function automatic logic receives(queue_number_t number);
    return number != ControlQueue && !number[0];
  endfunction

  // Numbers a build's queues without gaps.
  function automatic int unsigned slot_of(queue_t queue, int unsigned pairs);
    return 32'(queue.vnic) * (2 * pairs + 1)
        + (queue.number == ControlQueue ? 2 * pairs : 32'(queue.number));
  endfunction

  function automatic queue_t queue_in(int unsigned slot, int unsigned pairs);
    int unsigned number = slot % (2 * pairs + 1);
    return '{
      vnic: vnic_t'(slot / (2 * pairs + 1)),
      number: number == 2 * pairs ? ControlQueue : queue_number_t'(number)
    };
  endfunction

  typedef struct packed {
    offset_t descriptors;
    offset_t available;
    offset_t used;
    head_t   mask;  // the size, less one
  } rings_t;

  function automatic offset_t used_element(rings_t rings, ring_index_t index);
    return rings.used + offset_t'(RingEntryOffset) + offset_t'({head_t'(index) & rings.mask, 3'd0});
  endfunction

  // One buffer of a chain, checked.
  typedef struct packed {
    offset_t offset;
    length_t length;
    logic    writable;
    logic    last;
    head_t   head;
  } segment_t;

  // How far the walk along a chain has come.
  typedef struct packed {
    head_t       head;
    offset_t     table_offset;
    ring_index_t last_entry;
    ring_index_t next;
    segments_t   segments;
    logic        indirect;
    logic        writable;
  } walk_t;

  typedef enum logic [1:0] {PollIdle, PollArming, PollReading} poll_e;
  typedef enum logic [1:0] {PublishIdle, PublishWriting, PublishWritten, PublishReading} publish_e;

  // Each ring index trails the one above it.
  typedef struct packed {
    logic        ready;
    rings_t      rings;
    ring_index_t seen;       // the available index, as last read
    ring_index_t asked;      // entries whose read has been issued
    ring_index_t walked;     // chains that lie whole in the segment store
    ring_index_t taken;
    ring_index_t written;    // chains whose data and used element are in memory
    ring_index_t published;
    ring_index_t signalled;
    segments_t   oldest;     // in the segment store
    segments_t   free;
    logic [7:0]  open_reads; // of descriptors, stale ones included
    logic        epoch;      // changes when heads that were asked for are given up
    logic        chained;    // the last head began a chain, so the next probably does
    logic        walking;
    logic        step_due;
    logic        hungry;     // a frame waits for more segments
    vnic_fault_e fault;      // of the chain at `walked`
    walk_t       walk;
    logic        poll_due;
    logic        armed;      // avail_event in memory equals `seen`
    poll_e       poll;
    publish_e    publish;
  } context_t;

  // The manager's ways to change a queue.
  typedef enum logic [1:0] {SetupNone, SetupNotify, SetupLoad, SetupRewind} setup_e;

  typedef struct packed {
    setup_e      kind;
    queue_t      queue;
    logic        ready;
    rings_t      rings;
    ring_index_t position;
  } setup_t;

  // The dispatcher's decision on a queue.
  typedef struct packed {
    queue_t      queue;
    logic        waits;
    segments_t   segments;
    segments_t   chains;
    vnic_fault_e fault;
  } take_t;

  // ---- vNICs

  typedef struct packed {
    logic [63-PageW:0] guest_page;
    logic [63-PageW:0] host_page;
    logic [31:0]       pages;
  } window_t;

  typedef struct packed {
    logic          present;
    logic          suspended;
    logic          stopping;
    logic          logging;
    logic          has_limit;
    limit_t        limit;
    logic [63:0]   log_address;
    window_t       window;
    mac_t          assigned_mac;
    saved_device_t device;
  } vnic_state_t;

  function automatic logic runs(vnic_state_t state);
    logic [7:0] status = state.device.device_status;
    return status[StatusFeaturesOk] && status[StatusDriverOk] && !status[StatusNeedsReset]
        && !state.suspended && !state.stopping;
  endfunction

  function automatic saved_device_t reset_device(vnic_state_t state);
    return '{
      version: 8'(StateVersion), pairs: state.device.pairs, mtu: state.device.mtu,
      generation: state.device.generation, mac: state.assigned_mac, promiscuous: 1'b1,
      active_pairs: 4'd1, default: '0
    };
  endfunction

  function automatic saved_device_t with_fault(saved_device_t device, vnic_fault_e fault);
    saved_device_t result = device;
    if (fault != VnicFaultNone && !device.device_status[StatusNeedsReset]) begin
      result.device_status[StatusNeedsReset] = 1'b1;
      result.fault = fault;
      result.interrupt_status[InterruptConfig] |= device.device_status[StatusDriverOk];
    end
    return result;
  endfunction

  typedef struct packed {
    logic    fits;
    offset_t offset;
  } located_t;

  function automatic located_t locate(window_t window, logic [63:0] address, logic [31:0] length);
    localparam int unsigned OffsetW = $bits(offset_t);
    logic [64:0] distance = {1'b0, address} - {1'b0, window.guest_page, PageW'(0)};
    logic [OffsetW:0] beyond = {1'b0, distance[OffsetW-1:0]} + (OffsetW + 1)'(length);
    return '{
      fits: distance[64:OffsetW] == '0 && beyond <= {1'b0, window.pages, PageW'(0)},
      offset: distance[OffsetW-1:0]
    };
  endfunction

  function automatic logic [63:0] bus_address(window_t window, offset_t offset);
    return {window.host_page, PageW'(0)} + 64'(offset);
  endfunction

  // An access to a guest's register, or a host's command.
  typedef struct packed {
    logic        is_command;
    logic        is_write;
    vnic_t       vnic;
    logic [8:0]  address;
    logic [31:0] data;
  } access_t;

  typedef enum logic [1:0] {SweepNone, SweepRewind, SweepClear, SweepAdd} sweep_e;

  // What an access does, step by step.
  typedef struct packed {
    logic         awaits_frames;
    logic         stops;
    logic         ends_log;
    sweep_e       sweep;
    vnic_state_t  state;
    logic         writes_queue;
    saved_queue_t queue;
    setup_e       setup;
  } plan_t;

  // A control command, parsed and checked.
  typedef struct packed {
    vnic_t         vnic;
    logic          refused;
    control_code_e code;
    mac_t          value;
    mac_table_t    entries;
    logic [4:0]    addresses;
    logic          unicast_overflow;
    logic          multicast_overflow;
  } control_t;

  // ---- Frames

  // What the intake found out about a frame for a guest.
  typedef struct packed {
    vnic_t                       vnic;
    logic [$clog2(MaxPairs)-1:0] pair_hint;
    length_t                     length;
    mac_t                        destination;
    logic                        has_tag;
    logic                        has_customer_tag;
    logic [11:0]                 vlan;
    logic                        checksum_valid;
  } arrival_t;

  typedef struct packed {
    queue_t      queue;
    offset_t     offset;
    head_t       head;
    length_t     length;
    ring_index_t next_index;
  } element_t;

  // Bytes [position, position + length) of a received frame behind its header go to `offset`.
  typedef struct packed {
    offset_t   offset;
    length_t   position;
    length_t   length;
    segments_t buffers;
    logic      data_valid;
    logic      ends_chain;
    logic      ends_frame;
    element_t  element;
  } scatter_t;

  typedef struct packed {
    vnic_t   vnic;
    offset_t offset;
    length_t length;
    logic    last;
  } gather_t;

  // A chain taken from a transmit or control queue.
  typedef struct packed {
    logic           is_read;  // its bytes are being gathered
    length_t        length;   // of the frame or command
    frame_outcome_e refusal;  // why a frame is not read
    offset_t        ack_offset;
    element_t       element;
  } job_t;

  // A frame in the transmit buffer.
  typedef struct packed {
    vnic_t       vnic;
    length_t     length;
    logic        discarded;
    logic        has_checksum;
    length_t     checksum_place;
    logic [15:0] checksum;
  } departure_t;

  // ---- Memory

  typedef enum logic [2:0] {FetchIndex, FetchEvent, FetchEntries, FetchHead, FetchNext} fetch_e;

  typedef struct packed {
    fetch_e      kind;
    queue_t      queue;
    logic        epoch;
    head_t       head;
    vnic_fault_e fault;
  } fetch_tag_t;

  typedef struct packed {
    fetch_tag_t tag;
    offset_t    offset;
    logic [5:0] length;
  } fetch_t;

  // What it takes to turn a read of available entries into reads of their heads.
  typedef struct packed {
    queue_t                    queue;
    logic                      epoch;
    logic [$clog2(MaxBatch):0] count;
    offset_t                   descriptors;
    head_t                     mask;
  } batch_t;

  // StoreData needs no follow-up, and StoreElement is a frame's last used element.
  typedef enum logic [2:0] {StoreData, StoreElement, StoreIndex, StoreEvent, StoreLog} store_e;

  typedef struct packed {
    store_e      kind;
    queue_t      queue;
    ring_index_t next_index;
  } store_tag_t;

  typedef struct packed {
    store_tag_t  tag;
    offset_t     offset;
    logic [3:0]  length;
    logic [63:0] data;
  } store_t;

  function automatic store_t element_store(element_t element, logic ends_frame);
    used_element_t data = '{length: 32'(element.length), id: 32'(element.head)};
    return '{
      tag: '{ends_frame ? StoreElement : StoreData, element.queue, element.next_index},
      offset: element.offset, length: 4'($bits(data) / 8), data: data
    };
  endfunction

  // ---- The commit trace: one event in a cycle at most, in the order in which they take effect

  typedef enum logic [3:0] {
    EventAccess, EventStop, EventPoll, EventArm, EventTake, EventReceive, EventExecute,
    EventPublish, EventSignal, EventBusError
  } event_e;

  typedef struct packed {
    logic        valid;
    event_e      kind;
    queue_t      queue;
    ring_index_t value;
  } event_t;

  // What a queue does to its vNIC.
  typedef struct packed {
    vnic_t       vnic;
    logic        interrupts;
    vnic_fault_e fault;
  } notice_t;
endpackage
