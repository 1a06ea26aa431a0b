// A virtio-net back end for several guests: frames on AXI4-Stream, their rings and buffers on AXI4,
// their virtio-mmio registers and the host's on AXI4-Lite. See docs/virtio-rtl.md.
module gw_virtio
  import gw_dma_pkg::*;
  import gw_virtio_abi_pkg::*;
  import gw_virtio_spec_pkg::*;
  import gw_virtio_pkg::*;
#(
  parameter int unsigned DataW = 64,
  parameter int unsigned Vnics = 2,
  parameter int unsigned Pairs = 2
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             tick_i,
  output logic [Vnics-1:0] irq_o,
  output logic [Vnics-1:0] present_o,

  input  logic [17:0] s_axil_awaddr,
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
  input  logic [17:0] s_axil_araddr,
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
  input  logic [3:0]         s_axis_rx_tdest,  // the vNIC
  input  logic [2:0]         s_axis_rx_tuser,  // the queue pair, modulo those in use
  output logic               m_axis_tx_tvalid,
  input  logic               m_axis_tx_tready,
  output logic [DataW-1:0]   m_axis_tx_tdata,
  output logic [DataW/8-1:0] m_axis_tx_tkeep,
  output logic               m_axis_tx_tlast,
  output logic [3:0]         m_axis_tx_tid,    // the vNIC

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
  localparam int unsigned Outstanding = DataW > 128 ? 64 : 16;
  localparam int unsigned BufferBytes = DataW > 128 ? 32768 : 16384;
  localparam int unsigned BeatW = $clog2(BufferBytes / (DataW / 8));

  if (!(DataW inside {64, 128, 256, 512})) begin : gen_bad_width
    $error("gw_virtio: DataW must be 64, 128, 256 or 512");
  end
  if (Vnics < 1 || Vnics > MaxVnics || Pairs < 1 || Pairs > MaxPairs) begin : gen_bad_size
    $error("gw_virtio: Vnics must be 1 to 16, and Pairs 1 to 8");
  end

  // ---- Control

  vnic_state_t states[MaxVnics];
  logic [MaxVnics-1:0] sending, refill, halted, queues_busy, log_busy, read_errors, write_errors;
  limit_t default_limit;
  notice_t notice;
  event_t control_event, queue_event, dispatch_event;
  setup_t setup;
  control_t control;
  arrival_t arrival;
  departure_t departure;
  ring_index_t setup_position;
  frame_outcome_e screening, rx_outcome, tx_outcome;
  logic [7:0] backlog;
  logic idle, control_idle, queues_idle, dispatch_idle, intake_idle;
  logic setup_valid, setup_ready, control_valid, control_ready, arrival_valid, arrival_ready;
  logic screened, rx_count, tx_count_valid, tx_count_ready;

  gw_virtio_control #(.Vnics(Vnics), .Pairs(Pairs)) u_control (
    .*,
    .states_o        (states),
    .default_limit_o (default_limit),
    .refill_o        (refill),
    .idle_o          (control_idle),
    .event_o         (control_event),
    .all_idle_i      (idle),
    .sending_i       (sending),
    .control_valid_i (control_valid),
    .control_ready_o (control_ready),
    .control_i       (control),
    .notice_i        (notice),
    .bus_errors_i    (read_errors | write_errors),
    .halted_o        (halted),
    .queues_busy_i   (queues_busy),
    .log_busy_i      (log_busy),
    .backlog_i       (backlog),
    .setup_valid_o   (setup_valid),
    .setup_ready_i   (setup_ready),
    .setup_o         (setup),
    .position_i      (setup_position),
    .arrival_valid_i (arrival_valid),
    .arrival_i       (arrival),
    .frame_decided_i (arrival_ready),
    .screened_o      (screened),
    .screening_o     (screening),
    .rx_count_i      (rx_count),
    .rx_outcome_i    (rx_outcome),
    .tx_count_valid_i(tx_count_valid),
    .tx_count_ready_o(tx_count_ready),
    .departure_i     (departure),
    .tx_outcome_i    (tx_outcome)
  );

  for (genvar v = 0; v < Vnics; v++) begin : gen_vnic
    assign irq_o[v]     = states[v].device.interrupt_status != '0;
    assign present_o[v] = states[v].present;
  end

  // ---- Queues

  logic [Vnics*(2*Pairs+1)-1:0] loaded;
  fetch_t fetch;
  batch_t batch;
  fetch_tag_t reply_tag;
  descriptor_t reply_data;
  store_t queue_store, job_store;
  store_tag_t stored;
  take_t take;
  context_t take_context;
  segments_t segment_place;
  segment_t segment;
  scatter_t scatter;
  gather_t gather;
  job_t job;
  length_t frame_length;
  logic fetch_valid, fetch_ready, batch_ready, reply_valid, stored_valid, stored_ready;
  logic queue_store_valid, queue_store_ready, job_store_valid, job_store_ready;
  logic take_valid, take_ready, segment_read, poll_empty, receiving, admitted, charge;
  logic scatter_room, scatter_push, gather_room, gather_push, job_room, job_push, frame_room;

  gw_virtio_queues #(.Vnics(Vnics), .Pairs(Pairs)) u_queues (
    .clk_i, .rst_i,
    .states_i        (states),
    .halted_i        (halted),
    .busy_o          (queues_busy),
    .idle_o          (queues_idle),
    .notice_o        (notice),
    .event_o         (queue_event),
    .fetch_valid_o   (fetch_valid),
    .fetch_ready_i   (fetch_ready),
    .fetch_o         (fetch),
    .batch_ready_i   (batch_ready),
    .batch_o         (batch),
    .reply_valid_i   (reply_valid),
    .reply_tag_i     (reply_tag),
    .reply_data_i    (reply_data),
    .store_valid_o   (queue_store_valid),
    .store_ready_i   (queue_store_ready),
    .store_o         (queue_store),
    .stored_valid_i  (stored_valid),
    .stored_ready_o  (stored_ready),
    .stored_i        (stored),
    .loaded_o        (loaded),
    .take_i          (take),
    .take_context_o  (take_context),
    .take_valid_i    (take_valid),
    .take_ready_o    (take_ready),
    .segment_read_i  (segment_read),
    .segment_place_i (segment_place),
    .segment_o       (segment),
    .poll_empty_o    (poll_empty),
    .setup_valid_i   (setup_valid),
    .setup_ready_o   (setup_ready),
    .setup_i         (setup),
    .setup_position_o(setup_position)
  );

  gw_virtio_dispatch #(.Vnics(Vnics), .Pairs(Pairs)) u_dispatch (
    .clk_i, .rst_i,
    .states_i       (states),
    .idle_o         (dispatch_idle),
    .event_o        (dispatch_event),
    .arrival_valid_i(arrival_valid),
    .arrival_ready_o(arrival_ready),
    .arrival_i      (arrival),
    .screened_i     (screened),
    .screening_i    (screening),
    .count_o        (rx_count),
    .outcome_o      (rx_outcome),
    .loaded_i       (loaded),
    .take_o         (take),
    .context_i      (take_context),
    .take_valid_o   (take_valid),
    .take_ready_i   (take_ready),
    .segment_read_o (segment_read),
    .segment_place_o(segment_place),
    .segment_i      (segment),
    .poll_empty_i   (poll_empty),
    .polled_i       (queue_event.queue),
    .receiving_o    (receiving),
    .frame_length_o (frame_length),
    .admitted_i     (admitted),
    .charge_o       (charge),
    .scatter_room_i (scatter_room),
    .scatter_push_o (scatter_push),
    .scatter_o      (scatter),
    .gather_room_i  (gather_room && job_room),
    .gather_push_o  (gather_push),
    .gather_o       (gather),
    .frame_room_i   (frame_room),
    .job_push_o     (job_push),
    .job_o          (job)
  );

  gw_virtio_meters #(.Vnics(Vnics)) u_meters (
    .clk_i, .tick_i,
    .states_i       (states),
    .default_limit_i(default_limit),
    .refill_i       (refill),
    .vnic_i         (take.queue.vnic),
    .receiving_i    (receiving),
    .length_i       (frame_length),
    .admits_o       (admitted),
    .charge_i       (charge)
  );

  // ---- To the guests

  logic [DataW-1:0] buffered;
  logic [BeatW-1:0] read_beat;
  logic [BeatW:0] oldest;
  logic read;

  gw_virtio_intake #(.DataW(DataW), .Vnics(Vnics), .BufferBytes(BufferBytes)) u_intake (
    .*,
    .idle_o         (intake_idle),
    .backlog_o      (backlog),
    .arrival_valid_o(arrival_valid),
    .arrival_ready_i(arrival_ready),
    .arrival_o      (arrival),
    .read_i         (read),
    .read_beat_i    (read_beat),
    .buffered_o     (buffered),
    .oldest_i       (oldest)
  );

  gw_virtio_writes #(
    .DataW(DataW), .Vnics(Vnics), .Outstanding(Outstanding), .BufferBytes(BufferBytes)
  ) u_writes (
    .*,
    .states_i      (states),
    .errors_o      (write_errors),
    .log_busy_o    (log_busy),
    .scatter_room_o(scatter_room),
    .scatter_push_i(scatter_push),
    .scatter_i     (scatter),
    .read_o        (read),
    .read_beat_o   (read_beat),
    .buffered_i    (buffered),
    .oldest_o      (oldest),
    .store_valid_i ({job_store_valid, queue_store_valid}),
    .store_ready_o ({job_store_ready, queue_store_ready}),
    .store_i       ({job_store, queue_store}),
    .stored_valid_o(stored_valid),
    .stored_ready_i(stored_ready),
    .stored_o      (stored)
  );

  // ---- From the guests

  logic [DataW-1:0] bytes_data;
  logic bytes_valid, bytes_ready, bytes_last, bytes_error, write, departs;

  gw_virtio_reads #(.DataW(DataW), .Outstanding(Outstanding)) u_reads (
    .*,
    .states_i     (states),
    .fetch_valid_i(fetch_valid),
    .fetch_ready_o(fetch_ready),
    .fetch_i      (fetch),
    .batch_ready_o(batch_ready),
    .batch_i      (batch),
    .reply_valid_o(reply_valid),
    .reply_tag_o  (reply_tag),
    .reply_data_o (reply_data),
    .gather_room_o(gather_room),
    .gather_push_i(gather_push),
    .gather_i     (gather),
    .bytes_valid_o(bytes_valid),
    .bytes_ready_i(bytes_ready),
    .bytes_data_o (bytes_data),
    .bytes_last_o (bytes_last),
    .bytes_error_o(bytes_error)
  );

  gw_virtio_gather #(.DataW(DataW)) u_gather (
    .clk_i, .rst_i,
    .states_i       (states),
    .errors_o       (read_errors),
    .job_room_o     (job_room),
    .job_push_i     (job_push),
    .job_i          (job),
    .bytes_valid_i  (bytes_valid),
    .bytes_ready_o  (bytes_ready),
    .bytes_data_i   (bytes_data),
    .bytes_last_i   (bytes_last),
    .bytes_error_i  (bytes_error),
    .write_o        (write),
    .departs_o      (departs),
    .departure_o    (departure),
    .count_valid_o  (tx_count_valid),
    .count_ready_i  (tx_count_ready),
    .outcome_o      (tx_outcome),
    .control_valid_o(control_valid),
    .control_ready_i(control_ready),
    .control_o      (control),
    .store_valid_o  (job_store_valid),
    .store_ready_i  (job_store_ready),
    .store_o        (job_store)
  );

  gw_virtio_sender #(.DataW(DataW), .Vnics(Vnics), .BufferBytes(BufferBytes)) u_sender (
    .*,
    .sending_o       (sending),
    .room_o          (frame_room),
    .reserve_i       (charge && !receiving),
    .reserve_vnic_i  (take.queue.vnic),
    .reserve_length_i(frame_length),
    .write_i         (write),
    .data_i          (bytes_data),
    .departs_i       (departs),
    .departure_i     (departure)
  );

  // ---- The bus. One ID keeps every answer in order.

  logic unused_ids;
  assign unused_ids = ^{m_axi_bid, m_axi_rid};

  assign {m_axi_awid, m_axi_arid}       = '0;
  assign {m_axi_awlock, m_axi_arlock}   = '0;
  assign {m_axi_awsize, m_axi_arsize}   = {2{3'($clog2(DataW / 8))}};
  assign {m_axi_awburst, m_axi_arburst} = {2{AxiBurstIncr}};
  assign {m_axi_awcache, m_axi_arcache} = {2{AxiCacheModifiable}};
  assign {m_axi_awprot, m_axi_arprot}   = {2{AxiProtNonSecure}};

  assign idle = control_idle && queues_idle && dispatch_idle && intake_idle
      && {sending, log_busy} == '0;

  // ---- The commit trace, which a testbench reads by name

  event_t committed;
  logic [63:0] trace;
  logic [31:0] ticks_q;
  logic trace_valid, unused_trace;

  assign committed = queue_event.valid ? queue_event
      : dispatch_event.valid ? dispatch_event : control_event;
  assign trace_valid = committed.valid;
  assign trace = {
    ticks_q, committed.value, 8'(committed.queue.number), committed.queue.vnic, committed.kind
  };
  assign unused_trace = ^{trace_valid, trace};

  always_ff @(posedge clk_i) ticks_q <= rst_i ? '0 : ticks_q + 32'(tick_i);
endmodule
