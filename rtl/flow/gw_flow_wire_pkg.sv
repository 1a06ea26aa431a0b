// Header formats, with the first byte on the wire in the top bits, and checksum arithmetic.
package gw_flow_wire_pkg;
  typedef logic [15:0] word_t;

  localparam word_t TypeIpv4 = 16'h0800;
  localparam word_t TypeIpv6 = 16'h86dd;
  localparam word_t TypeCustomerTag = 16'h8100;
  localparam word_t TypeServiceTag = 16'h88a8;
  localparam word_t TypeInstanceTag = 16'h88e7;
  localparam word_t TypeSlowProtocol = 16'h8809;
  localparam word_t TypeBridgedEthernet = 16'h6558;

  localparam logic [7:0] ProtoHopByHop = 8'd0;
  localparam logic [7:0] ProtoIcmp = 8'd1;
  localparam logic [7:0] ProtoTcp = 8'd6;
  localparam logic [7:0] ProtoUdp = 8'd17;
  localparam logic [7:0] ProtoRouting = 8'd43;
  localparam logic [7:0] ProtoFragment = 8'd44;
  localparam logic [7:0] ProtoGre = 8'd47;
  localparam logic [7:0] ProtoIcmp6 = 8'd58;
  localparam logic [7:0] ProtoDestination = 8'd60;

  localparam logic [47:0] SlowProtocolMac = 48'h0180_c200_0002;
  localparam logic [7:0] LacpSubtype = 8'd1;
  localparam word_t GreKeyOnly = 16'h2000;
  localparam word_t SttPort = 16'd7471;

  localparam int unsigned EthBytes = 14;
  localparam int unsigned TagBytes = 4;
  localparam int unsigned Ipv4Bytes = 20;
  localparam int unsigned Ipv6Bytes = 40;
  localparam int unsigned Ipv4AddressOffset = 12;
  localparam int unsigned Ipv6AddressOffset = 8;
  localparam int unsigned TcpBytes = 20;
  localparam int unsigned UdpBytes = 8;
  localparam int unsigned IcmpBytes = 4;
  localparam int unsigned TunnelBytes = 8;  // VXLAN, NVGRE, and Geneve before its options
  localparam int unsigned InstanceTagBytes = 4;
  localparam int unsigned SttBytes = 18;
  localparam int unsigned MaxTags = 3;

  typedef enum logic [1:0] {
    EcnNotEct = 2'b00,
    EcnEct1   = 2'b01,
    EcnEct0   = 2'b10,
    EcnCe     = 2'b11
  } ecn_e;

  // The Ethernet header with room for MaxTags tags. With n tags, type<n> is the EtherType.
  typedef struct packed {
    logic [47:0] dst;
    logic [47:0] src;
    word_t       type0;
    word_t       tci0;
    word_t       type1;
    word_t       tci1;
    word_t       type2;
    word_t       tci2;
    word_t       type3;
  } link_t;

  typedef struct packed {
    logic [3:0]  version;
    logic [3:0]  ihl;
    logic [7:0]  tos;
    word_t       total_length;
    word_t       identification;
    word_t       fragment;
    logic [7:0]  ttl;
    logic [7:0]  protocol;
    word_t       checksum;
    logic [31:0] src;
    logic [31:0] dst;
  } ipv4_t;

  typedef struct packed {
    logic [3:0]   version;
    logic [7:0]   traffic_class;
    logic [19:0]  flow_label;
    word_t        payload_length;
    logic [7:0]   next_header;
    logic [7:0]   hop_limit;
    logic [127:0] src;
    logic [127:0] dst;
  } ipv6_t;

  typedef struct packed {
    logic [7:0] next_header;
    logic [7:0] length;  // in units of 8 bytes, less one
    word_t      detail;  // a fragment's offset and flags; a route's type and segments left
  } extension_t;

  typedef struct packed {
    word_t       src;
    word_t       dst;
    logic [31:0] sequence_number;
    logic [31:0] acknowledgement;
    logic [3:0]  data_offset;
    logic [3:0]  reserved;
    logic [7:0]  flags;
    word_t       window;
    word_t       checksum;
  } tcp_t;

  typedef struct packed {
    word_t src;
    word_t dst;
    word_t length;
    word_t checksum;
  } udp_t;

  typedef struct packed {
    logic [1:0]  version;
    logic [5:0]  option_words;
    logic        control;
    logic        critical;
    logic [5:0]  reserved;
    word_t       protocol;
    logic [23:0] vni;
    logic [7:0]  reserved_low;
  } geneve_t;

  typedef struct packed {
    logic [3:0]  reserved_high;
    logic        has_vni;
    logic [26:0] reserved;
    logic [23:0] vni;
    logic [7:0]  reserved_low;
  } vxlan_t;

  typedef struct packed {
    word_t       flags;
    word_t       protocol;
    logic [23:0] vsid;
    logic [7:0]  flow_id;
  } nvgre_t;

  typedef struct packed {
    logic [7:0]  flags;
    logic [23:0] isid;
  } instance_tag_t;

  // STT's tag is a TCI with a valid bit in the place of DEI.
  typedef struct packed {
    logic [2:0]  pcp;
    logic        valid;
    logic [11:0] vid;
  } stt_tag_t;

  typedef struct packed {
    logic [7:0]  version;
    logic [39:0] offload_hints;
    stt_tag_t    tag;
    logic [63:0] context_id;
  } stt_t;

  // Converts between a number and two bytes of a stream, whose first byte is the low one.
  function automatic word_t swap_bytes(word_t word);
    return {word[7:0], word[15:8]};
  endfunction

  // Reduces a plain sum of words to their ones' complement sum.
  function automatic word_t fold_sum(logic [31:0] sum);
    logic [16:0] once = 17'(sum[31:16]) + 17'(sum[15:0]);
    return once[15:0] + word_t'(once[16]);
  endfunction

  // RFC 1624, equation 3. `change` sums the new words and the complements of the old.
  function automatic word_t updated_checksum(word_t checksum, logic [19:0] change);
    return ~fold_sum({16'd0, ~checksum} + 32'(change));
  endfunction
endpackage
