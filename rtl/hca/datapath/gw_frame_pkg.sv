// Where things stand in a RoCE frame. Only the parser and the deparser need this.
package gw_frame_pkg;
  import gw_roce_pkg::*;

  localparam logic [15:0] EtherTypeVlan   = 16'h8100;
  localparam logic [15:0] EtherTypeIpv4   = 16'h0800;
  localparam logic [15:0] EtherTypeIpv6   = 16'h86DD;
  localparam logic [15:0] EtherTypeRoceV1 = 16'h8915;
  localparam logic [7:0]  NextHeaderUdp   = 8'd17;
  localparam logic [7:0]  NextHeaderBth   = 8'h1B;
  localparam logic [15:0] UdpPortRoceV2   = 16'd4791;
  localparam logic [3:0]  Ipv4PlainWords  = 4'd5;  // the header length without options

  // Every header ends within 128 bytes of the frame's start.
  localparam int unsigned HeaderRoom = 128;
  typedef logic [$clog2(HeaderRoom)-1:0] offset_t;
  typedef logic [$clog2(HeaderRoom)-3:0] word_offset_t;  // in 32-bit words

  localparam offset_t MacBytes      = 6;
  localparam offset_t EthernetBytes = 14;
  localparam offset_t VlanBytes     = 4;
  localparam offset_t Ipv4Bytes     = 20;
  localparam offset_t Ipv6Bytes     = 40;  // also the GRH
  localparam offset_t UdpBytes      = 8;
  localparam offset_t BthBytes      = 12;
  localparam offset_t IcrcBytes     = 4;

  typedef struct packed {
    logic [3:0]  version;
    logic [3:0]  header_words;
    logic [7:0]  tos;
    logic [15:0] total_length;
    logic [15:0] id;
    logic        reserved;
    logic        dont_fragment;
    logic        more_fragments;
    logic [12:0] fragment_offset;
    logic [7:0]  ttl;
    logic [7:0]  protocol;
    logic [15:0] checksum;
    logic [31:0] src;
    logic [31:0] dst;
  } ipv4_header_t;

  typedef struct packed {
    logic [3:0]  version;
    logic [7:0]  traffic_class;
    logic [19:0] flow_label;
    logic [15:0] payload_length;
    logic [7:0]  next_header;
    logic [7:0]  hop_limit;
    gid_t        src;
    gid_t        dst;
  } ipv6_header_t;

  typedef struct packed {
    logic [15:0] src_port;
    logic [15:0] dst_port;
    logic [15:0] length;
    logic [15:0] checksum;
  } udp_header_t;

  typedef struct packed {
    logic [7:0]  opcode;
    logic        solicited;
    logic        mig_req;
    logic [1:0]  pad_count;
    logic [3:0]  version;
    logic [15:0] pkey;
    logic        fecn;
    logic        becn;
    logic [5:0]  reserved_0;
    logic [23:0] dest_qp;
    logic        ack_req;
    logic [6:0]  reserved_1;
    logic [23:0] psn;
  } bth_header_t;

  // What fixes the place of every header up to the BTH.
  typedef struct packed {
    logic     has_vlan;
    framing_e framing;
  } layout_t;

  function automatic word_offset_t word_of(offset_t offset);
    return word_offset_t'(offset >> 2);
  endfunction

  function automatic offset_t network_offset(logic has_vlan);
    return has_vlan ? EthernetBytes + VlanBytes : EthernetBytes;
  endfunction

  // From the start of the IP header or GRH to the BTH.
  function automatic offset_t network_bytes(framing_e framing);
    case (framing)
      FramingIpv4: return Ipv4Bytes + UdpBytes;
      FramingIpv6: return Ipv6Bytes + UdpBytes;
      default:     return Ipv6Bytes;
    endcase
  endfunction

  function automatic offset_t bth_offset(layout_t layout);
    return network_offset(layout.has_vlan) + network_bytes(layout.framing);
  endfunction

  // The headers between the BTH and the payload. "Immediate" stands for ImmDt or IETH.
  typedef enum logic [3:0] {
    ShapeNone,
    ShapeImmediate,
    ShapeAeth,
    ShapeDeth,
    ShapeDethImmediate,
    ShapeAtomicAck,
    ShapeReth,
    ShapeRethImmediate,
    ShapeAtomic
  } extension_shape_e;

  // RC opcodes start at 0x00, UC at 0x20 and UD at 0x60. An unknown opcode has no extension.
  function automatic extension_shape_e extension_shape(logic [7:0] opcode);
    case (opcode)
      8'h03, 8'h05, 8'h23, 8'h25: return ShapeImmediate;      // SEND Last, Only with immediate
      8'h09, 8'h29:               return ShapeImmediate;      // WRITE Last with immediate
      8'h16, 8'h17:               return ShapeImmediate;      // SEND Last, Only with invalidate
      8'h06, 8'h0A, 8'h26, 8'h2A: return ShapeReth;           // WRITE First, Only
      8'h0B, 8'h2B:               return ShapeRethImmediate;  // WRITE Only with immediate
      8'h0C:                      return ShapeReth;           // READ Request
      8'h0D, 8'h0F, 8'h10:        return ShapeAeth;           // READ Response First, Last, Only
      8'h11:                      return ShapeAeth;           // Acknowledge
      8'h12:                      return ShapeAtomicAck;
      8'h13, 8'h14:               return ShapeAtomic;         // CmpSwap, FetchAdd
      8'h64:                      return ShapeDeth;
      8'h65:                      return ShapeDethImmediate;
      default:                    return ShapeNone;
    endcase
  endfunction

  // An immediate is the last word of its extension. These are its top bits within an extension_t.
  localparam int unsigned LoneImmediateMsb = $bits(extension_t) - 1;
  localparam int unsigned DethImmediateMsb = LoneImmediateMsb - 64;
  localparam int unsigned RethImmediateMsb = LoneImmediateMsb - 128;

  // The BTH and its extension.
  function automatic offset_t transport_header_bytes(extension_shape_e shape);
    case (shape)
      ShapeImmediate, ShapeAeth:          return BthBytes + 4;
      ShapeDeth:                          return BthBytes + 8;
      ShapeDethImmediate, ShapeAtomicAck: return BthBytes + 12;
      ShapeReth:                          return BthBytes + 16;
      ShapeRethImmediate:                 return BthBytes + 20;
      ShapeAtomic:                        return BthBytes + 28;
      default:                            return BthBytes;
    endcase
  endfunction

  // A received frame's headers as they stood on the wire, whether or not the frame reached them.
  typedef union packed {
    ipv6_header_t v6;
    struct packed {
      ipv4_header_t header;
      logic [159:0] rest;
    } v4;
  } network_header_t;

  // An IP length may claim 65,535 bytes beyond its header. A frame's own length saturates.
  typedef logic [16:0] frame_length_t;

  typedef struct packed {
    layout_t       layout;
    logic          known_type;  // the EtherType is one of the three framings
    frame_length_t packet_end;  // by the IP length, from the frame's start
    frame_length_t length;
    logic          damaged;     // marked by the MAC, or sent with a hole in tkeep
  } frame_facts_t;

  // What follows a packet's headers on the way out.
  typedef struct packed {
    layout_t    layout;
    logic       gathered;
    logic       discard;
    logic [1:0] pad;
  } tx_plan_t;
endpackage
