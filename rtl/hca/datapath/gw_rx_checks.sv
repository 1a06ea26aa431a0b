// The checks on a received frame that need no context, in the order that docs/lockstep.md gives.
// Latency 2, one frame per cycle. icrc_good_i belongs to the frame at the output.
module gw_rx_checks import gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter int unsigned MaxMtu = 4096
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  logic            valid_i,
  input  frame_facts_t    facts_i,
  /* verilator lint_off UNUSEDSIGNAL */  // whole headers come in, and few fields are checked
  input  network_header_t network_i,
  input  udp_header_t     udp_i,
  input  bth_header_t     bth_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic            icrc_good_i,
  output logic            valid_o,
  output rx_verdict_e     verdict_o,
  output logic            has_vlan_o,
  output offset_t         payload_offset_o,
  output payload_length_t payload_length_o
);
  localparam int unsigned Ipv4Halfwords = $bits(ipv4_header_t) / 16;
  typedef logic [19:0] checksum_sum_t;  // ten 16-bit words with their carries

  function automatic logic shorter(frame_length_t length, offset_t needed);
    return length < frame_length_t'(HeaderRoom) && offset_t'(length) < needed;
  endfunction

  // Stage 1: is this RoCE at all?
  ipv4_header_t  ipv4;
  logic          is_ipv4, has_udp, right_version, carries_roce;
  offset_t       network_start, network_end, bth_start;
  rx_verdict_e   protocol_verdict;
  checksum_sum_t checksum_sum;

  assign ipv4          = network_i.v4.header;
  assign is_ipv4       = facts_i.layout.framing == FramingIpv4;
  assign has_udp       = facts_i.layout.framing != FramingGrh;
  assign network_start = network_offset(facts_i.layout.has_vlan);
  assign network_end   = network_start + (is_ipv4 ? Ipv4Bytes : Ipv6Bytes);
  assign bth_start     = bth_offset(facts_i.layout);
  assign right_version = ipv4.version == (is_ipv4 ? 4'd4 : 4'd6);

  always_comb begin
    if (is_ipv4) begin
      carries_roce = ipv4.header_words == Ipv4PlainWords && ipv4.protocol == NextHeaderUdp
                     && !ipv4.more_fragments && ipv4.fragment_offset == '0;
    end else begin
      carries_roce = network_i.v6.next_header == (has_udp ? NextHeaderUdp : NextHeaderBth);
    end
  end

  always_comb begin
    if (facts_i.damaged || shorter(facts_i.length, network_start)) protocol_verdict = RxMalformed;
    else if (!facts_i.known_type) protocol_verdict = RxNotRdma;
    else if (shorter(facts_i.length, network_end) || !right_version) protocol_verdict = RxMalformed;
    else if (!carries_roce) protocol_verdict = RxNotRdma;
    else if (shorter(facts_i.length, bth_start)) protocol_verdict = RxMalformed;
    else if (has_udp && udp_i.dst_port != UdpPortRoceV2) protocol_verdict = RxNotRdma;
    else protocol_verdict = RxGood;
  end

  always_comb begin
    checksum_sum = '0;
    for (int i = 0; i < Ipv4Halfwords; i++) checksum_sum += checksum_sum_t'(ipv4[16*i+:16]);
  end

  logic          valid_q, is_ipv4_q, has_vlan_q, ill_formed_q;
  rx_verdict_e   protocol_verdict_q;
  checksum_sum_t checksum_sum_q;
  frame_length_t packet_end_q;
  offset_t       payload_offset_q;
  logic [1:0]    pad_q;
  logic          udp_agrees, overruns, oversized, whole_words;
  frame_length_t udp_start;

  assign udp_start   = frame_length_t'(offset_t'(bth_start - UdpBytes));
  assign udp_agrees  = udp_start + frame_length_t'(udp_i.length) == facts_i.packet_end;
  assign overruns    = facts_i.packet_end > facts_i.length;
  assign oversized   = facts_i.length > frame_length_t'(MaxMtu + HeaderRoom);
  assign whole_words = facts_i.packet_end[1:0] == bth_start[1:0];

  always_ff @(posedge clk_i) begin
    valid_q            <= !rst_i && valid_i;
    protocol_verdict_q <= protocol_verdict;
    is_ipv4_q          <= is_ipv4;
    has_vlan_q         <= facts_i.layout.has_vlan;
    checksum_sum_q     <= checksum_sum;
    packet_end_q       <= facts_i.packet_end;
    payload_offset_q   <= bth_start + transport_header_bytes(extension_shape(bth_i.opcode));
    pad_q              <= bth_i.pad_count;
    ill_formed_q       <= overruns || oversized || !whole_words || (has_udp && !udp_agrees)
                          || bth_i.version != '0;
  end

  // Stage 2: the checksum and the payload's length.
  offset_t       overhead;
  frame_length_t payload_length;  // wraps to a huge value when the packet is too short
  logic          checksum_good, malformed;
  rx_verdict_e   header_verdict_q;

  assign overhead       = payload_offset_q + offset_t'(pad_q) + IcrcBytes;
  assign payload_length = packet_end_q - frame_length_t'(overhead);
  // Folding the carries back in must give all ones, so they must be the low half's complement.
  assign checksum_good  = checksum_sum_q[15:0] == ~16'(checksum_sum_q >> 16);
  assign malformed      = ill_formed_q || (is_ipv4_q && !checksum_good)
                          || payload_length > frame_length_t'(MaxMtu);

  always_ff @(posedge clk_i) begin
    valid_o          <= !rst_i && valid_q;
    header_verdict_q <= protocol_verdict_q;
    has_vlan_o       <= has_vlan_q;
    payload_offset_o <= payload_offset_q;
    payload_length_o <= payload_length_t'(payload_length);
    if (protocol_verdict_q == RxGood && malformed) header_verdict_q <= RxMalformed;
  end

  assign verdict_o = header_verdict_q == RxGood && !icrc_good_i ? RxBadIcrc : header_verdict_q;
endmodule
