// Owns the state of every virtqueue: polls the available rings, prefetches and checks chains into
// the segment store, publishes used indices and decides on interrupts.
//
// One operation per cycle reads a context, changes it and writes it back. In order of priority:
// a read's reply, a finished write, the dispatcher, the manager, and a visit to a queue that may
// have work. No context is held across a memory access, so a slow queue delays no other.
module gw_virtio_queues import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter  int unsigned Vnics  = 2,
  parameter  int unsigned Pairs  = 2,
  localparam int unsigned Queues = Vnics * (2 * Pairs + 1)
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  vnic_state_t         states_i[MaxVnics],
  input  logic [MaxVnics-1:0] halted_i,
  output logic [MaxVnics-1:0] busy_o,  // with memory
  output logic                idle_o,
  output notice_t             notice_o,
  output event_t              event_o,

  output logic                fetch_valid_o,
  input  logic                fetch_ready_i,
  output fetch_t              fetch_o,
  input  logic                batch_ready_i,
  output batch_t              batch_o,  // goes with a FetchEntries
  input  logic                reply_valid_i,
  input  fetch_tag_t          reply_tag_i,
  input  descriptor_t         reply_data_i,

  output logic                store_valid_o,
  input  logic                store_ready_i,
  output store_t              store_o,
  input  logic                stored_valid_i,
  output logic                stored_ready_o,
  input  store_tag_t          stored_i,

  output logic [Queues-1:0]   loaded_o,  // has a whole chain, or a bad one, and runs
  input  take_t               take_i,
  output context_t            take_context_o,
  input  logic                take_valid_i,
  output logic                take_ready_o,
  input  logic                segment_read_i,
  input  segments_t           segment_place_i,
  output segment_t            segment_o,
  output logic                poll_empty_o,  // the poll in event_o brought nothing

  input  logic                setup_valid_i,
  output logic                setup_ready_o,
  input  setup_t              setup_i,
  output ring_index_t         setup_position_o
);
  localparam int unsigned SlotW = $clog2(Queues);
  localparam int unsigned PlaceW = $clog2(MaxSegments);
  // Each publication costs a beat in both directions. Few at a time makes them cover more frames.
  localparam int unsigned MaxPublishing = 4;

  typedef logic [SlotW-1:0] slot_t;

  // ---- The operation of this cycle

  logic [Queues-1:0] attention_q, unused_grant;
  queue_t queues[Queues];
  queue_t queue;
  slot_t visited, slot, take_slot;
  logic any_attention, storing, taking, setting_up, visiting, changes;

  assign stored_ready_o = !reply_valid_i;
  assign take_ready_o   = stored_ready_o && !stored_valid_i;
  assign setup_ready_o  = take_ready_o && !take_valid_i;
  assign storing        = stored_ready_o && stored_valid_i;
  assign taking         = take_ready_o && take_valid_i;
  assign setting_up     = setup_ready_o && setup_valid_i;
  assign visiting       = setup_ready_o && !setup_valid_i && any_attention;

  gw_rr_arbiter #(.N(Queues)) u_visits (
    .clk_i, .rst_i,
    .req_i  (attention_q),
    .ready_i(visiting),
    .valid_o(any_attention),
    .grant_o(unused_grant),
    .index_o(visited)
  );

  always_comb begin
    if (reply_valid_i) queue = reply_tag_i.queue;
    else if (storing) queue = stored_i.queue;
    else if (taking) queue = take_i.queue;
    else if (setting_up) queue = setup_i.queue;
    else queue = queues[visited];
  end

  assign slot      = slot_t'(slot_of(queue, Pairs));
  assign take_slot = slot_t'(slot_of(take_i.queue, Pairs));

  // ---- Contexts. Adding a vNIC loads all of its own, so they need no reset.

  logic [$bits(context_t)-1:0] contexts_q[Queues];
  context_t current, next, replied, after_visit;

  assign current          = contexts_q[slot];
  assign take_context_o   = contexts_q[take_slot];
  assign setup_position_o = current.taken;

  always_ff @(posedge clk_i) begin
    if (changes) contexts_q[slot] <= next;
  end

  segment_t segment;
  notice_t reply_notice;
  event_t reply_event, visit_event;
  logic pushes, has_work, fetches, stores;
  logic [$clog2(MaxPublishing+1)-1:0] publishing;

  gw_virtio_reply u_reply (
    .state_i  (states_i[reply_tag_i.queue.vnic]),
    .context_i(current),
    .tag_i    (reply_tag_i),
    .data_i   (reply_data_i),
    .context_o(replied),
    .pushes_o (pushes),
    .segment_o(segment),
    .notice_o (reply_notice),
    .event_o  (reply_event)
  );

  gw_virtio_visit u_visit (
    .fetch_ready_i, .batch_ready_i, .store_ready_i, .fetch_o, .batch_o, .store_o,
    .state_i        (states_i[queue.vnic]),
    .halted_i       (halted_i[queue.vnic]),
    .queue_i        (queue),
    .context_i      (current),
    .publish_ready_i(32'(publishing) < MaxPublishing),
    .has_work_o     (has_work),
    .context_o      (after_visit),
    .fetches_o      (fetches),
    .stores_o       (stores),
    .event_o        (visit_event)
  );

  function automatic context_t starting(logic ready, rings_t rings, ring_index_t position);
    context_t result = '0;
    result.ready    = ready;
    result.poll_due = ready;
    result.rings    = rings;
    {result.seen, result.asked, result.walked, result.taken} = {4{position}};
    {result.written, result.published, result.signalled}     = {3{position}};
    return result;
  endfunction

  always_comb begin
    next    = current;
    changes = 1'b1;
    if (reply_valid_i) begin
      next = replied;
    end else if (storing) begin
      if (stored_i.kind == StoreElement) next.written = stored_i.next_index;
      if (stored_i.kind == StoreIndex) next.publish = PublishWritten;
      if (stored_i.kind == StoreEvent) next.poll = PollIdle;
    end else if (taking) begin
      next.oldest = current.oldest + take_i.segments;
      next.taken  = current.taken + ring_index_t'(take_i.chains);
      next.hungry = take_i.waits;
      changes     = runs(states_i[queue.vnic]);
    end else if (setting_up) begin
      unique case (setup_i.kind)
        SetupNotify: next.poll_due = 1'b1;
        SetupLoad:   next = starting(setup_i.ready, setup_i.rings, setup_i.position);
        SetupRewind: next = starting(current.ready, current.rings, current.taken);
        default:     changes = 1'b0;
      endcase
    end else begin
      next    = after_visit;
      changes = visiting;
    end
  end

  assign fetch_valid_o = visiting && fetches;
  assign store_valid_o = visiting && stores;
  assign poll_empty_o  = reply_valid_i && reply_tag_i.kind == FetchIndex
      && replied.seen == current.seen;

  always_comb begin
    notice_o = '{vnic: queue.vnic, interrupts: 1'b0, fault: taking ? take_i.fault : VnicFaultNone};
    if (reply_valid_i) notice_o = reply_notice;
    event_o       = reply_valid_i ? reply_event : visit_event;
    event_o.valid = event_o.valid && (reply_valid_i || visiting);
  end

  gw_pending_counter #(.Max(MaxPublishing)) u_publishing (
    .clk_i, .rst_i,
    .start_i (store_valid_o && store_o.tag.kind == StoreIndex),
    .finish_i(reply_valid_i && reply_tag_i.kind == FetchEvent),
    .count_o (publishing)
  );

  gw_ram #(.T(segment_t), .Depth(Queues * MaxSegments)) u_segments (
    .clk_i,
    .we_i   (reply_valid_i && pushes),
    .waddr_i({slot, current.free[PlaceW-1:0]}),
    .wdata_i(segment),
    .re_i   (segment_read_i),
    .raddr_i({take_slot, segment_place_i[PlaceW-1:0]}),
    .rdata_o(segment_o)
  );

  // ---- What must be known of all queues at once

  logic [Queues-1:0] busy_q, loaded_q, running, running_q, chosen;
  logic is_busy, is_loaded;

  assign chosen    = changes ? Queues'(1) << slot : '0;
  assign is_loaded = next.walked != next.taken || next.fault != VnicFaultNone;
  assign is_busy   = next.open_reads != '0 || next.poll != PollIdle || next.publish != PublishIdle
      || next.published != next.taken;

  always_ff @(posedge clk_i) begin
    running_q   <= running;
    busy_q      <= is_busy ? busy_q | chosen : busy_q & ~chosen;
    loaded_q    <= is_loaded ? loaded_q | chosen : loaded_q & ~chosen;
    attention_q <= (visiting && !has_work ? attention_q & ~chosen : attention_q | chosen)
        | (running & ~running_q);
    if (rst_i) {running_q, busy_q, loaded_q, attention_q} <= '0;
  end

  for (genvar s = 0; s < Queues; s++) begin : gen_queue
    localparam queue_t Queue = queue_in(s, Pairs);
    assign queues[s]   = Queue;
    assign running[s]  = runs(states_i[Queue.vnic]);
    assign loaded_o[s] = loaded_q[s] && running[s] && !receives(Queue.number);
  end

  for (genvar v = 0; v < MaxVnics; v++) begin : gen_busy
    if (v < Vnics) begin : gen_built
      assign busy_o[v] = busy_q[v*(2*Pairs+1)+:2*Pairs+1] != '0;
    end else begin : gen_absent
      assign busy_o[v] = 1'b0;
    end
  end

  assign idle_o = {attention_q, busy_q, loaded_o, running & ~running_q} == '0;
endmodule
