// Reads the headers of a frame for a guest, and verifies its TCP or UDP checksum.
//
// A beat is noted when it enters the intake's stage, and summed when it leaves. By then the fields
// that say what to sum have been noted. arrival_o describes the frame from the cycle after its last
// beat left until the next beat leaves.
module gw_virtio_inspect import gw_flow_wire_pkg::*, gw_virtio_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Lanes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             enter_i,
  input  length_t          enter_beat_i,
  input  logic [DataW-1:0] enter_data_i,
  input  logic             leave_i,
  input  length_t          leave_beat_i,
  input  logic [DataW-1:0] leave_data_i,
  input  arrival_t         known_i,  // vNIC, hint and the length up to the leaving beat
  output arrival_t         arrival_o
);
  localparam int unsigned NotedBytes = EthBytes + TagBytes + 10;  // through IPv4's protocol

  logic [NotedBytes-1:0][7:0] head_q;

  for (genvar i = 0; i < NotedBytes; i++) begin : gen_note
    always_ff @(posedge clk_i) begin
      if (enter_i && enter_beat_i == length_t'(i / Lanes)) begin
        head_q[i] <= enter_data_i[8*(i%Lanes)+:8];
      end
    end
  end

  logic [9:0][7:0] ip;
  logic [7:0] protocol;
  word_t outer_type, inner_type, payload_length;
  length_t ip_start, sum_from;
  logic [16:0] ip_end;
  logic has_tag, is_ipv4, is_ipv6, checkable;

  assign outer_type = {head_q[12], head_q[13]};
  assign has_tag    = outer_type == TypeCustomerTag;
  assign inner_type = has_tag ? {head_q[16], head_q[17]} : outer_type;
  assign ip         = has_tag ? head_q[EthBytes+TagBytes+:10] : head_q[EthBytes+:10];
  assign ip_start   = length_t'(has_tag ? EthBytes + TagBytes : EthBytes);
  assign is_ipv4    = inner_type == TypeIpv4 && ip[0] == 8'h45 && {ip[6][5:0], ip[7]} == '0
      && {ip[2], ip[3]} >= word_t'(Ipv4Bytes);
  assign is_ipv6    = inner_type == TypeIpv6 && ip[0][7:4] == 4'd6;

  // Without options the addresses lie right before the payload, so one span covers both.
  assign protocol       = is_ipv6 ? ip[6] : ip[9];
  assign payload_length = is_ipv6 ? {ip[4], ip[5]} : {ip[2], ip[3]} - word_t'(Ipv4Bytes);
  assign sum_from = ip_start + length_t'(is_ipv6 ? Ipv6AddressOffset : Ipv4AddressOffset);
  assign ip_end   = 17'(ip_start) + 17'(is_ipv6 ? Ipv6Bytes : Ipv4Bytes) + 17'(payload_length);
  assign checkable = (is_ipv4 || is_ipv6) && protocol inside {ProtoTcp, ProtoUdp}
      && payload_length >= word_t'(UdpBytes) && ip_end <= 17'(known_i.length);

  logic [Lanes-1:0] summed;
  logic [16:0] pseudo_q;
  word_t sum;
  arrival_t arrival_q;

  gw_flow_span #(.DataW(DataW)) u_span (
    .index_i(leave_beat_i), .from_i(sum_from), .to_i(length_t'(ip_end)), .bytes_o(summed)
  );

  gw_flow_sum #(.DataW(DataW)) u_sum (
    .clk_i,
    .take_i (leave_i),
    .first_i(leave_beat_i == '0),
    .data_i (leave_data_i),
    .bytes_i(summed),
    .sum_o  (sum)
  );

  always_ff @(posedge clk_i) begin
    if (leave_i) begin
      pseudo_q  <= 17'(payload_length) + 17'(protocol);
      arrival_q <= '{
        vnic: known_i.vnic, pair_hint: known_i.pair_hint, length: known_i.length,
        destination: head_q[5:0], has_tag: has_tag || outer_type == TypeServiceTag,
        has_customer_tag: has_tag, vlan: {head_q[14][3:0], head_q[15]}, checksum_valid: checkable
      };
    end
  end

  always_comb begin
    arrival_o = arrival_q;
    arrival_o.checksum_valid &= fold_sum(32'(sum) + 32'(pseudo_q)) == '1;
  end
endmodule
