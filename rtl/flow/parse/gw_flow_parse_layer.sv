// Parses Ethernet with its tags, IP with its options or extension headers, and the transport
// header, from any even offset of a frame.
//
// One beat per cycle. Latency 3 + MaxExtensions. parsed_o is final beside a frame's last beat, and
// each of its offsets is final beside the beat that holds that offset.
module gw_flow_parse_layer import gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned DataW = 64
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             advance_i,
  input  pos_t             start_i,
  input  pos_t             bound_i,  // bytes from here on are not the layer's
  input  logic [DataW-1:0] data_i,
  input  beat_t            beat_i,
  output logic [DataW-1:0] data_o,
  output beat_t            beat_o,
  output parsed_t          parsed_o
);
  localparam int unsigned Link = 0;
  localparam int unsigned Ip = 1;
  localparam int unsigned Transport = Ip + MaxExtensions + 1;
  localparam int unsigned Stages = Transport + 1;

  function automatic pos_t lesser(pos_t a, pos_t b);
    return a < b ? a : b;
  endfunction

  // An end that pos_t cannot hold lies beyond every frame, as its largest value does.
  function automatic pos_t clamped_end(pos_t start, word_t length);
    logic [16:0] sum = 17'(start) + 17'(length);
    return sum[16:$bits(pos_t)] != '0 ? '1 : pos_t'(sum);
  endfunction

  function automatic logic is_tag(word_t ether_type);
    return ether_type inside {TypeCustomerTag, TypeServiceTag};
  endfunction

  // Until here, body_offset is where the layer starts.
  function automatic parsed_t with_link(parsed_t parsed, link_t link, pos_t frame_length);
    pos_t limit = lesser(parsed.bound, frame_length);
    word_t [MaxTags:0] types = {link.type3, link.type2, link.type1, link.type0};
    logic [1:0] tags = '0;
    for (int unsigned i = 0; i < MaxTags; i++) begin
      pos_t tag_end = parsed.layer.body_offset + link_length(2'(i + 1));
      if (tags == 2'(i) && is_tag(types[i]) && tag_end <= limit) tags = 2'(i + 1);
    end
    parsed.ether_type = types[tags];
    parsed.layer.link = link;
    parsed.layer.tags = tags;
    parsed.layer.body_offset += link_length(tags);
    return parsed;
  endfunction

  function automatic parsed_t with_ipv4(parsed_t parsed, ipv4_t ip);
    word_t header_length = word_t'({ip.ihl, 2'b00});
    parsed.layer.ipv4 = ip.version == 4'd4 && header_length >= word_t'(Ipv4Bytes)
        && header_length <= ip.total_length;
    parsed.layer.ip_src      = 128'(ip.src);
    parsed.layer.ip_dst      = 128'(ip.dst);
    parsed.layer.fragment    = ip.fragment;
    parsed.layer.protocol    = ip.protocol;
    parsed.layer.tos         = ip.tos;
    parsed.layer.ttl         = ip.ttl;
    parsed.layer.ip_checksum = ip.checksum;
    parsed.l4_offset         = parsed.layer.body_offset + pos_t'(header_length);
    parsed.ip_end            = clamped_end(parsed.layer.body_offset, ip.total_length);
    parsed.is_fragment       = ip.fragment[13:0] != '0;
    parsed.later_fragment    = ip.fragment[12:0] != '0;
    return parsed;
  endfunction

  function automatic parsed_t with_ipv6(parsed_t parsed, ipv6_t ip);
    parsed.layer.ipv6       = parsed.ether_type == TypeIpv6 && ip.version == 4'd6;
    parsed.layer.ip_src     = ip.src;
    parsed.layer.ip_dst     = ip.dst;
    parsed.layer.flow_label = ip.flow_label;
    parsed.layer.protocol   = ip.next_header;
    parsed.layer.tos        = ip.traffic_class;
    parsed.layer.ttl        = ip.hop_limit;
    parsed.l4_offset        = parsed.layer.body_offset + pos_t'(Ipv6Bytes);
    parsed.ip_end           = clamped_end(parsed.l4_offset, ip.payload_length);
    return parsed;
  endfunction

  function automatic parsed_t with_extension(parsed_t parsed, extension_t extension);
    logic [7:0] kind = parsed.layer.protocol;
    logic [7:0] units = kind == ProtoFragment ? '0 : extension.length;
    pos_t next = parsed.l4_offset + pos_t'({units, 3'b000}) + pos_t'(8);
    logic known = kind inside {ProtoHopByHop, ProtoRouting, ProtoFragment, ProtoDestination};
    if (parsed.layer.ipv6 && known && !parsed.layer.fragment_header && next <= parsed.ip_end) begin
      parsed.layer.protocol = extension.next_header;
      parsed.l4_offset      = next;
      if (kind == ProtoRouting && extension.detail[7:0] != '0) parsed.layer.source_routed = 1'b1;
      if (kind == ProtoFragment) begin
        parsed.layer.fragment_header = 1'b1;
        parsed.layer.fragment        = extension.detail;
        parsed.is_fragment           = 1'b1;
        parsed.later_fragment        = extension.detail[15:3] != '0;
      end
    end
    return parsed;
  endfunction

  // Only now is it known whether the frame holds the whole IP packet.
  function automatic parsed_t within_frame(parsed_t parsed, pos_t frame_length);
    pos_t limit = lesser(parsed.bound, frame_length);
    parsed.layer.body_length      = limit - parsed.layer.body_offset;
    parsed.layer.ip_header_length = parsed.l4_offset - parsed.layer.body_offset;
    if (parsed.ip_end > limit) begin
      parsed.layer.ipv4            = 1'b0;
      parsed.layer.ipv6            = 1'b0;
      parsed.layer.fragment_header = 1'b0;
    end
    return parsed;
  endfunction

  function automatic parsed_t with_transport(parsed_t parsed, tcp_t tcp);
    udp_t udp = tcp[$bits(tcp_t)-1-:$bits(udp_t)];
    word_t room = {2'b00, parsed.ip_end - parsed.l4_offset};
    logic [7:0] protocol = parsed.layer.protocol;
    logic ipv4 = parsed.layer.ipv4 && !parsed.later_fragment;
    logic ipv6 = parsed.layer.ipv6 && !parsed.later_fragment;
    parsed.layer.tcp       = (ipv4 || ipv6) && protocol == ProtoTcp && room >= word_t'(TcpBytes);
    parsed.layer.udp       = (ipv4 || ipv6) && protocol == ProtoUdp && room >= word_t'(UdpBytes);
    parsed.layer.icmp      = ipv4 && protocol == ProtoIcmp && room >= word_t'(IcmpBytes);
    parsed.layer.icmp6     = ipv6 && protocol == ProtoIcmp6 && room >= word_t'(IcmpBytes);
    parsed.layer.port_src  = tcp.src;
    parsed.layer.port_dst  = tcp.dst;
    parsed.layer.tcp_flags = tcp.flags;
    if (protocol == ProtoTcp) begin
      parsed.layer.l4_checksum = tcp.checksum;
      parsed.fills_packet = tcp.data_offset == 4'(TcpBytes / 4)
          && tcp.sequence_number == {room - word_t'(TcpBytes), 16'd0};
    end else begin
      parsed.layer.l4_checksum = protocol == ProtoUdp ? udp.checksum : tcp.dst;
      parsed.fills_packet      = udp.length == room;
    end
    return parsed;
  endfunction

  for (genvar s = 0; s < Stages; s++) begin : gen_stage
    localparam int unsigned HeaderW = s == Link ? $bits(link_t)
                                    : s == Ip ? $bits(ipv6_t)
                                    : s == Transport ? $bits(tcp_t) : $bits(extension_t);
    logic [DataW-1:0] data_in, data;
    logic [HeaderW-1:0] header;
    beat_t beat_in, beat;
    parsed_t parsed_in, held, parsed;

    if (s == Link) begin : gen_first
      assign data_in = data_i;
      assign beat_in = beat_i;
      always_comb begin
        parsed_in                   = '0;
        parsed_in.layer.body_offset = start_i;
        parsed_in.bound             = bound_i;
      end
    end else begin : gen_next
      assign data_in   = gen_stage[s-1].data;
      assign beat_in   = gen_stage[s-1].beat;
      assign parsed_in = gen_stage[s-1].parsed;
    end

    gw_flow_extract #(.DataW(DataW), .HeaderW(HeaderW)) u_extract (
      .clk_i,
      .rst_i,
      .advance_i,
      .offset_i(s <= Ip ? parsed_in.layer.body_offset : parsed_in.l4_offset),
      .data_i  (data_in),
      .beat_i  (beat_in),
      .parsed_i(parsed_in),
      .data_o  (data),
      .beat_o  (beat),
      .parsed_o(held),
      .header_o(header)
    );

    if (s == Link) begin : gen_link
      assign parsed = with_link(held, header, beat.length);
    end else if (s == Ip) begin : gen_ip
      always_comb begin
        if (held.ether_type == TypeIpv4) parsed = with_ipv4(held, header[HeaderW-1-:$bits(ipv4_t)]);
        else parsed = with_ipv6(held, header);
      end
    end else if (s == Transport) begin : gen_transport
      assign parsed = with_transport(within_frame(held, beat.length), header);
    end else begin : gen_extension
      assign parsed = with_extension(held, header);
    end
  end

  assign data_o   = gen_stage[Transport].data;
  assign beat_o   = gen_stage[Transport].beat;
  assign parsed_o = gen_stage[Transport].parsed;
endmodule
