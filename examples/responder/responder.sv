// A RAM that one RC peer can WRITE and READ over RoCEv2 and IPv4, at one byte in each cycle.
// It handles one packet at a time. The settings must stand still from `connect_i` on.
module responder import responder_pkg::*; (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic [2:0]             bug_i,  // a bug_e

  input  logic                   connect_i,
  input  logic [47:0]            local_mac_i,
  input  logic [47:0]            remote_mac_i,
  input  logic [31:0]            local_ip_i,
  input  logic [31:0]            remote_ip_i,
  input  logic [23:0]            local_qpn_i,
  input  logic [23:0]            remote_qpn_i,
  input  logic [23:0]            first_psn_i,
  input  logic [3:0]             log_mtu_i,  // 8 to 10

  // The peer sees the start of the RAM at this address.
  input  logic [63:0]            region_address_i,
  input  logic [MemoryAddrW:0]   region_length_i,
  input  logic [31:0]            rkey_i,

  // The application's view of the RAM, a cycle late.
  input  logic [MemoryAddrW-1:0] peek_offset_i,
  output logic [7:0]             peek_data_o,

  // Ethernet frames without their FCS.
  input  logic [7:0]             rx_tdata,
  input  logic                   rx_tlast,
  input  logic                   rx_tvalid,
  output logic                   rx_tready,
  output logic [7:0]             tx_tdata,
  output logic                   tx_tlast,
  output logic                   tx_tvalid,
  input  logic                   tx_tready
);
  typedef enum logic [2:0] {Drop, Execute, Replay, AckAgain, RefuseGap, Fail} verdict_e;

  logic [7:0] memory [MemoryBytes];

  logic        connected_q, nak_sent_q, write_open_q;
  logic [23:0] expected_psn_q, written_psn_q, msn_q;
  logic [15:0] write_offset_q, write_left_q, copied_q;

  bug_e                   bug;
  path_t                  path;
  request_t               request;
  response_t              response;
  verdict_e               verdict;
  logic                   request_valid, request_done, tx_idle;
  logic [7:0]             frame_data, memory_data;
  logic [MemoryAddrW-1:0] memory_offset;
  logic [15:0]            mtu;

  assign bug  = bug_e'(bug_i);
  assign path = {local_mac_i, remote_mac_i, local_ip_i, remote_ip_i, local_qpn_i, remote_qpn_i};
  assign mtu  = 16'd1 << log_mtu_i;

  // What the packet is, and what is wrong with it.
  logic        is_read, is_write, starts, ends, is_in_order, has_right_size, is_allowed;
  logic [64:0] range_end;
  logic [31:0] left;
  logic [15:0] offset;
  logic [23:0] ahead, psns_used;

  assign is_read  = request.opcode == ReadRequest;
  assign is_write = request.opcode inside {WriteFirst, WriteMiddle, WriteLast, WriteOnly};
  assign starts   = request.opcode inside {WriteFirst, WriteOnly, ReadRequest};
  assign ends     = request.opcode inside {WriteLast, WriteOnly, ReadRequest};
  assign left     = starts ? request.reth.length : 32'(write_left_q);
  assign offset   = starts ? 16'(request.reth.address - region_address_i) : write_offset_q;
  assign ahead    = request.psn - expected_psn_q;

  assign is_in_order = (is_read || is_write) && starts != write_open_q;
  assign psns_used   = is_read && left != '0 ? 24'((left - 1) >> log_mtu_i) + 1'b1 : 24'd1;

  always_comb begin
    if (is_read)   has_right_size = request.payload_length == '0;
    else if (ends) has_right_size = 32'(request.payload_length) == left && left <= 32'(mtu);
    else           has_right_size = request.payload_length == mtu && left > 32'(mtu);

    range_end = 65'(request.reth.address) + 65'(left);
    if (bug == BugAddressWraps) range_end[64] = 1'b0;
    is_allowed = request.reth.rkey == rkey_i && request.reth.address >= region_address_i
              && range_end <= 65'(region_address_i) + 65'(region_length_i);
    if (!starts || left == '0) is_allowed = 1'b1;
  end

  always_comb begin
    if (!connected_q)     verdict = Drop;
    else if (ahead == '0) verdict = is_in_order && has_right_size && is_allowed ? Execute : Fail;
    else if (!ahead[23])  verdict = nak_sent_q ? Drop : RefuseGap;
    else if (is_read)     verdict = is_allowed ? Replay : Drop;
    else                  verdict = is_write ? AckAgain : Drop;
  end

  // The payload is copied first, and the request takes effect in the cycle in which that ends.
  logic        is_turn, copies, responds;
  logic [23:0] next_msn;

  assign is_turn      = request_valid && tx_idle;
  assign copies       = is_turn && verdict == Execute;
  assign request_done = is_turn && (!copies || copied_q == request.payload_length);
  assign next_msn     = msn_q + 24'(ends || bug == BugMsnPerPacket);

  always_comb begin
    response = '{syndrome: Ack, psn: request.psn, msn: msn_q, offset: offset, default: '0};
    responds = 1'b1;
    unique case (verdict)
      Execute: begin
        response.msn = next_msn;
        responds     = is_read || request.ack_request;
      end
      Replay:    ;
      AckAgain:  response.psn = bug == BugAckNamesRead ? expected_psn_q - 1'b1 : written_psn_q;
      RefuseGap: {response.syndrome, response.psn} = {NakSequence, expected_psn_q};
      Fail:      response.syndrome = is_in_order && has_right_size ? NakAccess : NakInvalid;
      default:   responds = 1'b0;
    endcase
    response.is_read = is_read && verdict inside {Execute, Replay};
    if (response.is_read) response.length = 16'(left);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || connect_i) begin
      connected_q    <= !rst_i;
      nak_sent_q     <= 1'b0;
      write_open_q   <= 1'b0;
      expected_psn_q <= first_psn_i;
      written_psn_q  <= first_psn_i - 1'b1;
      msn_q          <= '0;
    end else if (request_done) begin
      unique case (verdict)
        Execute: begin
          nak_sent_q     <= 1'b0;
          expected_psn_q <= expected_psn_q + psns_used;
          msn_q          <= next_msn;
          write_open_q   <= !ends;
          write_offset_q <= offset + request.payload_length;
          write_left_q   <= 16'(left) - request.payload_length;
          if (is_write) written_psn_q <= request.psn;
        end
        Replay:    if (bug == BugReplayClosesWrite) write_open_q <= 1'b0;
        RefuseGap: nak_sent_q <= 1'b1;
        Fail:      connected_q <= 1'b0;
        default:   ;
      endcase
    end
  end

  // The frame's byte `copied_q` is asked for now, so the one before it is there to be written.
  always_ff @(posedge clk_i) begin
    copied_q <= copies && !request_done ? copied_q + 1'b1 : '0;
    if (copies && copied_q != '0) memory[MemoryAddrW'(offset + copied_q - 1'b1)] <= frame_data;
    memory_data <= memory[memory_offset];
    peek_data_o <= memory[peek_offset_i];
  end

  responder_rx rx (
    .clk_i, .rst_i, .bug_i(bug), .local_mac_i, .local_ip_i, .remote_ip_i, .local_qpn_i,
    .data_i(rx_tdata), .last_i(rx_tlast), .valid_i(rx_tvalid), .ready_o(rx_tready),
    .request_o(request), .request_valid_o(request_valid), .request_done_i(request_done),
    .read_position_i(FrameAddrW'(request.payload_start + copied_q)), .read_data_o(frame_data)
  );

  responder_tx tx (
    .clk_i, .rst_i, .bug_i(bug), .path_i(path), .mtu_i(mtu),
    .response_i(response), .response_valid_i(request_done && responds), .idle_o(tx_idle),
    .read_offset_o(memory_offset), .read_data_i(memory_data),
    .data_o(tx_tdata), .last_o(tx_tlast), .valid_o(tx_tvalid), .ready_i(tx_tready)
  );

  offer_holds: assert property (@(posedge clk_i) disable iff (rst_i)
    tx_tvalid && !tx_tready |=> tx_tvalid && $stable({tx_tdata, tx_tlast}));
endmodule
