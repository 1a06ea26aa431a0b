// Fits one packet into a scatter list: cuts its bytes at the entries' ends and checks the key of
// each piece. It writes nothing, and keeps the pieces until the engine has decided on the packet.
// A piece takes 6 cycles, and an entry passed over 2.
module gw_scatter_walk
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  localparam int unsigned EntryW = $clog2(MaxSge)
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  logic              start_i,  // the list is open, and the inputs below hold
  input  logic              is_unreadable_i,
  input  opcode_t           opcode_i,
  input  framing_e          framing_i,
  input  payload_length_t   payload_length_i,
  input  logic [31:0]       offset_i,
  input  logic [EntryW:0]   entries_i,
  input  pd_t               pd_i,
  output logic [EntryW-1:0] entry_index_o,
  input  gather_entry_t     entry_i,
  output logic              query_valid_o,
  output region_query_t     query_o,
  input  logic              answer_valid_i,
  input  logic              answer_allows_i,
  input  position_t         answer_position_i,
  output logic              buffer_valid_o,
  output buffer_e           buffer_o,
  // The pieces of the last walk, from one cycle after recall_i. No bytes give one empty piece.
  input  logic     recall_i,
  output logic     filling_valid_o,
  input  logic     filling_ready_i,
  output filling_t filling_o
);
  localparam int unsigned     MaxPieces = 8;  // the entries, and two cuts inside the GRH area
  localparam payload_length_t Ipv4Bytes = 20;

  typedef logic [$clog2(MaxPieces)-1:0] piece_index_t;

  typedef enum logic [2:0] {
    Idle,
    NextEntry,
    Clip,
    Ask,
    AwaitAnswer
  } phase_e;

  // A packet is up to three runs of bytes, each from one source.
  typedef struct packed {
    fill_e           fill;
    payload_length_t left;
  } run_t;

  typedef struct packed {
    phase_e          phase;
    run_t            run;
    logic [EntryW:0] entry;
    logic [31:0]     skip;     // bytes of this entry, and of later ones, that are already filled
    logic [31:0]     room;     // what this entry has after them
    logic [64:0]     address;  // and where, with the carry
    piece_index_t    pieces;
    logic            is_forbidden;
  } state_t;

  state_t          state_d, state_q;
  run_t            first_run, next_run;
  payload_length_t length, length_q;
  logic            is_too_long, is_last_run;

  always_comb begin
    first_run = '{fill: FillPayload, left: payload_length_i};
    if (opcode_i == opcode_t'(OpAtomicAcknowledge)) begin
      first_run = '{fill: FillOriginal, left: payload_length_t'(AtomicBytes)};
    end else if (service_of(opcode_i) == ServiceUd && framing_i == FramingIpv4) begin
      first_run = '{fill: FillZeros, left: payload_length_t'(GrhBytes) - Ipv4Bytes};
    end else if (service_of(opcode_i) == ServiceUd) begin
      first_run = '{fill: FillNetwork, left: payload_length_t'(GrhBytes)};
    end

    if (state_q.run.fill == FillZeros) next_run = '{fill: FillNetwork, left: Ipv4Bytes};
    else next_run = '{fill: FillPayload, left: payload_length_i};
  end

  assign is_last_run = state_q.run.fill inside {FillPayload, FillOriginal};
  assign is_too_long = 33'(offset_i) + 33'(payload_length_i) > 33'(MaxMessageLength);
  assign length      = state_q.room < 32'(state_q.run.left) ? payload_length_t'(state_q.room)
                                                            : state_q.run.left;

  assign entry_index_o = state_q.entry[EntryW-1:0];
  assign query_valid_o = state_q.phase == Ask;
  assign query_o       = '{
    key:     entry_i.lkey,
    address: state_q.address[63:0],
    length:  32'(length),
    pd:      pd_i,
    access:  8'(AccessLocalWrite),
    default: '0
  };

  always_comb begin
    state_d  = state_q;
    buffer_o = BufferUnknown;

    unique case (state_q.phase)
      Idle: begin
        if (start_i) begin
          state_d = '{phase: NextEntry, run: first_run, skip: offset_i, default: '0};
          if (is_unreadable_i) buffer_o = BufferUnreadable;
          else if (is_too_long) buffer_o = BufferTooShort;
        end
      end

      NextEntry: begin
        if (state_q.run.left != '0) begin
          state_d.phase = Clip;
          if (state_q.entry >= entries_i) buffer_o = BufferTooShort;
        end else if (is_last_run) begin
          buffer_o = state_q.is_forbidden ? BufferForbidden : BufferFits;
        end else begin
          state_d.run = next_run;
        end
      end

      Clip: begin
        state_d.room    = entry_i.length - state_q.skip;
        state_d.address = 65'(entry_i.address) + 65'(state_q.skip);
        state_d.phase   = Ask;
        if (entry_i.length <= state_q.skip) begin
          state_d.skip  = state_q.skip - entry_i.length;
          state_d.entry = state_q.entry + 1'b1;
          state_d.phase = NextEntry;
        end
      end

      Ask: state_d.phase = AwaitAnswer;

      default: begin
        if (answer_valid_i) begin
          state_d.is_forbidden |= !answer_allows_i || state_q.address[64];
          state_d.run.left      = state_q.run.left - length_q;
          state_d.skip          = state_q.skip + 32'(length_q);
          state_d.pieces        = state_q.pieces + 1'b1;
          state_d.phase         = NextEntry;
        end
      end
    endcase

    buffer_valid_o = buffer_o != BufferUnknown;
    if (buffer_valid_o) state_d.phase = Idle;
  end

  always_ff @(posedge clk_i) begin
    state_q  <= state_d;
    length_q <= length;
    if (rst_i) state_q.phase <= Idle;
  end

  // ---- Keeping the pieces

  filling_t     found, kept;
  piece_index_t recalled_q;  // how many
  logic         advances;

  assign found = '{fill: state_q.run.fill, position: answer_position_i, length: length_q, last: 0};

  assign advances = filling_valid_o && filling_ready_i && !filling_o.last;

  gw_ram #(.T(filling_t), .Depth(MaxPieces)) u_pieces (
    .clk_i,
    .we_i   (answer_valid_i),
    .waddr_i(state_q.pieces),
    .wdata_i(found),
    .re_i   (recall_i || advances),
    .raddr_i(recall_i ? '0 : recalled_q),
    .rdata_o(kept)
  );

  always_comb begin
    filling_o      = kept;
    filling_o.last = recalled_q >= state_q.pieces;
    if (state_q.pieces == '0) filling_o = '{fill: FillPayload, last: 1'b1, default: '0};
  end

  always_ff @(posedge clk_i) begin
    if (recall_i) recalled_q <= 1;
    else if (advances) recalled_q <= recalled_q + 1'b1;

    if (recall_i) filling_valid_o <= 1'b1;
    else if (filling_ready_i && filling_o.last) filling_valid_o <= 1'b0;
    if (rst_i) filling_valid_o <= 1'b0;
  end
endmodule
