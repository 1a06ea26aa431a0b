// Finds a received frame's layout and lengths, in time for the beats that depend on them.
// Latency 2, one beat per cycle, no stall.
//
// facts_o is whole on a frame's last beat. Before that, each part of it is right from the beat that
// holds the bytes which decide it.
module gw_rx_framer import gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned MaxMtu      = 4096,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned HeaderBeatW = $clog2(HeaderRoom / Lanes)
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   valid_i,
  input  logic [DataW-1:0]       data_i,
  input  logic [Lanes-1:0]       keep_i,
  input  logic                   last_i,
  input  logic                   damaged_i,
  output logic                   valid_o,
  output logic [DataW-1:0]       data_o,
  output logic                   last_o,
  output logic                   in_headers_o,    // the beat is within HeaderRoom,
  output logic [HeaderBeatW-1:0] beat_o,          // and this is its number
  output logic [Lanes-1:0]       before_icrc_o,   // lanes, going by the IP length
  output logic [Lanes-1:0]       through_icrc_o,
  output frame_facts_t           facts_o
);
  localparam int unsigned LaneW = $clog2(Lanes);
  localparam int unsigned BeatW = $clog2((MaxMtu + HeaderRoom) / Lanes + 2);
  typedef logic [BeatW-1:0] beat_t;  // saturates beyond the longest legal frame

  // From the EtherType on. A tag moves all of it down by two halfwords.
  typedef struct packed {
    logic [15:0] ether_type;
    logic [15:0] ip_version;
    logic [15:0] ipv4_length;
    logic [15:0] ipv6_length;
  } lead_t;

  localparam offset_t     TypeOffset = 2 * MacBytes;
  localparam int unsigned PeekBytes  = int'(VlanBytes) + $bits(lead_t) / 8;
  localparam beat_t       LengthBeat = beat_t'((int'(TypeOffset) + PeekBytes - 1) / Lanes);

  function automatic logic within_headers(beat_t beat);
    return beat >> HeaderBeatW == '0;
  endfunction

  // Stage 1: number the beats, and hold the bytes that tell the layout.
  beat_t                  next_beat_q, beat_q;
  logic                   valid_q, last_q, damaged_q;
  logic [DataW-1:0]       data_q;
  logic [Lanes-1:0]       keep_q;
  logic [8*PeekBytes-1:0] peek;

  always_ff @(posedge clk_i) begin
    valid_q <= !rst_i && valid_i;
    if (rst_i || (valid_i && last_i)) next_beat_q <= '0;
    else if (valid_i && next_beat_q != '1) next_beat_q <= next_beat_q + 1'b1;
    if (valid_i) begin
      beat_q    <= next_beat_q;
      data_q    <= data_i;
      keep_q    <= keep_i;
      last_q    <= last_i;
      damaged_q <= damaged_i && last_i;
    end
  end

  gw_field_capture #(.DataW(DataW), .Bytes(PeekBytes)) u_peek (
    .clk_i, .data_i,
    .valid_i     (valid_i && within_headers(next_beat_q)),
    .beat_i      (next_beat_q[HeaderBeatW-1:0]),
    .start_word_i(word_of(TypeOffset)),
    .field_o     (peek)
  );

  // Stage 2: decode them.
  /* verilator lint_off UNUSEDSIGNAL */  // gw_rx_checks looks at the IP version
  lead_t lead, untagged;
  /* verilator lint_on UNUSEDSIGNAL */
  layout_t          layout;
  frame_length_t    ip_length, icrc_start_q;
  offset_t          uncounted;  // bytes before those that the IP length counts
  logic [Lanes-1:0] final_lane;
  logic [LaneW:0]   kept;
  logic             hole;
  beat_t            out_beat_q;

  assign untagged        = peek[8*PeekBytes-1-:$bits(lead_t)];
  assign layout.has_vlan = untagged.ether_type == EtherTypeVlan;
  assign lead            = layout.has_vlan ? peek[$bits(lead_t)-1:0] : untagged;

  always_comb begin
    case (lead.ether_type)
      EtherTypeIpv4: layout.framing = FramingIpv4;
      EtherTypeIpv6: layout.framing = FramingIpv6;
      default:       layout.framing = FramingGrh;
    endcase
  end

  always_comb begin
    uncounted = network_offset(layout.has_vlan);
    ip_length = frame_length_t'(lead.ipv4_length);
    if (layout.framing != FramingIpv4) begin
      uncounted += Ipv6Bytes;
      ip_length = frame_length_t'(lead.ipv6_length);
    end
  end

  // Only a last beat may be short, and only at its end.
  assign hole       = last_q ? ((keep_q >> 1) & ~keep_q) != '0 : keep_q != '1;
  assign final_lane = keep_q & ~(keep_q >> 1);

  always_comb begin
    kept = '0;
    for (int i = 0; i < Lanes; i++) begin
      if (final_lane[i]) kept |= (LaneW + 1)'(i + 1);
    end
  end

  always_ff @(posedge clk_i) begin
    valid_o <= !rst_i && valid_q;
    if (valid_q) begin
      data_o             <= data_q;
      last_o             <= last_q;
      out_beat_q         <= beat_q;
      icrc_start_q       <= ip_length + frame_length_t'(offset_t'(uncounted - IcrcBytes));
      facts_o.packet_end <= ip_length + frame_length_t'(uncounted);
      facts_o.layout     <= layout;
      facts_o.known_type <= layout.framing != FramingGrh || lead.ether_type == EtherTypeRoceV1;
      facts_o.length     <= (frame_length_t'(beat_q) << LaneW) + frame_length_t'(kept);
      facts_o.damaged    <= damaged_q || hole || (beat_q != '0 && facts_o.damaged);
    end
  end

  // Until the IP length has passed, the packet cannot have ended.
  function automatic logic [Lanes-1:0] lanes_before(frame_length_t position, beat_t beat);
    if (int'(beat) < int'(LengthBeat) || frame_length_t'(beat) < position >> LaneW) return '1;
    if (frame_length_t'(beat) > position >> LaneW) return '0;
    return ~({Lanes{1'b1}} << position[LaneW-1:0]);
  endfunction

  assign in_headers_o   = within_headers(out_beat_q);
  assign beat_o         = out_beat_q[HeaderBeatW-1:0];
  assign before_icrc_o  = lanes_before(icrc_start_q, out_beat_q);
  assign through_icrc_o = lanes_before(facts_o.packet_end, out_beat_q);
endmodule
