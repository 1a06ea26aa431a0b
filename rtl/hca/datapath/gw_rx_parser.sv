// Takes every received frame apart and judges it. It never stalls: one beat per cycle.
//
// Each frame gives, in order, its header fields 3 cycles after its last beat and its verdict and
// payload's place 5 cycles after. The fields mean nothing unless the verdict is RxGood.
module gw_rx_parser import gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW  = 64,
  parameter  int unsigned MaxMtu = 4096,
  localparam int unsigned Lanes  = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             valid_i,
  input  logic [DataW-1:0] data_i,
  input  logic [Lanes-1:0] keep_i,
  input  logic             last_i,
  input  logic             damaged_i,  // with last_i
  output logic             fields_valid_o,
  output route_t           route_o,
  output bth_t             bth_o,
  output extension_t       extension_o,
  output logic [31:0]      immediate_o,
  output logic             verdict_valid_o,
  output rx_verdict_e      verdict_o,
  output logic             has_vlan_o,
  output offset_t          payload_offset_o,
  output payload_length_t  payload_length_o
);
  localparam int unsigned HeaderBeatW = $clog2(HeaderRoom / Lanes);
  localparam logic [1:0]  AfterEthernet = 2'(EthernetBytes);

  logic                   beat_valid, beat_last, in_headers;
  logic [HeaderBeatW-1:0] beat;
  logic [DataW-1:0]       data;
  logic [Lanes-1:0]       before_icrc, through_icrc;
  frame_facts_t           facts;

  gw_rx_framer #(.DataW(DataW), .MaxMtu(MaxMtu)) u_framer (
    .clk_i, .rst_i, .valid_i, .data_i, .keep_i, .last_i, .damaged_i,
    .valid_o       (beat_valid),
    .data_o        (data),
    .last_o        (beat_last),
    .in_headers_o  (in_headers),
    .beat_o        (beat),
    .before_icrc_o (before_icrc),
    .through_icrc_o(through_icrc),
    .facts_o       (facts)
  );

  // A CRC register that has taken its own value is zero, and padding leaves it so. The ICRC on the
  // wire is that value inverted.
  logic [DataW-1:0] icrc_flip;
  logic [31:0]      icrc_state;

  always_comb begin
    for (int i = 0; i < Lanes; i++) icrc_flip[8*i+:8] = {8{!before_icrc[i]}};
  end

  gw_icrc #(.DataW(DataW)) u_icrc (
    .clk_i, .rst_i,
    .enable_i(1'b1),
    .valid_i (beat_valid),
    .data_i  (data ^ icrc_flip),
    .cover_i (through_icrc),
    .last_i  (beat_last),
    .layout_i(facts.layout),
    .state_o (icrc_state)
  );

  // A GRH has no UDP header; that part then captures bytes which nothing looks at.
  typedef struct packed {
    udp_header_t udp;
    bth_header_t bth;
    extension_t  extension;
  } transport_t;

  mac_t            dst_mac, src_mac;
  logic [15:0]     tci;
  network_header_t network;
  transport_t      transport;
  frame_facts_t    facts_q;
  logic            capture;

  assign capture = beat_valid && in_headers;

  gw_field_capture #(.DataW(DataW), .Bytes(2 * MacBytes)) u_macs (
    .clk_i, .valid_i(capture), .beat_i(beat), .data_i(data),
    .start_word_i('0),
    .field_o     ({dst_mac, src_mac})
  );

  gw_field_capture #(.DataW(DataW), .Bytes($bits(tci) / 8), .StartRemainder(AfterEthernet)) u_tci (
    .clk_i, .valid_i(capture), .beat_i(beat), .data_i(data),
    .start_word_i(word_of(EthernetBytes)),
    .field_o     (tci)
  );

  gw_field_capture #(
    .DataW(DataW), .Bytes($bits(network_header_t) / 8), .StartRemainder(AfterEthernet)
  ) u_network (
    .clk_i, .valid_i(capture), .beat_i(beat), .data_i(data),
    .start_word_i(word_of(network_offset(facts.layout.has_vlan))),
    .field_o     (network)
  );

  gw_field_capture #(
    .DataW(DataW), .Bytes($bits(transport_t) / 8), .StartRemainder(AfterEthernet)
  ) u_transport (
    .clk_i, .valid_i(capture), .beat_i(beat), .data_i(data),
    .start_word_i(word_of(bth_offset(facts.layout) - UdpBytes)),
    .field_o     (transport)
  );

  // The next frame may overwrite the captures one cycle later, so all that uses them does it now.
  always_ff @(posedge clk_i) begin
    fields_valid_o <= !rst_i && beat_valid && beat_last;
    facts_q        <= facts;
  end

  gw_rx_checks #(.MaxMtu(MaxMtu)) u_checks (
    .clk_i, .rst_i, .verdict_o, .has_vlan_o, .payload_offset_o, .payload_length_o,
    .valid_i    (fields_valid_o),
    .facts_i    (facts_q),
    .network_i  (network),
    .udp_i      (transport.udp),
    .bth_i      (transport.bth),
    .icrc_good_i(icrc_state == '0),
    .valid_o    (verdict_valid_o)
  );

  always_comb begin
    route_o.dst_mac      = dst_mac;
    route_o.src_mac      = src_mac;
    route_o.has_vlan     = facts_q.layout.has_vlan;
    route_o.vlan_tci     = facts_q.layout.has_vlan ? tci : '0;
    route_o.framing      = facts_q.layout.framing;
    route_o.udp_src_port = transport.udp.src_port;
    if (facts_q.layout.framing == FramingIpv4) begin
      route_o.src_gid       = {Ipv4GidPrefix, network.v4.header.src};
      route_o.dst_gid       = {Ipv4GidPrefix, network.v4.header.dst};
      route_o.traffic_class = network.v4.header.tos;
      route_o.flow_label    = '0;
      route_o.hop_limit     = network.v4.header.ttl;
    end else begin
      route_o.src_gid       = network.v6.src;
      route_o.dst_gid       = network.v6.dst;
      route_o.traffic_class = network.v6.traffic_class;
      route_o.flow_label    = network.v6.flow_label;
      route_o.hop_limit     = network.v6.hop_limit;
    end
  end

  assign extension_o = transport.extension;
  assign bth_o = '{
    opcode:    transport.bth.opcode,
    solicited: transport.bth.solicited,
    mig_req:   transport.bth.mig_req,
    pkey:      transport.bth.pkey,
    fecn:      transport.bth.fecn,
    becn:      transport.bth.becn,
    dest_qp:   transport.bth.dest_qp,
    ack_req:   transport.bth.ack_req,
    psn:       transport.bth.psn
  };

  always_comb begin
    case (extension_shape(transport.bth.opcode))
      ShapeRethImmediate: immediate_o = transport.extension[RethImmediateMsb-:32];
      ShapeDethImmediate: immediate_o = transport.extension[DethImmediateMsb-:32];
      default:            immediate_o = transport.extension[LoneImmediateMsb-:32];
    endcase
  end
endmodule
