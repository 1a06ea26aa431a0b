// Chooses what the buffer reads: the ports take turns beat by beat, and each sends the PFC frame
// that it owes, or else empties a queue that is shut, or else sends from its highest priority.
//
// One beat per cycle, to one port or to several. A choice shows in the outputs one cycle later,
// beside what the buffer has read. A port is served only while its FIFO has room, so one that is
// stalled holds up no other.
module gw_switch_scheduler import gw_switch_abi_pkg::*, gw_switch_pkg::*; #(
  parameter int unsigned Ports = 4
) (
  input  logic                             clk_i,
  input  logic                             rst_i,
  input  logic                             hush_i,
  input  logic                             has_collector_i,
  input  logic [Ports-1:0]                 up_i,
  input  logic [Ports-1:0]                 request_i,
  input  logic [Ports-1:0]                 taken_i,  // a beat leaves the port's FIFO
  input  logic [Ports-1:0][Priorities-1:0] readable_i,
  input  logic [Ports-1:0][Priorities-1:0] paused_i,
  input  logic [Ports-1:0][Priorities-1:0] shut_i,

  // PFC frames are built one at a time, and then take the place of reads.
  input  logic [Ports-1:0]                 owes_pause_i,
  input  logic [Ports-1:0]                 announcing_i,
  input  logic                             pause_beat_next_i,
  input  logic                             pause_beat_i,

  output logic                             read_o,
  output queue_t                           read_queue_o,
  output logic                             read_first_o,
  input  logic                             last_i,
  input  descriptor_t                      descriptor_i,

  output queue_t                           queue_o,
  output logic                             first_o,
  output logic                             keeps_o,     // the beat goes to its port
  output logic                             lossless_o,
  output logic                             dequeue_o,
  output logic                             discard_o,
  output logic                             pause_o,
  output tally_t                           tally_o,
  output logic [Ports-1:0]                 owes_beats_o,
  output logic                             busy_o
);
  localparam int unsigned PortW = $clog2(Ports);

  typedef struct packed {
    logic  pause;
    logic  first;
    logic  discards;
    prio_t prio;
  } wish_t;

  function automatic prio_t highest(logic [Priorities-1:0] priorities);
    prio_t prio = '0;
    for (int unsigned i = 0; i < Priorities; i++) begin
      if (priorities[i]) prio = prio_t'(i);
    end
    return prio;
  endfunction

  wish_t [Ports-1:0] wishes;
  wish_t wish, wish_q;
  logic [Ports-1:0] wishing, grant, served_q, kept_q, lossless_q;
  logic [PortW-1:0] port, port_q;
  logic chosen, chosen_q, read_q, may_pause;

  assign read_q    = chosen_q && !wish_q.pause;
  assign may_pause = announcing_i == '0 && !(chosen_q && wish_q.pause);

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    logic [Priorities-1:0] doomed, sendable;
    logic [$clog2(PortBeats):0] owed_q;  // beats on their way to the pins
    logic just_read, within_frame, within_frame_q, report_next, report_next_q, has_room, is_pausing;
    wish_t current_q;

    assign just_read    = served_q[p] && !wish_q.pause;
    assign within_frame = just_read ? !last_i : within_frame_q;
    assign report_next  = just_read && wish_q.first ? descriptor_i.has_report : report_next_q;
    assign has_room     = 32'(owed_q) + 32'(just_read) < PortBeats;
    assign is_pausing   = announcing_i[p] || (served_q[p] && wish_q.pause);
    assign doomed       = readable_i[p] & (up_i[p] ? shut_i[p] : '1);
    assign sendable     = readable_i[p] & ~paused_i[p];

    always_comb begin
      wishes[p] = '{pause: 1'b0, first: 1'b1, discards: 1'b0, prio: highest(sendable)};
      if (within_frame || report_next) begin
        wishes[p]       = current_q;
        wishes[p].first = !within_frame;
        wishing[p]      = (has_room || current_q.discards)
            && (within_frame || (readable_i[p][current_q.prio] && !hush_i));
      end else if (hush_i || is_pausing) begin
        wishing[p] = 1'b0;
      end else if (owes_pause_i[p] && request_i[p] && owed_q == '0 && !just_read) begin
        wishes[p].pause = 1'b1;
        wishing[p]      = may_pause;
      end else if (doomed != '0) begin
        wishes[p].discards = 1'b1;
        wishes[p].prio     = highest(doomed);
        wishing[p]         = 1'b1;
      end else begin
        wishing[p] = sendable != '0 && request_i[p] && has_room && !owes_pause_i[p];
      end
    end

    always_ff @(posedge clk_i) begin
      within_frame_q <= within_frame && !rst_i;
      report_next_q  <= report_next && !rst_i;
      if (grant[p]) current_q <= wishes[p];
      if (just_read) {kept_q[p], lossless_q[p]} <= {keeps_o, lossless_o};
    end

    gw_pending_counter #(.Max(PortBeats)) u_owed (
      .clk_i,
      .rst_i,
      .start_i ((just_read && keeps_o) || (pause_beat_i && announcing_i[p])),
      .finish_i(taken_i[p]),
      .count_o (owed_q)
    );

    assign owes_beats_o[p] = owed_q != '0;
  end

  gw_rr_arbiter #(.N(Ports)) u_arbiter (
    .clk_i,
    .rst_i,
    .req_i  (pause_beat_next_i ? '0 : wishing),
    .ready_i(1'b1),
    .valid_o(chosen),
    .grant_o(grant),
    .index_o(port)
  );

  assign wish         = wishes[port];
  assign read_o       = chosen && !wish.pause;
  assign read_queue_o = '{port: 4'(port), prio: wish.prio};
  assign read_first_o = wish.first;

  always_ff @(posedge clk_i) begin
    chosen_q <= chosen && !rst_i;
    served_q <= rst_i ? '0 : grant;
    wish_q   <= wish;
    port_q   <= port;
  end

  // ---- What was read

  ticket_t ticket;
  logic leaves, is_unwanted;

  assign ticket      = descriptor_i.ticket;
  assign is_unwanted = wish_q.discards || (ticket.is_report && !has_collector_i);
  assign queue_o     = '{port: 4'(port_q), prio: wish_q.prio};
  assign first_o     = read_q && wish_q.first;
  assign keeps_o     = read_q && (wish_q.first ? !is_unwanted : kept_q[port_q]);
  assign lossless_o  = wish_q.first ? descriptor_i.lossless : lossless_q[port_q];
  assign leaves      = first_o && !ticket.attached;
  assign dequeue_o   = leaves && !wish_q.discards;
  assign discard_o   = leaves && wish_q.discards;
  // The debt can have gone in the cycle of the choice.
  assign pause_o     = chosen_q && wish_q.pause && owes_pause_i[port_q];
  assign busy_o      = chosen || chosen_q;

  always_comb begin
    tally_o.valid = leaves || (first_o && !wish_q.discards);
    tally_o.queue = queue_o;
    if (wish_q.discards) begin
      tally_o.counter = up_i[port_q] ? QueueCounterFlushedWatchdog : QueueCounterFlushedLinkDown;
    end else if (ticket.is_report) begin
      tally_o.counter = has_collector_i ? QueueCounterReports : QueueCounterNoCollector;
    end else begin
      tally_o.counter = QueueCounterSentUnmarked;
    end
  end
endmodule
