// Writes what each step has to tell the host: its completion, then its events, in order.
// One completion per cycle. An event waits until the event before it is in memory.
module gw_notifier
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
(
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  logic                    create_eq_i,
  input  ring_args_t              ring_args_i,
  output logic                    idle_o,
  output logic                    irq_o,
  output counts_t                 counts_o,
  input  logic                    notice_valid_i,
  output logic                    notice_ready_o,
  input  notice_t                 notice_i,
  input  detail_t                 detail_i,
  output logic                    store_valid_o,
  input  logic                    store_ready_i,
  output dma_range_t              store_o,
  output logic [8*StoreBytes-1:0] store_data_o,
  output logic                    is_completion_o,
  input  logic                    stored_valid_i,
  output logic                    stored_ready_o,
  input  logic                    stored_error_i
);
  localparam int unsigned CompletionBytes = $bits(completion_t) / 8;
  localparam int unsigned EventBytes      = $bits(event_entry_t) / 8;

  // A notice's parts are dealt with from the lowest bit up.
  typedef struct packed {
    logic    doorbell;
    events_t events;
    logic    completion;
  } parts_t;

  typedef logic [7:0] ticket_t;  // numbers the stores

  function automatic event_type_e kind_of(events_t one);
    case (1'b1)
      one.established:       return EventTypeCommEst;
      one.srq_limit_reached: return EventTypeSrqLimitReached;
      one.cq_error:          return EventTypeCqErr;
      one.qp_fatal:          return EventTypeQpFatal;
      one.qp_request_error:  return EventTypeQpReqErr;
      one.qp_access_error:   return EventTypeQpAccessErr;
      one.last_wqe_reached:  return EventTypeQpLastWqeReached;
      one.sq_drained:        return EventTypeSqDrained;
      one.completion:        return EventTypeCompletion;
      default:               return EventTypeDeviceFatal;  // no event, and nothing is stored
    endcase
  endfunction

  parts_t done_q, left, part;
  logic   finishes_part, is_last_part;

  assign left = {notice_i.is_event_doorbell, notice_i.events, notice_i.has_completion} & ~done_q;
  assign part = left & -left;

  assign is_last_part   = left == part;
  assign notice_ready_o = finishes_part && is_last_part;

  always_ff @(posedge clk_i) begin
    if (rst_i || notice_ready_o) done_q <= '0;
    else if (finishes_part) done_q <= done_q | part;
  end

  // ---- The event ring

  logic      event_is_out_q, ring_is_still, is_event, event_returns;
  logic      ring_has_room, event_phase, consumer_is_bad;
  dma_addr_t event_address;
  ticket_t   issued_q, returned_q, event_ticket_q;

  assign ring_is_still = notice_valid_i && !event_is_out_q;
  assign is_event      = part.events != '0;
  assign event_returns = stored_valid_i && event_is_out_q && returned_q == event_ticket_q;

  gw_event_ring u_event_ring (
    .clk_i,
    .rst_i,
    .irq_o,
    .create_i         (create_eq_i),
    .args_i           (ring_args_i),
    .consume_i        (ring_is_still && part.doorbell),
    .consumer_i       (notice_i.wqe_index),
    .consumer_is_bad_o(consumer_is_bad),
    .has_room_o       (ring_has_room),
    .address_o        (event_address),
    .phase_o          (event_phase),
    .produce_i        (event_returns && !stored_error_i)
  );

  // ---- Stores

  completion_t  completion;
  event_entry_t event_entry;
  logic         stores, wants_store;

  always_comb begin
    completion            = '0;
    completion.status     = 8'(notice_i.status);
    completion.wqe_index  = notice_i.wqe_index;
    completion.qpn        = notice_i.qpn;
    completion.is_receive = notice_i.is_receive;
    completion.phase      = notice_i.phase;
    if (notice_i.status == WcStatusSuccess) begin
      completion.opcode      = notice_i.opcode;
      completion.byte_length = notice_i.byte_length;
    end
    if (notice_i.status == WcStatusSuccess && notice_i.is_receive) begin
      completion.immediate      = detail_i.immediate;
      completion.has_immediate  = detail_i.has_immediate;
      completion.has_invalidate = detail_i.has_invalidate;
      completion.has_grh        = detail_i.is_datagram;
      completion.source_qpn     = detail_i.source_qpn;
      completion.gid_index      = 8'(detail_i.gid_index);
      completion.source_mac     = mac_from_record(detail_i.source_mac);  // swaps it back
      completion.pkey_index     = 8'(detail_i.pkey_index);
      completion.sl             = 4'(detail_i.sl);
    end
  end

  always_comb begin
    event_entry        = '0;
    event_entry.kind   = kind_of(part.events);
    event_entry.source = notice_i.qpn;
    event_entry.phase  = event_phase;
    if (part.events.cq_error || part.events.completion) event_entry.source = 24'(notice_i.cq);
    if (part.events.srq_limit_reached) event_entry.source = 24'(notice_i.srq);
  end

  always_comb begin
    store_data_o   = completion;
    store_o.length = dma_length_t'(CompletionBytes);
    store_o.addr   = {notice_i.cq_base, RingShift'(0)}
                     + dma_addr_t'(notice_i.cq_entry) * CompletionBytes;
    if (!left.completion) begin
      store_data_o[$bits(event_entry)-1:0] = event_entry;
      store_o = '{addr: event_address, length: dma_length_t'(EventBytes)};
    end
  end

  assign wants_store    = part.completion || (is_event && !event_is_out_q && ring_has_room);
  assign store_valid_o  = notice_valid_i && wants_store && issued_q + 1'b1 != returned_q;
  assign stores         = store_valid_o && store_ready_i;
  assign finishes_part  = wants_store ? stores : ring_is_still;
  assign stored_ready_o = 1'b1;

  assign is_completion_o = left.completion;

  always_ff @(posedge clk_i) begin
    if (stores) issued_q <= issued_q + 1'b1;
    if (stored_valid_i) returned_q <= returned_q + 1'b1;
    if (event_returns) event_is_out_q <= 1'b0;
    if (stores && is_event) begin
      event_is_out_q <= 1'b1;
      event_ticket_q <= issued_q;
    end
    if (rst_i) begin
      issued_q       <= '0;
      returned_q     <= '0;
      event_is_out_q <= 1'b0;
    end
  end

  // Registered like the interrupt, so that both have settled by the time that idle_o shows.
  logic was_idle_q, is_idle;

  assign is_idle = !notice_valid_i && issued_q == returned_q;
  assign idle_o  = is_idle && was_idle_q;

  logic unused_fields;  // those of gw_notice_queue
  assign unused_fields = ^{notice_i.is_fenced, notice_i.slot};

  always_ff @(posedge clk_i) begin
    was_idle_q                     <= is_idle;
    counts_o                       <= '0;
    counts_o[CounterEventOverflow] <= ring_is_still && is_event && !ring_has_room;
    counts_o[CounterBadDoorbell]   <= ring_is_still && part.doorbell && consumer_is_bad;
    counts_o[CounterDmaError]      <= stored_valid_i && stored_error_i;
  end
endmodule
