// Runs the ICRC over the beats of an Ethernet frame. Latency 3 enabled cycles, one beat per cycle.
//
// Lanes outside cover_i count as zero bytes. So after a packet that stops n bytes short of the end
// of its last beat, state_o is the CRC register as it stands n - 2 zero bytes later. RoCE packets
// end two bytes into a 32-bit word, which leaves a whole number of words to take back.
// layout_i must be right for every beat that holds a byte which depends on it.
module gw_icrc import gw_roce_pkg::*, gw_frame_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Lanes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             enable_i,
  input  logic             valid_i,
  input  logic [DataW-1:0] data_i,
  input  logic [Lanes-1:0] cover_i,
  input  logic             last_i,
  input  layout_t          layout_i,
  output logic [31:0]      state_o
);
  localparam int unsigned HeaderBeats = HeaderRoom / Lanes;
  localparam int unsigned BeatW       = $clog2(HeaderBeats) + 1;

  typedef logic [HeaderRoom-1:0] bytes_t;  // one bit for each byte of the headers

  // The fields that switches may change count as ones. Offsets are from the IP header or GRH.
  localparam bytes_t Ipv4Tos = 'h2, Ipv4Ttl = 'h100, Ipv4Checksum = 'hC00;
  localparam bytes_t Ipv6ClassAndLabel = 'hE, Ipv6HopLimit = 'h80;
  localparam bytes_t UdpChecksum = 'hC0, BthCongestion = 'h10;
  localparam bytes_t Ipv4Variant = Ipv4Tos | Ipv4Ttl | Ipv4Checksum | UdpChecksum << Ipv4Bytes
                                   | BthCongestion << network_bytes(FramingIpv4);
  localparam bytes_t Ipv6Variant = Ipv6ClassAndLabel | Ipv6HopLimit | UdpChecksum << Ipv6Bytes
                                   | BthCongestion << network_bytes(FramingIpv6);
  localparam bytes_t GrhVariant  = Ipv6ClassAndLabel | Ipv6HopLimit
                                   | BthCongestion << network_bytes(FramingGrh);

  // The ICRC starts from all ones and takes eight 0xFF bytes. A cleared register that takes four
  // is in the same state. So four replace the end of the Ethernet header, and zeros the rest.
  localparam offset_t SeedBytes = 4;
  localparam bytes_t  Seed      = 'hF;

  function automatic bytes_t from_frame_start(bytes_t from_network, logic has_vlan);
    return has_vlan ? from_network << network_offset(1'b1) : from_network << network_offset(1'b0);
  endfunction

  logic [BeatW-1:0] beat_q;  // stops once past the headers
  bytes_t           variant, ones, class_nibble, ethernet;
  logic [Lanes-1:0] lane_ones, lane_nibble, lane_ethernet;
  logic [DataW-1:0] masked;

  function automatic logic [Lanes-1:0] lanes_of(bytes_t bytes, logic [BeatW-1:0] beat);
    return beat[BeatW-1] ? '0 : bytes[Lanes*beat[BeatW-2:0]+:Lanes];
  endfunction

  always_comb begin
    case (layout_i.framing)
      FramingIpv4: variant = Ipv4Variant;
      FramingIpv6: variant = Ipv6Variant;
      default:     variant = GrhVariant;
    endcase
    ones = from_frame_start(variant << SeedBytes | Seed, layout_i.has_vlan) >> SeedBytes;
    // The traffic class begins in the low half of the byte that holds the IP version.
    class_nibble = from_frame_start(bytes_t'(layout_i.framing != FramingIpv4), layout_i.has_vlan);
    ethernet     = ~from_frame_start('1, layout_i.has_vlan);
  end

  assign lane_ones     = lanes_of(ones, beat_q);
  assign lane_nibble   = lanes_of(class_nibble, beat_q);
  assign lane_ethernet = lanes_of(ethernet, beat_q);

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      masked[8*i+:8] = cover_i[i] && !lane_ethernet[i] ? data_i[8*i+:8] : 8'h00;
      masked[8*i+:8] |= {{4{lane_ones[i]}}, {4{lane_ones[i] || lane_nibble[i]}}};
    end
  end

  logic [1:0]       valid_q, first_q;
  logic [DataW-1:0] masked_q;
  logic [31:0]      share, share_q, carried;

  gw_crc32_map #(.InW(DataW), .Steps(DataW - 16)) u_share (.bits_i(masked_q), .crc_o(share));
  gw_crc32_map #(.InW(32), .Steps(DataW)) u_carry (.bits_i(state_o), .crc_o(carried));

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      beat_q  <= '0;
      valid_q <= '0;
    end else if (enable_i) begin
      valid_q <= {valid_q[0], valid_i};
      if (valid_i && last_i) beat_q <= '0;
      else if (valid_i && !beat_q[BeatW-1]) beat_q <= beat_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      first_q  <= {first_q[0], beat_q == '0};
      masked_q <= masked;
      share_q  <= share;
      if (valid_q[1]) state_o <= first_q[1] ? share_q : share_q ^ carried;
    end
  end
endmodule
