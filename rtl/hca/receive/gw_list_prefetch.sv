// Reads scatter lists while their messages still wait in the receive buffer, since a read can take
// as long as eight packets. Each message's first packet is announced to the engine, which guesses
// its list, and waits here until that is read. Latency 2 for other frames, in order.
//
// A multicast frame is not announced: it names no QP, and each of its copies needs another list.
module gw_list_prefetch
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumQps = 16
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  logic                       hold_i,  // a command may change the rings: drops all lists
  output logic                       idle_o,  // no guess or read is under way
  input  logic                       rx_valid_i,
  output logic                       rx_ready_o,
  input  rx_desc_t                   rx_desc_i,
  output logic                       rx_valid_o,
  input  logic                       rx_ready_i,
  output rx_desc_t                   rx_desc_o,
  output logic                       has_list_o,  // for the frame that was last taken
  output ring_index_t                wqe_index_o,
  output gather_entry_t [MaxSge-1:0] entries_o,
  output logic                       announcement_valid_o,
  input  logic                       announcement_ready_i,
  output announcement_t              announcement_o,
  input  logic                       forecasts_i,
  input  forecast_t                  forecast_i,
  output logic                       fetch_valid_o,
  input  logic                       fetch_ready_i,
  output dma_range_t                 fetch_o,
  input  logic                       fetched_valid_i,
  output logic                       fetched_ready_o,
  input  gather_entry_t [MaxSge-1:0] fetched_entries_i,
  input  logic                       fetched_error_i
);
  localparam int unsigned Frames = 32;  // bounds every other queue here
  localparam int unsigned CountW = $clog2(Frames) + 1;

  typedef struct packed {
    logic        is_known;
    ring_index_t wqe_index;
  } label_t;

  typedef struct packed {
    label_t                     label;
    gather_entry_t [MaxSge-1:0] entries;
  } list_copy_t;

  // ---- Frames

  traits_t    traits;
  logic       frame_room, announces, frame_valid, frame_needs_list, takes_list, list_valid;
  logic [2:0] unused_room;

  assign traits     = traits_of(rx_desc_i.packet.bth.opcode);
  assign rx_ready_o = frame_room && !hold_i && !announcement_valid_o;
  assign announces  = opens_list(rx_desc_i.verdict, traits) && !is_for_group(rx_desc_i);
  assign rx_valid_o = frame_valid && (!frame_needs_list || list_valid);
  assign takes_list = rx_valid_o && rx_ready_i && frame_needs_list;

  gw_stream_fifo #(.T(logic [$bits(rx_desc_t):0]), .Depth(Frames)) u_frames (
    .clk_i,
    .rst_i,
    .in_valid_i (rx_valid_i && rx_ready_o),
    .in_ready_o (frame_room),
    .in_data_i  ({announces, rx_desc_i}),
    .out_valid_o(frame_valid),
    .out_ready_i(rx_valid_o && rx_ready_i),
    .out_data_o ({frame_needs_list, rx_desc_o})
  );

  always_ff @(posedge clk_i) begin
    if (rx_ready_o) begin
      announcement_o.slot    <= slot_of(rx_desc_i.packet.bth.dest_qp, NumQps);
      announcement_o.is_read <= traits.is_answer;
    end
    if (rst_i) announcement_valid_o <= 1'b0;
    else if (announcement_valid_o) announcement_valid_o <= !announcement_ready_i;
    else announcement_valid_o <= rx_valid_i && rx_ready_o && announces;
  end

  // ---- Lists

  forecast_t  forecast;
  label_t     label;
  list_copy_t arriving, list;
  logic       forecast_valid, forecast_is_used, label_valid, list_arrives;

  gw_stream_fifo #(.T(forecast_t), .Depth(Frames)) u_forecasts (
    .clk_i,
    .rst_i,
    .in_valid_i (forecasts_i),
    .in_ready_o (unused_room[0]),
    .in_data_i  (forecast_i),
    .out_valid_o(forecast_valid),
    .out_ready_i(!fetch_valid_o),
    .out_data_o (forecast)
  );

  assign forecast_is_used = forecast_valid && !fetch_valid_o;

  always_ff @(posedge clk_i) begin
    if (!fetch_valid_o) fetch_o <= range_of(forecast.list);
    if (rst_i) fetch_valid_o <= 1'b0;
    else fetch_valid_o <= fetch_valid_o ? !fetch_ready_i : forecast_valid && forecast.is_known;
  end

  gw_stream_fifo #(.T(label_t), .Depth(Frames)) u_labels (
    .clk_i,
    .rst_i,
    .in_valid_i (forecast_is_used),
    .in_ready_o (unused_room[1]),
    .in_data_i  ({forecast.is_known, forecast.list.wqe_index}),
    .out_valid_o(label_valid),
    .out_ready_i(list_arrives),
    .out_data_o (label)
  );

  assign fetched_ready_o = label_valid && label.is_known;
  assign list_arrives    = label_valid && (!label.is_known || fetched_valid_i);

  always_comb begin
    arriving                 = '{label: label, entries: fetched_entries_i};
    arriving.label.is_known &= !fetched_error_i;
  end

  gw_stream_fifo #(.T(list_copy_t), .Depth(Frames)) u_lists (
    .clk_i,
    .rst_i,
    .in_valid_i (list_arrives),
    .in_ready_o (unused_room[2]),
    .in_data_i  (arriving),
    .out_valid_o(list_valid),
    .out_ready_i(takes_list),
    .out_data_o (list)
  );

  logic [CountW-1:0] announced_q, arrived_q, taken_q, stale_q;

  assign idle_o = announced_q == arrived_q;

  always_ff @(posedge clk_i) begin
    if (rx_valid_o && rx_ready_i) begin
      has_list_o  <= frame_needs_list && list.label.is_known && stale_q == '0;
      wqe_index_o <= list.label.wqe_index;
      entries_o   <= list.entries;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {announced_q, arrived_q, taken_q, stale_q} <= '0;
    end else begin
      if (rx_valid_i && rx_ready_o && announces) announced_q <= announced_q + 1'b1;
      if (list_arrives) arrived_q <= arrived_q + 1'b1;
      if (takes_list) taken_q <= taken_q + 1'b1;
      if (hold_i) stale_q <= announced_q - taken_q;
      else if (takes_list && stale_q != '0) stale_q <= stale_q - 1'b1;
    end
  end
endmodule
