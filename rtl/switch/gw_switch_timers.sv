// Both ends of priority flow control, and the watchdog: all that depends on time.
//
// One queue is visited per cycle, in two stages. A PFC frame, received or sent, visits the eight
// queues of its port. The other cycles visit in turn the queues whose timers run, so an expiry is
// late by one cycle for each of those, and never early.
module gw_switch_timers
  import gw_flow_wire_pkg::word_t, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter  int unsigned Ports  = 4,
  localparam int unsigned Queues = Ports * Priorities
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  time_t                      now_ns_i,
  input  logic                       hush_i,
  input  write_t                     write_i,
  input  link_settings_t [Ports-1:0] links_i,
  input  logic [Ports-1:0]           up_i,
  input  logic [Queues-1:0]          lossless_i,
  input  logic [Queues-1:0]          occupied_i,
  input  logic                       shrinks_i,  // a queue has lost a frame

  output logic                       may_obey_o,
  input  logic                       obey_i,
  input  logic [3:0]                 obey_port_i,
  input  pause_t                     obeyed_i,
  output logic [Queues-1:0]          paused_o,  // all of a port's, while its pause is being read
  output logic [Queues-1:0]          shut_o,

  input  logic [Queues-1:0]          wants_pause_i,
  output logic [Ports-1:0]           owes_pause_o,
  input  logic                       announce_i,
  input  logic [3:0]                 announce_port_i,
  output logic                       announced_o,  // announcement_o is whole from the next cycle
  output pause_t                     announcement_o,

  output tally_t                     tally_o,
  output event_t                     watchdog_o,
  output logic                       busy_o
);
  localparam int unsigned PortW = $clog2(Ports);
  localparam int unsigned QueueW = $clog2(Queues);
  localparam int unsigned QuantumFractionW = 32 - 6;  // byte_time's, for a quantum of 64 bytes

  typedef logic [39:0] stamp_t;  // it wraps, far less often than the longest timer runs out
  typedef enum logic [1:0] {VisitNone, VisitObey, VisitAnnounce, VisitCheck} visit_e;

  // The walk of one PFC frame over the queues of its port.
  typedef struct packed {
    logic   active;
    queue_t queue;
    stamp_t time_ns;
  } walk_t;

  function automatic walk_t stepped(walk_t walk);
    walk_t next = walk;
    next.active     = walk.queue.prio != '1;
    next.queue.prio = walk.queue.prio + 1'b1;
    return next;
  endfunction

  function automatic logic has_reached(stamp_t now, stamp_t deadline);
    stamp_t since = now - deadline;
    return !since[$bits(stamp_t)-1];
  endfunction

  stamp_t now, then_q;
  logic [Queues-1:0] paused_q, announced_q, renewal_due_q, asks, is_up, checked_q;

  assign now = stamp_t'(now_ns_i);

  // ---- Whose turn it is

  walk_t obeying_q, announcing_q;
  pause_t obeyed_q;
  logic [Ports-1:0][Priorities-1:0] asks_by_port;
  logic [Priorities-1:0] asked_q;
  logic [Queues-1:0] unchecked_grant;
  logic [QueueW-1:0] unchecked;
  logic has_unchecked;
  visit_e visit, visit_q;
  queue_t queue, queue_q;

  always_comb begin
    queue = queue_t'(unchecked);
    if (announcing_q.active) queue = announcing_q.queue;
    else if (obeying_q.active) queue = obeying_q.queue;

    if (hush_i) visit = VisitNone;
    else if (announcing_q.active) visit = VisitAnnounce;
    else if (obeying_q.active) visit = VisitObey;
    else visit = has_unchecked && !obey_i ? VisitCheck : VisitNone;
  end

  gw_rr_arbiter #(.N(Queues)) u_turns (
    .clk_i,
    .rst_i,
    .req_i  ((paused_q | shut_o | announced_q) & ~checked_q),
    .ready_i(visit == VisitCheck),
    .valid_o(has_unchecked),
    .grant_o(unchecked_grant),
    .index_o(unchecked)
  );

  logic is_obeying, is_stirred;

  // The cycle between two pauses is a check's, so that a storm of them cannot starve the watchdog.
  assign is_obeying   = obeying_q.active || visit_q == VisitObey;
  assign may_obey_o   = !is_obeying;
  assign is_stirred   = now != then_q || is_obeying || visit_q == VisitAnnounce || shrinks_i
      || write_i.queue;
  assign busy_o       = has_unchecked || visit_q != VisitNone || announcing_q.active || is_stirred;
  assign asks_by_port = asks;

  always_ff @(posedge clk_i) begin
    if (visit == VisitObey) obeying_q <= stepped(obeying_q);
    if (obey_i) begin
      obeying_q <= '{active: 1'b1, queue: '{port: obey_port_i, prio: '0}, time_ns: now};
      obeyed_q  <= obeyed_i;
    end

    if (visit == VisitAnnounce) announcing_q <= stepped(announcing_q);
    if (announce_i) begin
      announcing_q <= '{active: 1'b1, queue: '{port: announce_port_i, prio: '0}, time_ns: now};
      asked_q      <= asks_by_port[announce_port_i[PortW-1:0]];
    end

    then_q <= now;
    if (is_stirred) checked_q <= '0;
    else if (visit == VisitCheck) checked_q <= checked_q | unchecked_grant;
    if (rst_i) {obeying_q.active, announcing_q.active, checked_q} <= '0;
  end

  // ---- First stage: quanta become time. A pause is renewed at half its time.

  queue_settings_t settings;
  word_t quanta, quanta_q;
  logic [55:0] scaled;
  logic [31:0] watchdog_q, restore_q;
  stamp_t duration_q;

  gw_switch_settings #(.Queues(Queues)) u_settings (
    .*,
    .queue_i   (queue),
    .settings_o(settings)
  );

  assign quanta = announcing_q.active ? settings.pause_quanta : obeyed_q.quanta[~queue.prio];
  assign scaled = 56'(announcing_q.active ? {1'b0, quanta[15:1]} : quanta)
      * 56'(links_i[queue.port[PortW-1:0]].byte_time);

  always_ff @(posedge clk_i) begin
    visit_q    <= rst_i ? VisitNone : visit;
    queue_q    <= queue;
    quanta_q   <= quanta;
    duration_q <= stamp_t'(scaled[55:QuantumFractionW])
        + stamp_t'(scaled[QuantumFractionW-1:0] != '0);
    watchdog_q <= settings.watchdog_ns;
    restore_q  <= settings.restore_ns;
  end

  // ---- Second stage: the queue's state

  typedef struct packed {
    stamp_t until_ns;
    stamp_t since_ns;  // when the pause began or, while the queue is shut, was last asked for
    stamp_t renew_ns;
  } stamps_t;

  stamps_t stamps, new_stamps;
  stamp_t at, elapsed;
  logic [QueueW-1:0] q;
  logic is_running, obeys, is_asked, announces, trips, restores;

  assign q  = queue_q[QueueW-1:0];
  assign at = visit_q == VisitObey ? obeying_q.time_ns
            : visit_q == VisitAnnounce ? announcing_q.time_ns : now;

  assign elapsed    = at - stamps.since_ns;
  assign is_running = paused_q[q] && !has_reached(at, stamps.until_ns);
  assign is_asked   = asked_q[queue_q.prio];
  assign obeys      = visit_q == VisitObey && obeyed_q.enabled[queue_q.prio];
  assign announces  = visit_q == VisitAnnounce
      && (announced_q[q] ? !is_asked || has_reached(at, stamps.renew_ns) : is_asked);
  assign trips      = visit_q == VisitCheck && is_up[q] && is_running && watchdog_q != '0
      && elapsed >= stamp_t'(watchdog_q);
  assign restores   = visit_q == VisitCheck && is_up[q] && shut_o[q] && !occupied_i[q]
      && lossless_i[q] && elapsed >= stamp_t'(restore_q);

  always_comb begin
    new_stamps = stamps;
    if (obeys) new_stamps.until_ns = at + duration_q;
    if (trips || (obeys && (shut_o[q] ? quanta_q != '0 : !is_running))) new_stamps.since_ns = at;
    if (announces) new_stamps.renew_ns = at + duration_q;
  end

  gw_switch_table #(.T(stamps_t), .Depth(Queues)) u_stamps (
    .clk_i,
    .write_i      (obeys || trips || announces),
    .write_index_i(queue_q),
    .value_i      (new_stamps),
    .index_i      (queue_q),
    .value_o      (stamps)
  );

  logic [Queues-1:0] paused, shut, announced, renewal_due;

  always_comb begin
    {paused, shut, announced, renewal_due} = {paused_q, shut_o, announced_q, renewal_due_q};
    if (obeys) paused[q] = quanta_q != '0 && !shut_o[q];
    if (announces) {announced[q], renewal_due[q]} = {is_asked, 1'b0};
    if (visit_q == VisitCheck) begin
      paused[q]      = is_running && !trips;
      shut[q]        = trips || (shut_o[q] && !restores);
      renewal_due[q] = announced_q[q] && has_reached(at, stamps.renew_ns);
    end
  end

  // A queue that is no longer lossless still drops what it held when it was shut.
  always_ff @(posedge clk_i) begin
    paused_q      <= paused & is_up & lossless_i;
    shut_o        <= shut & is_up & (lossless_i | occupied_i);
    announced_q   <= announced & is_up;
    renewal_due_q <= renewal_due & is_up;
    if (rst_i) {paused_q, shut_o, announced_q, renewal_due_q} <= '0;

    if (visit_q == VisitAnnounce) begin
      announcement_o.reserved              <= '0;
      announcement_o.enabled[queue_q.prio] <= announces;
      announcement_o.quanta[~queue_q.prio] <= announces && is_asked ? quanta_q : '0;
    end
  end

  assign announced_o = visit_q == VisitAnnounce && queue_q.prio == '1;
  assign watchdog_o  = '{valid: trips || restores, queue: queue_q};

  always_comb begin
    tally_o.valid   = trips || (obeys && quanta_q != '0) || (announces && is_asked);
    tally_o.queue   = queue_q;
    tally_o.counter = QueueCounterWatchdogTrips;
    if (obeys) tally_o.counter = QueueCounterPausesReceived;
    if (announces) tally_o.counter = QueueCounterPausesSent;
  end

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    localparam int unsigned Low = p * Priorities;
    logic is_addressed;

    assign is_addressed = (obey_i && obey_port_i == 4'(p))
        || (is_obeying && obeying_q.queue.port == 4'(p));

    assign is_up[Low+:Priorities]    = {Priorities{up_i[p]}};
    assign asks[Low+:Priorities] = links_i[p].stalls_sender ? '0 : wants_pause_i[Low+:Priorities];
    assign paused_o[Low+:Priorities] = is_addressed ? '1 : paused_q[Low+:Priorities];
    assign owes_pause_o[p] = up_i[p] && (asks[Low+:Priorities] != announced_q[Low+:Priorities]
        || renewal_due_q[Low+:Priorities] != '0);
  end
endmodule
