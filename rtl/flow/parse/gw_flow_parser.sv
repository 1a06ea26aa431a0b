// Turns a stream of frames into one packet_t each: outer layer, tunnel, inner layer, flow hash,
// and the verdict for those that no rule may see.
//
// One beat per cycle, whatever the headers. The packet is offered 2 * LayerLatency + 1 cycles
// after the last beat. The whole parser stands still while ready_i is low.
module gw_flow_parser import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned DataW = 64,
  parameter int unsigned Ports = 4
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  logic                       tick_i,
  input  command_t                   command_i,
  input  meter_t                     meter_i,
  input  tunnel_settings_t           tunnel_settings_i,
  input  port_settings_t [Ports-1:0] port_settings_i,
  input  port_t                      report_port_i,
  output logic                       advance_o,
  input  logic [DataW-1:0]           data_i,
  input  beat_t                      beat_i,
  output logic                       valid_o,
  input  logic                       ready_i,
  output packet_t                    packet_o
);
  localparam int unsigned LayerLatency = 3 + MaxExtensions;

  // What waits for the inner layer to be parsed.
  typedef struct packed {
    layer_t  layer;
    tunnel_t tunnel;
    word_t   hash;
  } outside_t;

  logic [DataW-1:0] outer_data, tunnel_data, unused_data;
  beat_t outer_beat, tunnel_beat, beat;
  parsed_t outer, outer_at_tunnel, inner;
  pos_t inner_start, inner_bound;
  outside_t outside, outside_q[LayerLatency];

  assign valid_o   = beat.valid && beat.last;
  assign advance_o = !valid_o || ready_i;

  gw_flow_parse_layer #(.DataW(DataW)) u_outer (
    .clk_i,
    .rst_i,
    .advance_i(advance_o),
    .start_i  ('0),
    .bound_i  ('1),
    .data_i,
    .beat_i,
    .data_o   (outer_data),
    .beat_o   (outer_beat),
    .parsed_o (outer)
  );

  gw_flow_parse_tunnel #(.DataW(DataW)) u_tunnel (
    .clk_i,
    .rst_i,
    .advance_i    (advance_o),
    .settings_i   (tunnel_settings_i),
    .data_i       (outer_data),
    .beat_i       (outer_beat),
    .outer_i      (outer),
    .data_o       (tunnel_data),
    .beat_o       (tunnel_beat),
    .outer_o      (outer_at_tunnel),
    .tunnel_o     (outside.tunnel),
    .inner_start_o(inner_start),
    .inner_bound_o(inner_bound)
  );

  gw_flow_parse_layer #(.DataW(DataW)) u_inner (
    .clk_i,
    .rst_i,
    .advance_i(advance_o),
    .start_i  (inner_start),
    .bound_i  (inner_bound),
    .data_i   (tunnel_data),
    .beat_i   (tunnel_beat),
    .data_o   (unused_data),
    .beat_o   (beat),
    .parsed_o (inner)
  );

  gw_flow_hash u_hash (
    .parsed_i(outer_at_tunnel),
    .hash_o  (outside.hash)
  );

  assign outside.layer = outer_at_tunnel.layer;

  always_ff @(posedge clk_i) begin
    if (advance_o) begin
      outside_q[0] <= outside;
      for (int unsigned i = 1; i < LayerLatency; i++) outside_q[i] <= outside_q[i-1];
    end
  end

  outside_t       parsed;
  link_t          link;
  port_settings_t port;
  verdict_t       verdict;
  logic is_lacp, congestion_lost, within_rate;

  assign parsed = outside_q[LayerLatency-1];
  assign link   = parsed.layer.link;
  assign port   = port_settings_i[beat.port[$clog2(Ports)-1:0]];
  assign is_lacp = link.dst == SlowProtocolMac && link.type0 == TypeSlowProtocol
      && link.tci0[15:8] == LacpSubtype && beat.length > pos_t'(EthBytes);

  // RFC 6040: a sender that does not understand CE must see a loss.
  assign congestion_lost = (parsed.layer.ipv4 || parsed.layer.ipv6)
      && parsed.layer.tos[1:0] == EcnCe
      && (inner.layer.ipv4 || inner.layer.ipv6) && inner.layer.tos[1:0] == EcnNotEct;

  always_comb begin
    if (beat.error) verdict = drop_verdict(DropCauseMacError);
    else if (beat.length < pos_t'(EthBytes)) verdict = drop_verdict(DropCauseRunt);
    else if (beat.length > pos_t'(MaxFrame)) verdict = drop_verdict(DropCauseOversize);
    else if (is_lacp) verdict = final_verdict(FateLacp);
    else if (!port.promiscuous && link.src != port.mac) begin
      verdict = drop_verdict(DropCauseAddressFilter);
    end else if (!within_rate) verdict = drop_verdict(DropCauseMeter);
    else verdict = final_verdict(FateJump);

    if (beat.origin == OriginVoid) verdict = final_verdict(FateNone);
    if (beat.origin == OriginReport) begin
      verdict        = final_verdict(FateOutput);
      verdict.target = index_t'(report_port_i);
    end
  end

  gw_flow_meters #(.N(Ports)) u_meters (
    .clk_i,
    .tick_i,
    .command_i(command_for(TableIdPorts, command_i)),
    .meter_i,
    .index_i  (beat.port[$clog2(Ports)-1:0]),
    .bytes_i  (beat.length),
    .admits_o (within_rate),
    .charge_i (valid_o && ready_i && verdict.fate == FateJump),
    .fill_i   (1'b0)
  );

  always_comb begin
    packet_o                = '0;
    packet_o.frame.port     = beat.port;
    packet_o.frame.length   = beat.length;
    packet_o.frame.hash     = parsed.hash;
    packet_o.frame.outer    = parsed.layer;
    packet_o.verdict        = verdict;
    packet_o.tunnel         = parsed.tunnel;
    packet_o.inner          = inner.layer;
    packet_o.acl.outer      = parsed.layer;
    packet_o.acl.tunnel     = parsed.tunnel.kind;
    packet_o.frame.is_probe = beat.origin == OriginProbe;
    if (parsed.tunnel.fault == DropCauseNone && congestion_lost) begin
      packet_o.tunnel.fault = DropCauseEcn;
    end
  end
endmodule
