// Owns the responder's receive side: decides whether an admitted request is executed, repeated,
// ahead of its time or fatal, and what is to be answered once its payload has landed.
module gw_responder_receive
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic       clk_i,
  input  view_t      early_i,
  input  view_t      late_i,
  input  logic       is_request_i,
  output outcome_t   outcome_o,
  output placement_t placement_o
);
  typedef struct packed {
    logic        is_expected;
    logic        is_duplicate;
    logic        carries_data;
    logic        is_valid;  // in opcode order, rights of the QP and length
    logic        key_allows;
    logic        ends;
    logic [31:0] write_left;
  } facts_t;

  // ---- Early

  arrival_t        packet;
  receiver_t       receiver;
  facts_t          facts_d, facts_q;
  logic            starts, is_write, length_is_right;
  payload_length_t mtu;
  logic [31:0]     left;

  assign packet   = early_i.job.arrival;
  assign receiver = early_i.qp.receiver;
  assign mtu      = mtu_bytes(early_i.attributes.mtu);
  assign starts   = packet.opcode inside {OpWriteFirst, OpWriteOnly};
  assign is_write = starts || packet.opcode inside {OpWriteMiddle, OpWriteLast};
  assign left     = receiver.is_writing ? receiver.write_left : packet.dma_length;

  always_comb begin
    facts_d.ends = packet.opcode inside {OpWriteLast, OpWriteOnly};
    if (facts_d.ends) length_is_right = left == 32'(packet.payload_length) && packet.payload_length <= mtu;
    else length_is_right = packet.payload_length == mtu && left > 32'(mtu) && left <= MaxMessageLength;

    facts_d.is_expected  = packet.psn == receiver.expected_psn;
    facts_d.is_duplicate = psn_precedes(packet.psn, receiver.expected_psn);
    facts_d.carries_data = is_write;
    facts_d.is_valid     = is_write && starts != receiver.is_writing
        && early_i.attributes.allows_write && length_is_right;
    facts_d.key_allows   = packet.key_allows || packet.payload_length == '0;
    facts_d.write_left   = left - 32'(packet.payload_length);
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  arrival_t  request;
  receiver_t current;

  assign request = late_i.job.arrival;
  assign current = late_i.qp.receiver;

  always_comb begin
    outcome_o                    = unchanged(late_i.qp);
    placement_o                  = '0;
    placement_o.position         = request.position;
    placement_o.receipt.slot     = late_i.job.slot;
    placement_o.receipt.response = '{syndrome: SyndromeAck, psn: current.expected_psn, msn: current.msn};

    if (is_request_i) begin
      outcome_o.qp.receiver.is_established = 1'b1;
      outcome_o.events.established = late_i.qp.state == QpStateRtr && !current.is_established;

      if (facts_q.is_duplicate) begin
        outcome_o.counts[CounterDuplicateRequest] = 1'b1;
        placement_o.receipt.responds              = facts_q.carries_data && request.ack_request;
        placement_o.receipt.response.psn          = current.expected_psn - 1'b1;
      end else if (!facts_q.is_expected) begin
        outcome_o.counts[CounterOutOfSequence] = 1'b1;
        outcome_o.qp.receiver.nak_issued       = 1'b1;
        placement_o.receipt.responds           = !current.nak_issued;  // one NAK per gap
        placement_o.receipt.response.syndrome  = SyndromeSequence;
      end else if (!facts_q.is_valid) begin
        outcome_o.counts[CounterRespInvalidRequestErrors] = 1'b1;
        outcome_o.events.qp_request_error                 = 1'b1;
        outcome_o.qp.state                                = QpStateErr;
        placement_o.receipt.responds                      = 1'b1;
        placement_o.receipt.response.syndrome             = SyndromeInvalidRequest;
      end else if (!facts_q.key_allows) begin
        outcome_o.counts[CounterRespRemoteAccessErrors] = 1'b1;
        outcome_o.events.qp_access_error                = 1'b1;
        outcome_o.qp.state                              = QpStateErr;
        placement_o.receipt.responds                    = 1'b1;
        placement_o.receipt.response.syndrome           = SyndromeRemoteAccess;
      end else begin
        outcome_o.qp.receiver.expected_psn = current.expected_psn + 1'b1;
        outcome_o.qp.receiver.nak_issued   = 1'b0;
        outcome_o.qp.receiver.is_writing   = !facts_q.ends;
        outcome_o.qp.receiver.write_left   = facts_q.write_left;
        if (facts_q.ends) outcome_o.qp.receiver.msn = current.msn + 1'b1;
        placement_o.is_executed          = 1'b1;
        placement_o.length               = request.payload_length;
        placement_o.receipt.responds     = request.ack_request;
        placement_o.receipt.ends_message = facts_q.ends;
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, late_i, packet, receiver, request, current};
endmodule
