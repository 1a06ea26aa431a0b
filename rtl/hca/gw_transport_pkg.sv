// Constants of the InfiniBand transport: opcodes, syndromes, MTUs and waits.
package gw_transport_pkg;
  import gw_roce_pkg::payload_length_t;

  localparam int unsigned PsnW = 24;

  typedef logic [PsnW-1:0] psn_t;
  typedef logic [23:0]     qpn_t;
  typedef logic [23:0]     msn_t;
  typedef logic [7:0]      opcode_t;
  typedef logic [7:0]      syndrome_t;
  typedef logic [2:0]      mtu_code_t;

  localparam opcode_t OpWriteFirst        = 8'h06;
  localparam opcode_t OpWriteMiddle       = 8'h07;
  localparam opcode_t OpWriteLast         = 8'h08;
  localparam opcode_t OpWriteOnly         = 8'h0A;
  localparam opcode_t OpWriteOnlyImm      = 8'h0B;
  localparam opcode_t OpReadResponseFirst = 8'h0D;
  localparam opcode_t OpAcknowledge       = 8'h11;
  localparam opcode_t OpAtomicAcknowledge = 8'h12;
  localparam opcode_t OpSendLastInv       = 8'h16;
  localparam opcode_t OpSendOnlyInv       = 8'h17;
  localparam opcode_t OpLastReliable      = 8'h1F;
  localparam opcode_t OpCnp               = 8'h81;

  localparam syndrome_t SyndromeAck            = 8'h1F;  // carries no credit count
  localparam syndrome_t SyndromeRnrFirst       = 8'h20;
  localparam syndrome_t SyndromeRnrLast        = 8'h3F;
  localparam syndrome_t SyndromeSequence       = 8'h60;
  localparam syndrome_t SyndromeInvalidRequest = 8'h61;
  localparam syndrome_t SyndromeRemoteAccess   = 8'h62;
  localparam syndrome_t SyndromeRemoteOperation = 8'h63;

  localparam logic [2:0]  RnrRetryForever  = 3'd7;
  localparam logic [31:0] MaxMessageLength = 32'h8000_0000;
  localparam int unsigned MtuCodeBias      = 7;  // code 1 is 2^8 bytes

  function automatic payload_length_t mtu_bytes(mtu_code_t code);
    return payload_length_t'(1 << MtuCodeBias) << code;
  endfunction

  function automatic logic is_response(opcode_t opcode);
    return opcode inside {[OpReadResponseFirst : OpAtomicAcknowledge], OpCnp};
  endfunction

  function automatic logic is_send_or_write(opcode_t opcode);
    return opcode <= OpWriteOnlyImm || opcode inside {OpSendLastInv, OpSendOnlyInv};
  endfunction

  // PSNs wrap, so the upper half of the distances is the past.
  function automatic logic psn_precedes(psn_t earlier, psn_t later);
    return 1'((earlier - later) >> (PsnW - 1));
  endfunction

  // At least one side must be a full member of a partition that is not 0.
  function automatic logic pkeys_match(logic [15:0] ours, logic [15:0] theirs);
    return ours[14:0] == theirs[14:0] && ours[14:0] != '0 && (ours[15] || theirs[15]);
  endfunction

  localparam int unsigned TickNs        = 4096;
  localparam int unsigned RnrUnitNs     = 10_000;
  localparam int unsigned RnrCodes      = 32;
  localparam int unsigned RnrWaitUnits[RnrCodes] = '{
    65536, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192,
    256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152
  };

  // The wait that an RNR NAK asks for, in ticks and rounded up.
  function automatic logic [31:0] rnr_wait_ticks(logic [4:0] code);
    logic [31:0] ticks = '0;
    for (int i = 0; i < RnrCodes; i++) begin
      if (code == 5'(i)) ticks = (RnrWaitUnits[i] * RnrUnitNs + TickNs - 1) / TickNs;
    end
    return ticks;
  endfunction
endpackage
