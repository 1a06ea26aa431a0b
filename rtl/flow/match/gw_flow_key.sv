// Lays a packet out as the key that table entries are compared with. Combinational.
module gw_flow_key import gw_flow_abi_pkg::*, gw_flow_pkg::*; #(
  parameter int unsigned KeyW  = FullKeyW,
  parameter table_id_e   Table = TableIdMain
) (
  input  packet_t         packet_i,
  output logic [KeyW-1:0] key_o
);
  function automatic logic [LayerKeyW-1:0] key_of(layer_t layer);
    return LayerKeyW'(layer_key_t'{
      mac_dst: layer.link.dst,
      mac_src: layer.link.src,
      type0: layer.link.type0,
      tci0: layer.link.tci0,
      type1: layer.link.type1,
      tci1: layer.link.tci1,
      type2: layer.link.type2,
      fragment: layer.fragment,
      ip_src: layer.ip_src,
      ip_dst: layer.ip_dst,
      port_src: layer.port_src,
      port_dst: layer.port_dst,
      protocol: layer.protocol,
      tos: layer.tos,
      ttl: layer.ttl,
      tcp_flags: layer.tcp_flags,
      flow_label: layer.flow_label,
      vlan: layer.tags >= 2'd1,
      vlan2: layer.tags >= 2'd2,
      ipv4: layer.ipv4,
      ipv6: layer.ipv6,
      ipv6_frag_ext: layer.fragment_header,
      tcp: layer.tcp,
      udp: layer.udp,
      icmp: layer.icmp,
      icmp6: layer.icmp6,
      default: '0
    });
  endfunction

  localparam bit IsAcl = is_acl(Table);
  localparam bit IsEgress = Table inside {TableIdEgress, TableIdEgressAcl};

  logic [FrameKeyW-1:0] frame_key;
  layer_t outer;

  assign outer = IsAcl ? packet_i.acl.outer : packet_i.frame.outer;

  assign frame_key = FrameKeyW'(frame_key_t'{
    group: IsAcl ? 8'(packet_i.acl.group) : packet_i.group,
    port: packet_i.frame.port,
    out_port: IsEgress ? port_t'(packet_i.verdict.target) : '0,
    tunnel: IsAcl ? packet_i.acl.tunnel : packet_i.tunnel.kind,
    mark: IsAcl ? packet_i.acl.mark : packet_i.frame.mark,
    meta: packet_i.meta,
    tunnel_id: packet_i.tunnel.id,
    default: '0
  });

  assign key_o = KeyW'({key_of(packet_i.inner), key_of(outer), frame_key});
endmodule
