// Recognises the tunnel header after the outer layer, and verifies the outer checksums.
//
// One beat per cycle. Latency 1. tunnel_o is final beside a frame's last beat, and the inner
// frame's start and bound are final beside the beat that holds its first byte.
module gw_flow_parse_tunnel import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned DataW = 64
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             advance_i,
  input  tunnel_settings_t settings_i,
  input  logic [DataW-1:0] data_i,
  input  beat_t            beat_i,
  input  parsed_t          outer_i,
  output logic [DataW-1:0] data_o,
  output beat_t            beat_o,
  output parsed_t          outer_o,
  output tunnel_t          tunnel_o,
  output pos_t             inner_start_o,
  output pos_t             inner_bound_o
);
  localparam int unsigned HeaderW = $bits(stt_t);

  // ---- The one kind of tunnel that the outer layer can lead to, and its header

  tunnel_kind_e expected, expected_q;
  pos_t offset, offset_q;
  logic [HeaderW-1:0] header;
  logic take;

  assign take = advance_i && beat_i.valid;

  always_comb begin
    expected = TunnelKindNone;
    offset   = outer_i.l4_offset + pos_t'(UdpBytes);
    if (outer_i.ether_type == TypeInstanceTag) begin
      expected = TunnelKindPbb;
      offset   = outer_i.layer.body_offset;
    end else if (outer_i.layer.protocol == ProtoGre) begin
      expected = TunnelKindNvgre;
      offset   = outer_i.l4_offset;
    end else if (outer_i.layer.protocol == ProtoTcp) begin
      if (outer_i.layer.port_dst == SttPort) expected = TunnelKindStt;
      offset = outer_i.l4_offset + pos_t'(TcpBytes);
    end else if (outer_i.layer.port_dst == settings_i.vxlan_port) begin
      expected = TunnelKindVxlan;
    end else if (outer_i.layer.port_dst == settings_i.geneve_port) begin
      expected = TunnelKindGeneve;
    end
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      expected_q <= expected;
      offset_q   <= offset;
    end
  end

  gw_flow_extract #(.DataW(DataW), .HeaderW(HeaderW)) u_extract (
    .*,
    .offset_i(offset),
    .parsed_i(outer_i),
    .parsed_o(outer_o),
    .header_o(header)
  );

  // ---- Checksums

  logic [DataW/8-1:0] header_bytes, address_bytes, transport_bytes;
  logic ipv4, ipv6;
  pos_t ip_start;
  word_t ip_sum, transport_sum;

  // By type alone: whether the header is sound is not known until the frame has ended.
  assign ipv4     = outer_i.ether_type == TypeIpv4;
  assign ipv6     = outer_i.ether_type == TypeIpv6;
  assign ip_start = outer_i.layer.body_offset;

  gw_flow_span #(.DataW(DataW)) u_header_span (
    .index_i(beat_i.index),
    .from_i (ip_start),
    .to_i   (outer_i.l4_offset),
    .bytes_o(header_bytes)
  );

  gw_flow_span #(.DataW(DataW)) u_address_span (
    .index_i(beat_i.index),
    .from_i (ip_start + pos_t'(ipv4 ? Ipv4AddressOffset : Ipv6AddressOffset)),
    .to_i   (ip_start + pos_t'(ipv4 ? Ipv4Bytes : Ipv6Bytes)),
    .bytes_o(address_bytes)
  );

  gw_flow_span #(.DataW(DataW)) u_transport_span (
    .index_i(beat_i.index),
    .from_i (outer_i.l4_offset),
    .to_i   (outer_i.ip_end),
    .bytes_o(transport_bytes)
  );

  gw_flow_sum #(.DataW(DataW)) u_ip_sum (
    .clk_i,
    .take_i (take),
    .first_i(beat_i.index == '0),
    .data_i,
    .bytes_i(ipv4 ? header_bytes : '0),
    .sum_o  (ip_sum)
  );

  gw_flow_sum #(.DataW(DataW)) u_transport_sum (
    .clk_i,
    .take_i (take),
    .first_i(beat_i.index == '0),
    .data_i,
    .bytes_i(ipv4 || ipv6 ? address_bytes | transport_bytes : '0),
    .sum_o  (transport_sum)
  );

  word_t pseudo_header_rest;
  logic has_checksum, bad_checksum;

  assign pseudo_header_rest = {2'b00, outer_o.ip_end - outer_o.l4_offset}
      + word_t'(outer_o.layer.protocol);
  assign has_checksum = outer_o.layer.tcp || (outer_o.layer.udp && outer_o.layer.l4_checksum != '0);
  assign bad_checksum = settings_i.verify_checksums && ((outer_o.layer.ipv4 && ip_sum != '1)
      || (has_checksum && transport_sum != ~pseudo_header_rest));

  // ---- The verdict

  vxlan_t        vxlan;
  geneve_t       geneve;
  nvgre_t        nvgre;
  instance_tag_t instance_tag;
  stt_t          stt;
  logic whole_packet, over_udp, over_tcp, sound, has_inner_frame;
  pos_t length;

  assign vxlan        = header[HeaderW-1-:$bits(vxlan)];
  assign geneve       = header[HeaderW-1-:$bits(geneve)];
  assign nvgre        = header[HeaderW-1-:$bits(nvgre)];
  assign instance_tag = header[HeaderW-1-:$bits(instance_tag)];
  assign stt          = header;
  assign whole_packet = (outer_o.layer.ipv4 || outer_o.layer.ipv6) && !outer_o.is_fragment;
  assign over_udp     = whole_packet && outer_o.layer.udp && outer_o.fills_packet;
  assign over_tcp     = whole_packet && outer_o.layer.tcp && outer_o.fills_packet;

  always_comb begin
    length      = pos_t'(TunnelBytes);
    tunnel_o.id = 64'(vxlan.vni);  // Geneve's and NVGRE's lie in the same place
    unique case (expected_q)
      TunnelKindVxlan: sound = over_udp && vxlan.has_vni;
      TunnelKindGeneve: begin
        sound  = over_udp && geneve.version == '0 && geneve.protocol == TypeBridgedEthernet;
        length = pos_t'(TunnelBytes) + pos_t'({geneve.option_words, 2'b00});
      end
      TunnelKindNvgre: begin
        sound = whole_packet && nvgre.flags == GreKeyOnly && nvgre.protocol == TypeBridgedEthernet;
      end
      TunnelKindPbb: begin
        sound       = 1'b1;
        length      = pos_t'(InstanceTagBytes);
        tunnel_o.id = 64'(instance_tag.isid);
      end
      TunnelKindStt: begin
        sound       = over_tcp && stt.version == '0;
        length      = pos_t'(SttBytes);
        tunnel_o.id = stt.context_id;
      end
      default: sound = 1'b0;
    endcase
  end

  assign inner_start_o = offset_q + length;
  assign inner_bound_o = expected_q == TunnelKindPbb ? '1 : outer_o.ip_end;
  assign has_inner_frame = inner_start_o + pos_t'(EthBytes)
      <= (expected_q == TunnelKindPbb ? beat_o.length : outer_o.ip_end);

  assign tunnel_o.kind    = sound && has_inner_frame ? expected_q : TunnelKindNone;
  assign tunnel_o.stt_tag = stt.tag;

  always_comb begin
    if (bad_checksum) tunnel_o.fault = DropCauseBadChecksum;
    else if (expected_q != TunnelKindGeneve) tunnel_o.fault = DropCauseNone;
    else if (geneve.control) tunnel_o.fault = DropCauseGeneveControl;
    else if (geneve.critical) tunnel_o.fault = DropCauseGeneveCritical;
    else tunnel_o.fault = DropCauseNone;
  end
endmodule
