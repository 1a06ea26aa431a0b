// RoCE wire formats, and the descriptors between the HCA's datapath and its control.
//
// Every multi-byte field is a plain number: its first byte on the wire is the most significant.
package gw_roce_pkg;
  import gw_dma_pkg::*;

  localparam int unsigned PayloadLengthW  = 13;   // up to the largest path MTU, 4096
  localparam int unsigned MaxGatherPieces = 32;   // of one payload
  localparam int unsigned FetchBytes      = 128;  // a record read from host memory
  localparam int unsigned StoreBytes      = 32;   // a record written to it

  typedef logic [PayloadLengthW-1:0] payload_length_t;
  typedef logic [47:0]               mac_t;
  typedef logic [127:0]              gid_t;  // IPv4 is ::ffff:a.b.c.d

  localparam logic [95:0] Ipv4GidPrefix = 96'hFFFF;
  localparam logic [7:0]  OpcodeCnp     = 8'h81;

  function automatic logic is_ipv4_gid(gid_t gid);
    return gid >> 32 == gid_t'(Ipv4GidPrefix);
  endfunction

  typedef enum logic [1:0] {
    FramingIpv4,
    FramingIpv6,
    FramingGrh   // RoCEv1
  } framing_e;

  // The low bits of a traffic class.
  typedef enum logic [1:0] {
    EcnNone    = 2'b00,
    EcnCapable = 2'b10,
    EcnMarked  = 2'b11
  } ecn_e;

  // All that precedes the BTH.
  typedef struct packed {
    mac_t        dst_mac;
    mac_t        src_mac;
    logic        has_vlan;
    logic [15:0] vlan_tci;  // received as 0 without a tag
    framing_e    framing;
    gid_t        src_gid;
    gid_t        dst_gid;
    logic [7:0]  traffic_class;
    logic [19:0] flow_label;  // received as 0 over IPv4
    logic [7:0]  hop_limit;
    logic [15:0] udp_src_port;  // meaningless with a GRH
  } route_t;

  // The BTH's fields that are the transport's to choose. PadCnt and TVer belong to the datapath.
  typedef struct packed {
    logic [7:0]  opcode;
    logic        solicited;
    logic        mig_req;
    logic [15:0] pkey;
    logic        fecn;
    logic        becn;
    logic [23:0] dest_qp;
    logic        ack_req;
    logic [23:0] psn;
  } bth_t;

  // The 28 bytes after the BTH, as each kind of opcode sees them. `rest` is never sent.
  typedef struct packed {
    logic [63:0] va;
    logic [31:0] rkey;
    logic [31:0] dma_length;
    logic [95:0] rest;
  } reth_t;

  typedef struct packed {
    logic [63:0] va;
    logic [31:0] rkey;
    logic [63:0] swap_or_add;
    logic [63:0] compare;
  } atomic_eth_t;

  typedef struct packed {
    logic [7:0]   syndrome;
    logic [23:0]  msn;
    logic [63:0]  original;  // AtomicAckETH
    logic [127:0] rest;
  } aeth_t;

  typedef struct packed {
    logic [31:0]  qkey;
    logic [7:0]   reserved;
    logic [23:0]  src_qp;
    logic [159:0] rest;
  } deth_t;

  typedef union packed {
    reth_t       reth;
    atomic_eth_t atomic;
    aeth_t       aeth;
    deth_t       deth;
  } extension_t;

  // Of `extension` and `immediate`, only what the opcode carries has a meaning.
  typedef struct packed {
    route_t          route;
    bth_t            bth;
    extension_t      extension;
    logic [31:0]     immediate;       // ImmDt or IETH
    payload_length_t payload_length;  // without the pad
  } packet_t;

  typedef enum logic [1:0] {
    RxGood,
    RxMalformed,
    RxNotRdma,
    RxBadIcrc
  } rx_verdict_e;

  typedef struct packed {
    rx_verdict_e verdict;
    packet_t     packet;  // meaningless unless the verdict is RxGood
  } rx_desc_t;

  typedef enum logic [1:0] {
    ScatterPayload,
    ScatterNetwork,  // the IP header or GRH, 20 or 40 bytes
    ScatterWord      // the bytes of `word`, lowest first, over and over
  } scatter_source_e;

  // Writes the next bytes of one source of the oldest received frame to host memory. Every frame,
  // dropped or not, takes one or more of these. An empty range with `last` discards what is left.
  typedef struct packed {
    dma_range_t      range;
    scatter_source_e source;
    logic [63:0]     word;
    logic            keeps_frame;  // with `last`: the frame stays, to be scattered again
    logic            last;
  } scatter_t;

  // Reads one piece of a payload into the transmit buffer. `last` ends that payload.
  typedef struct packed {
    dma_range_t range;
    logic       last;
  } gather_t;

  typedef struct packed {
    logic    gathered;  // takes the oldest gathered payload, of packet.payload_length bytes
    logic    discard;   // with `gathered`: frees that payload and sends nothing
    packet_t packet;
  } tx_desc_t;
endpackage
