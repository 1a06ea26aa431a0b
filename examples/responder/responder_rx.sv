// Stores one frame, and offers it as a request if it is sound and belongs to the connection.
// It takes no further frame until `request_done_i`. The stored bytes are read with a cycle's delay.
module responder_rx import responder_pkg::*; (
  input  logic                  clk_i,
  input  logic                  rst_i,
  input  bug_e                  bug_i,
  input  logic [47:0]           local_mac_i,
  input  logic [31:0]           local_ip_i,
  input  logic [31:0]           remote_ip_i,
  input  logic [23:0]           local_qpn_i,

  input  logic [7:0]            data_i,
  input  logic                  last_i,
  input  logic                  valid_i,
  output logic                  ready_o,

  output request_t              request_o,
  output logic                  request_valid_o,
  input  logic                  request_done_i,
  input  logic [FrameAddrW-1:0] read_position_i,
  output logic [7:0]            read_data_o
);
  logic [7:0]           frame [FrameBytes];
  logic [8*RethEnd-1:0] front_q;
  logic [15:0]          count_q;
  logic [31:0]          crc_q;
  logic                 full_q;

  // A receiver ignores several fields.
  /* verilator lint_off UNUSEDSIGNAL */
  headers_t headers;
  /* verilator lint_on UNUSEDSIGNAL */
  reth_t       reth;
  logic [15:0] icrc_end, pad_end, payload_start, payload_end;
  logic        has_reth, in_icrc, is_sound, is_ours, is_request;

  assign {headers, reth} = front_q;
  assign has_reth      = headers.bth.opcode inside {WriteFirst, WriteOnly, ReadRequest};
  assign icrc_end      = IpStart + headers.ip.length;
  assign pad_end       = icrc_end - IcrcSize;
  assign payload_end   = pad_end - 16'(headers.bth.pad);
  assign payload_start = has_reth ? RethEnd : HeadersEnd;

  always_comb begin
    // The lengths are this frame's only once its headers are in.
    if (count_q < HeadersEnd) in_icrc = count_q >= IpStart;
    else if (count_q >= payload_end && count_q < pad_end) in_icrc = bug_i != BugIcrcSkipsPad;
    else in_icrc = count_q < icrc_end;
  end

  assign is_sound = headers.ethernet.ethertype == EtherTypeIpv4
                 && headers.ip.version_and_size == PlainIpv4
                 && (headers.ip.fragment & ~DontFragment) == '0
                 && headers.ip.protocol == ProtocolUdp && ip_checksum(headers.ip) == '0
                 && headers.udp.dst_port == RocePort && headers.bth.version == '0
                 && headers.udp.length == icrc_end - UdpStart
                 && count_q < 16'(FrameBytes) && count_q >= icrc_end
                 && icrc_end >= payload_start + 16'(headers.bth.pad) + IcrcSize
                 && crc_q == CrcMagic;
  assign is_ours = headers.ethernet.dst == local_mac_i && headers.ip.dst == local_ip_i
                && headers.ip.src == remote_ip_i && headers.bth.qpn == local_qpn_i
                && &headers.bth.pkey[14:0];
  assign is_request = headers.bth.opcode <= LastRcOpcode
                   && !(headers.bth.opcode inside {[ReadFirst:AtomicAcknowledge]});

  assign ready_o         = !full_q;
  assign request_valid_o = full_q && is_sound && is_ours && is_request;
  assign request_o = '{
    opcode: headers.bth.opcode, ack_request: headers.bth.ack_request, psn: headers.bth.psn,
    reth: reth, payload_start: payload_start, payload_length: payload_end - payload_start
  };

  always_ff @(posedge clk_i) begin
    if (rst_i || (full_q && (request_done_i || !request_valid_o))) begin
      full_q  <= 1'b0;
      count_q <= '0;
      crc_q   <= CrcMagic;
    end else if (valid_i && ready_o) begin
      full_q <= last_i;
      if (count_q < 16'(FrameBytes)) count_q <= count_q + 1'b1;
      if (count_q < RethEnd) front_q[$bits(front_q)-1-8*count_q-:8] <= data_i;
      if (in_icrc) crc_q <= icrc_step(crc_q, data_i, count_q);
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_o) frame[FrameAddrW'(count_q)] <= data_i;
    read_data_o <= frame[read_position_i];
  end
endmodule
