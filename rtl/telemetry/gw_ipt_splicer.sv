// Assembles frames from stored bytes, as a splice_t says, and lays the fixes over their headers.
//
// Latency 2, one beat per cycle, and no gap between frames. A beat that holds both headers and a
// shifted tail takes one cycle more, which a block with a record is too long to allow. A job is
// taken with its last read. A frame of no bytes is one beat that keeps none.
module gw_ipt_splicer
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_block_pkg::*, gw_ipt_edit_pkg::*;
#(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Fixes = 4,
  parameter  type         UserT = logic,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             job_valid_i,
  output logic             job_ready_o,
  input  splice_t          splice_i,
  input  fix_t [Fixes-1:0] fixes_i,
  input  UserT             user_i,
  // The stored frame and its trace are read at once.
  output logic             read_o,
  output logic [15:0]      frame_place_o,
  output logic [15:0]      trace_place_o,
  input  logic [DataW-1:0] frame_i,
  input  logic [DataW-1:0] trace_i,
  output logic             valid_o,
  input  logic             ready_i,
  output logic [DataW-1:0] data_o,
  output logic [Bytes-1:0] keep_o,
  output logic             last_o,
  output UserT             user_o
);
  localparam int unsigned Lanes = DataW / 16;

  // ---- Reading

  pos_t index_q, beat_start, beat_end;
  logic has_headers_q;  // the headers of a beat that takes two reads have been read
  logic advance, has_headers, has_tail, reads_headers, completes, is_last;

  assign advance       = !valid_o || ready_i;
  assign beat_start    = index_q * pos_t'(Bytes);
  assign beat_end      = beat_start + pos_t'(Bytes);
  assign has_headers   = beat_start < splice_i.headers_end;
  assign has_tail      = splice_i.records_end < beat_end && splice_i.records_end < splice_i.length;
  assign reads_headers = has_headers && !has_headers_q;
  assign completes     = !reads_headers || !has_tail || splice_i.tail_at == splice_i.records_end;
  assign is_last       = beat_end >= splice_i.length;
  assign read_o        = job_valid_i && advance;
  assign job_ready_o   = advance && completes && is_last;

  always_comb begin
    frame_place_o = 16'(beat_start);
    if (!reads_headers) frame_place_o += 16'(splice_i.tail_at) - 16'(splice_i.records_end);
    trace_place_o = 16'(beat_start) + 16'(splice_i.records_at) - 16'(splice_i.gap_end);
    if (splice_i.from_trace) trace_place_o = frame_place_o;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      index_q       <= '0;
      has_headers_q <= 1'b0;
    end else if (read_o) begin
      has_headers_q <= !completes;
      if (completes) index_q <= is_last ? '0 : index_q + 1'b1;
    end
  end

  // ---- Assembling

  splice_t splice_q;
  fix_t [Fixes-1:0] fixes_q;
  UserT user_q;
  pos_t read_index_q;
  logic read_q, completes_q, tail_only_q, last_q;

  always_ff @(posedge clk_i) begin
    if (read_o) begin
      splice_q     <= splice_i;
      fixes_q      <= fixes_i;
      user_q       <= user_i;
      read_index_q <= index_q;
      completes_q  <= completes;
      tail_only_q  <= has_headers_q;
      last_q       <= is_last;
    end
    if (advance) read_q <= job_valid_i;
    if (rst_i) read_q <= 1'b0;
  end

  logic [Bytes-1:0] in_head, in_gap, in_records, in_frame, before_tail, is_filled;
  word_t [HeadWords-1:0] swapped_head;
  word_t [Lanes-1:0] head_words;

  assign is_filled = in_frame & ~in_gap;

  for (genvar i = 0; i < HeadWords; i++) begin : gen_swap
    assign swapped_head[i] = swap_bytes(splice_q.head[16*i+:16]);
  end

  gw_flow_span #(.DataW(DataW)) u_in_head (
    .index_i(read_index_q),
    .from_i (splice_q.headers_end),
    .to_i   (splice_q.head_end),
    .bytes_o(in_head)
  );

  gw_flow_span #(.DataW(DataW)) u_in_gap (
    .index_i(read_index_q),
    .from_i (splice_q.head_end),
    .to_i   (splice_q.gap_end),
    .bytes_o(in_gap)
  );

  gw_flow_span #(.DataW(DataW)) u_in_records (
    .index_i(read_index_q),
    .from_i (splice_q.gap_end),
    .to_i   (splice_q.records_end),
    .bytes_o(in_records)
  );

  gw_flow_span #(.DataW(DataW)) u_before_tail (
    .index_i(read_index_q),
    .from_i ('0),
    .to_i   (splice_q.records_end),
    .bytes_o(before_tail)
  );

  gw_flow_span #(.DataW(DataW)) u_in_frame (
    .index_i(read_index_q),
    .from_i ('0),
    .to_i   (splice_q.length),
    .bytes_o(in_frame)
  );

  gw_flow_place #(.Lanes(Lanes), .Words(HeadWords)) u_head (
    .header_i(swapped_head),
    .place_i (read_index_q * pos_t'(Lanes) - splice_q.headers_end / pos_t'(2)),
    .words_o (head_words)
  );

  function automatic logic [DataW-1:0] assembled();
    word_t [Lanes-1:0] words = splice_q.from_trace ? trace_i : frame_i;
    for (int unsigned lane = 0; lane < Lanes; lane++) begin
      if (tail_only_q && before_tail[2*lane]) words[lane] = data_o[16*lane+:16];
      else if (in_head[2*lane]) words[lane] = head_words[lane];
      else if (in_records[2*lane]) words[lane] = trace_i[16*lane+:16];
      // What lies beyond the frame is other frames' data.
      words[lane] &= {{8{is_filled[2*lane+1]}}, {8{is_filled[2*lane]}}};
    end
    for (int unsigned i = 0; i < Fixes; i++) begin
      if (fixes_q[i].valid && fixes_q[i].place / pos_t'(Bytes) == read_index_q) begin
        words[fixes_q[i].place[1+:$clog2(Lanes)]] = swap_bytes(fixes_q[i].value);
      end
    end
    return words;
  endfunction

  always_ff @(posedge clk_i) begin
    if (advance && read_q) begin
      data_o <= assembled();
      keep_o <= in_frame;
      last_o <= last_q;
      user_o <= user_q;
    end
    if (advance) valid_o <= read_q && completes_q;
    if (rst_i) valid_o <= 1'b0;
  end
endmodule
