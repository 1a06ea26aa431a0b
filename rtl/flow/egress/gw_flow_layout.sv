// Works out where the parts of a copy go, and the words of its tunnel header that the template
// cannot hold. Combinational.
module gw_flow_layout import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned Ports = 4
) (
  input  copy_t   copy_i,
  output layout_t layout_o
);
  typedef logic [5:0] place_t;  // in words

  localparam place_t Ipv4Length = 1, Ipv4Checksum = 5, Ipv6Length = 2;
  localparam place_t UdpLength = 2, UdpChecksum = 3, NvgreFlowId = 3;
  localparam place_t SttLength = 2, TcpChecksum = 8, SttTag = 13;
  localparam logic [1:0] DynamicPorts = 2'b11;

  frame_t   frame;
  verdict_t verdict;
  encap_t   encap;
  logic as_received, over_udp, is_stt, over_ip;

  assign frame       = copy_i.job.frame;
  assign verdict     = copy_i.job.verdict;
  assign encap       = verdict.encap;
  assign as_received = verdict.fate inside {FateUpcall, FateLacp};
  assign over_udp    = encap.kind inside {TunnelKindVxlan, TunnelKindGeneve};
  assign is_stt      = encap.kind == TunnelKindStt;
  assign over_ip     = over_udp || is_stt || encap.kind == TunnelKindNvgre;

  // ---- The tunnel header

  place_t ip, l4;
  word_t ip_length, l4_length, ecn, ip_checksum;
  patch_t [Patches-1:0] patches;

  assign ip          = place_t'(link_length(2'(encap.has_tag)) >> 1);
  assign l4          = ip + place_t'((encap.ipv6 ? Ipv6Bytes : Ipv4Bytes) / 2);
  assign ip_length   = word_t'(copy_i.length) - word_t'({ip, 1'b0});
  assign l4_length   = word_t'(copy_i.length) - word_t'({l4, 1'b0});
  assign ecn         = frame.outer.ipv4 || frame.outer.ipv6 ? word_t'(frame.outer.tos[1:0]) : '0;
  assign ip_checksum = ~fold_sum(32'(encap.ip_sum) + 32'(ip_length) + 32'(ecn));

  always_comb begin
    patches = '0;
    if (over_ip && encap.ipv6) begin
      patches[0] = '{ip, ecn << 4};
      patches[1] = '{ip + Ipv6Length, l4_length};
    end else if (over_ip) begin
      patches[0] = '{ip, ecn};
      patches[1] = '{ip + Ipv4Length, ip_length};
      patches[2] = '{ip + Ipv4Checksum, ip_checksum};
    end
    if (encap.entropy) begin
      if (over_udp || is_stt) patches[3] = '{l4, {DynamicPorts, frame.hash[13:0]}};
      else patches[3] = '{l4 + NvgreFlowId, word_t'(frame.hash[7:0])};
    end
    if (over_udp) patches[4] = '{l4 + UdpLength, l4_length};
    if (is_stt) patches[4] = '{l4 + SttLength, l4_length - word_t'(TcpBytes)};
    patches[5] = '{l4 + SttTag, copy_i.stt_tag};
  end

  // ---- The way out

  label_t label;

  always_comb begin
    label.to_software   = verdict.fate inside {FateUpcall, FateQueue};
    label.channel       = verdict.fate == FateLacp ? port_t'(Ports) : port_t'(verdict.target);
    label.summed        = is_stt || (over_udp && encap.ipv6);
    label.over_udp      = over_udp;
    label.checksum_word = l4 + (is_stt ? TcpChecksum : UdpChecksum);
    label.checksum      = l4_length + {8'd0, is_stt ? ProtoTcp : ProtoUdp};
    label.user = '{
      mark: frame.mark,
      queue_number: verdict.fate == FateQueue ? verdict.target : '0,
      reserved: '0,
      queued: verdict.fate == FateQueue,
      marked: frame.marked,
      ingress_port: 8'(frame.port)
    };
  end

  logic [6:0] body_start;

  assign body_start = encap.words + 7'(link_length(frame.outer.tags) >> 1);

  always_comb begin
    layout_o.link_start = encap.words;
    layout_o.body_start = body_start;
    layout_o.l4_start   = pos_t'(body_start) + frame.outer.ip_header_length / 2;
    layout_o.patches    = patches;
    layout_o.layer      = frame.outer;
    layout_o.label      = label;
    layout_o.sum_start  = pos_t'({ip, 1'b0})
        + pos_t'(encap.ipv6 ? Ipv6AddressOffset : Ipv4AddressOffset);
    layout_o.length     = copy_i.length;
    if (as_received) begin
      // The whole frame is the body, and nothing is laid over it.
      layout_o.body_start        = '0;
      layout_o.layer.body_offset = '0;
      layout_o.layer.ipv4        = 1'b0;
      layout_o.layer.ipv6        = 1'b0;
    end
  end
endmodule
