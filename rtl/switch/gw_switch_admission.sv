// Lets each entry into its queue, or drops it, and closes each arrival after its last.
//
// One beat per cycle, and one cycle for a note without bytes. The decision falls with an entry's
// first beat. A report that is attached to an entry was decided with that entry.
module gw_switch_admission
  import gw_ipt_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter int unsigned Ports = 4
) (
  input  logic                             clk_i,
  input  logic                             rst_i,
  input  logic                             hush_i,
  input  logic [Ports-1:0]                 up_i,
  input  logic [Ports-1:0][Priorities-1:0] shut_i,

  input  logic                             note_valid_i,
  output logic                             note_ready_o,
  input  note_t                            note_i,
  input  logic                             entry_valid_i,
  output logic                             entry_ready_o,
  input  logic                             entry_last_i,
  input  ipt_entry_t                       entry_i,

  // The backlog.
  output cells_t                           cells_o,
  input  logic                             within_limit_i,
  input  logic                             has_cells_i,
  input  bytes_t                           bytes_ahead_i,
  output logic                             admit_o,

  // The buffer.
  input  logic                             may_store_i,
  output logic                             store_o,
  output logic                             store_first_o,
  output descriptor_t                      descriptor_o,

  // The holders. A frame that leaves has the right of way there.
  input  logic                             has_handle_i,
  input  cells_t                           handle_i,
  input  logic                             is_held_i,
  input  logic                             leave_i,
  output logic                             share_o,
  output logic                             close_o,
  output claim_t                           closed_o,
  output logic                             starved_o,

  output tally_t                           drop_tally_o,
  output tally_t                           sample_tally_o,
  output logic                             done_o,  // with an arrival, void or not
  output logic                             finish_o,
  output logic                             forward_o,
  output event_t                           enqueue_o,
  output logic                             no_buffer_o
);
  localparam int unsigned PortW = $clog2(Ports);

  // ---- The decision

  queue_counter_e cause, cause_q;
  logic has_bytes, is_offer, refused, refused_q;

  assign has_bytes = note_i.kind == NoteCopy;
  assign is_offer  = has_bytes && entry_i.refusal == IptRefusalNone && !entry_i.attached;
  assign cells_o   = cells_of(entry_i.length) + cells_of(entry_i.report_length);

  always_comb begin
    refused = 1'b1;
    cause   = cause_q;
    if (note_i.kind == NoteWithheld) cause = QueueCounterProbeUpcall;
    else if (!has_bytes) cause = QueueCounterRxMalformed;
    else if (entry_i.refusal == IptRefusalMtu) cause = QueueCounterRefusedMtu;
    else if (entry_i.refusal == IptRefusalMalformed) cause = QueueCounterRefusedMalformed;
    else if (entry_i.attached || (entry_i.follows && refused_q)) refused = refused_q;
    else if (!up_i[note_i.queue.port[PortW-1:0]]) cause = QueueCounterRefusedLinkDown;
    else if (shut_i[note_i.queue.port[PortW-1:0]][note_i.queue.prio]) begin
      cause = QueueCounterRefusedWatchdog;
    end else if (!within_limit_i) cause = QueueCounterQueueFull;
    else if (!has_cells_i) cause = QueueCounterBufferFull;
    else refused = 1'b0;
  end

  // ---- The beats

  logic within_q;   // an entry's first beat has passed
  logic open_q;     // an arrival has had its first entry
  logic done_q;     // it has had its last
  logic settles_q;  // and must now go to the holders
  logic void_q, may_start, keeps, passes, starts, closes;

  assign may_start = !hush_i && has_handle_i && !(done_q && settles_q && (leave_i || is_held_i));
  assign keeps     = within_q ? !refused_q : !refused;
  assign passes    = note_valid_i && (entry_valid_i || !has_bytes) && (within_q || may_start)
      && (may_store_i || !keeps);
  assign starts    = passes && !within_q && !(has_bytes && entry_i.attached);
  assign closes    = note_i.closes && (!has_bytes || entry_i.last || entry_i.report_length != '0);

  assign entry_ready_o = passes && has_bytes;
  assign note_ready_o  = passes && (!has_bytes || (entry_last_i && entry_i.last));
  assign store_o       = passes && keeps;
  assign store_first_o = !within_q;
  assign admit_o       = starts && !refused;

  always_ff @(posedge clk_i) begin
    if (passes) within_q <= has_bytes && !entry_last_i;
    if (starts) {refused_q, cause_q, open_q} <= {refused, cause, !closes};
    if (rst_i) {within_q, open_q} <= '0;
  end

  // ---- The arrival

  claim_t claim;

  assign claim = '{
    queue: note_i.arrival.queue,
    length: note_i.arrival.length,
    shared: !closes || is_held_i,
    handle: handle_i
  };
  assign share_o = admit_o && note_i.arrival.lossless && claim.shared;

  assign descriptor_o = '{
    ticket: '{
      length: entry_i.length,
      record_at: entry_i.record_at,
      is_report: entry_i.is_report,
      attached: entry_i.attached,
      user: note_i.user,
      bytes_ahead: bytes_ahead_i,
      ingress_ns: note_i.arrival.time_ns
    },
    size: entry_i.size,
    has_report: entry_i.report_length != '0,
    site: note_i.site,
    lossless: note_i.arrival.lossless,
    claim: claim
  };

  assign close_o  = done_q && settles_q && !leave_i && !hush_i;
  assign done_o   = done_q && (close_o || !settles_q);
  assign finish_o = done_o && !void_q;

  always_ff @(posedge clk_i) begin
    if (done_o) done_q <= 1'b0;
    if (starts && closes) begin
      done_q    <= 1'b1;
      void_q    <= note_i.kind == NoteVoid;
      settles_q <= note_i.arrival.lossless && (refused || claim.shared);
      closed_o  <= claim;
    end
    starved_o <= done_q && !done_o;
    if (rst_i) {done_q, starved_o} <= '0;
  end

  // ---- What is counted and traced

  assign drop_tally_o = '{
    valid: starts && refused && !(note_i.kind inside {NoteNothing, NoteVoid}),
    counter: cause,
    queue: has_bytes ? note_i.queue : note_i.arrival.queue
  };
  assign sample_tally_o = '{
    valid: starts && has_bytes && (entry_i.sampled || entry_i.skipped),
    counter: entry_i.sampled ? QueueCounterSamples : QueueCounterSamplesSkipped,
    queue: note_i.queue
  };

  assign forward_o   = starts && !open_q && note_i.kind != NoteVoid;
  assign enqueue_o   = '{valid: starts && is_offer, queue: note_i.queue};
  assign no_buffer_o = enqueue_o.valid && refused && cause == QueueCounterBufferFull;
endmodule
