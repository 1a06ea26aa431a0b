// Sums a TCP or UDP packet up to cut_at_i, so that a truncated clone can get a checksum of its own.
//
// sum_o covers the pseudo-header and the headers as they stand, checksum included. Taken as the
// change of the payload's sum, it makes the update in fixes_after give the right checksum for the
// clone, whatever the old one was. It is ready one cycle after the frame's last beat is taken.
module gw_ipt_cut_sum import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_edit_pkg::*; #(
  parameter int unsigned DataW = 64
) (
  input  logic             clk_i,
  input  logic             take_i,
  input  logic [DataW-1:0] data_i,
  input  pos_t             index_i,
  input  carrier_t         carrier_i,
  input  pos_t             cut_at_i,
  input  pos_t             skip_from_i,  // bytes that the clone will not have
  input  pos_t             skip_to_i,
  output word_t            sum_o
);
  logic [DataW/8-1:0] addresses, segment, skipped;
  logic [31:0] rest, rest_q;  // of the pseudo-header
  word_t bytes_sum;

  gw_flow_span #(.DataW(DataW)) u_addresses (
    .index_i,
    .from_i (carrier_i.network + pos_t'(carrier_i.is_ipv6 ? Ipv6AddressOffset : Ipv4AddressOffset)),
    .to_i   (carrier_i.network + pos_t'(carrier_i.is_ipv6 ? Ipv6Bytes : Ipv4Bytes)),
    .bytes_o(addresses)
  );

  gw_flow_span #(.DataW(DataW)) u_segment (
    .index_i,
    .from_i (carrier_i.transport),
    .to_i   (cut_at_i),
    .bytes_o(segment)
  );

  gw_flow_span #(.DataW(DataW)) u_skipped (
    .index_i,
    .from_i (skip_from_i),
    .to_i   (skip_to_i),
    .bytes_o(skipped)
  );

  gw_flow_sum #(.DataW(DataW)) u_sum (
    .clk_i, .take_i, .data_i,
    .first_i(index_i == '0),
    .bytes_i(addresses | (segment & ~skipped)),
    .sum_o  (bytes_sum)
  );

  always_comb begin
    rest = plus(segment_length(carrier_i)) + 32'(carrier_i.is_udp ? ProtoUdp : ProtoTcp);
    // The clone's UDP length follows from the IP length, even if the two disagreed.
    if (carrier_i.is_udp) rest += plus(segment_length(carrier_i)) + minus(carrier_i.udp_length);
  end

  always_ff @(posedge clk_i) begin
    if (take_i) rest_q <= rest;
  end

  assign sum_o = fold_sum(plus(bytes_sum) + rest_q);
endmodule
