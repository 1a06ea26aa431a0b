// What the parts of the switch hand to each other.
package gw_switch_pkg;
  import gw_flow_pkg::origin_e, gw_flow_pkg::pos_t, gw_flow_pkg::user_t;
  import gw_flow_wire_pkg::word_t;
  import gw_switch_abi_pkg::*;

  localparam int unsigned Priorities = 8;
  localparam int unsigned CellBytes = 128;
  localparam int unsigned PortBeats = 8;  // how far a port may commit ahead of its pins

  typedef logic [23:0] bytes_t;
  typedef logic [16:0] cells_t;
  typedef logic [63:0] time_t;
  typedef logic [2:0] prio_t;

  typedef struct packed {
    logic [3:0] port;
    prio_t      prio;
  } queue_t;

  // ---- Priority flow control on the wire, with the first byte in the top bits

  localparam logic [47:0] PauseMac = 48'h0180_c200_0001;
  localparam word_t TypeMacControl = 16'h8808;
  localparam word_t PauseOpcode = 16'h0101;
  localparam int unsigned PauseFrameBytes = 60;

  typedef struct packed {
    logic [7:0]             reserved;
    logic [Priorities-1:0]  enabled;
    word_t [Priorities-1:0] quanta;  // priority 0 is the top word
  } pause_t;

  typedef struct packed {
    logic [47:0] dst;
    logic [47:0] src;
    word_t       ether_type;
    word_t       opcode;
    pause_t      pause;
  } pause_frame_t;

  // ---- A frame on its way

  // Where an ECN mark would go.
  typedef struct packed {
    logic       capable;
    logic       ect1;
    logic       ipv6;
    logic [1:0] tags;
  } ecn_site_t;

  // A frame as it came in. The bytes of a lossless one count towards a pause of its queue.
  typedef struct packed {
    queue_t queue;
    logic   lossless;
    pos_t   length;
    time_t  time_ns;
  } arrival_t;

  typedef struct packed {
    arrival_t arrival;
    origin_e  origin;
  } received_t;

  typedef enum logic [2:0] {
    NoteCopy,      // the only kind that comes with bytes
    NoteNothing,
    NoteWithheld,  // a probe's copy for software
    NoteMalformed,
    NoteVoid       // the receiver has already dropped the frame
  } note_kind_e;

  // One thing that the pipeline made of an arrival.
  typedef struct packed {
    note_kind_e kind;
    logic       closes;  // it is the arrival's last
    arrival_t   arrival;
    user_t      user;
    queue_t     queue;
    ecn_site_t  site;
  } note_t;

  // What a port must know of a frame that it sends.
  typedef struct packed {
    pos_t   length;
    pos_t   record_at;
    logic   is_report;
    logic   attached;  // the report of the frame before it
    user_t  user;
    bytes_t bytes_ahead;
    time_t  ingress_ns;
  } ticket_t;

  // A queued frame's share in the bytes of its arrival.
  typedef struct packed {
    queue_t queue;
    pos_t   length;
    logic   shared;  // with other frames, which all have this handle
    cells_t handle;
  } claim_t;

  typedef struct packed {
    ticket_t   ticket;
    pos_t      size;
    logic      has_report;
    ecn_site_t site;
    logic      lossless;
    claim_t    claim;
  } descriptor_t;

  // A beat between the buffer and its port. The ticket counts only beside a frame's first.
  typedef struct packed {
    logic    valid;
    logic    first;
    logic    last;
    queue_t  queue;
    ticket_t ticket;
  } slot_t;

  // ---- Control

  // The sweep after a reset sets all the flags, and gives every record its first value.
  typedef struct packed {
    logic            sweep;
    logic            queue;
    logic            dscps;
    logic            seed;
    logic [9:0]      index;
    queue_settings_t queue_settings;
    logic [31:0]     word;
  } write_t;

  localparam int unsigned CounterBanks = 6;

  typedef struct packed {
    logic           valid;
    queue_counter_e counter;
    queue_t         queue;
  } tally_t;

  // ---- The commit trace

  typedef struct packed {
    logic   valid;
    queue_t queue;
  } event_t;

  // When the switch took each step, for a scoreboard. The events of a cycle are in this order.
  typedef struct packed {
    logic        finish;
    logic        forward;
    event_t      enqueue;
    logic        no_buffer;
    event_t      stored;
    event_t      dequeue;
    event_t      discard;
    event_t      pause;
    event_t      watchdog;
    event_t      receive;
    logic        is_report;
    logic        released;
    event_t      configure;
    logic [15:0] departs;
    event_t      report;
    logic [15:0] up;
    logic        quiet;
  } trace_t;

  function automatic cells_t cells_of(pos_t length);
    return (cells_t'(length) + cells_t'(CellBytes - 1)) / cells_t'(CellBytes);
  endfunction
endpackage
