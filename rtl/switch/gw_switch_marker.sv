// Marks frames with CE, by the bytes that they leave behind in their queue. Latency 1.
// The beats of different ports may alternate.
module gw_switch_marker
  import gw_flow_wire_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
#(
  parameter int unsigned DataW = 64,
  parameter int unsigned Ports = 4
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  write_t           write_i,
  input  slot_t            slot_i,
  input  logic [DataW-1:0] data_i,
  input  logic             sends_i,  // it is the first beat of a queued frame for the wire
  input  ecn_site_t        site_i,
  input  bytes_t           left_behind_i,
  input  tally_t           tally_i,
  output slot_t            slot_o,
  output logic [DataW-1:0] data_o,
  output tally_t           tally_o
);
  localparam int unsigned PortW = $clog2(Ports);
  localparam int unsigned Lanes = DataW / 16;
  localparam int unsigned ChanceW = 16;
  localparam int unsigned ProductW = ChanceW + 1 + $bits(bytes_t);

  // ---- The throw

  typedef logic [31:0] dice_t;

  function automatic dice_t xorshift(dice_t state);
    dice_t next = state ^ state << 13;
    next ^= next >> 17;
    return next ^ next << 5;
  endfunction

  queue_settings_t settings;
  dice_t dice, thrown;
  logic may_mark, is_certain;

  gw_switch_settings #(.Queues(Ports * Priorities)) u_settings (
    .*,
    .queue_i   (slot_i.queue),
    .settings_o(settings)
  );

  assign may_mark   = sends_i && settings.ecn && left_behind_i > settings.kmin_bytes;
  assign is_certain = left_behind_i > settings.kmax_bytes;
  assign thrown     = xorshift(dice);

  gw_switch_table #(.T(dice_t), .Depth(Ports)) u_dice (
    .clk_i,
    .write_i      ((may_mark && !is_certain) || write_i.seed),
    .write_index_i(write_i.seed ? queue_t'(write_i.index) : queue_t'(slot_i.queue.port)),
    .value_i      (write_i.seed ? write_i.word | 32'(write_i.sweep) : thrown),
    .index_i      (queue_t'(slot_i.queue.port)),
    .value_o      (dice)
  );

  logic [DataW-1:0] data_q;
  logic [ChanceW-1:0] throw_q;
  logic [ChanceW:0] pmax_q;
  bytes_t span_q, excess_q;
  ecn_site_t site_q;
  tally_t tally_q;
  logic is_certain_q, marks;

  always_ff @(posedge clk_i) begin
    slot_o  <= slot_i;
    tally_q <= tally_i;
    if (slot_i.valid) data_q <= data_i;

    site_q         <= site_i;
    site_q.capable <= site_i.capable && may_mark;
    is_certain_q   <= is_certain;
    throw_q        <= thrown[31-:ChanceW];
    pmax_q         <= settings.pmax;
    span_q         <= settings.kmax_bytes - settings.kmin_bytes;
    excess_q       <= left_behind_i - settings.kmin_bytes;
    if (rst_i) {slot_o.valid, tally_q.valid} <= '0;
  end

  assign marks = site_q.capable && (is_certain_q
      || ProductW'(throw_q) * ProductW'(span_q) < ProductW'(pmax_q) * ProductW'(excess_q));

  always_comb begin
    tally_o = tally_q;
    if (marks) tally_o.counter = QueueCounterSentMarked;
  end

  // ---- The mark

  localparam int unsigned ChecksumWord = 5;  // of the IPv4 header

  typedef struct packed {
    ecn_site_t  site;
    logic [2:0] index;  // of the beat; it stops behind the last one that can change
  } progress_t;

  progress_t [Ports-1:0] progress_q;
  progress_t progress;
  logic [31:0] ip_word;

  always_comb begin
    progress = progress_q[slot_o.queue.port[PortW-1:0]];
    if (slot_o.first) begin
      progress              = '{site: site_q, index: '0};
      progress.site.capable = marks;
    end
  end

  always_ff @(posedge clk_i) begin
    if (slot_o.valid) begin
      progress_q[slot_o.queue.port[PortW-1:0]] <=
          '{site: progress.site, index: progress.index + 3'(progress.index != '1)};
    end
  end

  // The header's sum has grown by 1 or 2, and a checksum counts modulo 0xFFFF.
  function automatic word_t lowered(word_t checksum, logic ect1);
    word_t growth = ect1 ? 16'd2 : 16'd1;
    return checksum - growth - word_t'(checksum < growth);
  endfunction

  assign ip_word = (EthBytes + TagBytes * 32'(progress.site.tags)) / 2;

  always_comb begin
    data_o = data_q;
    for (int unsigned lane = 0; lane < Lanes; lane++) begin
      word_t word;
      logic [31:0] position;
      word     = swap_bytes(data_q[16*lane+:16]);
      position = 32'(progress.index) * Lanes + lane;
      if (position == ip_word) word |= word_t'(EcnCe) << (progress.site.ipv6 ? 4 : 0);
      if (position == ip_word + ChecksumWord && !progress.site.ipv6) begin
        word = lowered(word, progress.site.ect1);
      end
      if (progress.site.capable && lane <= (EthBytes + TagBytes * MaxTags) / 2 + ChecksumWord) begin
        data_o[16*lane+:16] = swap_bytes(word);
      end
    end
  end
endmodule
