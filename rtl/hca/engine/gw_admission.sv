// Decides whether a frame may reach its QP's requester or responder, and if not, which counter
// takes it. The results belong to the late stage.
module gw_admission
  import gw_context_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic    clk_i,
  input  view_t   early_i,
  output logic    is_request_o,   // and admitted
  output logic    is_response_o,  // and admitted
  output logic    is_cnp_o,       // and admitted
  output logic    is_marked_o,    // and admitted by a connected QP, and no CNP
  output step_t   step_o,
  output counts_t counts_o
);
  arrival_t arrival;
  logic     is_cnp, is_response, is_connected, qp_is_known, qp_listens, is_admitted;
  counts_t  counts;

  assign arrival      = early_i.job.arrival;
  assign is_cnp       = arrival.opcode == OpcodeCnp;
  assign is_response  = is_cnp || arrival.traits.is_ack || arrival.traits.is_answer;
  assign is_connected = early_i.attributes.service != ServiceUd;
  assign qp_is_known  = early_i.attributes.exists && early_i.attributes.qpn == arrival.qpn;
  assign qp_listens   = early_i.qp.state inside {[QpStateRtr : QpStateSqe]}
      && (is_cnp || service_of(arrival.opcode) == early_i.attributes.service);

  always_comb begin
    counts                  = '0;
    counts[CounterRcvdPkts] = arrival.verdict == RxGood && !arrival.is_repeat;
    is_admitted             = 1'b0;
    if (arrival.verdict == RxMalformed) counts[CounterRxDropMalformed] = 1'b1;
    else if (arrival.verdict == RxNotRdma) counts[CounterRxDropNotRdma] = 1'b1;
    else if (arrival.verdict == RxBadIcrc) counts[CounterRxIcrcEncapsulated] = 1'b1;
    else if (!arrival.is_for_port) counts[CounterRxDropAddress] = 1'b1;
    else if (!qp_is_known) counts[CounterRxDropUnknownQp] = 1'b1;
    else if (!qp_listens) counts[CounterRxDropQpState] = 1'b1;
    else if (is_connected && !arrival.is_for_own_gid) counts[CounterRxDropAddress] = 1'b1;
    else if (is_connected && !arrival.is_from_peer) counts[CounterRxDropSource] = 1'b1;
    else if (!arrival.pkey_matches) counts[CounterBadPkeyCntr] = 1'b1;
    else is_admitted = early_i.job.kind == JobArrival;
  end

  always_ff @(posedge clk_i) begin
    is_request_o    <= is_admitted && !is_response;
    is_response_o   <= is_admitted && is_response && !is_cnp;
    is_cnp_o        <= is_admitted && is_cnp;
    is_marked_o     <= is_admitted && is_connected && arrival.is_marked && !is_cnp;
    step_o.is_valid <= arrival.verdict == RxGood;
    step_o.kind     <= is_response ? StepKindReceiveResponse : StepKindReceiveRequest;
    counts_o        <= counts;
  end

  logic unused_fields;
  assign unused_fields = ^{early_i, arrival};
endmodule
