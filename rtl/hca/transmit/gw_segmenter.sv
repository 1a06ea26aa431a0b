// Cuts the checked WQEs of a turn into packets: a plan for each, then the pieces of its payload.
// A turn may start inside a message. It ends after TurnLength packets, beyond its budget or at a
// faulty WQE, and the WQEs that are left over are dropped, to be fetched again. A message of one
// piece takes 3 cycles.
module gw_segmenter
  import gw_dcqcn_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
(
  input  logic         clk_i,
  input  logic         rst_i,
  input  logic         turn_valid_i,  // stays until the turn's end is taken
  input  turn_t        turn_i,
  input  logic         wqe_valid_i,
  output logic         wqe_ready_o,
  input  checked_wqe_t wqe_i,
  input  fields_t      fields_i,
  input  logic         span_valid_i,
  output logic         span_ready_o,
  input  span_t        span_i,
  input  logic         plan_room_i,
  output logic         plan_push_o,
  output plan_t        plan_o,
  output fields_t      fields_o,
  output logic         piece_valid_o,
  input  logic         piece_ready_i,
  output piece_t       piece_o,
  output logic         turn_end_valid_o,
  input  logic         turn_end_ready_i,
  output turn_end_t    turn_end_o
);
  typedef enum logic [2:0] {
    AwaitTurn,
    AwaitWqe,
    SizeRequest,  // of a READ or atomic, which uses the PSNs of its responses
    PlanPacket,
    NextSpan,
    CutPiece,
    DropWqe,
    EndTurn
  } phase_e;

  typedef struct packed {
    phase_e                      phase;
    cursor_t                     cursor;
    turn_count_t                 wqes_left;
    logic [$clog2(TurnLength):0] packets_left;
    budget_t                     spent;
    logic                        is_small;
    payload_length_t             mtu;
    logic [31:0]                 skip;  // bytes of the message that earlier turns sent
    logic [32:0]                 message_left;
    payload_length_t             packet_left;
    psn_t                        psns;  // that the next packet uses
    logic                        is_request;
    position_t                   position;
    logic [31:0]                 span_left;
    logic                        took_last_span;
  } state_t;

  state_t      state_d, state_q;
  logic        is_first, is_last, fits_mtu, is_faulty, has_shrunk, is_used_up;
  logic        span_ends_packet, takes_first_span, is_done_with_wqe;
  logic [32:0] span_after_skip;  // negative while the whole span is skipped
  logic [31:0] last_offset;
  phase_e      after_packet;

  assign is_first = state_q.cursor.packets_done == '0;
  assign fits_mtu = state_q.message_left[31:0] <= 32'(state_q.mtu);
  assign is_last  = fits_mtu || state_q.is_request;

  // The host may not change a posted WQE, but one that does must not derail the engine.
  assign has_shrunk = state_q.message_left[32] || (!is_first && state_q.message_left == '0);
  assign is_faulty  = wqe_i.message.status != WcStatusSuccess || has_shrunk;

  assign span_ends_packet = state_q.span_left >= 32'(state_q.packet_left);
  assign span_after_skip  = {1'b0, span_i.length} - {1'b0, state_q.skip};
  assign last_offset      = state_q.message_left[31:0] - 1'b1;
  assign is_used_up       = state_q.packets_left == '0 || state_q.spent > turn_i.budget;
  assign after_packet     = is_first || is_used_up ? DropWqe : PlanPacket;

  always_comb begin
    plan_o = '{
      slot:        turn_i.slot,
      is_answer:   turn_i.is_answer,
      epoch:       turn_i.epoch,
      index:       state_q.cursor.index,
      psn:         state_q.cursor.psn,
      end_psn:     state_q.cursor.psn + state_q.psns,
      first:       is_first,
      last:        is_last,
      gathered:    !is_faulty && !state_q.is_request && state_q.message_left != '0,
      read_failed: 1'b0,
      length:      fits_mtu ? payload_length_t'(state_q.message_left) : state_q.mtu,
      message:     wqe_i.message
    };
    if (state_q.is_request) plan_o.length = state_q.packet_left;
    if (has_shrunk && wqe_i.message.status == WcStatusSuccess) begin
      plan_o.message.status = WcStatusLocQpOpErr;
    end
  end

  // A READ that starts again asks for the rest only.
  always_comb begin
    fields_o         = fields_i;
    fields_o.address = fields_i.address + 64'(state_q.skip);
    fields_o.length  = state_q.message_left[31:0];
  end

  assign piece_o = '{
    position:    state_q.position,
    length:      span_ends_packet ? state_q.packet_left : payload_length_t'(state_q.span_left),
    last:        span_ends_packet,
    is_direct:   wqe_i.is_inline,
    direct_page: wqe_i.page
  };

  assign turn_end_o = '{
    slot:      turn_i.slot,
    is_answer: turn_i.is_answer,
    cursor:    state_q.cursor,
    was_small: state_q.is_small,
    spent:     state_q.spent
  };
  assign turn_end_valid_o = state_q.phase == EndTurn;
  assign plan_push_o      = state_q.phase == PlanPacket && plan_room_i;
  assign piece_valid_o    = state_q.phase == CutPiece && state_q.span_left != '0;
  assign is_done_with_wqe = state_q.phase == DropWqe
      || (piece_valid_o && piece_ready_i && span_ends_packet && after_packet == DropWqe);
  assign wqe_ready_o = is_done_with_wqe && state_q.took_last_span;

  // Spans come before their WQE. With nothing to skip, the first is taken along with it.
  assign takes_first_span = state_q.phase == AwaitWqe && wqe_valid_i && is_first;
  assign span_ready_o = takes_first_span
      || (state_q.phase inside {NextSpan, DropWqe} && !state_q.took_last_span);

  always_comb begin
    state_d = state_q;
    if (span_valid_i && span_ready_o) state_d.took_last_span = span_i.last;

    unique case (state_q.phase)
      AwaitTurn: begin
        state_d.cursor       = turn_i.cursor;
        state_d.wqes_left    = turn_i.wqes;
        state_d.packets_left = $bits(state_d.packets_left)'(TurnLength);
        state_d.spent        = '0;
        state_d.mtu          = mtu_bytes(turn_i.mtu);
        state_d.skip         = (32'(turn_i.cursor.packets_done) << MtuCodeBias) << turn_i.mtu;
        if (turn_valid_i) state_d.phase = AwaitWqe;
      end

      AwaitWqe: begin
        state_d.message_left   = {1'b0, wqe_i.message.length} - {1'b0, state_q.skip};
        state_d.position       = span_i.position;
        state_d.span_left      = is_first ? span_i.length : '0;
        state_d.took_last_span = is_first && span_i.last;
        state_d.psns           = psn_t'(!is_local_verb(wqe_i.message.verb));
        state_d.is_request     = awaits_data(wqe_i.message.verb);
        if (wqe_valid_i && is_used_up) state_d.phase = DropWqe;
        else if (wqe_valid_i) state_d.phase = state_d.is_request ? SizeRequest : PlanPacket;
      end

      SizeRequest: begin
        state_d.phase       = PlanPacket;
        state_d.packet_left = '0;
        if (state_q.message_left != '0) begin
          state_d.psns        = psn_t'((last_offset >> MtuCodeBias) >> turn_i.mtu) + 1'b1;
          state_d.packet_left = (payload_length_t'(last_offset) & (state_q.mtu - 1'b1)) + 1'b1;
        end
      end

      PlanPacket: begin
        state_d.packet_left = plan_o.length;
        if (plan_room_i) state_d.spent = state_q.spent + budget_t'(cost_of(plan_o));
        if (plan_room_i && is_faulty) begin
          state_d.packets_left = '0;
          state_d.phase        = DropWqe;
        end else if (plan_room_i) begin
          state_d.is_small = wqe_i.message.length < SmallBytes;
          if (!state_d.is_small) state_d.packets_left = state_q.packets_left - 1'b1;
          state_d.message_left        = state_q.message_left - 33'(state_q.mtu);
          state_d.cursor.psn          = plan_o.end_psn;
          state_d.cursor.index        = state_q.cursor.index + ring_index_t'(is_last);
          state_d.cursor.packets_done = is_last ? '0 : state_q.cursor.packets_done + 1'b1;
          if (!plan_o.gathered) state_d.phase = DropWqe;
          else state_d.phase = state_q.span_left == '0 ? NextSpan : CutPiece;
        end
      end

      NextSpan: begin
        state_d.position = span_i.position + state_q.skip;
        if (span_valid_i && span_after_skip[32]) begin
          state_d.skip = state_q.skip - span_i.length;
        end else if (span_valid_i) begin
          state_d.skip      = '0;
          state_d.span_left = span_after_skip[31:0];
          state_d.phase     = CutPiece;
        end
      end

      CutPiece: begin
        if (!piece_valid_o) begin
          state_d.phase = NextSpan;
        end else if (piece_ready_i && span_ends_packet) begin
          state_d.position  = state_q.position + position_t'(state_q.packet_left);
          state_d.span_left = state_q.span_left - 32'(state_q.packet_left);
          state_d.phase     = after_packet;
        end else if (piece_ready_i) begin
          state_d.packet_left = state_q.packet_left - payload_length_t'(state_q.span_left);
          state_d.phase       = NextSpan;
        end
      end

      DropWqe: state_d.skip = '0;

      default: begin
        if (turn_end_ready_i) state_d.phase = AwaitTurn;
      end
    endcase

    if (wqe_ready_o) begin
      state_d.wqes_left = state_q.wqes_left - 1'b1;
      state_d.phase     = state_q.wqes_left == 1 ? EndTurn : AwaitWqe;
    end
  end

  always_ff @(posedge clk_i) begin
    state_q <= state_d;
    if (rst_i) state_q.phase <= AwaitTurn;
  end
endmodule
