// Sends an ACK or NAK, or cuts a READ into its responses, at one byte in each cycle.
// Memory must return the byte at `read_offset_o` a cycle later.
module responder_tx import responder_pkg::*; (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  bug_e                   bug_i,
  input  path_t                  path_i,
  input  logic [15:0]            mtu_i,

  input  response_t              response_i,
  input  logic                   response_valid_i,
  output logic                   idle_o,
  output logic [MemoryAddrW-1:0] read_offset_o,
  input  logic [7:0]             read_data_i,

  output logic [7:0]             data_o,
  output logic                   last_o,
  output logic                   valid_o,
  input  logic                   ready_i
);
  response_t   rest_q;  // what is still to send, from this packet on
  logic        is_first_q;
  logic [15:0] count_q;
  logic [31:0] crc_q;

  headers_t                           headers;
  logic [8*(HeadersEnd+AethSize)-1:0] front;
  logic [7:0]                         opcode;
  logic [1:0]                         pad;
  logic [15:0]                        payload_length, payload_start, payload_end, pad_end, size;
  logic                               is_last, in_payload, in_pad, moves;

  assign is_last = rest_q.length <= mtu_i;
  always_comb begin
    if (!rest_q.is_read) opcode = Acknowledge;
    else if (is_first_q) opcode = is_last ? ReadOnly : ReadFirst;
    else                 opcode = is_last ? ReadLast : ReadMiddle;
  end

  assign payload_length = is_last ? rest_q.length : mtu_i;
  assign pad            = -payload_length[1:0];
  assign payload_start  = HeadersEnd + (opcode == ReadMiddle ? '0 : AethSize);
  assign payload_end    = payload_start + payload_length;
  assign pad_end        = payload_end + 16'(pad);
  assign size           = pad_end + IcrcSize;

  always_comb begin
    headers.ethernet = '{dst: path_i.remote_mac, src: path_i.local_mac, ethertype: EtherTypeIpv4};
    headers.ip = '{
      version_and_size: PlainIpv4, length: size - IpStart, fragment: DontFragment, ttl: 8'd64,
      protocol: ProtocolUdp, src: path_i.local_ip, dst: path_i.remote_ip, default: '0
    };
    headers.ip.checksum = ip_checksum(headers.ip);
    headers.udp = '{
      src_port: {2'b11, path_i.local_qpn[13:0]}, dst_port: RocePort, length: size - UdpStart,
      checksum: '0
    };
    headers.bth = '{
      opcode: opcode, pad: pad, pkey: '1, qpn: path_i.remote_qpn, psn: rest_q.psn, default: '0
    };
  end
  assign front = {headers, rest_q.syndrome, rest_q.msn};

  assign in_payload = count_q >= payload_start && count_q < payload_end;
  assign in_pad     = count_q >= payload_end && count_q < pad_end;
  always_comb begin
    if (count_q < payload_start) data_o = front[$bits(front)-1-8*count_q-:8];
    else if (in_payload)         data_o = read_data_i;
    else if (in_pad)             data_o = '0;
    else                         data_o = ~crc_q[7:0];
  end

  assign idle_o        = !valid_o;
  assign last_o        = count_q == size - 1'b1;
  assign moves         = valid_o && ready_i;
  assign read_offset_o = MemoryAddrW'(rest_q.offset) + MemoryAddrW'(moves && in_payload);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      valid_o <= 1'b0;
    end else if (idle_o) begin
      valid_o    <= response_valid_i;
      rest_q     <= response_i;
      is_first_q <= 1'b1;
    end else if (moves && last_o) begin
      valid_o       <= !is_last;
      rest_q.psn    <= rest_q.psn + 1'b1;
      rest_q.length <= rest_q.length - payload_length;
      is_first_q    <= 1'b0;
    end else if (moves && in_payload) begin
      rest_q.offset <= rest_q.offset + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (idle_o || (moves && last_o)) begin
      count_q <= '0;
      crc_q   <= CrcMagic;
    end else if (moves) begin
      count_q <= count_q + 1'b1;
      if (count_q >= pad_end) begin
        crc_q <= crc_q >> 8;
      end else if (count_q >= IpStart && !(in_pad && bug_i == BugIcrcSkipsPad)) begin
        crc_q <= icrc_step(crc_q, data_o, count_q);
      end
    end
  end
endmodule
