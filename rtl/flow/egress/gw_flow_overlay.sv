// Gives one beat of a copy. Each word comes from the tunnel header, from the Ethernet header, or
// from the stored body with the edited fields laid over it. Combinational.
module gw_flow_overlay import gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned DataW = 64
) (
  input  layout_t          layout_i,
  input  pos_t             index_i,
  input  logic [DataW-1:0] template_i,
  input  logic [DataW-1:0] stored_i,
  output logic [DataW-1:0] data_o
);
  localparam int unsigned Lanes = DataW / 16;

  // Places in their headers, in words.
  localparam pos_t Ipv4Ttl = 4, Ipv4Checksum = 5, Ipv6HopLimit = 3;
  localparam pos_t Ipv4Addresses = pos_t'(Ipv4AddressOffset / 2), Ipv4End = pos_t'(Ipv4Bytes / 2);
  localparam pos_t Ipv6Addresses = pos_t'(Ipv6AddressOffset / 2), Ipv6End = pos_t'(Ipv6Bytes / 2);
  localparam pos_t SrcPort = 0, DstPort = 1, Icmp6Checksum = 1, UdpChecksum = 3, TcpChecksum = 8;

  layer_t layer;
  pos_t beat_start;
  logic [255:0] addresses;
  word_t [Lanes-1:0] link_words, address_words;
  logic has_ip, has_ports;

  assign layer      = layout_i.layer;
  assign beat_start = index_i * pos_t'(Lanes);
  assign has_ip     = layer.ipv4 || layer.ipv6;
  assign has_ports  = has_ip && (layer.tcp || layer.udp);

  // IPv4's source address is put where IPv6's would end, so that the destination follows it.
  assign addresses = {layer.ip_src, layer.ipv4 ? layer.ip_dst[31:0] : layer.ip_dst[127:96],
                      layer.ip_dst[95:0]};

  gw_flow_place #(.Lanes(Lanes), .Words($bits(link_t) / 16)) u_link (
    .header_i(layer.link),
    .place_i (beat_start - pos_t'(layout_i.link_start)),
    .words_o (link_words)
  );

  gw_flow_place #(.Lanes(Lanes), .Words($bits(addresses) / 16)) u_addresses (
    .header_i(addresses),
    .place_i (beat_start - pos_t'(layout_i.body_start) - (layer.ipv4 ? '0 : Ipv6Addresses)),
    .words_o (address_words)
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    pos_t place, in_ip, in_l4;
    word_t tunnel_word, body_word, word;
    logic is_address, is_l4_checksum;

    assign place = beat_start | pos_t'(lane);
    assign in_ip = place - pos_t'(layout_i.body_start);
    assign in_l4 = place - layout_i.l4_start;

    assign is_address = layer.ipv4 ? in_ip >= Ipv4Addresses && in_ip < Ipv4End
                                   : layer.ipv6 && in_ip >= Ipv6Addresses && in_ip < Ipv6End;
    assign is_l4_checksum = has_ip && ((layer.icmp6 && in_l4 == Icmp6Checksum)
        || (layer.udp && in_l4 == UdpChecksum) || (layer.tcp && in_l4 == TcpChecksum));

    always_comb begin
      tunnel_word = swap_bytes(template_i[16*lane+:16]);
      for (int unsigned i = 0; i < Patches; i++) begin
        if (layout_i.patches[i].position == 6'(place)) tunnel_word |= layout_i.patches[i].value;
      end
    end

    always_comb begin
      body_word = swap_bytes(stored_i[16*lane+:16]);
      if (layer.ipv4 && in_ip == '0) body_word[7:0] = layer.tos;
      if (layer.ipv4 && in_ip == Ipv4Ttl) body_word[15:8] = layer.ttl;
      if (layer.ipv4 && in_ip == Ipv4Checksum) body_word = layer.ip_checksum;
      if (layer.ipv6 && in_ip == '0) body_word[11:4] = layer.tos;
      if (layer.ipv6 && in_ip == Ipv6HopLimit) body_word[7:0] = layer.ttl;
      if (is_address) body_word = address_words[lane];
      if (has_ports && in_l4 == SrcPort) body_word = layer.port_src;
      if (has_ports && in_l4 == DstPort) body_word = layer.port_dst;
      if (is_l4_checksum) body_word = layer.l4_checksum;
    end

    always_comb begin
      if (place < pos_t'(layout_i.link_start)) word = tunnel_word;
      else if (place < pos_t'(layout_i.body_start)) word = link_words[lane];
      else word = body_word;
    end

    assign data_o[16*lane+:16] = swap_bytes(word);
  end
endmodule
