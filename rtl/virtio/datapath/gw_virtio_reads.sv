// Shares the AXI4 read channels between the queues' fetches and the bytes of transmitted frames.
//
// A batch of available entries does not come back: it turns into one read of each head. A head that
// cannot be read becomes an empty read, so that its fault arrives in ring order. Replies are always
// taken, and each fetch gives its replies in the order of the fetches.
module gw_virtio_reads
  import gw_dma_pkg::*;
  import gw_virtio_abi_pkg::*;
  import gw_virtio_spec_pkg::*;
  import gw_virtio_pkg::*;
#(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Outstanding = 16,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  vnic_state_t      states_i[MaxVnics],

  input  logic             fetch_valid_i,
  output logic             fetch_ready_o,
  input  fetch_t           fetch_i,
  output logic             batch_ready_o,
  input  batch_t           batch_i,
  output logic             reply_valid_o,
  output fetch_tag_t       reply_tag_o,
  output descriptor_t      reply_data_o,

  output logic             gather_room_o,
  input  logic             gather_push_i,
  input  gather_t          gather_i,
  // A chain's bytes, placed so that the net header ends with a beat.
  output logic             bytes_valid_o,
  input  logic             bytes_ready_i,
  output logic [DataW-1:0] bytes_data_o,
  output logic             bytes_last_o,
  output logic             bytes_error_o,  // valid with the last beat

  output logic             m_axi_arvalid,
  input  logic             m_axi_arready,
  output dma_addr_t        m_axi_araddr,
  output logic [7:0]       m_axi_arlen,
  input  logic             m_axi_rvalid,
  output logic             m_axi_rready,
  input  logic [DataW-1:0] m_axi_rdata,
  input  logic [1:0]       m_axi_rresp,
  input  logic             m_axi_rlast
);
  localparam int unsigned Batches = Outstanding / 4;
  localparam int unsigned RecordBytes = Lanes > 2 * MaxBatch ? Lanes : 2 * MaxBatch;
  localparam int unsigned MaxUnderWay = 320 * Lanes;  // bytes

  typedef logic [$clog2(MaxUnderWay+2**$bits(length_t))-1:0] under_way_t;

  typedef struct packed {
    logic is_fetch;
    logic ends_chain;
  } purpose_t;

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [LaneW-1:0] from;
    logic [LaneW:0]   to;
    logic             last;
    logic             error;
  } chunk_t;

  typedef struct packed {
    logic                       error;
    ring_index_t [MaxBatch-1:0] heads;
  } entries_t;

  // ---- Requests

  fetch_t own_fetch, head_fetch, fetch;
  gather_t gather;
  purpose_t purpose_in, purpose;
  dma_range_t range;
  logic own_valid, head_valid, gather_valid, tag_room, range_valid, range_ready, unused_empty;
  logic [2:0] grant;
  under_way_t under_way_q;

  gw_stream_reg #(.T(fetch_t)) u_fetches (
    .clk_i, .rst_i,
    .in_valid_i (fetch_valid_i),
    .in_ready_o (fetch_ready_o),
    .in_data_i  (fetch_i),
    .out_valid_o(own_valid),
    .out_ready_i(grant[0] && range_ready),
    .out_data_o (own_fetch)
  );

  gw_slack_fifo #(.T(gather_t), .Depth(2 * MaxSegments), .Slack(MaxSegments)) u_gathers (
    .clk_i, .rst_i,
    .room_o     (gather_room_o),
    .empty_o    (unused_empty),
    .push_i     (gather_push_i),
    .in_data_i  (gather_i),
    .out_valid_o(gather_valid),
    .out_ready_i(grant[2] && range_ready),
    .out_data_o (gather)
  );

  // Fetches are short and come first. They still queue behind the bytes under way, so those are
  // held to what covers the latency of memory.
  assign grant[0]    = own_valid && tag_room;
  assign grant[1]    = head_valid && tag_room && !own_valid;
  assign grant[2]    = gather_valid && grant[1:0] == '0 && under_way_q < under_way_t'(MaxUnderWay);
  assign range_valid = grant != '0;

  assign fetch        = grant[1] ? head_fetch : own_fetch;
  assign purpose_in   = '{is_fetch: !grant[2], ends_chain: gather.last};
  assign range.length = grant[2] ? dma_length_t'(gather.length) : dma_length_t'(fetch.length);
  assign range.addr   = bus_address(
      states_i[grant[2] ? gather.vnic : fetch.tag.queue.vnic].window,
      grant[2] ? gather.offset : fetch.offset);

  chunk_t chunk;
  logic chunk_valid, collector_ready, bytes_room;

  gw_dma_reader #(.DataW(DataW), .Outstanding(Outstanding), .UserT(purpose_t)) u_reader (
    .*,
    .in_valid_i (range_valid),
    .in_ready_o (range_ready),
    .in_range_i (range),
    .in_user_i  (purpose_in),
    .out_valid_o(chunk_valid),
    .out_ready_i(purpose.is_fetch ? collector_ready : bytes_room),
    .out_data_o (chunk.data),
    .out_from_o (chunk.from),
    .out_to_o   (chunk.to),
    .out_last_o (chunk.last),
    .out_error_o(chunk.error),
    .out_user_o (purpose)
  );

  // ---- Replies

  logic [8*RecordBytes-1:0] record;
  fetch_tag_t tag;
  logic record_valid, record_error, unused_last, unused_tag_valid;

  gw_stream_fifo #(.T(fetch_tag_t), .Depth(Outstanding)) u_tags (
    .clk_i, .rst_i,
    .in_valid_i (range_valid && range_ready && purpose_in.is_fetch),
    .in_ready_o (tag_room),
    .in_data_i  (fetch.tag),
    .out_valid_o(unused_tag_valid),
    .out_ready_i(record_valid),
    .out_data_o (tag)
  );

  gw_record_collector #(.DataW(DataW), .RecordBytes(RecordBytes)) u_collector (
    .clk_i, .rst_i,
    .in_valid_i (chunk_valid && purpose.is_fetch),
    .in_ready_o (collector_ready),
    .in_data_i  (chunk.data),
    .in_from_i  (chunk.from),
    .in_to_i    (chunk.to),
    .in_last_i  (chunk.last),
    .in_error_i (chunk.error),
    .out_valid_o(record_valid),
    .out_ready_i(1'b1),
    .out_data_o (record),
    .out_last_o (unused_last),
    .out_error_o(record_error)
  );

  assign reply_valid_o = record_valid && tag.kind != FetchEntries;
  assign reply_data_o  = record[$bits(descriptor_t)-1:0];

  always_comb begin
    reply_tag_o = tag;
    if (record_error) reply_tag_o.fault = VnicFaultBus;
  end

  // ---- From entries to heads. The two queues are equally deep, so the second cannot overflow.

  batch_t batch;
  entries_t entries;
  ring_index_t head;
  logic [$clog2(MaxBatch)-1:0] entry_q;
  logic asks, ends_batch, unused_batch_valid, unused_entries_room;

  gw_stream_fifo #(.T(batch_t), .Depth(Batches)) u_batches (
    .clk_i, .rst_i,
    .in_valid_i (fetch_valid_i && fetch_i.tag.kind == FetchEntries),
    .in_ready_o (batch_ready_o),
    .in_data_i  (batch_i),
    .out_valid_o(unused_batch_valid),
    .out_ready_i(ends_batch),
    .out_data_o (batch)
  );

  gw_stream_fifo #(.T(entries_t), .Depth(Batches)) u_entries (
    .clk_i, .rst_i,
    .in_valid_i (record_valid && tag.kind == FetchEntries),
    .in_ready_o (unused_entries_room),
    .in_data_i  ({record_error, record[$bits(entries.heads)-1:0]}),
    .out_valid_o(head_valid),
    .out_ready_i(ends_batch),
    .out_data_o (entries)
  );

  assign head       = entries.heads[entry_q];
  assign asks       = grant[1] && range_ready;
  assign ends_batch = asks && {1'b0, entry_q} + 1'b1 == batch.count;

  always_comb begin
    head_fetch.tag = '{FetchHead, batch.queue, batch.epoch, head_t'(head), VnicFaultNone};
    if (head > ring_index_t'(batch.mask)) head_fetch.tag.fault = VnicFaultDescriptorIndex;
    if (entries.error) head_fetch.tag.fault = VnicFaultBus;
    head_fetch.offset = batch.descriptors + offset_t'({head, 4'd0});
    head_fetch.length = head_fetch.tag.fault == VnicFaultNone ? 6'($bits(descriptor_t) / 8) : '0;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || ends_batch) entry_q <= '0;
    else if (asks) entry_q <= entry_q + 1'b1;
  end

  // ---- Bytes. Setting the header apart may take a cycle, which the queue keeps off the bus.

  chunk_t arrived, queued;
  logic [Lanes-1:0] unused_keep;
  logic arrives, failed_q, queued_valid, queued_ready;

  assign arrives = chunk_valid && !purpose.is_fetch;

  always_comb begin
    arrived       = chunk;
    arrived.last  = chunk.last && purpose.ends_chain;
    arrived.error = chunk.error || failed_q;
  end

  always_ff @(posedge clk_i) begin
    if (arrives && bytes_room) failed_q <= arrived.error && !arrived.last;
    under_way_q <= under_way_q + (grant[2] && range_ready ? under_way_t'(gather.length) : '0)
        - (arrives && bytes_room ? under_way_t'(chunk.to) - under_way_t'(chunk.from) : '0);
    if (rst_i) {failed_q, under_way_q} <= '0;
  end

  gw_stream_fifo #(.T(chunk_t), .Depth(Outstanding / 2)) u_chunks (
    .clk_i, .rst_i,
    .in_valid_i (arrives),
    .in_ready_o (bytes_room),
    .in_data_i  (arrived),
    .out_valid_o(queued_valid),
    .out_ready_i(queued_ready),
    .out_data_o (queued)
  );

  gw_byte_packer #(.DataW(DataW)) u_packer (
    .clk_i, .rst_i,
    .in_valid_i     (queued_valid),
    .in_ready_o     (queued_ready),
    .in_data_i      (queued.data),
    .in_from_i      (queued.from),
    .in_to_i        (queued.to),
    .in_last_i      (queued.last),
    .in_first_lane_i(LaneW'(-HeaderBytes)),
    .in_user_i      (queued.error),
    .out_valid_o    (bytes_valid_o),
    .out_ready_i    (bytes_ready_i),
    .out_data_o     (bytes_data_o),
    .out_keep_o     (unused_keep),
    .out_last_o     (bytes_last_o),
    .out_user_o     (bytes_error_o)
  );
endmodule
