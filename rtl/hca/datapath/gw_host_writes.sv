// Shares the AXI4 write channels between scattered payloads and record stores, taking turns.
//
// A frame gives one `scattered` token and a store one `stored` token, once memory has answered it
// and every write before it. Both kinds leave through one queue, so neither may wait for the other.
module gw_host_writes import gw_dma_pkg::*, gw_roce_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Outstanding = 16,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  logic                    payload_valid_i,
  output logic                    payload_ready_o,
  input  logic [DataW-1:0]        payload_data_i,
  input  logic [LaneW-1:0]        payload_from_i,
  input  logic [LaneW:0]          payload_to_i,
  input  logic                    payload_last_i,
  input  dma_range_t              payload_range_i,
  input  logic                    payload_ends_frame_i,
  output logic                    scattered_valid_o,
  input  logic                    scattered_ready_i,
  output logic                    scattered_error_o,
  input  logic                    store_valid_i,
  output logic                    store_ready_o,
  input  dma_range_t              store_i,
  input  logic [8*StoreBytes-1:0] store_data_i,
  output logic                    stored_valid_o,
  input  logic                    stored_ready_i,
  output logic                    stored_error_o,

  output logic                    m_axi_awvalid,
  input  logic                    m_axi_awready,
  output dma_addr_t               m_axi_awaddr,
  output logic [7:0]              m_axi_awlen,
  output logic                    m_axi_wvalid,
  input  logic                    m_axi_wready,
  output logic [DataW-1:0]        m_axi_wdata,
  output logic [Lanes-1:0]        m_axi_wstrb,
  output logic                    m_axi_wlast,
  input  logic                    m_axi_bvalid,
  output logic                    m_axi_bready,
  input  logic [1:0]              m_axi_bresp
);
  typedef struct packed {
    logic [DataW-1:0] data;
    logic [LaneW-1:0] from;
    logic [LaneW:0]   to;
    logic             last;
    dma_range_t       range;
  } chunk_t;

  typedef struct packed {
    logic is_store;
    logic ends_frame;
  } purpose_t;

  chunk_t     record, payload, chunk;
  purpose_t   purpose_in, purpose;
  logic       record_valid, record_ready, chunk_valid, chunk_ready;
  logic [1:0] grant;

  gw_record_slicer #(.DataW(DataW), .RecordBytes(StoreBytes)) u_slicer (
    .clk_i, .rst_i,
    .in_valid_i (store_valid_i),
    .in_ready_o (store_ready_o),
    .in_range_i (store_i),
    .in_data_i  (store_data_i),
    .out_valid_o(record_valid),
    .out_ready_i(record_ready),
    .out_data_o (record.data),
    .out_from_o (record.from),
    .out_to_o   (record.to),
    .out_last_o (record.last),
    .out_range_o(record.range)
  );

  // Neither source pauses inside a transfer, so the grant holds until its last chunk.
  gw_rr_arbiter #(.N(2)) u_arbiter (
    .clk_i, .rst_i,
    .req_i  ({record_valid, payload_valid_i}),
    .ready_i(chunk_ready && chunk.last),
    .valid_o(chunk_valid),
    .grant_o(grant),
    .index_o(purpose_in.is_store)
  );

  assign payload = {payload_data_i, payload_from_i, payload_to_i, payload_last_i, payload_range_i};
  assign chunk   = purpose_in.is_store ? record : payload;

  assign purpose_in.ends_frame           = payload_ends_frame_i;
  assign {record_ready, payload_ready_o} = chunk_ready ? grant : '0;

  logic done_valid, done_ready, frame_failed_q;

  gw_dma_writer #(.DataW(DataW), .Outstanding(Outstanding), .UserT(purpose_t)) u_writer (
    .in_valid_i  (chunk_valid),
    .in_ready_o  (chunk_ready),
    .in_data_i   (chunk.data),
    .in_from_i   (chunk.from),
    .in_to_i     (chunk.to),
    .in_last_i   (chunk.last),
    .in_range_i  (chunk.range),
    .in_user_i   (purpose_in),
    .done_valid_o(done_valid),
    .done_ready_i(done_ready),
    .done_error_o(stored_error_o),
    .done_user_o (purpose),
    .*
  );

  assign stored_valid_o    = done_valid && purpose.is_store;
  assign scattered_valid_o = done_valid && !purpose.is_store && purpose.ends_frame;
  assign scattered_error_o = frame_failed_q || stored_error_o;
  assign done_ready = purpose.is_store ? stored_ready_i : !purpose.ends_frame || scattered_ready_i;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      frame_failed_q <= 1'b0;
    end else if (done_valid && done_ready && !purpose.is_store) begin
      frame_failed_q <= scattered_error_o && !purpose.ends_frame;
    end
  end
endmodule
