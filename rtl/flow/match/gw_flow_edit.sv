// Applies one edit to a packet's headers, and repairs their checksums. Combinational, or with
// Slow one cycle late.
// An edit of an absent header does nothing. With fault_o, packet_o is fit only to be dropped.
module gw_flow_edit import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter bit Slow = 1'b0
) (
  input  logic         clk_i,
  input  packet_t      packet_i,
  input  edit_e        edit_i,
  input  logic [127:0] operand_i,
  input  word_t        operand_sum_i,
  input  logic         within_rate_i,
  output packet_t      packet_o,
  output drop_cause_e  fault_o
);
  layer_t old, edited;
  logic has_ip, has_ports, has_tag, pushes;
  stt_tag_t stt_tag;

  assign old       = packet_i.frame.outer;
  assign stt_tag   = packet_i.tunnel.stt_tag;
  assign has_ip    = old.ipv4 || old.ipv6;
  assign has_ports = old.tcp || old.udp;
  assign has_tag   = old.tags != '0;
  assign pushes    = edit_i == EditPushVlan || (edit_i == EditRestoreSttTag && stt_tag.valid);

  // ---- Ethernet

  link_t link;
  logic [1:0] tags;

  always_comb begin
    link = old.link;
    tags = old.tags;
    if (pushes) begin
      link.type0 = operand_i[15:0];
      link.tci0 = edit_i == EditPushVlan ? '0 : {stt_tag.pcp, 1'b0, stt_tag.vid};
      {link.type1, link.tci1} = {old.link.type0, old.link.tci0};
      {link.type2, link.tci2} = {old.link.type1, old.link.tci1};
      link.type3 = old.link.type2;
      tags = old.tags + 1'b1;
    end else if (edit_i == EditPopVlan && has_tag) begin
      link = without_first_tag(old.link);
      tags = old.tags - 1'b1;
    end
    if (edit_i == EditSetVlanVid && has_tag) link.tci0[11:0] = operand_i[11:0];
    if (edit_i == EditSetVlanPcp && has_tag) link.tci0[15:13] = operand_i[2:0];
    if (edit_i == EditSetMacSrc) link.src = operand_i[47:0];
    if (edit_i == EditSetMacDst) link.dst = operand_i[47:0];
  end

  // ---- IP and transport

  logic sets_src, sets_dst, sets_dscp, sets_ttl, sets_port_src, sets_port_dst;
  logic [7:0] tos, ttl;

  assign sets_src  = old.ipv4 ? edit_i == EditSetIpv4Src : old.ipv6 && edit_i == EditSetIpv6Src;
  assign sets_dst  = old.ipv4 ? edit_i == EditSetIpv4Dst : old.ipv6 && edit_i == EditSetIpv6Dst;
  assign sets_dscp = old.ipv4 ? edit_i == EditSetIpv4Dscp : old.ipv6 && edit_i == EditSetIpv6Dscp;
  assign sets_ttl  = has_ip && edit_i inside {EditSetTtl, EditDecTtl};
  assign sets_port_src = has_ports && edit_i == EditSetTpSrc;
  assign sets_port_dst = has_ports && edit_i == EditSetTpDst;
  assign tos = {operand_i[5:0], old.tos[1:0]};
  assign ttl = edit_i == EditDecTtl ? old.ttl - 1'b1 : operand_i[7:0];

  function automatic logic [19:0] change_of(word_t old_word, word_t new_word);
    return {4'd0, ~old_word} + 20'(new_word);
  endfunction

  // The sum of the complements of an address's words.
  function automatic logic [19:0] removal_of(logic [127:0] address, logic ipv6);
    logic [19:0] sum = '0;
    for (int i = 0; i < 8; i++) sum += ipv6 || i < 2 ? {4'd0, ~address[16*i+:16]} : '0;
    return sum;
  endfunction

  logic [19:0] address_change, ip_change, l4_change, settled_ip_change, settled_l4_change;
  logic updates_ip, updates_l4;
  word_t l4_checksum;

  assign address_change = removal_of(edit_i inside {EditSetIpv4Src, EditSetIpv6Src}
      ? old.ip_src : old.ip_dst, old.ipv6) + 20'(operand_sum_i);

  // The other byte of a word that stays the same adds all ones, which is zero.
  always_comb begin
    if (sets_dscp) ip_change = change_of({8'd0, old.tos}, {8'd0, tos});
    else if (sets_ttl) ip_change = change_of({old.ttl, 8'd0}, {ttl, 8'd0});
    else ip_change = address_change;
    if (sets_port_src) l4_change = change_of(old.port_src, operand_i[15:0]);
    else if (sets_port_dst) l4_change = change_of(old.port_dst, operand_i[15:0]);
    else l4_change = address_change;
  end

  gw_flow_cut #(.T(logic [39:0]), .Registered(Slow)) u_changes (
    .clk_i,
    .value_i({ip_change, l4_change}),
    .value_o({settled_ip_change, settled_l4_change})
  );

  assign updates_ip = sets_src || sets_dst || sets_dscp || sets_ttl;
  assign updates_l4 = (old.tcp || old.icmp6 || (old.udp && old.l4_checksum != '0))
      && (sets_src || (sets_dst && !old.source_routed) || sets_port_src || sets_port_dst);
  assign l4_checksum = updated_checksum(old.l4_checksum, settled_l4_change);

  always_comb begin
    edited      = old;
    edited.link = link;
    edited.tags = tags;
    if (sets_src) edited.ip_src = operand_i;
    if (sets_dst) edited.ip_dst = operand_i;
    if (sets_dscp) edited.tos = tos;
    if (sets_ttl) edited.ttl = ttl;
    if (sets_port_src) edited.port_src = operand_i[15:0];
    if (sets_port_dst) edited.port_dst = operand_i[15:0];
    if (updates_ip) edited.ip_checksum = updated_checksum(old.ip_checksum, settled_ip_change);
    if (updates_l4) edited.l4_checksum = old.udp && l4_checksum == '0 ? '1 : l4_checksum;
  end

  // ---- Decapsulation

  // RFC 6040. The one combination that drops is in the tunnel's fault.
  function automatic logic [1:0] ecn_after_tunnel(logic [1:0] outer, logic [1:0] inner);
    if (outer == EcnCe || (outer == EcnEct1 && inner == EcnEct0)) return outer;
    return inner;
  endfunction

  layer_t inner;
  logic [7:0] inner_tos;

  assign inner_tos[7:2] = packet_i.inner.tos[7:2];
  assign inner_tos[1:0] = ecn_after_tunnel(old.tos[1:0], packet_i.inner.tos[1:0]);

  always_comb begin
    inner = packet_i.inner;
    if (has_ip && inner_tos != packet_i.inner.tos) begin
      inner.tos = inner_tos;
      inner.ip_checksum = updated_checksum(
          packet_i.inner.ip_checksum, change_of({8'd0, packet_i.inner.tos}, {8'd0, inner_tos}));
    end
  end

  // ---- The result

  always_comb begin
    packet_o             = packet_i;
    packet_o.frame.outer = edit_i == EditDecap ? inner : edited;
    if (edit_i == EditDecap) packet_o.tunnel.kind = TunnelKindNone;
    if (edit_i == EditMark) {packet_o.frame.marked, packet_o.frame.mark} = {1'b1, operand_i[31:0]};
    if (edit_i == EditSetMeta) begin
      packet_o.meta = packet_i.meta & ~operand_i[63:32] | operand_i[31:0] & operand_i[63:32];
    end
  end

  drop_cause_e fault, settled_fault;
  logic is_metered;

  always_comb begin
    if (edit_i == EditDecap) begin
      fault = packet_i.tunnel.kind == operand_i[2:0] ? packet_i.tunnel.fault : DropCauseNotTunnel;
    end else if (edit_i == EditDecTtl && has_ip && old.ttl <= 8'd1) fault = DropCauseTtlExpired;
    else if (pushes && old.tags == 2'(MaxTags)) fault = DropCauseVlanDepth;
    else fault = DropCauseNone;
  end

  // A fault decides whether the whole stage advances, which is its longest path.
  gw_flow_cut #(.T(drop_cause_e), .Registered(Slow)) u_fault (
    .clk_i,
    .value_i(fault),
    .value_o(settled_fault)
  );

  gw_flow_cut #(.Registered(Slow)) u_metered (
    .clk_i,
    .value_i(edit_i == EditMeter),
    .value_o(is_metered)
  );

  assign fault_o = is_metered && !within_rate_i ? DropCauseMeter : settled_fault;
endmodule
