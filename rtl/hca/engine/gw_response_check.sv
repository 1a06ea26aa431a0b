// Works out how a response stands to the PSNs that its requester has sent, and to the oldest READ
// or atomic that it awaits. The result belongs to the late stage.
module gw_response_check
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic      clk_i,
  input  view_t     early_i,
  output standing_t standing_o
);
  arrival_t  packet;
  sender_t   sender;
  psn_t      unacked_psn, own_end_psn;
  awaited_t  awaited;
  standing_t standing;

  assign packet      = early_i.job.arrival;
  assign sender      = early_i.qp.sender;
  assign unacked_psn = early_i.qp.completer.unacked_psn;
  assign awaited     = early_i.linked.awaited;

  logic is_outstanding, is_positive, is_ack, is_atomic, awaits, reaches_awaited;
  logic is_at_unacked, is_at_first, is_at_last, has_length;

  assign is_outstanding = !psn_precedes(packet.psn, unacked_psn)
      && psn_precedes(packet.psn, sender.fresh_psn);
  assign is_positive     = packet.syndrome <= SyndromeAck;
  assign is_ack          = packet.traits.is_ack && is_positive;
  assign is_atomic       = operation_of(packet.opcode) == OpAtomicAcknowledge;
  assign own_end_psn     = is_ack ? packet.end_psn : packet.psn;
  assign awaits          = sender.awaited_head != early_i.qp.completer.awaited_tail;
  assign reaches_awaited = awaits && !psn_precedes(packet.psn, awaited.first_psn);
  assign is_at_unacked   = packet.psn == unacked_psn;
  assign is_at_first     = packet.psn == awaited.first_psn;
  assign is_at_last      = packet.end_psn == awaited.end_psn;
  assign has_length = packet.payload_length
      == (packet.traits.ends ? awaited.last_length : mtu_bytes(early_i.attributes.mtu));

  function automatic response_e classify();
    logic has_syndrome = packet.traits.starts || packet.traits.ends;
    if (!is_outstanding) return ResponseUnusable;
    if (packet.payload_length != '0 && (packet.traits.is_ack || is_atomic)) return ResponseUnusable;
    if (!packet.traits.is_ack)
      return awaits && (is_positive || !has_syndrome) ? ResponseData : ResponseUnusable;
    if (is_positive) return ResponseAck;
    if (packet.syndrome inside {[SyndromeRnrFirst : SyndromeRnrLast]}) return ResponseRnrNak;
    if (packet.syndrome == SyndromeSequence) return ResponseSequenceNak;
    if (packet.syndrome inside {[SyndromeInvalidRequest : SyndromeRemoteOperation]})
      return ResponseFatalNak;
    return ResponseUnusable;
  endfunction

  always_comb begin
    standing.kind       = classify();
    standing.is_blocked = reaches_awaited && (is_ack || !(is_at_first || is_at_unacked));
    if (standing.is_blocked) begin
      standing.advances  = psn_precedes(unacked_psn, awaited.first_psn);
      standing.acked_psn = awaited.first_psn;
      standing.overtakes = standing.advances && psn_precedes(sender.next_psn, awaited.first_psn);
    end else begin
      standing.advances  = is_ack || !is_at_unacked;
      standing.acked_psn = own_end_psn;
      standing.overtakes = !psn_precedes(packet.psn, sender.next_psn);
    end
    standing.is_newest      = packet.end_psn == sender.fresh_psn;
    standing.packets_before = packet.psn - awaited.first_psn;
    standing.is_awaited_data = reaches_awaited && is_atomic == awaited.is_atomic
        && (is_atomic || has_length)
        && packet.traits.ends == is_at_last && (packet.traits.starts || !is_at_first);

    unique case (packet.syndrome)
      SyndromeInvalidRequest: standing.fatal_status = WcStatusRemInvReqErr;
      SyndromeRemoteAccess:   standing.fatal_status = WcStatusRemAccessErr;
      default:                standing.fatal_status = WcStatusRemOpErr;
    endcase
  end

  always_ff @(posedge clk_i) standing_o <= standing;

  logic unused_fields;
  assign unused_fields = ^{early_i, packet, sender, awaited};
endmodule
