// Owns the requester's transmit side: sends a planned packet, or discards it if its QP has been
// rewound or stopped since the plan was made.
module gw_requester_transmit
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic       clk_i,
  input  port_t      port_i,
  input  view_t      early_i,
  input  view_t      late_i,
  input  timer_t     ack_timer_i,
  output outcome_t   outcome_o,
  output logic       departs_o,
  output departure_t departure_o,
  output logic       record_o,
  output sent_wqe_t  sent_wqe_o
);
  localparam int unsigned AckEveryW = 4;  // a long message asks for an ACK every 16 packets

  typedef struct packed {
    logic       is_current;
    wc_status_e status;
    logic       dma_failed;
    logic       is_fresh_psn;
    logic       is_fresh_wqe;
    psn_t       next_psn;
  } facts_t;

  // ---- Early

  plan_t      offer;
  sender_t    sender;
  gid_entry_t own;
  logic       has_path;
  facts_t     facts_d, facts_q;

  assign offer    = early_i.job.plan;
  assign sender   = early_i.qp.sender;
  assign own      = port_i.gids[early_i.attributes.own_gid_index];
  assign has_path = own.is_used
      && (own.framing == FramingGrh || (own.framing == FramingIpv4) == early_i.attributes.peer_is_ipv4);

  always_comb begin
    facts_d.is_current = early_i.qp.state == QpStateRts && sender.in_step && !sender.at_fault
        && offer.epoch == sender.epoch;
    facts_d.is_fresh_psn = offer.psn == sender.fresh_psn;
    facts_d.is_fresh_wqe = offer.index == sender.sent_index;
    facts_d.next_psn     = offer.psn + 1'b1;
    facts_d.dma_failed   = offer.message.status == WcStatusFatalErr || (has_path && offer.read_failed);

    if (offer.message.status == WcStatusFatalErr) facts_d.status = WcStatusFatalErr;
    else if (!has_path) facts_d.status = WcStatusLocQpOpErr;
    else if (offer.read_failed) facts_d.status = WcStatusLocProtErr;
    else facts_d.status = offer.message.status;
  end

  always_ff @(posedge clk_i) facts_q <= facts_d;

  // ---- Late

  plan_t   plan;
  logic    sends;
  opcode_t opcode;

  assign plan       = late_i.job.plan;
  assign sends      = facts_q.is_current && facts_q.status == WcStatusSuccess;
  assign departs_o  = sends || plan.gathered;
  assign record_o   = sends && plan.last;
  assign sent_wqe_o = '{end_psn: facts_q.next_psn, signaled: plan.message.signaled};

  always_comb begin
    if (plan.first) opcode = plan.last ? OpWriteOnly : OpWriteFirst;
    else opcode = plan.last ? OpWriteLast : OpWriteMiddle;
  end

  assign departure_o = '{
    slot:        late_i.job.slot,
    gathered:    plan.gathered,
    discard:     !sends,
    opcode:      opcode,
    ack_request: plan.last || &plan.psn[AckEveryW-1:0],
    psn:         plan.psn,
    length:      plan.length,
    extension:   {plan.message.remote_address, plan.message.remote_key, plan.message.length}
  };

  always_comb begin
    outcome_o = unchanged(late_i.qp);
    if (facts_q.is_current) outcome_o.step = step(StepKindTransmit);

    if (sends) begin
      outcome_o.counts[CounterSentPkts] = 1'b1;
      outcome_o.qp.sender.next_psn      = facts_q.next_psn;
      if (facts_q.is_fresh_psn) outcome_o.qp.sender.fresh_psn = facts_q.next_psn;
      if (facts_q.is_fresh_wqe && plan.last) outcome_o.qp.sender.sent_index = plan.index + 1'b1;
      if (!late_i.qp.completer.timer.is_running) outcome_o.qp.completer.timer = ack_timer_i;
    end else if (facts_q.is_current) begin
      outcome_o.counts[CounterDmaError] = facts_q.dma_failed;
      outcome_o.qp.sender.at_fault      = 1'b1;
      outcome_o.qp.sender.fault         = facts_q.status;
      outcome_o.qp.sender.fault_index   = plan.index;
      outcome_o.wakes.complete          = 1'b1;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{port_i, early_i, late_i, offer, sender, own, plan};
endmodule
