// Shares the AXI4 read channels between payload gathers and record fetches, taking turns.
//
// Each kind comes back in its own order. Payload chunks are always accepted; a record that waits
// for fetched_ready_i holds up whatever was read after it.
module gw_host_reads import gw_dma_pkg::*, gw_roce_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Outstanding = 16,
  localparam int unsigned LaneW       = $clog2(DataW / 8)
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  logic                    gather_valid_i,
  output logic                    gather_ready_o,
  input  gather_t                 gather_i,
  output logic                    payload_valid_o,
  output logic [DataW-1:0]        payload_data_o,
  output logic [LaneW-1:0]        payload_from_o,
  output logic [LaneW:0]          payload_to_o,
  output logic                    payload_last_o,
  output logic                    payload_error_o,
  input  logic                    fetch_valid_i,
  output logic                    fetch_ready_o,
  input  dma_range_t              fetch_i,
  output logic                    fetched_valid_o,
  input  logic                    fetched_ready_i,
  output logic [8*FetchBytes-1:0] fetched_data_o,
  output logic                    fetched_last_o,
  output logic                    fetched_error_o,

  output logic                    m_axi_arvalid,
  input  logic                    m_axi_arready,
  output dma_addr_t               m_axi_araddr,
  output logic [7:0]              m_axi_arlen,
  input  logic                    m_axi_rvalid,
  output logic                    m_axi_rready,
  input  logic [DataW-1:0]        m_axi_rdata,
  input  logic [1:0]              m_axi_rresp,
  input  logic                    m_axi_rlast
);
  typedef struct packed {
    logic is_fetch;
    logic ends_payload;
  } purpose_t;

  purpose_t   purpose_in, purpose;
  logic       range_valid, range_ready, chunk_valid, chunk_last, collector_ready;
  logic [1:0] grant;

  gw_rr_arbiter #(.N(2)) u_arbiter (
    .clk_i, .rst_i,
    .req_i  ({fetch_valid_i, gather_valid_i}),
    .ready_i(range_ready),
    .valid_o(range_valid),
    .grant_o(grant),
    .index_o(purpose_in.is_fetch)
  );

  assign {fetch_ready_o, gather_ready_o} = range_ready ? grant : '0;
  assign purpose_in.ends_payload         = gather_i.last;

  gw_dma_reader #(.DataW(DataW), .Outstanding(Outstanding), .UserT(purpose_t)) u_reader (
    .in_valid_i (range_valid),
    .in_ready_o (range_ready),
    .in_range_i (purpose_in.is_fetch ? fetch_i : gather_i.range),
    .in_user_i  (purpose_in),
    .out_valid_o(chunk_valid),
    .out_ready_i(!purpose.is_fetch || collector_ready),
    .out_data_o (payload_data_o),
    .out_from_o (payload_from_o),
    .out_to_o   (payload_to_o),
    .out_last_o (chunk_last),
    .out_error_o(payload_error_o),
    .out_user_o (purpose),
    .*
  );

  assign payload_valid_o = chunk_valid && !purpose.is_fetch;
  assign payload_last_o  = chunk_last && purpose.ends_payload;

  gw_record_collector #(.DataW(DataW), .RecordBytes(FetchBytes)) u_collector (
    .clk_i, .rst_i,
    .in_valid_i (chunk_valid && purpose.is_fetch),
    .in_ready_o (collector_ready),
    .in_data_i  (payload_data_o),
    .in_from_i  (payload_from_o),
    .in_to_i    (payload_to_o),
    .in_last_i  (chunk_last),
    .in_error_i (payload_error_o),
    .out_valid_o(fetched_valid_o),
    .out_ready_i(fetched_ready_i),
    .out_data_o (fetched_data_o),
    .out_last_o (fetched_last_o),
    .out_error_o(fetched_error_o)
  );
endmodule
