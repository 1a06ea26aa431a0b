// The egress queues with their flow control: from entries and their notes to the beats of each
// port. One beat in and one beat out per cycle.
module gw_switch_queues
  import gw_flow_pkg::*, gw_ipt_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter  int unsigned DataW  = 64,
  parameter  int unsigned Ports  = 4,
  parameter  int unsigned Cells  = 512,
  localparam int unsigned Queues = Ports * Priorities
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  time_t                      now_ns_i,
  input  logic [Ports-1:0]           link_up_i,
  output logic [Ports-1:0]           up_o,

  input  logic                       hush_i,
  input  write_t                     write_i,
  input  tally_t                     read_i,
  output logic [63:0]                count_o,
  output cells_t                     free_cells_o,
  input  link_settings_t [Ports-1:0] links_i,
  input  port_settings_t [Ports-1:0] port_settings_i,
  input  logic [Queues-1:0]          lossless_i,
  input  cells_t                     lossless_cells_i,
  input  logic [31:0]                node_id_i,
  input  logic                       has_collector_i,

  // The receiver.
  input  arrival_t                   arrival_i,
  output logic                       has_headroom_o,
  input  logic                       hold_i,
  output logic                       may_obey_o,
  input  logic                       obey_i,
  input  pause_t                     obeyed_i,
  input  tally_t                     receive_tally_i,
  output logic [Ports-1:0]           stalls_o,  // the port is to begin no frame

  input  logic                       note_valid_i,
  output logic                       note_ready_o,
  input  note_t                      note_i,
  input  logic                       entry_valid_i,
  output logic                       entry_ready_o,
  input  logic [DataW-1:0]           entry_data_i,
  input  logic                       entry_last_i,
  input  ipt_entry_t                 entry_i,
  output logic                       done_o,

  // The transmitters.
  input  logic [Ports-1:0]           request_i,
  input  logic [Ports-1:0]           taken_i,
  output slot_t                      slot_o,
  output logic [DataW-1:0]           data_o,
  output logic [Ports-1:0]           owes_beats_o,

  output trace_t                     trace_o  // the events that happen here
);
  logic [Ports-1:0][Priorities-1:0] readable, occupied, paused, shut, wants_pause;

  // A link counts as down until what was queued for it has been dropped.
  for (genvar p = 0; p < Ports; p++) begin : gen_port
    always_ff @(posedge clk_i) up_o[p] <= link_up_i[p] && (rst_i || up_o[p] || occupied[p] == '0);

    assign stalls_o[p] = links_i[p].stalls_sender && wants_pause[p] != '0;
  end

  // ---- In

  descriptor_t stored, descriptor;
  claim_t closed, released;
  cells_t cells, handle;
  bytes_t bytes_ahead, depth, peak, left_behind;
  tally_t drop_tally, sample_tally, chosen_tally, sent_tally, bytes_tally, timer_tally;
  queue_t read_queue, queue;
  logic within_limit, has_cells, admit, may_store, store, store_first;
  logic has_handle, is_held, share, close, starved, leaves, sends;
  logic read, read_first, first, last, keeps, lossless, freed, dequeue, discard, pause;

  gw_switch_admission #(.Ports(Ports)) u_admission (
    .*,
    .up_i          (up_o),
    .shut_i        (shut),
    .cells_o       (cells),
    .within_limit_i(within_limit),
    .has_cells_i   (has_cells),
    .bytes_ahead_i (bytes_ahead),
    .admit_o       (admit),
    .may_store_i   (may_store),
    .store_o       (store),
    .store_first_o (store_first),
    .descriptor_o  (stored),
    .has_handle_i  (has_handle),
    .handle_i      (handle),
    .is_held_i     (is_held),
    .leave_i       (leaves && descriptor.lossless),
    .share_o       (share),
    .close_o       (close),
    .closed_o      (closed),
    .starved_o     (starved),
    .drop_tally_o  (drop_tally),
    .sample_tally_o(sample_tally),
    .finish_o      (trace_o.finish),
    .forward_o     (trace_o.forward),
    .enqueue_o     (trace_o.enqueue),
    .no_buffer_o   (trace_o.no_buffer)
  );

  gw_switch_backlog #(.Ports(Ports), .Room(Cells - Queues)) u_backlog (
    .*,
    .offer_queue_i   (hush_i ? read_i.queue : note_i.queue),
    .offer_size_i    (entry_i.size),
    .offer_cells_i   (cells),
    .offer_lossless_i(note_i.arrival.lossless),
    .within_limit_o  (within_limit),
    .has_cells_o     (has_cells),
    .bytes_ahead_o   (bytes_ahead),
    .depth_o         (depth),
    .peak_o          (peak),
    .admit_i         (admit),
    .queue_i         (queue),
    .begun_i         (leaves),
    .descriptor_i    (descriptor),
    .sends_i         (sends),
    .pauses_i        (pause),
    .freed_i         (freed),
    .freed_lossless_i(lossless),
    .left_behind_o   (left_behind)
  );

  logic [DataW-1:0] read_data, pause_data;

  gw_switch_buffer #(.DataW(DataW), .Queues(Queues), .Cells(Cells)) u_buffer (
    .*,
    .may_store_o       (may_store),
    .store_i           (store),
    .store_queue_i     (note_i.queue),
    .store_first_i     (store_first),
    .store_last_i      (entry_last_i),
    .store_data_i      (entry_data_i),
    .store_descriptor_i(stored),
    .readable_o        (readable),
    .occupied_o        (occupied),
    .read_i            (read),
    .read_queue_i      (read_queue),
    .read_first_i      (read_first),
    .data_o            (read_data),
    .last_o            (last),
    .descriptor_o      (descriptor),
    .freed_o           (freed)
  );

  // ---- Flow control

  pause_t announcement;
  slot_t read_slot, pause_slot;
  logic [Ports-1:0] owes_pause, announcing;
  logic releases, announced, pause_beat_next, timers_busy, scheduler_busy;

  gw_switch_holders #(.Cells(Cells)) u_holders (
    .clk_i,
    .rst_i,
    .has_handle_o(has_handle),
    .handle_o    (handle),
    .is_held_o   (is_held),
    .share_i     (share),
    .close_i     (close),
    .closed_i    (closed),
    .leave_i     (leaves && descriptor.lossless),
    .left_i      (descriptor.claim),
    .release_o   (releases),
    .released_o  (released)
  );

  gw_switch_ledger #(.Queues(Queues)) u_ledger (
    .*,
    .release_i    (releases),
    .released_i   (released),
    .wants_pause_o(wants_pause)
  );

  gw_switch_timers #(.Ports(Ports)) u_timers (
    .*,
    .up_i           (up_o),
    .occupied_i     (occupied),
    .shrinks_i      (first),
    .obey_port_i    (arrival_i.queue.port),
    .paused_o       (paused),
    .shut_o         (shut),
    .wants_pause_i  (wants_pause),
    .owes_pause_o   (owes_pause),
    .announce_i     (pause),
    .announce_port_i(queue.port),
    .announced_o    (announced),
    .announcement_o (announcement),
    .tally_o        (timer_tally),
    .watchdog_o     (trace_o.watchdog),
    .busy_o         (timers_busy)
  );

  gw_switch_pauser #(.DataW(DataW), .Ports(Ports)) u_pauser (
    .*,
    .announce_i     (pause),
    .announce_port_i(queue.port),
    .announced_i    (announced),
    .announcement_i (announcement),
    .announcing_o   (announcing),
    .beat_next_o    (pause_beat_next),
    .slot_o         (pause_slot),
    .data_o         (pause_data)
  );

  // ---- Out

  gw_switch_scheduler #(.Ports(Ports)) u_scheduler (
    .*,
    .hush_i           (hush_i || starved),
    .up_i             (up_o),
    .readable_i       (readable),
    .paused_i         (paused),
    .shut_i           (shut),
    .owes_pause_i     (owes_pause),
    .announcing_i     (announcing),
    .pause_beat_next_i(pause_beat_next),
    .pause_beat_i     (pause_slot.valid),
    .read_o           (read),
    .read_queue_o     (read_queue),
    .read_first_o     (read_first),
    .last_i           (last),
    .descriptor_i     (descriptor),
    .queue_o          (queue),
    .first_o          (first),
    .keeps_o          (keeps),
    .lossless_o       (lossless),
    .dequeue_o        (dequeue),
    .discard_o        (discard),
    .pause_o          (pause),
    .tally_o          (chosen_tally),
    .busy_o           (scheduler_busy)
  );

  assign leaves    = dequeue || discard;
  assign sends     = dequeue && !descriptor.ticket.is_report;
  assign read_slot =
      '{valid: keeps, first: first, last: last, queue: queue, ticket: descriptor.ticket};

  gw_switch_marker #(.DataW(DataW), .Ports(Ports)) u_marker (
    .*,
    .slot_i       (pause_slot.valid ? pause_slot : read_slot),
    .data_i       (pause_slot.valid ? pause_data : read_data),
    .sends_i      (sends),
    .site_i       (descriptor.site),
    .left_behind_i(left_behind),
    .tally_i      (chosen_tally),
    .tally_o      (sent_tally)
  );

  // ---- Counters and trace

  tally_t [CounterBanks-1:0] tallies;
  logic [63:0] counted;

  assign bytes_tally = '{valid: sends, counter: QueueCounterSentBytes, queue: queue};
  assign tallies =
      {timer_tally, bytes_tally, sent_tally, sample_tally, drop_tally, receive_tally_i};

  gw_switch_counters #(.Queues(Queues)) u_counters (
    .*,
    .tallies_i   (tallies),
    .sent_bytes_i(descriptor.ticket.length),
    .value_o     (counted)
  );

  always_comb begin
    count_o = counted;
    if (read_i.counter == QueueCounterQueuedBytes) count_o = 64'(depth);
    if (read_i.counter == QueueCounterPeakBytes) count_o = 64'(peak);
  end

  assign trace_o.stored    = {store && entry_last_i && !entry_i.attached, note_i.queue};
  assign trace_o.dequeue   = {dequeue, queue};
  assign trace_o.discard   = {discard, queue};
  assign trace_o.pause     = {pause, queue};
  assign trace_o.released  = releases;
  assign trace_o.configure = {write_i.queue && !write_i.sweep, queue_t'(write_i.index)};
  assign trace_o.up        = 16'(up_o);
  assign trace_o.quiet     = !scheduler_busy && !timers_busy && announcing == '0 && !hush_i
      && !starved && !releases && !note_valid_i && link_up_i == up_o;
  assign {trace_o.receive, trace_o.is_report, trace_o.departs, trace_o.report} = '0;
endmodule
