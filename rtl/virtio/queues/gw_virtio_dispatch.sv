// Pairs received frames with buffers, and takes chains from transmit and control queues, in turns.
//
// It first scans the prefetched segments, and then decides in one cycle, from the state of that
// cycle. Only then does it hand the segments on, so a frame is placed whole or not at all. It
// starts only when its outputs have room for the longest chain, and so never stalls. Five cycles
// for a frame in one buffer, and three for each further buffer.
module gw_virtio_dispatch import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter  int unsigned Vnics  = 2,
  parameter  int unsigned Pairs  = 2,
  localparam int unsigned Queues = Vnics * (2 * Pairs + 1)
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  vnic_state_t       states_i[MaxVnics],
  output logic              idle_o,
  output event_t            event_o,

  input  logic              arrival_valid_i,
  output logic              arrival_ready_o,
  input  arrival_t          arrival_i,
  input  logic              screened_i,
  input  frame_outcome_e    screening_i,
  output logic              count_o,
  output frame_outcome_e    outcome_o,

  input  logic [Queues-1:0] loaded_i,
  output take_t             take_o,
  input  context_t          context_i,
  output logic              take_valid_o,
  input  logic              take_ready_i,
  output logic              segment_read_o,
  output segments_t         segment_place_o,
  input  segment_t          segment_i,
  input  logic              poll_empty_i,
  input  queue_t            polled_i,

  output logic              receiving_o,
  output length_t           frame_length_o,
  input  logic              admitted_i,  // by the bucket of that direction
  output logic              charge_o,

  input  logic              scatter_room_i,
  output logic              scatter_push_o,
  output scatter_t          scatter_o,
  input  logic              gather_room_i,
  output logic              gather_push_o,
  output gather_t           gather_o,
  input  logic              frame_room_i,
  output logic              job_push_o,
  output job_t              job_o
);
  import gw_flow_wire_pkg::EthBytes;
  import gw_flow_wire_pkg::TagBytes;

  typedef enum logic [1:0] {Choose, Decide, Scan, Emit} step_e;

  // What the segments scanned so far hold.
  typedef struct packed {
    segments_t segments;
    segments_t chains;
    logic      mid_chain;
    length_t   bytes;  // in the queue's own direction
    logic      has_ack;
    offset_t   ack_offset;
    head_t     head;
  } scan_t;

  step_e step_q;
  scan_t scan_q;
  queue_t queue_q;
  vnic_state_t state;
  logic running, is_control;

  assign state       = states_i[queue_q.vnic];
  assign running     = runs(state);
  assign is_control  = queue_q.number == ControlQueue;
  assign receiving_o = receives(queue_q.number);

  // ---- Whose turn it is

  queue_t queues[Queues];
  queue_t receive_queue;
  logic [Queues-1:0] sendable, unused_grant;
  logic [$clog2(Queues)-1:0] sender;
  logic can_send, can_receive, starts_receive;
  pairs_t active_pairs;

  // A full transmit buffer must not hold up control commands, which drivers spin on.
  for (genvar s = 0; s < Queues; s++) begin : gen_queue
    localparam queue_t Queue = queue_in(s, Pairs);
    assign queues[s]   = Queue;
    assign sendable[s] = loaded_i[s] && gather_room_i
        && (frame_room_i || Queue.number == ControlQueue);
  end

  gw_rr_arbiter #(.N(Queues)) u_senders (
    .clk_i, .rst_i,
    .req_i  (sendable),
    .ready_i(step_q == Choose && !starts_receive),
    .valid_o(can_send),
    .grant_o(unused_grant),
    .index_o(sender)
  );

  assign can_receive    = arrival_valid_i && scatter_room_i;
  assign starts_receive = can_receive && !(can_send && receiving_o);
  assign active_pairs   = states_i[arrival_i.vnic].device.active_pairs;

  assign receive_queue.vnic   = arrival_i.vnic;
  assign receive_queue.number = active_pairs > 1
      ? {pairs_t'(arrival_i.pair_hint) % active_pairs, 1'b0} : '0;

  // ---- The decision

  length_t needed;
  logic [1:0] empty_polls_q;
  logic has_chain, satisfied, has_more, store_full, poll_pending;
  logic abandons, scans, waits, takes, fits_mtu;
  vnic_fault_e fault;

  assign needed       = arrival_i.length + length_t'(HeaderBytes);
  assign has_chain    = scan_q.chains != '0 && !scan_q.mid_chain;
  assign satisfied    = has_chain && (!receiving_o || scan_q.bytes >= needed);
  assign has_more     = scan_q.chains != segments_t'(context_i.walked - context_i.taken);
  assign store_full   = segments_t'(context_i.free - context_i.oldest) == segments_t'(MaxSegments);
  // The first of two polls may have been on its way before the guest's notification.
  assign poll_pending = (context_i.poll_due || context_i.poll != PollIdle) && empty_polls_q != 2;

  always_comb begin
    {abandons, scans, waits, takes} = '0;
    fault     = VnicFaultNone;
    outcome_o = FrameOutcomeRxNoBuffer;
    if (!receiving_o) begin
      if (!running) abandons = 1'b1;
      else if (satisfied && is_control && !scan_q.has_ack) fault = VnicFaultDirection;
      else if (satisfied) takes = 1'b1;
      else if (has_more) scans = 1'b1;
      else if (context_i.fault != VnicFaultNone) fault = context_i.fault;
      else abandons = 1'b1;
    end else if (!running) outcome_o = FrameOutcomeRxStopped;
    else if (queue_q != receive_queue) abandons = 1'b1;
    else if (screening_i != FrameOutcomeRxDelivered) outcome_o = screening_i;
    else if (!admitted_i) outcome_o = FrameOutcomeRxOverLimit;
    else if (satisfied) takes = 1'b1;
    else if (context_i.ready && (!has_chain || state.device.features[FeatureMergeable])) begin
      if (has_more) scans = 1'b1;
      else if (context_i.fault != VnicFaultNone) fault = context_i.fault;
      else waits = !store_full && (context_i.walked != context_i.seen || poll_pending);
    end
    if (takes) outcome_o = FrameOutcomeRxDelivered;
    if (fault != VnicFaultNone) outcome_o = FrameOutcomeRxStopped;
  end

  logic deciding, decided;

  assign deciding     = step_q == Decide && (screened_i || !receiving_o);
  assign take_valid_o = deciding && !abandons && !scans;
  assign decided      = take_valid_o && take_ready_i && !waits;

  assign take_o = '{
    queue: queue_q, waits: waits, fault: fault,
    segments: takes ? scan_q.segments : '0, chains: takes ? scan_q.chains : '0
  };
  assign event_o = '{
    valid: decided, kind: receiving_o ? EventReceive : EventTake, value: '0,
    queue: '{queue_q.vnic, receiving_o ? '0 : queue_q.number}
  };

  assign arrival_ready_o = decided && receiving_o;
  assign count_o         = arrival_ready_o && state.present;
  assign frame_length_o  = receiving_o ? arrival_i.length : scan_q.bytes - length_t'(HeaderBytes);
  assign fits_mtu        = scan_q.bytes >= length_t'(HeaderBytes + EthBytes)
      && 32'(frame_length_o) <= 32'(state.device.mtu) + EthBytes + TagBytes;
  assign charge_o        = decided && takes && (receiving_o || (!is_control && job_o.is_read));
  assign job_push_o      = decided && takes && !receiving_o;

  always_comb begin
    job_o.is_read    = fits_mtu && admitted_i;
    job_o.length     = frame_length_o;
    job_o.refusal    = fits_mtu ? FrameOutcomeTxOverLimit : FrameOutcomeTxMalformed;
    job_o.ack_offset = scan_q.ack_offset;
    job_o.element    = '{
      queue: queue_q, offset: used_element(context_i.rings, context_i.taken), head: scan_q.head,
      length: length_t'(is_control), next_index: context_i.taken + 1'b1
    };
    if (is_control) begin
      job_o.is_read = scan_q.bytes != '0 && scan_q.bytes <= length_t'(MaxCommandBytes);
      job_o.length  = scan_q.bytes;
    end
  end

  // ---- Handing the segments on. Their places are free again at once, but a refill starts later
  // than this and is no faster.

  segments_t    place_q;
  ring_index_t  index_q;
  length_t      position_q, chain_bytes_q, left_q, piece;
  logic         data_valid_q, emitting, drops, is_last;

  assign emitting = step_q == Emit;
  assign drops    = arrival_ready_o && !takes;
  assign is_last  = scan_q.segments == 1;
  assign piece    = segment_i.length < left_q ? segment_i.length : left_q;

  assign segment_read_o  = emitting ? !is_last : deciding && (scans || takes);
  assign segment_place_o = emitting ? place_q : context_i.oldest + (scans ? scan_q.segments : '0);

  assign gather_push_o = emitting && !receiving_o && piece != '0;
  assign gather_o = '{
    vnic: queue_q.vnic, offset: segment_i.offset, length: piece, last: piece == left_q
  };

  // A dropped frame is one empty piece at its end, which frees its place in the buffer.
  assign scatter_push_o = drops || (emitting && receiving_o);
  assign scatter_o = '{
    offset: segment_i.offset, position: emitting ? position_q : needed,
    length: emitting ? piece : '0, buffers: scan_q.chains, data_valid: data_valid_q,
    ends_chain: emitting && segment_i.last, ends_frame: !emitting || is_last,
    element: '{
      queue: queue_q, offset: used_element(context_i.rings, index_q), head: segment_i.head,
      length: chain_bytes_q + piece, next_index: index_q + 1'b1
    }
  };

  function automatic scan_t scanned(scan_t scan, segment_t segment, logic receiving);
    logic [$bits(length_t):0] sum = {1'b0, scan.bytes} + {1'b0, segment.length};
    scan_t result = scan;
    result.segments  = scan.segments + 1'b1;
    result.chains    = scan.chains + segments_t'(segment.last);
    result.mid_chain = !segment.last;
    result.head      = segment.head;
    if (segment.writable == receiving) begin
      result.bytes = sum[$bits(length_t)] ? '1 : length_t'(sum);
    end else if (!scan.has_ack) begin
      result.has_ack    = segment.length != '0;
      result.ack_offset = segment.offset;
    end
    return result;
  endfunction

  always_ff @(posedge clk_i) begin
    unique case (step_q)
      Choose: begin
        scan_q <= '0;
        if (starts_receive || can_send) begin
          queue_q <= starts_receive ? receive_queue : queues[sender];
          step_q  <= Decide;
        end
      end
      Decide: begin
        place_q       <= context_i.oldest + 1'b1;
        index_q       <= context_i.taken;
        position_q    <= '0;
        chain_bytes_q <= '0;
        left_q        <= receiving_o ? needed : scan_q.bytes;
        data_valid_q  <= arrival_i.checksum_valid && state.device.features[FeatureGuestCsum];
        // A queue may be emptied while its vNIC stands still.
        if (!running) scan_q <= '0;
        if (deciding && scans) step_q <= Scan;
        else if (deciding && (abandons || take_ready_i)) begin
          step_q <= takes && (receiving_o || job_o.is_read) ? Emit : Choose;
        end
      end
      Scan: begin
        scan_q <= scanned(scan_q, segment_i, receiving_o);
        step_q <= Decide;
      end
      default: begin
        scan_q.segments <= scan_q.segments - 1'b1;
        place_q         <= place_q + 1'b1;
        index_q         <= index_q + ring_index_t'(segment_i.last);
        position_q      <= position_q + piece;
        chain_bytes_q   <= segment_i.last ? '0 : chain_bytes_q + piece;
        left_q          <= left_q - piece;
        if (is_last) step_q <= Choose;
      end
    endcase
    if (rst_i) begin
      step_q  <= Choose;
      queue_q <= '0;
    end
  end

  assign idle_o = step_q == Choose;

  always_ff @(posedge clk_i) begin
    if (poll_empty_i && polled_i == receive_queue && empty_polls_q != 2) begin
      empty_polls_q <= empty_polls_q + 1'b1;
    end
    if (rst_i || !arrival_valid_i || arrival_ready_o) empty_polls_q <= '0;
  end
endmodule
