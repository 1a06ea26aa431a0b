// Finds the block of an arriving frame as its beats pass, and the packet inside a tunnel behind it.
//
// Latency 12, one beat per cycle. The outputs are complete with a frame's last beat, and before
// that as good as those of gw_ipt_locator. Places count the block, which is not judged here.
module gw_ipt_finder
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_block_pkg::*, gw_ipt_edit_pkg::*;
#(
  parameter int unsigned DataW = 64,
  parameter type         UserT = logic
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             advance_i,
  input  word_t            vxlan_port_i,
  input  word_t            geneve_port_i,
  input  logic [DataW-1:0] data_i,
  input  beat_t            beat_i,
  input  UserT             user_i,
  output logic [DataW-1:0] data_o,
  output beat_t            beat_o,
  output UserT             user_o,
  output carrier_t         outer_o,
  output head_t            head_o,
  output logic             has_tunnel_o,  // as the pipeline will see it, without the block
  output carrier_t         inner_o
);
  localparam int unsigned TunnelStartW = 32;

  typedef struct packed {
    UserT     user;
    carrier_t outer;
    word_t    dst_port;
    word_t    stt_length;
    logic     may_be_stt;
  } packet_found_t;

  typedef struct packed {
    packet_found_t packet;
    head_t         head;
  } block_found_t;

  typedef struct packed {
    UserT     user;
    carrier_t outer;
    head_t    head;
    logic     has_tunnel;
  } tunnel_found_t;

  logic [DataW-1:0] packet_data, block_data, tunnel_data;
  beat_t packet_beat, block_beat, tunnel_beat;
  packet_found_t packet, before_block;
  block_found_t block, before_tunnel;
  tunnel_found_t tunnel, found;

  UserT user;
  carrier_t outer;
  tcp_t transport, unused_inner_transport;
  head_t head;

  gw_ipt_locator #(.DataW(DataW), .UserT(UserT)) u_outer (
    .clk_i, .rst_i, .advance_i, .data_i, .beat_i, .user_i,
    .start_i    ('0),
    .data_o     (packet_data),
    .beat_o     (packet_beat),
    .user_o     (user),
    .carrier_o  (outer),
    .transport_o(transport)
  );

  // STT keeps its frame's length, and this segment's offset in it, in the sequence number.
  assign packet = '{
    user: user,
    outer: outer,
    dst_port: transport.dst,
    stt_length: transport.sequence_number[31:16],
    may_be_stt: transport.dst == SttPort && transport.sequence_number[15:0] == '0
        && transport.data_offset == 4'(TcpBytes / 4)
  };

  gw_flow_extract #(.DataW(DataW), .HeaderW($bits(head_t)), .ParsedT(packet_found_t)) u_head (
    .clk_i, .rst_i, .advance_i,
    .offset_i(outer.payload),
    .data_i  (packet_data),
    .beat_i  (packet_beat),
    .parsed_i(packet),
    .data_o  (block_data),
    .beat_o  (block_beat),
    .parsed_o(before_block),
    .header_o(head)
  );

  assign block = '{packet: before_block, head: head};

  logic [TunnelStartW-1:0] tunnel_start;
  pos_t inner_start;

  gw_flow_extract #(.DataW(DataW), .HeaderW(TunnelStartW), .ParsedT(block_found_t)) u_tunnel (
    .clk_i, .rst_i, .advance_i,
    .offset_i(before_block.outer.payload + block_bytes(head)),
    .data_i  (block_data),
    .beat_i  (block_beat),
    .parsed_i(block),
    .data_o  (tunnel_data),
    .beat_o  (tunnel_beat),
    .parsed_o(before_tunnel),
    .header_o(tunnel_start)
  );

  vxlan_t vxlan;
  geneve_t geneve;
  stt_t stt;

  assign vxlan  = {tunnel_start, ($bits(vxlan_t) - TunnelStartW)'(0)};
  assign geneve = {tunnel_start, ($bits(geneve_t) - TunnelStartW)'(0)};
  assign stt    = {tunnel_start, ($bits(stt_t) - TunnelStartW)'(0)};

  always_comb begin
    packet_found_t around;
    pos_t block_end;
    around       = before_tunnel.packet;
    block_end    = around.outer.payload + block_bytes(before_tunnel.head);
    tunnel.user  = around.user;
    tunnel.outer = around.outer;
    tunnel.head  = before_tunnel.head;
    if (!around.outer.is_udp) begin
      inner_start       = block_end + pos_t'(SttBytes);
      tunnel.has_tunnel = around.may_be_stt && stt.version == '0
          && far_t'(block_end) + far_t'(around.stt_length) == around.outer.ip_end;
    end else if (around.dst_port == vxlan_port_i) begin
      inner_start       = block_end + pos_t'(TunnelBytes);
      tunnel.has_tunnel = vxlan.has_vni;
    end else begin
      inner_start       = block_end + pos_t'(TunnelBytes) + pos_t'({geneve.option_words, 2'b00});
      tunnel.has_tunnel = around.dst_port == geneve_port_i && geneve.version == '0
          && geneve.protocol == TypeBridgedEthernet;
    end
  end

  gw_ipt_locator #(.DataW(DataW), .UserT(tunnel_found_t)) u_inner (
    .clk_i, .rst_i, .advance_i, .data_o, .beat_o,
    .start_i    (inner_start),
    .data_i     (tunnel_data),
    .beat_i     (tunnel_beat),
    .user_i     (tunnel),
    .user_o     (found),
    .carrier_o  (inner_o),
    .transport_o(unused_inner_transport)
  );

  assign {user_o, outer_o, head_o, has_tunnel_o} = found;
endmodule
