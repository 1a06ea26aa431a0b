// What a queue makes of something that it read from memory. Combinational.
//
// Heads are read ahead on the guess that each is a whole chain. One that is not gives up the heads
// behind it, by a change of epoch, so that segments always enter the store in ring order.
// A bad chain only marks the queue: the vNIC fails when the dispatcher comes to need it.
module gw_virtio_reply import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; (
  input  vnic_state_t state_i,
  input  context_t    context_i,
  input  fetch_tag_t  tag_i,
  input  descriptor_t data_i,
  output context_t    context_o,
  output logic        pushes_o,
  output segment_t    segment_o,
  output notice_t     notice_o,
  output event_t      event_o
);
  ring_index_t value, arrived;
  logic is_head, uses_events, is_buffer, overruns, wanted;
  walk_t first_walk, next_walk;
  vnic_fault_e walk_fault, fault;

  assign value       = data_i[$bits(value)-1:0];
  assign is_head     = tag_i.kind == FetchHead;
  assign uses_events = state_i.device.features[FeatureEventIndex];

  assign first_walk = '{
    head: tag_i.head, table_offset: context_i.rings.descriptors,
    last_entry: ring_index_t'(context_i.rings.mask), default: '0
  };

  gw_virtio_walk u_walk (
    .state_i, .segment_o,
    .number_i    (tag_i.queue.number),
    .walk_i      (is_head ? first_walk : context_i.walk),
    .descriptor_i(data_i),
    .fault_o     (walk_fault),
    .is_buffer_o (is_buffer),
    .walk_o      (next_walk)
  );

  assign fault    = tag_i.fault != VnicFaultNone ? tag_i.fault : walk_fault;
  assign arrived  = value - context_i.seen;
  assign overruns = 17'(arrived) + 17'(ring_index_t'(context_i.seen - context_i.taken))
      > 17'(context_i.rings.mask) + 1'b1;

  // Whether the index that the driver waits for is among those just published.
  ring_index_t since_event, since_signal;
  assign since_event  = context_i.published - value - 1'b1;
  assign since_signal = context_i.published - context_i.signalled;
  assign wanted       = uses_events ? since_event < since_signal : !value[0];

  always_comb begin
    context_o = context_i;
    pushes_o  = 1'b0;
    notice_o  = '{vnic: tag_i.queue.vnic, interrupts: 1'b0, fault: VnicFaultNone};
    event_o   = '{valid: 1'b0, kind: EventPoll, queue: tag_i.queue, value: value};

    if (tag_i.kind == FetchIndex) begin
      context_o.poll = PollIdle;
      event_o.valid  = 1'b1;
      if (tag_i.fault != VnicFaultNone) begin
        notice_o.fault = tag_i.fault;
      end else if (overruns) begin
        notice_o.fault = VnicFaultAvailableIndex;
      end else if (arrived != '0) begin
        // The driver does not notify of what it adds before it sees the new avail_event.
        context_o.seen     = value;
        context_o.armed    = 1'b0;
        context_o.poll_due = context_i.poll_due || uses_events;
      end
    end else if (tag_i.kind == FetchEvent) begin
      context_o.publish   = PublishIdle;
      context_o.signalled = context_i.published;
      notice_o.fault      = tag_i.fault;
      notice_o.interrupts = wanted && tag_i.fault == VnicFaultNone;
      event_o.valid       = 1'b1;
      event_o.kind        = tag_i.fault == VnicFaultNone ? EventSignal : EventBusError;
    end else begin
      context_o.open_reads = context_i.open_reads - 1'b1;
      if (!is_head || tag_i.epoch == context_i.epoch) begin
        automatic logic ends = fault == VnicFaultNone && is_buffer && segment_o.last;
        pushes_o           = fault == VnicFaultNone && is_buffer;
        context_o.free     = context_i.free + segments_t'(pushes_o);
        context_o.walked   = context_i.walked + ring_index_t'(ends);
        context_o.fault    = fault;
        context_o.walk     = next_walk;
        context_o.walking  = !ends;
        context_o.step_due = !ends && fault == VnicFaultNone;
        if (is_head) context_o.chained = !ends;
        if (is_head && !ends) begin
          context_o.epoch = !context_i.epoch;
          context_o.asked = context_i.walked + 1'b1;
        end
      end
    end
  end
endmodule
