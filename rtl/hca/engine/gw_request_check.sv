// Judges a request against its responder's context, in the order of docs/lockstep.md. The verdict
// belongs to the late stage.
module gw_request_check
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic     clk_i,
  input  view_t    early_i,
  output request_e verdict_o
);
  arrival_t        packet;
  traits_t         traits;
  attributes_t     attributes;
  receiver_t       receiver;
  answerer_t       answerer;
  served_t         served;
  payload_length_t mtu;
  logic [31:0]     write_left;

  assign packet     = early_i.job.arrival;
  assign traits     = packet.traits;
  assign attributes = early_i.attributes;
  assign receiver   = early_i.qp.receiver;
  assign answerer   = early_i.qp.answerer;
  assign served     = early_i.linked.served;
  assign mtu        = mtu_bytes(attributes.mtu);
  assign write_left = traits.starts ? packet.dma_length : receiver.write_left;

  logic is_reliable, is_datagram, is_expected, is_in_order, has_wqe, suits_mtu, suits_write_length;
  logic is_too_long, has_answer_room, matches_served;

  assign is_reliable = attributes.service == ServiceRc;
  assign is_datagram = attributes.service == ServiceUd;
  assign is_expected = packet.psn == receiver.expected_psn;
  assign is_too_long = packet.dma_length > MaxMessageLength;
  assign has_wqe     = receiver.holds_wqe
      || (early_i.linked.rq.exists && early_i.linked.rq.producer != early_i.linked.rq.consumer);
  assign has_answer_room = tally_t'(answerer.head - answerer.answered) < attributes.max_served;
  assign matches_served  = served.is_atomic == traits.is_atomic
      && !psn_precedes(packet.psn, served.first_psn) && psn_precedes(packet.psn, served.end_psn)
      && !psn_precedes(served.end_psn, packet.end_psn);

  always_comb begin
    // An unreliable message may start at any time, and abandons the one that was open.
    if (traits.starts)
      is_in_order = !is_reliable || !(receiver.send_is_open || receiver.write_is_open);
    else is_in_order = is_expected
        && (traits.is_send ? receiver.send_is_open : receiver.write_is_open);

    if (traits.ends) begin
      suits_mtu = packet.payload_length <= mtu && (traits.starts || packet.payload_length != '0);
      suits_write_length = write_left == 32'(packet.payload_length);
    end else begin
      suits_mtu = packet.payload_length == mtu;
      suits_write_length = write_left > 32'(packet.payload_length)
          && !(traits.starts && is_too_long);
    end
  end

  function automatic request_e judge_duplicate();
    logic is_servable = traits.is_atomic
        || (traits.is_read && attributes.allows_read && !is_too_long);
    if (!is_servable) return RequestDuplicate;
    if (packet.searches != '0 && matches_served) return RequestRepeat;
    return packet.searches < answerer.remembered ? RequestSearch : RequestDuplicate;
  endfunction

  function automatic request_e judge_write();
    if (!attributes.allows_write) return RequestInvalid;
    if (traits.has_immediate && !has_wqe) return RequestNotReady;
    if (!suits_mtu || !suits_write_length) return RequestInvalid;
    return packet.key_allows || packet.payload_length == '0 ? RequestExecute : RequestDenied;
  endfunction

  function automatic request_e judge_send();
    if (is_datagram && !packet.qkey_matches) return RequestBadQkey;
    if (!has_wqe) return RequestNotReady;
    if (!suits_mtu) return RequestInvalid;
    if (traits.has_invalidate && !packet.key_allows) return RequestBadInvalidate;
    unique case (packet.buffer)
      BufferUnknown:  return RequestNeedsBuffer;
      BufferFits:     return RequestExecute;
      BufferTooShort: return RequestOverflow;
      default:        return RequestBadBuffer;
    endcase
  endfunction

  function automatic request_e judge_read_or_atomic();
    logic is_allowed = traits.is_read ? attributes.allows_read && !is_too_long
                                      : attributes.allows_atomic && packet.is_aligned;
    if (!is_allowed || !has_answer_room || packet.payload_length != '0) return RequestInvalid;
    return packet.key_allows || (traits.is_read && packet.dma_length == '0)
        ? RequestServe : RequestDenied;
  endfunction

  always_ff @(posedge clk_i) begin
    if (is_reliable && psn_precedes(packet.psn, receiver.expected_psn))
      verdict_o <= judge_duplicate();
    else if (is_reliable && !is_expected) verdict_o <= RequestAhead;
    else if (!is_in_order) verdict_o <= RequestInvalid;
    else if (traits.is_write) verdict_o <= judge_write();
    else if (traits.is_send) verdict_o <= judge_send();
    else if (traits.is_read || traits.is_atomic) verdict_o <= judge_read_or_atomic();
    else verdict_o <= RequestInvalid;
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, packet, traits, attributes, receiver, answerer, served};
endmodule
