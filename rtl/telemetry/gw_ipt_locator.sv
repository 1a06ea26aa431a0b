// Finds the TCP or UDP packet of the Ethernet frame that starts at start_i, as its beats pass.
//
// Latency 5, one beat per cycle. carrier_o is complete with a frame's last beat. Until then it may
// rest on bytes of earlier frames, but each place in it is decided only by bytes before that
// place. Whether a byte of beat_o lies before or after such a place is therefore always right.
module gw_ipt_locator import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_edit_pkg::*; #(
  parameter int unsigned DataW = 64,
  parameter type         UserT = logic
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             advance_i,
  input  pos_t             start_i,
  input  logic [DataW-1:0] data_i,
  input  beat_t            beat_i,
  input  UserT             user_i,
  output logic [DataW-1:0] data_o,
  output beat_t            beat_o,
  output UserT             user_o,
  output carrier_t         carrier_o,
  output tcp_t             transport_o  // the first bytes of the TCP or UDP header
);
  localparam pos_t TypeAt = 12;
  localparam int unsigned TypesW = $bits(link_t) - 8 * TypeAt;
  localparam int unsigned IpStartW = 8 * Ipv4AddressOffset;
  localparam word_t FragmentBits = 16'h3fff;
  localparam pos_t ExtensionUnit = 8;

  typedef struct packed {
    UserT       user;
    carrier_t   carrier;
    logic [7:0] protocol;
  } known_t;

  // The stages, each with what is known before it and after its registers.
  localparam int unsigned Link = 0, Network = 1, Options = 2, Transport = Options + MaxExtensions;
  logic [DataW-1:0] data[Transport+1];
  beat_t beat[Transport+1];
  known_t at_link, after_link, at_network, after_network, after_transport;
  known_t at_option[MaxExtensions+1];

  // ---- Tags

  logic [TypesW-1:0] types;
  link_t link;
  word_t ether_type;

  always_comb begin
    at_link                 = '0;
    at_link.user            = user_i;
    at_link.carrier.network = start_i + pos_t'(EthBytes);
  end

  gw_flow_extract #(.DataW(DataW), .HeaderW(TypesW), .ParsedT(known_t)) u_link (
    .clk_i, .rst_i, .advance_i, .data_i, .beat_i,
    .offset_i(start_i + TypeAt),
    .parsed_i(at_link),
    .data_o  (data[Link]),
    .beat_o  (beat[Link]),
    .parsed_o(after_link),
    .header_o(types)
  );

  function automatic logic is_tag(word_t tag_type);
    return tag_type inside {TypeCustomerTag, TypeServiceTag};
  endfunction

  always_comb begin
    logic [1:0] tags;
    link = $bits(link_t)'(types);
    if (!is_tag(link.type0)) {tags, ether_type} = {2'd0, link.type0};
    else if (!is_tag(link.type1)) {tags, ether_type} = {2'd1, link.type1};
    else if (!is_tag(link.type2)) {tags, ether_type} = {2'd2, link.type2};
    else {tags, ether_type} = {2'd3, link.type3};
    at_network                 = after_link;
    at_network.carrier.network = after_link.carrier.network + pos_t'(TagBytes) * pos_t'(tags);
    at_network.carrier.has_ip  = ether_type inside {TypeIpv4, TypeIpv6};
    at_network.carrier.is_ipv6 = ether_type == TypeIpv6;
  end

  // ---- IP

  logic [IpStartW-1:0] ip_start;
  ipv4_t ipv4;
  ipv6_t ipv6;
  known_t with_ip;

  gw_flow_extract #(.DataW(DataW), .HeaderW(IpStartW), .ParsedT(known_t)) u_network (
    .clk_i, .rst_i, .advance_i,
    .offset_i(at_network.carrier.network),
    .data_i  (data[Link]),
    .beat_i  (beat[Link]),
    .parsed_i(at_network),
    .data_o  (data[Network]),
    .beat_o  (beat[Network]),
    .parsed_o(after_network),
    .header_o(ip_start)
  );

  assign ipv4 = {ip_start, ($bits(ipv4_t) - IpStartW)'(0)};
  assign ipv6 = {ip_start, ($bits(ipv6_t) - IpStartW)'(0)};

  always_comb begin
    carrier_t carrier;
    pos_t ipv4_bytes;
    carrier    = after_network.carrier;
    ipv4_bytes = pos_t'({ipv4.ihl, 2'b00});
    if (carrier.is_ipv6) begin
      carrier.has_ip &= ipv6.version == 4'd6;
      carrier.transport = carrier.network + pos_t'(Ipv6Bytes);
      carrier.ip_length = ipv6.payload_length;
      carrier.ip_end    = far_t'(carrier.transport) + far_t'(ipv6.payload_length);
    end else begin
      carrier.has_ip &= ipv4.version == 4'd4 && (ipv4.fragment & FragmentBits) == '0;
      if (ipv4_bytes < pos_t'(Ipv4Bytes)) {carrier.has_ip, ipv4_bytes} = {1'b0, pos_t'(Ipv4Bytes)};
      carrier.transport = carrier.network + ipv4_bytes;
      carrier.ip_length = ipv4.total_length;
      carrier.ip_end    = far_t'(carrier.network) + far_t'(ipv4.total_length);
    end
    carrier.ip_checksum = ipv4.checksum;
    with_ip = '{
      user: after_network.user,
      carrier: carrier,
      protocol: carrier.is_ipv6 ? ipv6.next_header : ipv4.protocol
    };
  end

  // ---- IPv6 options

  assign at_option[0] = with_ip;

  for (genvar i = 0; i < MaxExtensions; i++) begin : gen_option
    known_t earlier, later;
    logic [7:0] next_header, units;
    logic is_option;

    gw_flow_extract #(.DataW(DataW), .HeaderW(16), .ParsedT(known_t)) u_option (
      .clk_i, .rst_i, .advance_i,
      .offset_i(at_option[i].carrier.transport),
      .data_i  (data[Options+i-1]),
      .beat_i  (beat[Options+i-1]),
      .parsed_i(at_option[i]),
      .data_o  (data[Options+i]),
      .beat_o  (beat[Options+i]),
      .parsed_o(earlier),
      .header_o({next_header, units})
    );

    assign is_option = earlier.carrier.is_ipv6
        && earlier.protocol inside {ProtoHopByHop, ProtoDestination}
        && earlier.carrier.transport + pos_t'(2) <= beat[Options+i].length;

    always_comb begin
      later = earlier;
      if (is_option) begin
        later.protocol = next_header;
        later.carrier.transport += ExtensionUnit * (pos_t'(units) + 1'b1);
      end
    end

    assign at_option[i+1] = later;
  end

  // ---- TCP or UDP

  udp_t udp;
  pos_t tcp_bytes;

  gw_flow_extract #(.DataW(DataW), .HeaderW($bits(tcp_t)), .ParsedT(known_t)) u_transport (
    .clk_i, .rst_i, .advance_i,
    .offset_i(at_option[MaxExtensions].carrier.transport),
    .data_i  (data[Transport-1]),
    .beat_i  (beat[Transport-1]),
    .parsed_i(at_option[MaxExtensions]),
    .data_o  (data[Transport]),
    .beat_o  (beat[Transport]),
    .parsed_o(after_transport),
    .header_o(transport_o)
  );

  assign udp       = transport_o[$bits(tcp_t)-1-:$bits(udp_t)];
  assign tcp_bytes = pos_t'({transport_o.data_offset, 2'b00});
  assign data_o    = data[Transport];
  assign beat_o    = beat[Transport];
  assign user_o    = after_transport.user;

  always_comb begin
    carrier_o            = after_transport.carrier;
    carrier_o.is_udp     = after_transport.protocol == ProtoUdp;
    carrier_o.is_tcp     = after_transport.protocol == ProtoTcp && tcp_bytes >= pos_t'(TcpBytes);
    carrier_o.udp_length = udp.length;
    carrier_o.checksum   = carrier_o.is_udp ? udp.checksum : transport_o.checksum;
    if (carrier_o.is_udp) carrier_o.payload = carrier_o.transport + pos_t'(UdpBytes);
    else if (carrier_o.is_tcp) carrier_o.payload = carrier_o.transport + tcp_bytes;
    else carrier_o.payload = carrier_o.transport + pos_t'(TcpBytes);
  end
endmodule
