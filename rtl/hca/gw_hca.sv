// A RoCE host channel adapter: Ethernet frames on AXI4-Stream, host memory on AXI4, registers and
// doorbells on AXI4-Lite. See docs/hca-rtl.md.
module gw_hca
  import gw_dma_pkg::*;
  import gw_engine_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
#(
  parameter int unsigned DataW      = 64,
  parameter int unsigned NumQps     = 16,
  parameter int unsigned NumCqs     = 16,
  parameter int unsigned NumRegions = 16,
  parameter int unsigned NumPages   = 512,
  parameter int unsigned MaxMtu     = 4096
) (
  input  logic clk_i,
  input  logic rst_i,
  input  logic tick_i,  // one pulse every 4.096 us
  output logic irq_o,

  input  logic [15:0] s_axil_awaddr,
  input  logic [2:0]  s_axil_awprot,
  input  logic        s_axil_awvalid,
  output logic        s_axil_awready,
  input  logic [31:0] s_axil_wdata,
  input  logic [3:0]  s_axil_wstrb,
  input  logic        s_axil_wvalid,
  output logic        s_axil_wready,
  output logic [1:0]  s_axil_bresp,
  output logic        s_axil_bvalid,
  input  logic        s_axil_bready,
  input  logic [15:0] s_axil_araddr,
  input  logic [2:0]  s_axil_arprot,
  input  logic        s_axil_arvalid,
  output logic        s_axil_arready,
  output logic [31:0] s_axil_rdata,
  output logic [1:0]  s_axil_rresp,
  output logic        s_axil_rvalid,
  input  logic        s_axil_rready,

  input  logic               s_axis_rx_tvalid,
  output logic               s_axis_rx_tready,
  input  logic [DataW-1:0]   s_axis_rx_tdata,
  input  logic [DataW/8-1:0] s_axis_rx_tkeep,
  input  logic               s_axis_rx_tlast,
  input  logic               s_axis_rx_tuser,
  output logic               m_axis_tx_tvalid,
  input  logic               m_axis_tx_tready,
  output logic [DataW-1:0]   m_axis_tx_tdata,
  output logic [DataW/8-1:0] m_axis_tx_tkeep,
  output logic               m_axis_tx_tlast,

  output logic [3:0]         m_axi_awid,
  output logic [63:0]        m_axi_awaddr,
  output logic [7:0]         m_axi_awlen,
  output logic [2:0]         m_axi_awsize,
  output logic [1:0]         m_axi_awburst,
  output logic               m_axi_awlock,
  output logic [3:0]         m_axi_awcache,
  output logic [2:0]         m_axi_awprot,
  output logic               m_axi_awvalid,
  input  logic               m_axi_awready,
  output logic [DataW-1:0]   m_axi_wdata,
  output logic [DataW/8-1:0] m_axi_wstrb,
  output logic               m_axi_wlast,
  output logic               m_axi_wvalid,
  input  logic               m_axi_wready,
  input  logic [3:0]         m_axi_bid,
  input  logic [1:0]         m_axi_bresp,
  input  logic               m_axi_bvalid,
  output logic               m_axi_bready,
  output logic [3:0]         m_axi_arid,
  output logic [63:0]        m_axi_araddr,
  output logic [7:0]         m_axi_arlen,
  output logic [2:0]         m_axi_arsize,
  output logic [1:0]         m_axi_arburst,
  output logic               m_axi_arlock,
  output logic [3:0]         m_axi_arcache,
  output logic [2:0]         m_axi_arprot,
  output logic               m_axi_arvalid,
  input  logic               m_axi_arready,
  input  logic [3:0]         m_axi_rid,
  input  logic [DataW-1:0]   m_axi_rdata,
  input  logic [1:0]         m_axi_rresp,
  input  logic               m_axi_rlast,
  input  logic               m_axi_rvalid,
  output logic               m_axi_rready
);
  // A wide bus needs deeper queues to cover the same memory latency.
  localparam bit          IsWide      = DataW > 128;
  localparam int unsigned Outstanding = IsWide ? 128 : 16;

  function automatic bit is_table_size(int unsigned size, int unsigned largest);
    return size >= 2 && size <= largest && size == 2 ** $clog2(size);
  endfunction

  if (!is_table_size(NumQps, 2 ** 15) || !is_table_size(NumCqs, 2 ** 16)
      || !is_table_size(NumRegions, 2 ** 20)
      || !is_table_size(NumPages, 2 ** 20)) begin : gen_bad_size
    $error("gw_hca: table sizes must be powers of two, in the ranges of docs/hca-rtl.md");
  end

  setup_t    setup;
  port_t     port;
  messages_t messages;
  counts_t   engine_counts;
  logic      hold_tx, hold_all;
  logic      host_idle, engine_idle, engine_drained, engine_is_sending, datapath_idle;
  logic      receive_idle, transmit_idle;
  logic      placement_room, departure_room, turn_room, notice_room;
  logic      notifies, landed;
  landing_t  landed_landing;
  detail_t   detail;

  source_write_t source;
  membership_t   membership;

  windows_t      windows;
  logic          window_is_used, window_exists, windows_hold, receive_is_still, invalidates;
  window_index_t invalidated;
  logic          bind_query_valid, answer_valid, answer_allows;
  region_query_t bind_query;
  position_t     answer_position;

  logic      order_valid, order_ready;
  order_t    order;
  logic      doorbell_valid, doorbell_ready;
  doorbell_t doorbell;
  logic      arrival_valid, arrival_ready;
  arrival_t  arrival;
  logic      landing_valid, landing_ready;
  landing_t  landing;
  logic      turn_end_valid, turn_end_ready;
  turn_end_t turn_end;
  logic      plan_valid, plan_ready;
  plan_t     plan;

  logic          announcement_valid, announcement_ready;
  announcement_t announcement;

  // The receive side shares the fetch port with the planner, and the store port with the host's.
  localparam int unsigned Receive = 0, Other = 1;

  typedef struct packed {
    dma_range_t              range;
    logic [8*StoreBytes-1:0] data;
  } store_t;

  logic [1:0]       fetches_valid, fetches_ready, fetches_done, fetches_taken;
  dma_range_t [1:0] fetches;
  logic [1:0]       stores_valid, stores_ready, stores_done;
  store_t [1:0]     stores;
  logic [63:0]      atomic_result;
  logic             notifier_takes;

  logic                    rx_valid, rx_ready;
  rx_desc_t                rx_desc;
  logic                    scatter_valid, scatter_ready;
  scatter_t                scatter;
  logic                    scattered_valid, scattered_error;
  logic                    gather_valid, gather_ready;
  gather_t                 gather;
  logic                    gathered_valid, gathered_ready, gathered_error;
  logic                    tx_valid, tx_ready;
  tx_desc_t                tx_desc;
  logic                    fetch_valid, fetch_ready;
  dma_range_t              fetch;
  logic                    fetched_valid, fetched_ready, fetched_error, unused_fetched_last;
  logic [8*FetchBytes-1:0] fetched_data;
  logic                    store_valid, store_ready;
  store_t                  store;
  logic                    stored_valid, stored_ready, stored_error;

  // The commit trace of docs/lockstep.md. A testbench or a logic analyser reads it by name.
  /* verilator lint_off UNUSEDSIGNAL */
  logic       step_valid;
  logic [3:0] step_kind;
  slot_t      step_slot;
  logic       quiet;
  /* verilator lint_on UNUSEDSIGNAL */

  assign quiet = host_idle && engine_idle && datapath_idle && receive_idle && transmit_idle;

  gw_hca_host #(
    .Multicast  (IsWide),
    .NumQps     (NumQps),
    .NumCqs     (NumCqs),
    .NumRegions (NumRegions),
    .NumPages   (NumPages),
    .MaxMtu     (MaxMtu),
    .Outstanding(Outstanding)
  ) u_host (
    .idle_o          (host_idle),
    .setup_o         (setup),
    .port_o          (port),
    .doorbell_valid_o(doorbell_valid),
    .doorbell_ready_i(doorbell_ready),
    .doorbell_o      (doorbell),
    .order_valid_o   (order_valid),
    .order_ready_i   (order_ready),
    .order_o         (order),
    .order_done_i    (messages.answers),
    .probe_i         (messages.probe),
    .hold_tx_o       (hold_tx),
    .hold_all_o      (hold_all),
    .tx_idle_i       (!engine_is_sending && transmit_idle),
    .all_idle_i      (engine_drained && receive_idle),
    .notice_room_o   (notice_room),
    .notice_push_i   (notifies),
    .notice_i        (messages.notice),
    .detail_i        (detail),
    .placed_i        (messages.places),
    .landed_i        (landed),
    .landed_landing_i(landed_landing),
    .counts_i        (engine_counts),
    .membership_i    (membership),
    .window_is_used_i(window_is_used),
    .window_exists_i (window_exists),
    .store_valid_o   (stores_valid[Other]),
    .store_ready_i   (stores_ready[Other]),
    .store_o         (stores[Other].range),
    .store_data_o    (stores[Other].data),
    .stored_valid_i  (stores_done[Other]),
    .stored_ready_o  (notifier_takes),
    .stored_error_i  (stored_error),
    .*
  );

  gw_engine #(
    .NumQps(NumQps),
    .NumCqs(NumCqs),
    .MaxMtu(MaxMtu),
    .IsFast(IsWide)
  ) u_engine (
    .clk_i,
    .rst_i,
    .tick_i              (tick_i),
    .args_i              (setup.args),
    .port_i              (port),
    .hold_tx_i           (hold_tx),
    .hold_all_i          (hold_all),
    .drained_o           (engine_drained),
    .idle_o              (engine_idle),
    .is_sending_o        (engine_is_sending),
    .order_valid_i       (order_valid),
    .order_ready_o       (order_ready),
    .order_i             (order),
    .doorbell_valid_i    (doorbell_valid),
    .doorbell_ready_o    (doorbell_ready),
    .doorbell_i          (doorbell),
    .arrival_valid_i     (arrival_valid),
    .arrival_ready_o     (arrival_ready),
    .arrival_i           (arrival),
    .landing_valid_i     (landing_valid),
    .landing_ready_o     (landing_ready),
    .landing_i           (landing),
    .turn_end_valid_i    (turn_end_valid),
    .turn_end_ready_o    (turn_end_ready),
    .turn_end_i          (turn_end),
    .plan_valid_i        (plan_valid),
    .plan_ready_o        (plan_ready),
    .plan_i              (plan),
    .announcement_valid_i(announcement_valid),
    .announcement_ready_o(announcement_ready),
    .announcement_i      (announcement),
    .placement_room_i    (placement_room),
    .departure_room_i    (departure_room),
    .turn_room_i         (turn_room),
    .notice_room_i       (notice_room),
    .messages_o          (messages),
    .notifies_o          (notifies),
    .counts_o            (engine_counts),
    .step_o              ({step_valid, step_kind}),
    .step_slot_o         (step_slot)
  );

  gw_receive #(
    .Multicast  (IsWide),
    .NumQps     (NumQps),
    .NumRegions (NumRegions),
    .NumPages   (NumPages),
    .Outstanding(Outstanding),
    .Prefetches (IsWide)
  ) u_receive (
    .clk_i,
    .rst_i,
    .membership_o        (membership),
    .setup_i             (setup),
    .port_i              (port),
    .hold_i              (hold_all || windows_hold),
    .idle_o              (receive_idle),
    .windows_i           (windows),
    .is_still_o          (receive_is_still),
    .invalidates_o       (invalidates),
    .invalidated_o       (invalidated),
    .bind_query_valid_i  (bind_query_valid),
    .bind_query_i        (bind_query),
    .answer_valid_o      (answer_valid),
    .answer_allows_o     (answer_allows),
    .answer_position_o   (answer_position),
    .arrival_valid_o     (arrival_valid),
    .arrival_ready_i     (arrival_ready),
    .arrival_o           (arrival),
    .announcement_valid_o(announcement_valid),
    .announcement_ready_i(announcement_ready),
    .announcement_o      (announcement),
    .forecasts_i         (messages.forecasts),
    .forecast_i          (messages.forecast),
    .replays_i           (messages.replays),
    .replay_i            (messages.replay),
    .placement_room_o    (placement_room),
    .places_i            (messages.places),
    .placement_i         (messages.placement),
    .detail_o            (detail),
    .source_o            (source),
    .landed_o            (landed),
    .landed_landing_o    (landed_landing),
    .landing_valid_o     (landing_valid),
    .landing_ready_i     (landing_ready),
    .landing_o           (landing),
    .rx_valid_i          (rx_valid),
    .rx_ready_o          (rx_ready),
    .rx_desc_i           (rx_desc),
    .scatter_valid_o     (scatter_valid),
    .scatter_ready_i     (scatter_ready),
    .scatter_o           (scatter),
    .scattered_i         (scattered_valid),
    .scattered_error_i   (scattered_error),
    .fetch_valid_o       (fetches_valid[Receive]),
    .fetch_ready_i       (fetches_ready[Receive]),
    .fetch_o             (fetches[Receive]),
    .fetched_valid_i     (fetches_done[Receive]),
    .fetched_ready_o     (fetches_taken[Receive]),
    .fetched_data_i      (fetched_data[MaxSge*$bits(gw_hca_abi_pkg::gather_entry_t)-1:0]),
    .fetched_error_i     (fetched_error),
    .store_valid_o       (stores_valid[Receive]),
    .store_ready_i       (stores_ready[Receive]),
    .store_o             (stores[Receive].range),
    .store_data_o        (atomic_result),
    .stored_valid_i      (stores_done[Receive]),
    .stored_error_i      (stored_error)
  );

  assign stores[Receive].data = $bits(store.data)'(atomic_result);

  gw_port_share #(.T(dma_range_t), .Outstanding(Outstanding)) u_fetch_share (
    .clk_i,
    .rst_i,
    .request_valid_i(fetches_valid),
    .request_ready_o(fetches_ready),
    .request_i      (fetches),
    .answer_valid_o (fetches_done),
    .answer_ready_i (fetches_taken),
    .request_valid_o(fetch_valid),
    .request_ready_i(fetch_ready),
    .request_o      (fetch),
    .answer_valid_i (fetched_valid),
    .answer_ready_o (fetched_ready)
  );

  gw_port_share #(.T(store_t), .Outstanding(Outstanding)) u_store_share (
    .clk_i,
    .rst_i,
    .request_valid_i(stores_valid),
    .request_ready_o(stores_ready),
    .request_i      (stores),
    .answer_valid_o (stores_done),
    .answer_ready_i ({notifier_takes, 1'b1}),
    .request_valid_o(store_valid),
    .request_ready_i(store_ready),
    .request_o      (store),
    .answer_valid_i (stored_valid),
    .answer_ready_o (stored_ready)
  );

  gw_transmit #(
    .NumQps     (NumQps),
    .NumRegions (NumRegions),
    .NumPages   (NumPages),
    .Outstanding(Outstanding),
    .RunsAhead  (IsWide)
  ) u_transmit (
    .clk_i,
    .rst_i,
    .setup_i           (setup),
    .port_i            (port),
    .idle_o            (transmit_idle),
    .turn_room_o       (turn_room),
    .turn_push_i       (messages.starts_turn),
    .turn_i            (messages.turn),
    .source_i          (source),
    .turn_end_valid_o  (turn_end_valid),
    .turn_end_ready_i  (turn_end_ready),
    .turn_end_o        (turn_end),
    .plan_valid_o      (plan_valid),
    .plan_ready_i      (plan_ready),
    .plan_o            (plan),
    .departure_room_o  (departure_room),
    .departs_i         (messages.departs),
    .departure_i       (messages.departure),
    .window_is_used_o  (window_is_used),
    .window_exists_o   (window_exists),
    .windows_o         (windows),
    .hold_receive_o    (windows_hold),
    .receive_is_still_i(receive_is_still),
    .invalidates_i     (invalidates),
    .invalidated_i     (invalidated),
    .query_valid_o     (bind_query_valid),
    .query_o           (bind_query),
    .answer_valid_i    (answer_valid),
    .answer_allows_i   (answer_allows),
    .answer_position_i (answer_position),
    .fetch_valid_o     (fetches_valid[Other]),
    .fetch_ready_i     (fetches_ready[Other]),
    .fetch_o           (fetches[Other]),
    .fetched_valid_i   (fetches_done[Other]),
    .fetched_ready_o   (fetches_taken[Other]),
    .fetched_data_i    (fetched_data),
    .fetched_error_i   (fetched_error),
    .gather_valid_o    (gather_valid),
    .gather_ready_i    (gather_ready),
    .gather_o          (gather),
    .gathered_valid_i  (gathered_valid),
    .gathered_ready_o  (gathered_ready),
    .gathered_error_i  (gathered_error),
    .tx_valid_o        (tx_valid),
    .tx_ready_i        (tx_ready),
    .tx_desc_o         (tx_desc)
  );

  gw_hca_datapath #(
    .DataW        (DataW),
    .MaxMtu       (MaxMtu),
    .RxBufferBytes(IsWide ? 65536 : 8192),
    .TxBufferBytes(IsWide ? 32768 : 8192),
    .RxFrames     (IsWide ? 256 : 64),
    .Outstanding  (Outstanding)
  ) u_datapath (
    .idle_o           (datapath_idle),
    .rx_valid_o       (rx_valid),
    .rx_ready_i       (rx_ready),
    .rx_desc_o        (rx_desc),
    .scatter_valid_i  (scatter_valid),
    .scatter_ready_o  (scatter_ready),
    .scatter_i        (scatter),
    .scattered_valid_o(scattered_valid),
    .scattered_ready_i(1'b1),
    .scattered_error_o(scattered_error),
    .gather_valid_i   (gather_valid),
    .gather_ready_o   (gather_ready),
    .gather_i         (gather),
    .gathered_valid_o (gathered_valid),
    .gathered_ready_i (gathered_ready),
    .gathered_error_o (gathered_error),
    .tx_valid_i       (tx_valid),
    .tx_ready_o       (tx_ready),
    .tx_desc_i        (tx_desc),
    .fetch_valid_i    (fetch_valid),
    .fetch_ready_o    (fetch_ready),
    .fetch_i          (fetch),
    .fetched_valid_o  (fetched_valid),
    .fetched_ready_i  (fetched_ready),
    .fetched_data_o   (fetched_data),
    .fetched_last_o   (unused_fetched_last),
    .fetched_error_o  (fetched_error),
    .store_valid_i    (store_valid),
    .store_ready_o    (store_ready),
    .store_i          (store.range),
    .store_data_i     (store.data),
    .stored_valid_o   (stored_valid),
    .stored_ready_i   (stored_ready),
    .stored_error_o   (stored_error),
    .*
  );
endmodule
