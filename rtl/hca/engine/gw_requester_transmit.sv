// Owns the requester's transmit side: sends a planned packet, finds its WQE faulty, holds it back
// for a fence or a limit, or discards it because its QP was rewound after the plan was made.
module gw_requester_transmit
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic       clk_i,
  input  port_t      port_i,
  input  view_t      early_i,
  input  view_t      late_i,
  input  timer_t     ack_timer_i,
  input  logic       is_slow_i,
  output outcome_t   outcome_o,
  output departure_t departure_o,
  output logic       ends_wqe_o,
  output sent_wqe_t  sent_wqe_o,
  output logic       awaits_o,
  output awaited_t   awaited_o
);
  localparam int unsigned AckEveryW = 4;  // a long message asks for an ACK every 16 packets

  typedef struct packed {
    logic       is_current;
    logic       must_wait;
    wc_status_e status;
    logic       dma_failed;
    logic       is_fresh_psn;
    logic       starts_wqe;  // for the first time, as is the next
    logic       ends_wqe;
  } facts_t;

  // ---- Early

  plan_t       offer;
  message_t    message;
  attributes_t attributes;
  sender_t     sender;
  gid_entry_t  own;
  tally_t      awaited_count;
  psn_t        psns_ahead;
  logic        is_datagram, peer_is_ipv4, has_path, suits_service, is_held_by_reads, fills_window;
  logic        needs_reliable, is_local;
  facts_t      facts_d, facts_q;

  assign offer   = early_i.job.plan;
  assign message = offer.message;
  assign is_local = is_local_verb(message.verb)
      && message.status inside {WcStatusSuccess, WcStatusMwBindErr};
  assign attributes = early_i.attributes;
  assign sender = early_i.qp.sender;
  assign is_datagram = attributes.service == ServiceUd;
  assign own = port_i.gids[is_datagram ? message.own_gid_index : attributes.own_gid_index];
  assign peer_is_ipv4 = is_datagram ? message.peer_is_ipv4 : attributes.peer_is_ipv4;
  assign awaited_count = sender.awaited_head - early_i.qp.completer.awaited_tail;
  assign psns_ahead = offer.end_psn - early_i.qp.completer.unacked_psn;

  assign has_path = own.is_used && (!is_datagram || message.names_a_gid)
      && (own.framing == FramingGrh || (own.framing == FramingIpv4) == peer_is_ipv4);
  assign needs_reliable = awaits_data(message.verb) || message.verb == WrOpcodeSendWithInv;
  assign suits_service = is_datagram ? message.verb inside {WrOpcodeSend, WrOpcodeSendWithImm}
                                     : attributes.service == ServiceRc || !needs_reliable;
  assign is_held_by_reads = awaited_count != '0
      && (message.fence || (awaits_data(message.verb) && awaited_count >= attributes.max_awaited));
  assign fills_window = psns_ahead >= MaxPsnsAhead && offer.psn != early_i.qp.completer.unacked_psn;

  always_comb begin
    facts_d.is_current = sends_requests(early_i.qp.state) && sender.in_step && !sender.is_halted
        && offer.epoch == sender.epoch
        // It has run, and a rewind passes over it.
        && !(is_local && offer.index != sender.sent_index);
    facts_d.is_fresh_psn = offer.psn == sender.fresh_psn;
    facts_d.starts_wqe   = offer.index == sender.started_index;
    facts_d.ends_wqe     = offer.index == sender.sent_index && offer.last;
    facts_d.must_wait    = facts_d.starts_wqe
        && (early_i.qp.state == QpStateSqd || is_held_by_reads || fills_window);

    facts_d.dma_failed = message.status == WcStatusFatalErr;
    if (message.status == WcStatusFatalErr) facts_d.status = WcStatusFatalErr;
    else if (!suits_service) facts_d.status = WcStatusLocQpOpErr;
    else if (message.status inside {WcStatusLocQpOpErr, WcStatusLocLenErr})
      facts_d.status = message.status;
    else if (is_local) facts_d.status = message.status;
    else if (!has_path) facts_d.status = WcStatusLocQpOpErr;
    else if (awaits_data(message.verb) && attributes.max_awaited == '0)
      facts_d.status = WcStatusLocQpOpErr;
    else if (is_datagram && !offer.last) facts_d.status = WcStatusLocLenErr;
    else begin
      facts_d.status     = offer.read_failed ? WcStatusLocProtErr : message.status;
      facts_d.dma_failed = offer.read_failed;
    end
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  plan_t      plan;
  wr_opcode_e verb;
  logic       is_taken, succeeds, sends, is_reliable, is_send, completes_receive;

  assign plan        = late_i.job.plan;
  assign verb        = plan.message.verb;
  assign is_taken    = facts_q.is_current && !facts_q.must_wait;
  assign succeeds    = is_taken && facts_q.status == WcStatusSuccess;
  assign sends       = succeeds && !is_local_verb(verb);
  assign is_reliable = late_i.attributes.service == ServiceRc;

  assign is_send           = verb inside {WrOpcodeSend, WrOpcodeSendWithImm, WrOpcodeSendWithInv};
  assign completes_receive = is_send || verb == WrOpcodeRdmaWriteWithImm;

  function automatic operation_e operation();
    logic has_immediate = verb inside {WrOpcodeSendWithImm, WrOpcodeRdmaWriteWithImm};
    if (verb == WrOpcodeRdmaRead) return OpReadRequest;
    if (verb == WrOpcodeAtomicCmpAndSwp) return OpCompareSwap;
    if (verb == WrOpcodeAtomicFetchAndAdd) return OpFetchAdd;
    if (!plan.last && plan.first) return is_send ? OpSendFirst : OpWriteFirst;
    if (!plan.last) return is_send ? OpSendMiddle : OpWriteMiddle;
    if (verb == WrOpcodeSendWithInv) return plan.first ? OpSendOnlyInv : OpSendLastInv;
    if (has_immediate && plan.first) return is_send ? OpSendOnlyImm : OpWriteOnlyImm;
    if (has_immediate) return is_send ? OpSendLastImm : OpWriteLastImm;
    if (plan.first) return is_send ? OpSendOnly : OpWriteOnly;
    return is_send ? OpSendLast : OpWriteLast;
  endfunction

  always_comb begin
    departure_o              = departure_of(plan, sends);
    departure_o.runs_locally = succeeds && !sends;
    departure_o.opcode       = {late_i.attributes.service, operation()};
    departure_o.solicited    = plan.last && plan.message.solicited && completes_receive;
    departure_o.ack_request  = is_reliable && (plan.last || is_slow_i || &plan.psn[AckEveryW-1:0]);
  end

  assign ends_wqe_o = succeeds && facts_q.ends_wqe;
  assign awaits_o   = ends_wqe_o && awaits_data(verb);
  assign sent_wqe_o = '{
    end_psn:  plan.end_psn,
    signaled: plan.message.signaled,
    verb:     verb,
    length:   plan.message.length
  };
  assign awaited_o = '{
    first_psn:   plan.psn,
    end_psn:     plan.end_psn,
    last_length: plan.length,
    is_atomic:   verb != WrOpcodeRdmaRead,
    wqe_index:   plan.index,
    entries:     plan.message.entries
  };

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (is_taken) outcome_o.step = step(StepKindTransmit);
    if (is_taken && facts_q.starts_wqe) outcome_o.qp.sender.started_index = plan.index + 1'b1;
    if (ends_wqe_o) outcome_o.qp.sender.is_behind = 1'b0;

    if (sends) begin
      outcome_o.counts[CounterSentPkts] = 1'b1;
      outcome_o.qp.sender.next_psn      = plan.end_psn;
      if (facts_q.is_fresh_psn) outcome_o.qp.sender.fresh_psn = plan.end_psn;
      if (facts_q.ends_wqe) outcome_o.qp.sender.sent_index = plan.index + 1'b1;
      if (awaits_o) outcome_o.qp.sender.awaited_head = late_i.qp.sender.awaited_head + 1'b1;
      if (!is_reliable) begin
        outcome_o.qp.completer.unacked_psn = plan.end_psn;
        outcome_o.wakes.complete           = plan.last;
      end else if (!late_i.qp.completer.timer.is_running) begin
        outcome_o.qp.completer.timer = ack_timer_i;
      end
    end else if (succeeds) begin
      outcome_o.qp.sender.sent_index = plan.index + 1'b1;
      outcome_o.wakes.complete       = 1'b1;
    end else if (facts_q.is_current) begin
      outcome_o.qp.sender.is_halted  = 1'b1;
      outcome_o.qp.sender.is_stalled = 1'b1;
      outcome_o.qp.sender.halt_index = plan.index;
      if (is_taken) begin
        outcome_o.counts[CounterDmaError] = facts_q.dma_failed;
        outcome_o.qp.sender.fault         = facts_q.status;
        outcome_o.qp.sender.fault_index   = plan.index;
        outcome_o.wakes.complete          = 1'b1;
      end
    end
  end

  logic unused_fields;
  assign unused_fields = ^{port_i, early_i, late_i, offer, message, attributes, sender, own, plan};
endmodule
