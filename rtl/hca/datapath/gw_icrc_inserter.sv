// Appends the ICRC to frames that end two bytes into a 32-bit word, as padded RoCE packets do.
//
// Lanes that are not kept must be zero. A spoiled frame gets its ICRC inverted, so that no receiver
// accepts it. Latency 5 at 64 bits and one more for each doubling; one output beat per cycle.
module gw_icrc_inserter import gw_frame_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Lanes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             in_valid_i,
  output logic             in_ready_o,
  input  logic [DataW-1:0] in_data_i,
  input  logic [Lanes-1:0] in_keep_i,
  input  logic             in_last_i,
  input  layout_t          in_layout_i,
  input  logic             in_spoiled_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [Lanes-1:0] out_keep_o,
  output logic             out_last_o
);
  localparam int unsigned Words       = DataW / 32;
  localparam int unsigned WordW       = $clog2(Words);
  localparam int unsigned IcrcLatency = 3;
  localparam int unsigned Stages      = IcrcLatency + WordW;

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [WordW-1:0] spare_words;  // after the one in which the frame ends
    logic             last;
    logic             spoiled;
  } beat_t;

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [Lanes-1:0] keep;
    logic             last;
  } out_t;

  logic [Stages-1:0] valid_q;
  beat_t             beat_in, beat_q[Stages];
  logic [31:0]       state[WordW+1];
  logic              advance;

  assign in_ready_o = advance;

  always_comb begin
    beat_in = '{data: in_data_i, spare_words: '0, last: in_last_i, spoiled: in_spoiled_i};
    for (int i = 0; i < Words; i++) begin
      if (in_keep_i[4*i]) beat_in.spare_words = WordW'(Words - 1 - i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) valid_q <= '0;
    else if (advance) valid_q <= {valid_q[Stages-2:0], in_valid_i};
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      beat_q[0] <= beat_in;
      for (int i = 1; i < Stages; i++) beat_q[i] <= beat_q[i-1];
    end
  end

  gw_icrc #(.DataW(DataW)) u_icrc (
    .clk_i, .rst_i,
    .enable_i(advance),
    .valid_i (in_valid_i),
    .data_i  (in_data_i),
    .cover_i (in_keep_i),
    .last_i  (in_last_i),
    .layout_i(in_layout_i),
    .state_o (state[0])
  );

  // The CRC ran on over the spare words. Each stage takes back a power of two of them.
  for (genvar i = 0; i < WordW; i++) begin : gen_rewind
    logic [31:0] rewound, state_q;

    gw_crc32_map #(.InW(32), .Steps(-(32 << i))) u_rewind (.bits_i(state[i]), .crc_o(rewound));

    always_ff @(posedge clk_i) begin
      if (advance) state_q <= beat_q[IcrcLatency-1+i].spare_words[i] ? rewound : state[i];
    end

    assign state[i+1] = state_q;
  end

  // The ICRC's halves go to the top of the frame's last word and the bottom of the next, which
  // is in a further beat when there is no spare word.
  beat_t            beat;
  out_t             out;
  logic [31:0]      icrc;
  logic [WordW-1:0] end_word;
  logic             out_room, overflows, in_overflow_q;

  assign beat      = beat_q[Stages-1];
  assign icrc      = beat.spoiled ? state[WordW] : ~state[WordW];
  assign end_word  = ~beat.spare_words;
  assign overflows = valid_q[Stages-1] && beat.last && beat.spare_words == '0;
  assign advance   = out_room && (!overflows || in_overflow_q);

  always_comb begin
    out = '{data: beat.data, keep: '1, last: beat.last && !overflows};
    if (in_overflow_q) begin
      out = '{data: DataW'(icrc[31:16]), keep: Lanes'(2'b11), last: 1'b1};
    end else if (beat.last) begin
      out.keep = ~({Lanes{1'b1}} << 6 << {end_word, 2'b00});
      for (int i = 0; i < Words; i++) begin
        if (int'(end_word) == i) out.data[32*i+16+:16] = icrc[15:0];
        if (int'(end_word) == i - 1) out.data[32*i+:16] = icrc[31:16];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) in_overflow_q <= 1'b0;
    else if (out_room) in_overflow_q <= overflows && !in_overflow_q;
  end

  gw_stream_reg #(.T(out_t)) u_out (
    .clk_i, .rst_i, .out_valid_o, .out_ready_i,
    .in_valid_i(valid_q[Stages-1]),
    .in_ready_o(out_room),
    .in_data_i (out),
    .out_data_o({out_data_o, out_keep_o, out_last_o})
  );
endmodule
