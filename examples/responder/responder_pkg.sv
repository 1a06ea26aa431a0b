// Headers and checksums of the example responder. Byte 0 of a header is its most significant.
package responder_pkg;
  // Mistakes that others have shipped, to show what the conformance kit makes of each.
  typedef enum logic [2:0] {
    BugNone,
    BugIcrcSkipsPad,
    BugReplayClosesWrite,
    BugAckNamesRead,
    BugMsnPerPacket,
    BugAddressWraps
  } bug_e;

  typedef struct packed {
    logic [47:0] dst, src;
    logic [15:0] ethertype;
  } ethernet_t;

  typedef struct packed {
    logic [7:0]  version_and_size, tos;
    logic [15:0] length, id, fragment;
    logic [7:0]  ttl, protocol;
    logic [15:0] checksum;
    logic [31:0] src, dst;
  } ipv4_t;

  typedef struct packed {
    logic [15:0] src_port, dst_port, length, checksum;
  } udp_t;

  typedef struct packed {
    logic [7:0]  opcode;
    logic [1:0]  solicited_and_migreq, pad;
    logic [3:0]  version;
    logic [15:0] pkey;
    logic [7:0]  congestion;
    logic [23:0] qpn;
    logic        ack_request;
    logic [6:0]  reserved;
    logic [23:0] psn;
  } bth_t;

  typedef struct packed {
    ethernet_t ethernet;
    ipv4_t     ip;
    udp_t      udp;
    bth_t      bth;
  } headers_t;

  typedef struct packed {
    logic [63:0] address;
    logic [31:0] rkey, length;
  } reth_t;

  typedef struct packed {
    logic [47:0] local_mac, remote_mac;
    logic [31:0] local_ip, remote_ip;
    logic [23:0] local_qpn, remote_qpn;
  } path_t;

  // A packet for this QP that has passed its ICRC. `reth` means something only if it has one.
  typedef struct packed {
    logic [7:0]  opcode;
    logic        ack_request;
    logic [23:0] psn;
    reth_t       reth;
    logic [15:0] payload_start, payload_length;
  } request_t;

  // An ACK or NAK, or all the responses to one READ.
  typedef struct packed {
    logic        is_read;
    logic [7:0]  syndrome;
    logic [23:0] psn, msn;
    logic [15:0] offset, length;
  } response_t;

  localparam int MemoryBytes = 16384;
  localparam int MemoryAddrW = $clog2(MemoryBytes);
  localparam int FrameBytes  = 2048;
  localparam int FrameAddrW  = $clog2(FrameBytes);

  // Positions and sizes within a frame, in bytes.
  localparam logic [15:0] IpStart = 14, UdpStart = 34, HeadersEnd = 54, RethEnd = 70;
  localparam logic [15:0] AethSize = 4, IcrcSize = 4;

  localparam logic [15:0] EtherTypeIpv4 = 16'h0800, RocePort = 16'd4791, DontFragment = 16'h4000;
  localparam logic [7:0]  PlainIpv4 = 8'h45, ProtocolUdp = 8'd17;

  localparam logic [7:0] WriteFirst = 8'h06, WriteMiddle = 8'h07, WriteLast = 8'h08;
  localparam logic [7:0] WriteOnly = 8'h0A, ReadRequest = 8'h0C;
  localparam logic [7:0] ReadFirst = 8'h0D, ReadMiddle = 8'h0E, ReadLast = 8'h0F, ReadOnly = 8'h10;
  localparam logic [7:0] Acknowledge = 8'h11, AtomicAcknowledge = 8'h12, LastRcOpcode = 8'h1F;

  localparam logic [7:0] Ack = 8'h1F, NakSequence = 8'h60, NakInvalid = 8'h61, NakAccess = 8'h62;

  // The register after the eight 0xFF bytes that open the ICRC, and again after a correct ICRC.
  localparam logic [31:0] CrcMagic = 32'hDEBB_20E3;

  // Takes the byte at `position` of the frame into the ICRC.
  function automatic logic [31:0] icrc_step(logic [31:0] crc, logic [7:0] data,
                                            logic [15:0] position);
    // TOS, TTL, both checksums and the BTH's congestion bits may change on the way.
    logic        is_masked = position inside {15, 22, 24, 25, 40, 41, 46};
    logic [31:0] result = crc ^ {24'h0, is_masked ? 8'hFF : data};
    for (int i = 0; i < 8; i++) result = (result >> 1) ^ (result[0] ? 32'hEDB8_8320 : 32'h0);
    return result;
  endfunction

  // Zero for a header whose checksum is right.
  function automatic logic [15:0] ip_checksum(ipv4_t header);
    logic [19:0] sum = '0;
    for (int i = 0; i < $bits(header); i += 16) sum += 20'(header[i+:16]);
    for (int i = 0; i < 2; i++) sum = 20'(sum[15:0]) + 20'(sum[19:16]);
    return ~sum[15:0];
  endfunction
endpackage
