// The receive side of the HCA's control, around the engine: look-ups before it decides on a frame,
// scatter lists when it asks for one, and afterwards the way of the payload into host memory.
module gw_receive
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter bit          Multicast   = 1'b0,
  parameter int unsigned NumQps      = 16,
  parameter int unsigned NumRegions  = 16,
  parameter int unsigned NumPages    = 512,
  parameter int unsigned Outstanding = 16,
  parameter bit          Prefetches  = 1'b0
) (
  input  logic   clk_i,
  input  logic   rst_i,
  input  setup_t setup_i,
  input  port_t  port_i,
  output membership_t membership_o,
  input  logic   hold_i,  // takes no new frame
  output logic   idle_o,  // every frame taken has landed

  input  windows_t      windows_i,
  output logic          is_still_o,  // and the key check is free for bind_query_i
  output logic          invalidates_o,
  output window_index_t invalidated_o,
  input  logic          bind_query_valid_i,
  input  region_query_t bind_query_i,
  output logic          answer_valid_o,
  output logic          answer_allows_o,
  output position_t     answer_position_o,

  output logic          arrival_valid_o,
  input  logic          arrival_ready_i,
  output arrival_t      arrival_o,
  output logic          announcement_valid_o,
  input  logic          announcement_ready_i,
  output announcement_t announcement_o,
  input  logic          forecasts_i,
  input  forecast_t     forecast_i,
  input  logic          replays_i,
  input  replay_t       replay_i,
  output logic          placement_room_o,
  input  logic          places_i,
  input  placement_t    placement_i,
  output detail_t       detail_o,
  output source_write_t source_o,
  output logic          landed_o,
  output landing_t      landed_landing_o,
  output logic          landing_valid_o,
  input  logic          landing_ready_i,
  output landing_t      landing_o,

  input  logic                       rx_valid_i,
  output logic                       rx_ready_o,
  input  rx_desc_t                   rx_desc_i,
  output logic                       scatter_valid_o,
  input  logic                       scatter_ready_i,
  output scatter_t                   scatter_o,
  input  logic                       scattered_i,
  input  logic                       scattered_error_i,
  output logic                       fetch_valid_o,
  input  logic                       fetch_ready_i,
  output dma_range_t                 fetch_o,
  input  logic                       fetched_valid_i,
  output logic                       fetched_ready_o,
  input  gather_entry_t [MaxSge-1:0] fetched_data_i,
  input  logic                       fetched_error_i,
  output logic                       store_valid_o,
  input  logic                       store_ready_i,
  output dma_range_t                 store_o,
  output logic [63:0]                store_data_o,
  input  logic                       stored_valid_i,
  input  logic                       stored_error_i
);
  packet_t       packet;
  slot_t         slot;
  logic          lookup_idle, landings_idle, placement_room, landing_room, needs_packet;
  logic          buffer_valid, query_valid, recall, packet_is_copy;
  buffer_e       buffer;
  region_query_t query;

  logic     frame_valid, frame_ready, prefetch_idle;
  rx_desc_t frame;

  logic     copy_valid, copy_ready, copy_is_repeat, is_copying, keeps_frame;
  rx_desc_t copy;

  if (Multicast) begin : gen_multicast
    gw_multicast #(.Outstanding(Outstanding)) u_multicast (
      .is_copying_o   (is_copying),
      .in_valid_i     (frame_valid),
      .in_ready_o     (frame_ready),
      .in_desc_i      (frame),
      .out_valid_o    (copy_valid),
      .out_ready_i    (copy_ready),
      .out_desc_o     (copy),
      .out_is_repeat_o(copy_is_repeat),
      .scatter_ends_i (scatter_valid_o && scatter_ready_i && scatter_o.last),
      .scatter_keeps_o(keeps_frame),
      .*
    );
  end else begin : gen_unicast
    assign {copy_valid, copy, frame_ready} = {frame_valid, frame, copy_ready};
    assign {copy_is_repeat, is_copying, keeps_frame, membership_o} = '0;
  end

  assign idle_o = is_still_o && landings_idle && prefetch_idle && (hold_i || !frame_valid);
  assign is_still_o = lookup_idle && !is_copying;
  assign placement_room_o = placement_room && landing_room;
  assign invalidates_o = recall && detail_o.has_invalidate;
  assign invalidated_o = window_of(packet.immediate);

  gw_rx_lookup #(.NumQps(NumQps), .NumRegions(NumRegions)) u_lookup (
    .hold_i        ((hold_i && !is_copying) || needs_packet),
    .rx_valid_i    (copy_valid),
    .rx_ready_o    (copy_ready),
    .rx_desc_i     (copy),
    .rx_is_copy_i  (is_copying),
    .rx_is_repeat_i(copy_is_repeat),
    .idle_o        (lookup_idle),
    .decided_i     (places_i),
    .wrote_i       (placement_i.receipt.cargo == CargoWrite),
    .packet_o      (packet),
    .slot_o        (slot),
    .is_copy_o     (packet_is_copy),
    .search_again_i(replays_i && !replay_i.needs_buffer),
    .buffer_valid_i(buffer_valid),
    .buffer_i      (buffer),
    .query_valid_i (query_valid || bind_query_valid_i),
    .query_i       (lookup_idle ? bind_query_i : query),
    .*
  );

  // ---- Scatter lists

  replay_t                    replay_q;
  logic                       list_is_open, list_is_unreadable, list_fetches, list_is_fetched;
  logic                       listed_valid, listed_ready;
  logic                       list_is_at_hand, own_fetch_valid, own_fetch_ready;
  logic                       own_fetched_valid, own_fetched_ready;
  dma_range_t                 own_fetch;
  gather_entry_t [MaxSge-1:0] entries_at_hand;
  logic [$clog2(MaxSge)-1:0]  entry_index;
  gather_entry_t              entry;
  dma_range_t                 list_range;
  filling_t                   listed;

  always_ff @(posedge clk_i) begin
    if (replays_i) replay_q <= replay_i;
  end

  gw_scatter_lists #(.NumQps(NumQps)) u_lists (
    .slot_i           (slot),
    .open_i           (replays_i && replay_i.needs_buffer),
    .replay_i         (replay_q),
    .opened_o         (list_is_open),
    .is_unreadable_o  (list_is_unreadable),
    .entry_index_i    (entry_index),
    .entry_o          (entry),
    .fetch_valid_o    (list_fetches),
    .fetch_o          (list_range),
    .fetched_ready_o  (list_is_fetched),
    .fetch_ready_i    (list_is_at_hand || own_fetch_ready),
    .fetched_valid_i  (list_is_at_hand || own_fetched_valid),
    .fetched_error_i  (!list_is_at_hand && fetched_error_i),
    .fetched_entries_i(list_is_at_hand ? entries_at_hand : fetched_data_i),
    .*
  );

  gw_scatter_walk u_walk (
    .clk_i,
    .rst_i,
    .start_i          (list_is_open),
    .is_unreadable_i  (list_is_unreadable),
    .opcode_i         (packet.bth.opcode),
    .framing_i        (packet.route.framing),
    .payload_length_i (packet.payload_length),
    .offset_i         (replay_q.offset),
    .entries_i        (replay_q.entries),
    .pd_i             (replay_q.pd),
    .entry_index_o    (entry_index),
    .entry_i          (entry),
    .query_valid_o    (query_valid),
    .query_o          (query),
    .answer_valid_i   (answer_valid_o && !lookup_idle),
    .answer_allows_i  (answer_allows_o),
    .answer_position_i(answer_position_o),
    .buffer_valid_o   (buffer_valid),
    .buffer_o         (buffer),
    .recall_i         (recall),
    .filling_valid_o  (listed_valid),
    .filling_ready_i  (listed_ready),
    .filling_o        (listed)
  );

  // ---- Into host memory

  logic        atomic_valid, atomic_done, atomic_taken, atomic_failed, atomic_found;
  logic        atomic_fetches, atomic_is_fetched;
  logic [63:0] original;

  gw_rx_placement #(.NumPages(NumPages), .Outstanding(Outstanding)) u_placement (
    .room_o        (placement_room),
    .push_i        (places_i),
    .cargo_i       (placement_i.receipt.cargo),
    .position_i    (placement_i.position),
    .length_i      (placement_i.length),
    .needs_packet_o(needs_packet),
    .keeps_frame_i (keeps_frame),
    .original_i    (packet.extension.aeth.original),
    .recall_o      (recall),
    .listed_valid_i(listed_valid),
    .listed_ready_o(listed_ready),
    .listed_i      (listed),
    .atomic_valid_o(atomic_valid),
    .atomic_range_o(store_o),
    .atomic_done_i (atomic_done),
    .atomic_taken_o(atomic_taken),
    .*
  );

  gw_atomic_unit u_atomic (
    .valid_i        (atomic_valid),
    .is_fetch_add_i (operation_of(packet.bth.opcode) == OpFetchAdd),
    .swap_or_add_i  (packet.extension.atomic.swap_or_add),
    .compare_i      (packet.extension.atomic.compare),
    .done_o         (atomic_done),
    .taken_i        (atomic_taken),
    .failed_o       (atomic_failed),
    .found_o        (atomic_found),
    .original_o     (original),
    .fetch_valid_o  (atomic_fetches),
    .fetch_ready_i  (own_fetch_ready),
    .fetched_valid_i(own_fetched_valid),
    .fetched_ready_o(atomic_is_fetched),
    .fetched_data_i (64'(fetched_data_i)),
    .*
  );

  gw_rx_landings #(.Outstanding(Outstanding)) u_landings (
    .idle_o         (landings_idle),
    .room_o         (landing_room),
    .push_i         (places_i),
    .receipt_i      (placement_i.receipt),
    .atomic_failed_i(atomic_failed),
    .*
  );

  // Lists and atomics both belong to the exclusive packet, so they never fetch at once.
  assign own_fetch_valid   = (list_fetches && !list_is_at_hand) || atomic_fetches;
  assign own_fetch         = atomic_fetches ? store_o : list_range;
  assign own_fetched_ready = (list_is_fetched && !list_is_at_hand) || atomic_is_fetched;

  if (Prefetches) begin : gen_prefetch
    logic        has_list, fetch_valid, fetch_ready, fetched_valid, fetched_ready;
    ring_index_t wqe_index;
    dma_range_t  fetch;

    gw_list_prefetch #(.NumQps(NumQps)) u_prefetch (
      .idle_o           (prefetch_idle),
      .rx_valid_o       (frame_valid),
      .rx_ready_i       (frame_ready),
      .rx_desc_o        (frame),
      .has_list_o       (has_list),
      .wqe_index_o      (wqe_index),
      .entries_o        (entries_at_hand),
      .fetch_valid_o    (fetch_valid),
      .fetch_ready_i    (fetch_ready),
      .fetch_o          (fetch),
      .fetched_valid_i  (fetched_valid),
      .fetched_ready_o  (fetched_ready),
      .fetched_entries_i(fetched_data_i),
      .*
    );

    // Until its last copy, a multicast frame sees the list of the frame before it.
    assign list_is_at_hand = has_list && !packet_is_copy && wqe_index == replay_q.list.wqe_index;

    gw_port_share #(.T(dma_range_t), .Outstanding(Outstanding)) u_fetch_share (
      .clk_i,
      .rst_i,
      .request_valid_i({fetch_valid, own_fetch_valid}),
      .request_ready_o({fetch_ready, own_fetch_ready}),
      .request_i      ({fetch, own_fetch}),
      .answer_valid_o ({fetched_valid, own_fetched_valid}),
      .answer_ready_i ({fetched_ready, own_fetched_ready}),
      .request_valid_o(fetch_valid_o),
      .request_ready_i(fetch_ready_i),
      .request_o      (fetch_o),
      .answer_valid_i (fetched_valid_i),
      .answer_ready_o (fetched_ready_o)
    );
  end else begin : gen_no_prefetch
    assign {frame_valid, frame, rx_ready_o}          = {rx_valid_i, rx_desc_i, frame_ready};
    assign {fetch_valid_o, fetch_o, own_fetch_ready} = {own_fetch_valid, own_fetch, fetch_ready_i};
    assign {own_fetched_valid, fetched_ready_o}      = {fetched_valid_i, own_fetched_ready};
    assign {list_is_at_hand, entries_at_hand}        = '0;
    assign {announcement_valid_o, announcement_o}    = '0;
    assign prefetch_idle = 1'b1;

    logic unused_inputs;
    assign unused_inputs = ^{announcement_ready_i, forecasts_i, forecast_i, packet_is_copy};
  end

  // What a READ or atomic is answered from
  always_ff @(posedge clk_i) begin
    source_o.is_valid <= !rst_i && (atomic_found || (places_i && placement_i.records));
    if (places_i) begin
      source_o.slot   <= placement_i.receipt.slot;
      source_o.record <= placement_i.record;
    end
    source_o.source <= '{
      address: atomic_found ? original : packet.extension.reth.va,
      key:     packet.extension.reth.rkey,
      length:  atomic_found ? '0 : packet.extension.reth.dma_length
    };
  end

  logic unused_fields;
  assign unused_fields = ^packet;
endmodule
