// Shares the AXI4 write channels between received frames, ring updates and the dirty log.
//
// All kinds pass one walker and take no idle cycle between them. A record is written like a frame
// that is all header. Writes are reported in order, once memory has answered them, and only then
// are their pages logged: a host that clears the log and then copies cannot miss a byte.
module gw_virtio_writes
  import gw_dma_pkg::*;
  import gw_virtio_spec_pkg::*;
  import gw_virtio_pkg::*;
#(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Vnics       = 2,
  parameter  int unsigned Outstanding = 16,
  parameter  int unsigned BufferBytes = 16384,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes),
  localparam int unsigned BeatW       = $clog2(BufferBytes / Lanes)
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  vnic_state_t         states_i[MaxVnics],
  output logic [MaxVnics-1:0] errors_o,
  output logic [MaxVnics-1:0] log_busy_o,

  output logic                scatter_room_o,
  input  logic                scatter_push_i,
  input  scatter_t            scatter_i,
  output logic                read_o,
  output logic [BeatW-1:0]    read_beat_o,
  input  logic [DataW-1:0]    buffered_i,
  output logic [BeatW:0]      oldest_o,  // where the oldest frame's header would start

  input  logic [1:0]          store_valid_i,
  output logic [1:0]          store_ready_o,
  input  store_t [1:0]        store_i,
  output logic                stored_valid_o,
  input  logic                stored_ready_i,
  output store_tag_t          stored_o,

  output logic                m_axi_awvalid,
  input  logic                m_axi_awready,
  output dma_addr_t           m_axi_awaddr,
  output logic [7:0]          m_axi_awlen,
  output logic                m_axi_wvalid,
  input  logic                m_axi_wready,
  output logic [DataW-1:0]    m_axi_wdata,
  output logic [Lanes-1:0]    m_axi_wstrb,
  output logic                m_axi_wlast,
  input  logic                m_axi_bvalid,
  output logic                m_axi_bready,
  input  logic [1:0]          m_axi_bresp
);
  localparam int unsigned LengthW = $bits(length_t);

  typedef struct packed {
    store_tag_t  tag;
    offset_t     offset;
    length_t     length;
    net_header_t prefix;  // the first bytes
    logic        ends_frame;
  } order_t;

  typedef struct packed {
    store_tag_t  tag;
    logic [31:0] page;
    logic [2:0]  pages;
  } written_t;

  // ---- Orders

  scatter_t scatter;
  store_t [1:0] stores;
  store_t log_store, store;
  order_t order;
  logic scatter_valid, element_due_q, is_frame, log_valid, log_room, order_valid, order_ready;
  logic [1:0] stores_valid, source;
  logic [3:0] grant, taken;
  logic unused_empty;

  gw_slack_fifo #(.T(scatter_t), .Depth(2 * MaxSegments), .Slack(MaxSegments)) u_scatters (
    .clk_i, .rst_i,
    .room_o     (scatter_room_o),
    .empty_o    (unused_empty),
    .push_i     (scatter_push_i),
    .in_data_i  (scatter_i),
    .out_valid_o(scatter_valid),
    .out_ready_i(taken[2] && (element_due_q || !scatter.ends_chain)),
    .out_data_o (scatter)
  );

  for (genvar i = 0; i < 2; i++) begin : gen_store
    gw_stream_reg #(.T(store_t)) u_store (
      .clk_i, .rst_i,
      .in_valid_i (store_valid_i[i]),
      .in_ready_o (store_ready_o[i]),
      .in_data_i  (store_i[i]),
      .out_valid_o(stores_valid[i]),
      .out_ready_i(taken[i]),
      .out_data_o (stores[i])
    );
  end

  gw_rr_arbiter #(.N(4)) u_arbiter (
    .clk_i, .rst_i,
    .req_i  ({log_valid, log_room ? {scatter_valid, stores_valid} : 3'b000}),
    .ready_i(order_ready),
    .valid_o(order_valid),
    .grant_o(grant),
    .index_o(source)
  );

  assign taken    = order_ready ? grant : '0;
  assign is_frame = grant[2] && !element_due_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) element_due_q <= 1'b0;
    else if (taken[2]) element_due_q <= scatter.ends_chain && !element_due_q;
  end

  always_comb begin
    if (grant[3]) store = log_store;
    else if (grant[2]) store = element_store(scatter.element, scatter.ends_frame);
    else store = stores[source[0]];
    order = '{store.tag, store.offset, length_t'(store.length), net_header_t'(store.data), 1'b0};
    if (is_frame) begin
      order.tag.kind   = StoreData;
      order.offset     = scatter.offset;
      order.length     = scatter.length;
      order.ends_frame = scatter.ends_frame;
      order.prefix     = '{
        num_buffers: 16'(scatter.buffers), data_valid: scatter.data_valid, default: '0
      };
    end
  end

  // ---- Beats

  typedef struct packed {
    order_t                   order;
    logic [LengthW-LaneW-1:0] beat;
    logic [LaneW-1:0]         from;
    logic [LaneW:0]           to;
    logic                     last;
  } piece_t;

  piece_t walked, piece;
  logic walked_valid, walked_ready, piece_valid, piece_ready;

  gw_span_walker #(
    .BlockBytes(Lanes), .BlockW(LengthW - LaneW), .LengthW(LengthW), .UserT(order_t)
  ) u_walker (
    .clk_i, .rst_i,
    .in_valid_i (order_valid),
    .in_ready_o (order_ready),
    .in_start_i (is_frame ? scatter.position : '0),
    .in_length_i(order.length),
    .in_user_i  (order),
    .out_valid_o(walked_valid),
    .out_ready_i(walked_ready),
    .out_block_o(walked.beat),
    .out_from_o (walked.from),
    .out_to_o   (walked.to),
    .out_last_o (walked.last),
    .out_user_o (walked.order)
  );

  assign read_o      = walked_valid && walked_ready;
  assign read_beat_o = BeatW'(oldest_o) + BeatW'(walked.beat);

  always_ff @(posedge clk_i) begin
    if (rst_i) oldest_o <= '0;
    else if (read_o && walked.last && walked.order.ends_frame) begin
      oldest_o <= oldest_o + (BeatW + 1)'(walked.beat) + (BeatW + 1)'(walked.to != '0);
    end
  end

  gw_stream_stage #(.T(piece_t)) u_piece (
    .clk_i, .rst_i,
    .in_valid_i (walked_valid && walked.order.length != '0),
    .in_ready_o (walked_ready),
    .in_data_i  (walked),
    .out_valid_o(piece_valid),
    .out_ready_i(piece_ready),
    .out_data_o (piece)
  );

  logic [DataW-1:0] data;
  vnic_state_t owner;
  dma_range_t range;
  written_t writing, written;
  logic [PageW+2:0] last_byte;
  logic done_valid, done_ready, done_error;

  always_comb begin
    data = buffered_i;
    for (int i = 0; i < HeaderBytes; i++) begin
      if (32'(piece.beat) == i / Lanes) data[8*(i%Lanes)+:8] = piece.order.prefix[8*i+:8];
    end
  end

  assign owner        = states_i[piece.order.tag.queue.vnic];
  assign range.length = dma_length_t'(piece.order.length);
  assign range.addr   = piece.order.tag.kind == StoreLog
      ? owner.log_address + 64'(piece.order.offset) : bus_address(owner.window, piece.order.offset);
  assign last_byte = $bits(last_byte)'(piece.order.offset[PageW-1:0])
      + $bits(last_byte)'(piece.order.length) - 1'b1;
  assign writing = '{piece.order.tag, piece.order.offset[PageW+:32], last_byte[PageW+:3] + 1'b1};

  gw_dma_writer #(.DataW(DataW), .Outstanding(Outstanding), .UserT(written_t)) u_writer (
    .*,
    .in_valid_i  (piece_valid),
    .in_ready_o  (piece_ready),
    .in_data_i   (data),
    .in_from_i   (piece.from),
    .in_to_i     (piece.to),
    .in_last_i   (piece.last),
    .in_range_i  (range),
    .in_user_i   (writing),
    .done_valid_o(done_valid),
    .done_ready_i(done_ready),
    .done_error_o(done_error),
    .done_user_o (written)
  );

  // ---- Answers and the log. Its queue has room for every write under way, so answers never wait
  // for the log, which waits for them.

  written_t dirty;
  vnic_t vnic;
  logic reports, done, logs, unused_log_empty;

  assign vnic           = written.tag.queue.vnic;
  assign reports        = written.tag.kind inside {StoreElement, StoreIndex, StoreEvent};
  assign stored_valid_o = done_valid && reports;
  assign stored_o       = written.tag;
  assign done_ready     = !reports || stored_ready_i;
  assign done           = done_valid && done_ready;
  assign errors_o       = MaxVnics'(done && done_error) << vnic;
  assign logs           = done && written.tag.kind != StoreLog && states_i[vnic].logging;

  gw_slack_fifo #(.T(written_t), .Depth(2 * Outstanding), .Slack(Outstanding + 8)) u_log (
    .clk_i, .rst_i,
    .room_o     (log_room),
    .empty_o    (unused_log_empty),
    .push_i     (logs),
    .in_data_i  (written),
    .out_valid_o(log_valid),
    .out_ready_i(taken[3]),
    .out_data_o (dirty)
  );

  assign log_store = '{
    tag: '{StoreLog, dirty.tag.queue, '0}, offset: offset_t'(dirty.page), length: 4'(dirty.pages),
    data: {8{8'h01}}
  };

  for (genvar v = 0; v < MaxVnics; v++) begin : gen_vnic
    if (v < Vnics) begin : gen_built
      logic [$clog2(4*Outstanding+1)-1:0] owed;

      gw_pending_counter #(.Max(4 * Outstanding)) u_owed (
        .clk_i, .rst_i,
        .start_i (logs && vnic == v),
        .finish_i(done && written.tag.kind == StoreLog && vnic == v),
        .count_o (owed)
      );

      assign log_busy_o[v] = owed != '0;
    end else begin : gen_absent
      assign log_busy_o[v] = 1'b0;
    end
  end
endmodule
