// Watches a stream, and finds each frame's length, its queue, and where an ECN mark would go.
// The outputs describe the frame up to the last beat taken, from one cycle later.
module gw_switch_classifier
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Ports = 4,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  write_t                     write_i,
  input  link_settings_t [Ports-1:0] links_i,
  input  logic                       take_i,
  input  logic [DataW-1:0]           data_i,
  input  logic [Bytes-1:0]           keep_i,
  input  logic                       last_i,
  input  port_t                      port_i,
  output pause_frame_t               head_o,    // beyond the length it is left from earlier frames
  output pos_t                       length_o,  // it saturates
  output queue_t                     queue_o,
  output ecn_site_t                  site_o
);
  localparam int unsigned HeadW = $bits(pause_frame_t);
  localparam int unsigned PortW = $clog2(Ports);
  localparam int unsigned IpStartW = 48;  // as far as IPv6's length

  logic [$bits(pos_t)-$clog2(Bytes)-1:0] index_q;
  logic [PortW-1:0] port_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || (take_i && last_i)) index_q <= '0;
    else if (take_i && index_q != '1) index_q <= index_q + 1'b1;

    if (take_i) begin
      port_q   <= port_i[PortW-1:0];
      length_o <= index_q == '1 ? '1
          : pos_t'(index_q) * pos_t'(Bytes) + pos_t'(last_i ? $countones(keep_i) : Bytes);
      for (int unsigned i = 0; i < HeadW / 8; i++) begin
        if (32'(index_q) == i / Bytes) head_o[HeadW-1-8*i-:8] <= data_i[8*(i%Bytes)+:8];
      end
    end
  end

  // ---- The headers

  logic [1:0] tags;
  word_t ether_type;
  logic [IpStartW-1:0] ip;
  pos_t body_length;
  link_t link;

  assign link = head_o[HeadW-1-:$bits(link_t)];

  always_comb begin
    tags = '0;
    {ether_type, ip} = head_o[HeadW-1-8*(EthBytes-2)-:16+IpStartW];
    for (int unsigned i = 1; i <= MaxTags; i++) begin
      if (ether_type inside {TypeCustomerTag, TypeServiceTag} && length_o >= link_length(2'(i)))
      begin
        tags = 2'(i);
        {ether_type, ip} = head_o[HeadW-1-8*(EthBytes-2+TagBytes*i)-:16+IpStartW];
      end
    end
  end

  ipv4_t ipv4;
  ipv6_t ipv6;
  logic [7:0] traffic_class;
  logic is_ipv6, has_dscp, whole_ipv4, whole_ipv6;

  assign ipv4          = {ip, ($bits(ipv4_t) - IpStartW)'(0)};
  assign ipv6          = {ip, ($bits(ipv6_t) - IpStartW)'(0)};
  assign body_length   = length_o - link_length(tags);
  assign is_ipv6       = ether_type == TypeIpv6;
  assign traffic_class = is_ipv6 ? ipv6.traffic_class : ipv4.tos;
  assign has_dscp = (is_ipv6 || ether_type == TypeIpv4) && length_o >= link_length(tags) + 14'd2;

  assign whole_ipv4 = ipv4.version == 4'd4 && ipv4.ihl >= 4'(Ipv4Bytes / 4)
      && word_t'({ipv4.ihl, 2'b00}) <= ipv4.total_length
      && ipv4.total_length <= word_t'(body_length);
  assign whole_ipv6 = ipv6.version == 4'd6
      && 17'(ipv6.payload_length) + 17'(Ipv6Bytes) <= 17'(body_length);

  assign site_o = '{
    capable: has_dscp && (is_ipv6 ? whole_ipv6 : whole_ipv4)
        && traffic_class[1:0] inside {EcnEct0, EcnEct1},
    ect1: traffic_class[1:0] == EcnEct1,
    ipv6: is_ipv6,
    tags: tags
  };

  // ---- The priority

  typedef prio_t [7:0] row_t;
  row_t row;

  gw_switch_table #(.T(row_t), .Depth(Ports * 8)) u_dscps (
    .clk_i,
    .write_i      (write_i.dscps),
    .write_index_i(queue_t'(write_i.index)),
    .value_i      (row_t'(write_i.word)),
    .index_i      ({4'(port_q), traffic_class[7:5]}),
    .value_o      (row)
  );

  always_comb begin
    queue_o.port = 4'(port_q);
    if (tags != '0 && (links_i[port_q].trusts_pcp || !has_dscp)) queue_o.prio = link.tci0[15:13];
    else queue_o.prio = has_dscp ? row[traffic_class[4:2]] : '0;
  end
endmodule
