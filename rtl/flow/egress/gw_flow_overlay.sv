// Gives one 16-bit word of a copy: from the tunnel header, from the Ethernet header, or from the
// stored body with the edited fields laid over it. Combinational.
module gw_flow_overlay import gw_flow_pkg::*, gw_flow_wire_pkg::*; (
  input  layout_t layout_i,
  input  pos_t    place_i,  // in words
  input  word_t   template_i,
  input  word_t   stored_i,
  output word_t   word_o
);
  localparam int unsigned LinkWords = $bits(link_t) / 16;
  localparam pos_t Ipv4Addresses = pos_t'(Ipv4AddressOffset / 2);
  localparam pos_t Ipv6Addresses = pos_t'(Ipv6AddressOffset / 2);

  word_t [LinkWords-1:0] link_words;
  word_t [3:0] ipv4_addresses;
  word_t [15:0] ipv6_addresses;
  logic [3:0] in_link;
  pos_t in_ip, in_l4;

  assign link_words     = layout_i.layer.link;
  assign ipv4_addresses = {layout_i.layer.ip_src[31:0], layout_i.layer.ip_dst[31:0]};
  assign ipv6_addresses = {layout_i.layer.ip_src, layout_i.layer.ip_dst};
  assign in_link        = 4'(place_i) - 4'(layout_i.link_start);
  assign in_ip          = place_i - pos_t'(layout_i.body_start);
  assign in_l4          = place_i - layout_i.l4_start;

  function automatic word_t tunnel_word();
    word_t word = template_i;
    for (int unsigned i = 0; i < Patches; i++) begin
      if (layout_i.patches[i].position == 6'(place_i)) word |= layout_i.patches[i].value;
    end
    return word;
  endfunction

  function automatic word_t ipv4_word();
    unique case (in_ip) inside
      14'd0:            return {stored_i[15:8], layout_i.layer.tos};
      14'd4:            return {layout_i.layer.ttl, stored_i[7:0]};
      14'd5:            return layout_i.layer.ip_checksum;
      [14'd6 : 14'd9]:  return ipv4_addresses[~2'(in_ip-Ipv4Addresses)];
      default:          return stored_i;
    endcase
  endfunction

  function automatic word_t ipv6_word();
    unique case (in_ip) inside
      14'd0:            return {stored_i[15:12], layout_i.layer.tos, stored_i[3:0]};
      14'd3:            return {stored_i[15:8], layout_i.layer.ttl};
      [14'd4 : 14'd19]: return ipv6_addresses[~4'(in_ip-Ipv6Addresses)];
      default:          return stored_i;
    endcase
  endfunction

  logic has_ip, has_ports, is_checksum;

  assign has_ip    = layout_i.layer.ipv4 || layout_i.layer.ipv6;
  assign has_ports = layout_i.layer.tcp || layout_i.layer.udp;
  assign is_checksum = (layout_i.layer.icmp6 && in_l4 == 14'd1)
      || (layout_i.layer.udp && in_l4 == 14'd3) || (layout_i.layer.tcp && in_l4 == 14'd8);

  always_comb begin
    if (place_i < pos_t'(layout_i.link_start)) word_o = tunnel_word();
    else if (place_i < pos_t'(layout_i.body_start)) word_o = link_words[4'(LinkWords-1)-in_link];
    else if (!has_ip) word_o = stored_i;
    else if (is_checksum) word_o = layout_i.layer.l4_checksum;
    else if (has_ports && in_l4 == 14'd0) word_o = layout_i.layer.port_src;
    else if (has_ports && in_l4 == 14'd1) word_o = layout_i.layer.port_dst;
    else word_o = layout_i.layer.ipv4 ? ipv4_word() : ipv6_word();
  end
endmodule
