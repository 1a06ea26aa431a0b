// Gives each frame its time and priority, and decides whether it may come in. Latency 1.
//
// The decision falls with the last beat, so a frame that ends here goes on as a void one, which
// nothing behind reads or counts. The excess of an oversize frame is discarded.
module gw_switch_receiver
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Ports = 4,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic                             clk_i,
  input  logic                             rst_i,
  input  time_t                            now_ns_i,
  input  logic                             hush_i,
  input  write_t                           write_i,
  input  link_settings_t [Ports-1:0]       links_i,
  input  logic [Ports-1:0]                 up_i,
  input  logic [Ports-1:0][Priorities-1:0] lossless_i,

  input  logic                             in_valid_i,
  output logic                             in_ready_o,
  input  logic [DataW-1:0]                 data_i,
  input  logic [Bytes-1:0]                 keep_i,
  input  logic                             last_i,
  input  logic                             error_i,
  input  logic                             is_report_i,
  input  port_t                            port_i,

  output logic                             out_valid_o,
  input  logic                             out_ready_i,
  output logic [DataW-1:0]                 data_o,
  output logic [Bytes-1:0]                 keep_o,
  output logic                             last_o,
  output logic                             error_o,
  output received_t                        received_o,

  // The ledger, which is asked about received_o.
  input  logic                             has_headroom_i,
  output logic                             hold_o,
  // A pause from the port of received_o. It waits while may_obey_i is low.
  input  logic                             may_obey_i,
  output logic                             obey_o,
  output pause_t                           pause_o,

  output tally_t                           tally_o,
  output event_t                           receive_o,
  output logic                             busy_o
);
  localparam int unsigned PortW = $clog2(Ports);

  logic error_q, is_report_q, waits;
  time_t time_q;

  gw_stream_stage #(.T(logic [$bits(time_t)+DataW+Bytes+2:0])) u_stage (
    .clk_i,
    .rst_i,
    .in_valid_i,
    .in_ready_o,
    .in_data_i  ({now_ns_i, data_i, keep_i, last_i, error_i, is_report_i}),
    .out_valid_o(busy_o),
    .out_ready_i(out_ready_i && !waits),
    .out_data_o ({time_q, data_o, keep_o, last_o, error_q, is_report_q})
  );

  pause_frame_t head;
  pos_t length;
  queue_t queue;
  ecn_site_t unused_site;

  gw_switch_classifier #(.DataW(DataW), .Ports(Ports)) u_classifier (
    .*,
    .take_i  (in_valid_i && in_ready_o),
    .head_o  (head),
    .length_o(length),
    .queue_o (queue),
    .site_o  (unused_site)
  );

  logic [Priorities-1:0] lossless;
  logic from_wire, is_down, is_control, is_pause, is_lossless, is_void, is_excess, decides;

  assign lossless    = lossless_i[queue.port[PortW-1:0]];
  assign from_wire   = !is_report_q && !error_q;
  assign is_down     = from_wire && !up_i[queue.port[PortW-1:0]];
  assign is_control  = from_wire && !is_down && length >= pos_t'(EthBytes)
      && head.ether_type == TypeMacControl;
  assign is_pause    = is_control && length >= pos_t'($bits(head) / 8) && head.dst == PauseMac
      && head.opcode == PauseOpcode && pause_o.enabled != '0;
  assign is_lossless = from_wire && !is_down && !is_control && lossless[queue.prio];
  assign is_void     = is_down || is_control || (is_lossless && !has_headroom_i);
  assign is_excess   = !last_o && length > pos_t'(MaxFrame + Bytes);

  always_comb begin
    pause_o         = head.pause;
    pause_o.enabled = head.pause.enabled & lossless;
  end

  assign waits       = last_o && (hush_i || (is_pause && !may_obey_i));
  assign out_valid_o = busy_o && !waits && !is_excess;
  assign decides     = out_valid_o && out_ready_i && last_o;
  assign error_o     = error_q || is_void;
  assign hold_o      = decides && is_lossless && has_headroom_i;
  assign obey_o      = decides && is_pause;
  assign receive_o   = '{valid: decides, queue: queue};

  assign received_o.arrival.queue    = queue;
  assign received_o.arrival.lossless = is_lossless && has_headroom_i;
  assign received_o.arrival.length   = length;
  assign received_o.arrival.time_ns  = time_q;
  assign received_o.origin = is_report_q ? OriginReport : is_void ? OriginVoid : OriginWire;

  always_comb begin
    tally_o.valid   = decides && is_void && !is_pause;
    tally_o.queue   = queue;
    tally_o.counter = QueueCounterRxHeadroom;
    if (is_down) tally_o.counter = QueueCounterRxLinkDown;
    if (is_control) tally_o.counter = QueueCounterRxMacControl;
    if (!is_lossless) tally_o.queue.prio = '0;
  end
endmodule
