// Chooses the next memory access of one queue, if it needs any. Combinational.
module gw_virtio_visit import gw_virtio_spec_pkg::*, gw_virtio_pkg::*; (
  input  vnic_state_t state_i,
  input  logic        halted_i,
  input  queue_t      queue_i,
  input  context_t    context_i,
  input  logic        fetch_ready_i,
  input  logic        batch_ready_i,
  input  logic        store_ready_i,
  input  logic        publish_ready_i,
  output logic        has_work_o,
  output context_t    context_o,
  output logic        fetches_o,
  output fetch_t      fetch_o,
  output batch_t      batch_o,
  output logic        stores_o,
  output store_t      store_o,
  output event_t      event_o
);
  // The next poll starts while this many entries are left, which hides its latency.
  localparam ring_index_t PollAhead = 32;

  rings_t      rings;
  ring_index_t size, unasked, in_flight, room, count;
  head_t       entry;
  logic        active, uses_events;

  function automatic ring_index_t least(ring_index_t a, ring_index_t b);
    return a < b ? a : b;
  endfunction

  assign rings       = context_i.rings;
  assign active      = runs(state_i) && context_i.ready;
  assign uses_events = state_i.device.features[FeatureEventIndex];
  assign size        = ring_index_t'(rings.mask) + 1'b1;
  assign entry       = head_t'(context_i.asked) & rings.mask;
  assign unasked     = context_i.seen - context_i.asked;
  assign in_flight   = context_i.asked - context_i.walked;
  assign room        = ring_index_t'(MaxSegments) - (context_i.walking ? '0 : in_flight)
      - ring_index_t'(segments_t'(context_i.free - context_i.oldest));
  assign count = context_i.chained ? 1 : least(
      least(ring_index_t'(MaxBatch), size - ring_index_t'(entry)), least(unasked, room));

  logic wants_signal, wants_publish, wants_step, wants_poll, wants_arm, wants_batch, worthwhile;

  // A read of entries costs a beat however few they are, so it waits for room for a full batch.
  assign worthwhile = context_i.chained ? in_flight == '0
      : context_i.hungry || room >= least(ring_index_t'(MaxBatch), unasked);

  assign wants_signal  = context_i.publish == PublishWritten;
  assign wants_publish = context_i.publish == PublishIdle
      && context_i.written != context_i.published;
  assign wants_step  = active && context_i.step_due && room != '0;
  assign wants_poll  = active && context_i.poll_due && context_i.poll == PollIdle
      && unasked < PollAhead;
  assign wants_arm   = wants_poll && uses_events && !context_i.armed;
  assign wants_batch = active && !context_i.walking && unasked != '0 && room != '0 && worthwhile;
  assign has_work_o  = wants_signal || wants_publish || wants_step || wants_poll || wants_batch;

  assign batch_o = '{
    queue: queue_i, epoch: context_i.epoch, count: $bits(batch_o.count)'(count),
    descriptors: rings.descriptors, mask: rings.mask
  };

  always_comb begin
    context_o         = context_i;
    fetches_o         = 1'b0;
    stores_o          = 1'b0;
    fetch_o           = '0;
    fetch_o.tag.queue = queue_i;
    fetch_o.length    = 2;
    store_o           = '0;
    store_o.tag.queue = queue_i;
    store_o.length    = 2;
    event_o           = '{valid: 1'b0, kind: EventPublish, queue: queue_i, value: '0};

    if (wants_signal && fetch_ready_i) begin
      context_o.publish = PublishReading;
      fetches_o         = 1'b1;
      fetch_o.tag.kind  = FetchEvent;
      fetch_o.offset    = rings.available
          + (uses_events ? offset_t'(RingEntryOffset) + offset_t'({size, 1'd0}) : '0);
    end else if (wants_publish && halted_i) begin
      // The data may not be in memory, so the driver must not hear of it.
      context_o.published = context_i.written;
    end else if (wants_publish && store_ready_i && publish_ready_i) begin
      context_o.publish   = PublishWriting;
      context_o.published = context_i.written;
      stores_o            = 1'b1;
      store_o.tag.kind    = StoreIndex;
      store_o.offset      = rings.used + offset_t'(RingIndexOffset);
      store_o.data        = 64'(context_i.written);
      event_o.valid       = 1'b1;
      event_o.value       = context_i.written;
    end else if (wants_step && fetch_ready_i) begin
      context_o.step_due   = 1'b0;
      context_o.open_reads = context_i.open_reads + 1'b1;
      fetches_o            = 1'b1;
      fetch_o.tag.kind     = FetchNext;
      fetch_o.offset       = context_i.walk.table_offset + offset_t'({context_i.walk.next, 4'd0});
      fetch_o.length       = 6'($bits(descriptor_t) / 8);
    end else if (wants_batch && fetch_ready_i && batch_ready_i) begin
      context_o.asked      = context_i.asked + count;
      context_o.open_reads = context_i.open_reads + 8'(count);
      fetches_o            = 1'b1;
      fetch_o.tag.kind     = FetchEntries;
      fetch_o.offset       = rings.available + offset_t'(RingEntryOffset)
          + offset_t'({entry, 1'd0});
      fetch_o.length       = 6'(count << 1);
    end else if (wants_arm && store_ready_i) begin
      context_o.poll   = PollArming;
      context_o.armed  = 1'b1;
      stores_o         = 1'b1;
      store_o.tag.kind = StoreEvent;
      store_o.offset   = rings.used + offset_t'(RingEntryOffset) + offset_t'({size, 3'd0});
      store_o.data     = 64'(context_i.seen);
      event_o.valid    = 1'b1;
      event_o.kind     = EventArm;
    end else if (wants_poll && !wants_arm && fetch_ready_i) begin
      context_o.poll     = PollReading;
      context_o.poll_due = 1'b0;
      fetches_o          = 1'b1;
      fetch_o.tag.kind   = FetchIndex;
      fetch_o.offset     = rings.available + offset_t'(RingIndexOffset);
    end
  end
endmodule
