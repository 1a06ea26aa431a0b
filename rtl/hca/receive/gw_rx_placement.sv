// Turns each decided frame into scatters: to a WRITE's target, along a scatter list, or nowhere.
// An atomic takes its turn among them, once all earlier payloads are in memory.
// One piece per cycle, in order.
module gw_rx_placement
  import gw_dma_pkg::*;
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumPages    = 512,
  parameter int unsigned Outstanding = 16
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  setup_t          setup_i,
  output logic            room_o,
  input  logic            push_i,
  input  cargo_e          cargo_i,
  input  position_t       position_i,
  input  payload_length_t length_i,
  output logic            needs_packet_o,  // no frame may follow the exclusive one yet
  input  logic [63:0]     original_i,      // of that packet, if it answers an atomic
  output logic            recall_o,
  input  logic            listed_valid_i,
  output logic            listed_ready_o,
  input  filling_t        listed_i,
  output logic            atomic_valid_o,
  output dma_range_t      atomic_range_o,
  input  logic            atomic_done_i,
  output logic            atomic_taken_o,
  output logic            scatter_valid_o,
  input  logic            scatter_ready_i,
  input  logic            keeps_frame_i,
  output scatter_t        scatter_o,
  input  logic            scattered_i
);
  // ---- Pieces. Those of a list follow their frame's push, and nothing else comes meanwhile.

  filling_t direct, incoming, filling;
  logic     enters, filling_valid, piece_ready, mark_room, unused_empty;

  assign recall_o       = push_i && cargo_i inside {CargoSend, CargoResponse};
  assign listed_ready_o = room_o;
  assign enters         = listed_valid_i ? room_o : push_i && !recall_o;
  assign incoming       = listed_valid_i ? listed_i : direct;

  always_comb begin
    direct = '{fill: FillPayload, position: position_i, length: '0, last: 1'b1};
    if (cargo_i == CargoWrite) direct.length = length_i;
    if (cargo_i == CargoAtomic) begin
      direct.fill   = FillAtomic;
      direct.length = payload_length_t'(AtomicBytes);
    end
  end

  gw_slack_fifo #(.T(filling_t)) u_fillings (
    .clk_i,
    .rst_i,
    .room_o,
    .empty_o    (unused_empty),
    .push_i     (enters),
    .in_data_i  (incoming),
    .out_valid_o(filling_valid),
    .out_ready_i(piece_ready && mark_room),
    .out_data_o (filling)
  );

  // ---- Pages. What the splitter does not carry waits beside it.

  typedef struct packed {
    fill_e fill;
    logic  last;
  } mark_t;

  piece_t     piece;
  mark_t      mark;
  dma_range_t range;
  logic       range_valid, range_ends_piece, scatters, unused_mark_valid;

  assign piece = '{position: filling.position, length: filling.length, last: 1'b1, default: '0};

  gw_page_splitter #(.NumPages(NumPages)) u_splitter (
    .clk_i,
    .rst_i,
    .setup_i,
    .piece_valid_i(filling_valid && mark_room),
    .piece_ready_o(piece_ready),
    .piece_i      (piece),
    .range_valid_o(range_valid),
    .range_ready_i(scatters),
    .range_o      (range),
    .range_last_o (range_ends_piece)
  );

  gw_stream_fifo #(.T(mark_t), .Depth(4)) u_marks (
    .clk_i,
    .rst_i,
    .in_valid_i (filling_valid && piece_ready),
    .in_ready_o (mark_room),
    .in_data_i  ({filling.fill, filling.last}),
    .out_valid_o(unused_mark_valid),
    .out_ready_i(scatters && range_ends_piece),
    .out_data_o (mark)
  );

  // ---- Scatters. An atomic ends with an empty one, which frees its frame.

  logic                             is_atomic, reads_packet_q;
  logic [$clog2(Outstanding+1)-1:0] unlanded;

  assign is_atomic       = mark.fill == FillAtomic;
  assign atomic_valid_o  = range_valid && is_atomic && unlanded == '0;
  assign atomic_range_o  = range;
  assign atomic_taken_o  = scatters;
  assign scatter_valid_o = range_valid && (!is_atomic || atomic_done_i);
  assign scatters        = scatter_valid_o && scatter_ready_i;

  always_comb begin
    scatter_o = '{
      range:       range,
      source:      ScatterWord,
      word:        '0,
      keeps_frame: keeps_frame_i,
      last:        mark.last && range_ends_piece
    };
    case (mark.fill)
      FillPayload:  scatter_o.source = ScatterPayload;
      FillNetwork:  scatter_o.source = ScatterNetwork;
      FillOriginal: scatter_o.word = original_i;
      FillAtomic:   scatter_o.range.length = '0;
      default: ;
    endcase
  end

  gw_pending_counter #(.Max(Outstanding)) u_unlanded (
    .clk_i,
    .rst_i,
    .start_i (scatters && scatter_o.last),
    .finish_i(scattered_i),
    .count_o (unlanded)
  );

  function automatic logic reads_packet(fill_e fill);
    return fill inside {FillOriginal, FillAtomic};
  endfunction

  assign needs_packet_o = listed_valid_i || reads_packet_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || (scatters && scatter_o.last && reads_packet(mark.fill))) reads_packet_q <= 1'b0;
    else if (enters && reads_packet(incoming.fill)) reads_packet_q <= 1'b1;
  end
endmodule
