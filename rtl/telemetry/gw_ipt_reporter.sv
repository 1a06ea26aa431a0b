// Wraps the probes whose traces have ended in Ethernet, IP, GRE and the IPT shim, and numbers them.
//
// Latency 2. Its headers take their own cycles, and the probe then one for each beat. The route,
// the node and the probe's length are read while the headers are sent.
module gw_ipt_reporter import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*; #(
  parameter  int unsigned DataW = 64,
  parameter  type         UserT = logic,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  ipt_route_t       route_i,
  input  logic [31:0]      node_i,

  input  logic             probe_valid_i,
  output logic             probe_ready_o,
  input  logic [DataW-1:0] probe_data_i,
  input  logic [Bytes-1:0] probe_keep_i,
  input  logic             probe_last_i,
  input  pos_t             probe_length_i,  // this and the user value hold for the frame
  input  UserT             probe_user_i,

  output logic             report_valid_o,
  input  logic             report_ready_i,
  output logic [DataW-1:0] report_data_o,
  output logic [Bytes-1:0] report_keep_o,
  output logic             report_last_o,
  output UserT             report_user_o
);
  localparam int unsigned LaneW = $clog2(Bytes);
  localparam word_t DontFragment = 16'h4000;
  localparam logic [7:0] ShimVersion = 8'd1;

  typedef struct packed {
    word_t       gre_flags;
    word_t       gre_protocol;
    logic [23:0] signature;
    logic [7:0]  version;
    logic [31:0] node;
    logic [31:0] sequence_number;
  } envelope_t;

  localparam int unsigned EnvelopeBytes = $bits(envelope_t) / 8;
  localparam int unsigned MostBytes = EthBytes + TagBytes + Ipv6Bytes + EnvelopeBytes;
  localparam int unsigned MostBeats = (MostBytes + Bytes - 1) / Bytes;

  // ---- The headers

  logic [31:0] sequence_q;
  envelope_t envelope;
  ipv4_t ipv4;
  ipv6_t ipv6;
  word_t gre_length;

  assign gre_length = word_t'(EnvelopeBytes) + word_t'(probe_length_i);

  assign envelope = '{
    gre_flags: '0,
    gre_protocol: route_i.gre_protocol,
    signature: "IPT",
    version: ShimVersion,
    node: node_i,
    sequence_number: sequence_q
  };

  assign ipv6 = '{
    version: 4'd6,
    traffic_class: {route_i.dscp, EcnNotEct},
    flow_label: '0,
    payload_length: gre_length,
    next_header: ProtoGre,
    hop_limit: route_i.ttl,
    src: route_i.src_ip,
    dst: route_i.dst_ip
  };

  always_comb begin
    logic [31:0] sum;
    ipv4 = '{
      version: 4'd4,
      ihl: 4'(Ipv4Bytes / 4),
      tos: {route_i.dscp, EcnNotEct},
      total_length: word_t'(Ipv4Bytes) + gre_length,
      identification: '0,
      fragment: DontFragment,
      ttl: route_i.ttl,
      protocol: ProtoGre,
      checksum: '0,
      src: route_i.src_ip[31:0],
      dst: route_i.dst_ip[31:0]
    };
    sum = '0;
    for (int unsigned i = 0; i < Ipv4Bytes / 2; i++) sum += 32'(ipv4[16*i+:16]);
    ipv4.checksum = ~fold_sum(sum);
  end

  logic [8*(2+Ipv6Bytes+EnvelopeBytes)-1:0] from_type;
  logic [MostBytes-1:0][7:0] headers;  // the first byte at the top
  logic [MostBeats-1:0][Bytes-1:0][7:0] header_beats;
  pos_t header_bytes;

  always_comb begin
    if (route_i.is_ipv6) from_type = {TypeIpv6, ipv6, envelope};
    else from_type = {TypeIpv4, ipv4, envelope, (8 * (Ipv6Bytes - Ipv4Bytes))'(0)};
    headers = {route_i.dst_mac, route_i.src_mac, from_type, (8 * TagBytes)'(0)};
    if (route_i.has_tag) begin
      headers = {
        route_i.dst_mac, route_i.src_mac, route_i.tag_type, route_i.tag_control, from_type
      };
    end
    header_bytes = link_length(2'(route_i.has_tag)) + pos_t'(EnvelopeBytes)
        + pos_t'(route_i.is_ipv6 ? Ipv6Bytes : Ipv4Bytes);
    header_beats = '0;
    for (int unsigned i = 0; i < MostBytes; i++) begin
      header_beats[i/Bytes][i%Bytes] = headers[MostBytes-1-i];
    end
  end

  // ---- The report

  logic [3:0] index_q;
  logic in_probe_q, chunk_ready, ends_headers;
  logic [DataW-1:0] header_beat;
  logic [LaneW:0] header_to;
  pos_t bytes_left;

  assign bytes_left    = header_bytes - pos_t'(index_q) * pos_t'(Bytes);
  assign ends_headers  = bytes_left <= pos_t'(Bytes) || 32'(index_q) == MostBeats - 1;
  assign header_to     = (LaneW + 1)'(bytes_left < pos_t'(Bytes) ? bytes_left : pos_t'(Bytes));
  assign header_beat   = header_beats[index_q[$clog2(MostBeats)-1:0]];
  assign probe_ready_o = in_probe_q && chunk_ready;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {index_q, in_probe_q, sequence_q} <= '0;
    end else if (probe_valid_i && chunk_ready && !in_probe_q) begin
      index_q    <= ends_headers ? '0 : index_q + 1'b1;
      in_probe_q <= ends_headers;
    end else if (probe_valid_i && probe_ready_o && probe_last_i) begin
      in_probe_q <= 1'b0;
      sequence_q <= sequence_q + 1'b1;
    end
  end

  gw_byte_packer #(.DataW(DataW), .UserT(UserT)) u_packer (
    .clk_i, .rst_i,
    .in_valid_i     (probe_valid_i),
    .in_ready_o     (chunk_ready),
    .in_data_i      (in_probe_q ? probe_data_i : header_beat),
    .in_from_i      ('0),
    .in_to_i        (in_probe_q ? (LaneW + 1)'($countones(probe_keep_i)) : header_to),
    .in_last_i      (in_probe_q && probe_last_i),
    .in_first_lane_i('0),
    .in_user_i      (probe_user_i),
    .out_valid_o    (report_valid_o),
    .out_ready_i    (report_ready_i),
    .out_data_o     (report_data_o),
    .out_keep_o     (report_keep_o),
    .out_last_o     (report_last_o),
    .out_user_o     (report_user_o)
  );
endmodule
