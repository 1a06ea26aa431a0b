// Turns a transmit descriptor into the chunks of its headers, Ethernet through the last extension.
//
// A descriptor is taken in its second cycle, which gives the lengths and the IPv4 checksum time to
// settle. A discard gives one empty chunk. Latency 2, one chunk per cycle.
module gw_tx_header import gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Lanes = DataW / 8,
  localparam int unsigned LaneW = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             tx_valid_i,
  output logic             tx_ready_o,
  input  tx_desc_t         tx_desc_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [LaneW-1:0] out_from_o,
  output logic [LaneW:0]   out_to_o,
  output logic             out_last_o,
  output tx_plan_t         out_plan_o
);
  // The headers are laid out in an image with the BTH at a fixed place, so that they form one span
  // whatever their sizes. At this place, IPv4 headers up to an AETH share one 64-byte beat.
  localparam int unsigned BthPlace   = 112;
  localparam int unsigned ImageBytes = 256;
  localparam int unsigned BeatW      = $clog2(ImageBytes) - LaneW;
  localparam int unsigned LeadW      = 8 * BthPlace;
  localparam int unsigned LinkW      = 8 * (2 * int'(MacBytes) + int'(VlanBytes));

  typedef logic [$clog2(ImageBytes)-1:0] place_t;
  typedef logic [PayloadLengthW-1:0]     length_t;

  typedef struct packed {
    tx_desc_t         desc;
    extension_shape_e shape;
    length_t          ip_length;   // as the IP header or GRH gives it
    length_t          udp_length;
    logic [16:0]      ipv4_sum;    // of the header without its checksum, one carry still unfolded
  } job_t;

  function automatic logic [1:0] pad_for(payload_length_t length);
    return 2'(-length);
  endfunction

  // A CNP's 16 reserved bytes leave as an extension of that size, so that they need no gather.
  function automatic extension_shape_e sent_shape(logic [7:0] opcode);
    return opcode == OpcodeCnp ? ShapeReth : extension_shape(opcode);
  endfunction

  // All but the length and the checksum.
  /* verilator lint_off UNUSEDSIGNAL */  // IPv4 needs only a part of a route
  function automatic ipv4_header_t ipv4_header(route_t from);
    return '{
      version:       4,
      header_words:  Ipv4PlainWords,
      tos:           from.traffic_class,
      dont_fragment: 1'b1,
      ttl:           from.hop_limit,
      protocol:      NextHeaderUdp,
      src:           from.src_gid[31:0],
      dst:           from.dst_gid[31:0],
      default:       '0
    };
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  // First cycle
  layout_t          layout_in;
  ipv4_header_t     fixed_ipv4;
  logic [18:0]      fixed_sum, fixed_sum_q;
  extension_shape_e shape_q;
  length_t          padded_q;
  logic             settled_q, walker_ready;

  assign layout_in  = {tx_desc_i.packet.route.has_vlan, tx_desc_i.packet.route.framing};
  assign fixed_ipv4 = ipv4_header(tx_desc_i.packet.route);
  assign tx_ready_o = settled_q && walker_ready;

  always_comb begin
    fixed_sum = '0;
    for (int i = 0; i < $bits(ipv4_header_t) / 16; i++) fixed_sum += 19'(fixed_ipv4[16*i+:16]);
  end

  always_ff @(posedge clk_i) begin
    settled_q   <= !rst_i && tx_valid_i && !tx_ready_o;
    fixed_sum_q <= fixed_sum;
    shape_q     <= sent_shape(tx_desc_i.packet.bth.opcode);
    padded_q    <= (tx_desc_i.packet.payload_length + length_t'(3)) & ~length_t'(3);
  end

  // Second cycle
  job_t             job_in, job;
  offset_t          lead_bytes, transport_bytes, counted_bytes;
  logic [BeatW-1:0] beat;

  assign lead_bytes      = bth_offset(layout_in);
  assign transport_bytes = transport_header_bytes(shape_q);

  always_comb begin
    case (layout_in.framing)
      FramingIpv4: counted_bytes = transport_bytes + IcrcBytes + UdpBytes + Ipv4Bytes;
      FramingIpv6: counted_bytes = transport_bytes + IcrcBytes + UdpBytes;
      default:     counted_bytes = transport_bytes + IcrcBytes;
    endcase
    job_in.desc       = tx_desc_i;
    job_in.shape      = shape_q;
    job_in.ip_length  = padded_q + length_t'(counted_bytes);
    job_in.udp_length = padded_q + length_t'(offset_t'(transport_bytes + IcrcBytes + UdpBytes));
    job_in.ipv4_sum   = 17'(fixed_sum_q[15:0]) + 17'(fixed_sum_q[18:16]) + 17'(job_in.ip_length);
  end

  gw_span_walker #(
    .BlockBytes(Lanes), .BlockW(BeatW), .LengthW($bits(offset_t)), .UserT(job_t)
  ) u_walker (
    .clk_i, .rst_i, .out_valid_o, .out_ready_i, .out_from_o, .out_to_o, .out_last_o,
    .in_valid_i (settled_q),
    .in_ready_o (walker_ready),
    .in_start_i (place_t'(BthPlace) - place_t'(lead_bytes)),
    .in_length_i(tx_desc_i.discard ? '0 : lead_bytes + transport_bytes),
    .in_user_i  (job_in),
    .out_block_o(beat),
    .out_user_o (job)
  );

  // The image, first byte most significant
  packet_t      packet;
  route_t       route;
  ipv4_header_t ipv4;
  ipv6_header_t ipv6;
  udp_header_t  udp;
  bth_header_t  bth;
  extension_t   extension;

  assign packet = job.desc.packet;
  assign route  = packet.route;

  assign udp = '{
    src_port: route.udp_src_port,
    dst_port: UdpPortRoceV2,
    length:   16'(job.udp_length),
    checksum: '0
  };
  assign ipv6 = '{
    version:        6,
    traffic_class:  route.traffic_class,
    flow_label:     route.flow_label,
    payload_length: 16'(job.ip_length),
    next_header:    route.framing == FramingGrh ? NextHeaderBth : NextHeaderUdp,
    hop_limit:      route.hop_limit,
    src:            route.src_gid,
    dst:            route.dst_gid
  };
  assign bth = '{
    opcode:    packet.bth.opcode,
    solicited: packet.bth.solicited,
    mig_req:   packet.bth.mig_req,
    pad_count: pad_for(packet.payload_length),
    pkey:      packet.bth.pkey,
    fecn:      packet.bth.fecn,
    becn:      packet.bth.becn,
    dest_qp:   packet.bth.dest_qp,
    ack_req:   packet.bth.ack_req,
    psn:       packet.bth.psn,
    default:   '0
  };

  always_comb begin
    ipv4              = ipv4_header(route);
    ipv4.total_length = 16'(job.ip_length);
    ipv4.checksum     = ~(job.ipv4_sum[15:0] + 16'(job.ipv4_sum[16]));
  end

  always_comb begin
    extension = packet.extension;
    case (job.shape)
      ShapeImmediate:     extension[LoneImmediateMsb-:32] = packet.immediate;
      ShapeDethImmediate: extension[DethImmediateMsb-:32] = packet.immediate;
      ShapeRethImmediate: extension[RethImmediateMsb-:32] = packet.immediate;
      default: ;
    endcase
  end

  logic [LinkW-1:0]        link;  // what precedes the EtherType, aligned to its end
  logic [LeadW-1:0]        lead;
  logic [8*ImageBytes-1:0] image;
  logic [DataW-1:0]        window;

  always_comb begin
    link = LinkW'({route.dst_mac, route.src_mac});
    if (route.has_vlan) link = {route.dst_mac, route.src_mac, EtherTypeVlan, route.vlan_tci};
    case (route.framing)
      FramingIpv4: lead = LeadW'({link, EtherTypeIpv4, ipv4, udp});
      FramingIpv6: lead = LeadW'({link, EtherTypeIpv6, ipv6, udp});
      default:     lead = LeadW'({link, EtherTypeRoceV1, ipv6});
    endcase
    image = '0;
    image[$bits(image)-1-:LeadW+$bits(bth)+$bits(extension)] = {lead, bth, extension};
    window = image[{~beat, {$clog2(DataW){1'b0}}}+:DataW];
    for (int i = 0; i < Lanes; i++) out_data_o[8*i+:8] = window[8*(Lanes-1-i)+:8];
  end

  assign out_plan_o = '{
    layout:   '{has_vlan: route.has_vlan, framing: route.framing},
    gathered: job.desc.gathered,
    discard:  job.desc.discard,
    pad:      bth.pad_count
  };
endmodule
