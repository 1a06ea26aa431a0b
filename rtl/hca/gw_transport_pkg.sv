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

  localparam qpn_t ManagementQpn = 24'd1;
  localparam qpn_t MulticastQpn  = '1;

  // An opcode is a service in its top three bits, then an operation.
  typedef enum logic [2:0] {
    ServiceRc = 3'd0,
    ServiceUc = 3'd1,
    ServiceUd = 3'd3
  } service_e;

  typedef enum logic [4:0] {
    OpSendFirst          = 5'h00,
    OpSendMiddle         = 5'h01,
    OpSendLast           = 5'h02,
    OpSendLastImm        = 5'h03,
    OpSendOnly           = 5'h04,
    OpSendOnlyImm        = 5'h05,
    OpWriteFirst         = 5'h06,
    OpWriteMiddle        = 5'h07,
    OpWriteLast          = 5'h08,
    OpWriteLastImm       = 5'h09,
    OpWriteOnly          = 5'h0A,
    OpWriteOnlyImm       = 5'h0B,
    OpReadRequest        = 5'h0C,
    OpReadResponseFirst  = 5'h0D,
    OpReadResponseMiddle = 5'h0E,
    OpReadResponseLast   = 5'h0F,
    OpReadResponseOnly   = 5'h10,
    OpAcknowledge        = 5'h11,
    OpAtomicAcknowledge  = 5'h12,
    OpCompareSwap        = 5'h13,
    OpFetchAdd           = 5'h14,
    OpSendLastInv        = 5'h16,
    OpSendOnlyInv        = 5'h17
  } operation_e;

  // What an opcode says. None of the first six is set for one that the device does not know.
  typedef struct packed {
    logic is_send;
    logic is_write;
    logic is_read;
    logic is_atomic;
    logic is_ack;
    logic is_answer;  // a READ response or an atomic's
    logic starts;
    logic ends;
    logic has_immediate;
    logic has_invalidate;
  } traits_t;

  localparam int unsigned GrhBytes    = 40;
  localparam int unsigned AtomicBytes = 8;

  localparam syndrome_t SyndromeAck             = 8'h1F;  // carries no credit count
  localparam syndrome_t SyndromeRnrFirst        = 8'h20;
  localparam syndrome_t SyndromeRnrLast         = 8'h3F;
  localparam syndrome_t SyndromeSequence        = 8'h60;
  localparam syndrome_t SyndromeInvalidRequest  = 8'h61;
  localparam syndrome_t SyndromeRemoteAccess    = 8'h62;
  localparam syndrome_t SyndromeRemoteOperation = 8'h63;

  localparam logic [2:0]  RnrRetryForever  = 3'd7;
  localparam logic [31:0] MaxMessageLength = 32'h8000_0000;
  localparam int unsigned MtuCodeBias      = 7;  // code 1 is 2^8 bytes

  function automatic payload_length_t mtu_bytes(mtu_code_t code);
    return payload_length_t'(1 << MtuCodeBias) << code;
  endfunction

  function automatic service_e service_of(opcode_t opcode);
    return service_e'(opcode >> $bits(operation_e));
  endfunction

  function automatic operation_e operation_of(opcode_t opcode);
    return operation_e'(opcode & 8'h1F);
  endfunction

  function automatic traits_t traits_of(opcode_t opcode);
    operation_e operation    = operation_of(opcode);
    logic       is_reliable  = service_of(opcode) == ServiceRc;
    logic       is_connected = is_reliable || service_of(opcode) == ServiceUc;
    logic       is_datagram  = service_of(opcode) == ServiceUd;
    logic       invalidates  = is_reliable && operation inside {OpSendLastInv, OpSendOnlyInv};
    return '{
      is_send: is_connected ? operation <= OpSendOnlyImm || invalidates
                                  : is_datagram && operation inside {OpSendOnly, OpSendOnlyImm},
      is_write:  is_connected && operation inside {[OpWriteFirst : OpWriteOnlyImm]},
      is_read:   is_reliable && operation == OpReadRequest,
      is_atomic: is_reliable && operation inside {OpCompareSwap, OpFetchAdd},
      is_ack:    is_reliable && operation == OpAcknowledge,
      is_answer: is_reliable
          && operation inside {[OpReadResponseFirst : OpReadResponseOnly], OpAtomicAcknowledge},
      starts: !(operation inside {[OpSendMiddle : OpSendLastImm], [OpWriteMiddle : OpWriteLastImm],
                                         OpReadResponseMiddle, OpReadResponseLast, OpSendLastInv}),
      ends: !(operation inside {OpSendFirst, OpSendMiddle, OpWriteFirst, OpWriteMiddle,
                                         OpReadResponseFirst, OpReadResponseMiddle}),
      has_immediate: operation inside {OpSendLastImm, OpSendOnlyImm, OpWriteLastImm,
          OpWriteOnlyImm},
      has_invalidate: invalidates
    };
  endfunction

  // PSNs wrap, so the upper half of the distances is the past.
  function automatic logic psn_precedes(psn_t earlier, psn_t later);
    return 1'((earlier - later) >> (PsnW - 1));
  endfunction

  // At least one side must be a full member of a partition that is not 0.
  function automatic logic pkeys_match(logic [15:0] ours, logic [15:0] theirs);
    return ours[14:0] == theirs[14:0] && ours[14:0] != '0 && (ours[15] || theirs[15]);
  endfunction

  localparam int unsigned TickNs    = 4096;
  localparam int unsigned RnrUnitNs = 10_000;
  localparam int unsigned RnrCodes  = 32;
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
