// Stores the pipeline's copies, and notes all that decides what becomes of each.
//
// A copy is offered 8 cycles after its last beat was taken. One beat per cycle, while the store
// has room. The roles are asked, through copy_o and duty_i, one cycle before the offer.
module gw_ipt_copies
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*;
  import gw_ipt_edit_pkg::*, gw_ipt_plan_pkg::*;
#(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Ports = 4,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  ipt_domain_t       domain_i,
  input  word_t [Ports-1:0] mtus_i,

  input  logic              valid_i,
  output logic              ready_o,
  input  logic [DataW-1:0]  data_i,
  input  logic [Bytes-1:0]  keep_i,
  input  logic              last_i,
  input  ipt_copy_t         copy_i,

  output logic              compare_o,
  output ipt_pointer_t      compare_pointer_o,
  input  logic [DataW-1:0]  bare_data_i,

  output ipt_copy_t         copy_o,
  input  duty_t             duty_i,

  output pos_t              index_o,
  output logic [DataW-1:0]  data_o,
  output store_write_t      write_o,
  input  store_state_t      store_i,

  output logic              stored_valid_o,
  input  logic              stored_ready_i,
  output stored_copy_t      stored_o
);
  typedef struct packed {
    ipt_copy_t copy;
    logic      matches_bare;
  } compared_t;

  typedef struct packed {
    compared_t compared;
    carrier_t  carrier;
  } located_t;

  logic advance, take;
  logic [DataW-1:0] taken_data, located_data;
  beat_t taken_beat, located_beat, beat;
  ipt_copy_t taken_copy;
  pos_t input_index;

  assign ready_o = advance;

  gw_ipt_intake #(.DataW(DataW), .UserT(ipt_copy_t)) u_intake (
    .clk_i, .rst_i, .valid_i, .data_i, .keep_i, .last_i,
    .advance_i(advance),
    .error_i  (1'b0),
    .port_i   (copy_i.egress_port),
    .user_i   (copy_i),
    .index_o  (input_index),
    .data_o   (taken_data),
    .beat_o   (taken_beat),
    .user_o   (taken_copy)
  );

  // ---- Whether the pipeline has changed a probe

  logic [Bytes-1:0] in_frame, differs;
  logic matched_q, matches_bare;

  assign compare_o         = valid_i && advance && copy_i.tag.was_cut;
  assign compare_pointer_o = copy_i.tag.base + input_index;

  gw_flow_span #(.DataW(DataW)) u_in_frame (
    .index_i(taken_beat.index),
    .from_i ('0),
    .to_i   (taken_beat.length),
    .bytes_o(in_frame)
  );

  always_comb begin
    differs = '0;
    if (taken_copy.tag.was_cut) begin
      for (int unsigned i = 0; i < Bytes; i++) begin
        differs[i] = taken_data[8*i+:8] != bare_data_i[8*i+:8];
      end
    end
    matches_bare = (taken_beat.index == '0 || matched_q) && (differs & in_frame) == '0;
  end

  always_ff @(posedge clk_i) begin
    if (advance && taken_beat.valid) matched_q <= matches_bare;
  end

  // ---- Its packet, and the start of the payload

  compared_t compared;
  carrier_t carrier;
  located_t located;
  tcp_t unused_transport;
  logic [63:0] payload_start;

  gw_ipt_locator #(.DataW(DataW), .UserT(compared_t)) u_locator (
    .clk_i, .rst_i,
    .advance_i  (advance),
    .start_i    ('0),
    .data_i     (taken_data),
    .beat_i     (taken_beat),
    .user_i     ({taken_copy, matches_bare}),
    .data_o     (located_data),
    .beat_o     (located_beat),
    .user_o     (compared),
    .carrier_o  (carrier),
    .transport_o(unused_transport)
  );

  gw_flow_extract #(.DataW(DataW), .HeaderW(64), .ParsedT(located_t)) u_marker (
    .clk_i, .rst_i, .data_o,
    .advance_i(advance),
    .offset_i (carrier.payload),
    .data_i   (located_data),
    .beat_i   (located_beat),
    .parsed_i ({compared, carrier}),
    .beat_o   (beat),
    .parsed_o (located),
    .header_o (payload_start)
  );

  // ---- Storing

  pos_t cut_at, longest;
  far_t mtu_end;
  word_t cut_sum;
  logic [8:0] payload_bytes, payload_bytes_q;

  // The sum is right only if the place of the cut holds for the whole frame.
  assign payload_bytes = beat.index == '0 ? domain_i.payload_bytes : payload_bytes_q;

  always_ff @(posedge clk_i) begin
    if (take) payload_bytes_q <= payload_bytes;
  end

  assign cut_at  = within_packet(located.carrier, located.carrier.payload + pos_t'(payload_bytes));
  assign mtu_end = far_t'(located.carrier.network) + far_t'(mtus_i[beat.port[$clog2(Ports)-1:0]]);
  assign longest = mtu_end < far_t'(MaxFrame) ? pos_t'(mtu_end) : pos_t'(MaxFrame);

  // No beat is summed while a copy waits, so its sum stands.
  assign advance = !beat.valid || (store_i.has_room && (!stored_valid_o || stored_ready_i));
  assign take    = beat.valid && advance;
  assign index_o = beat.index;
  assign copy_o  = located.compared.copy;
  assign write_o = '{write: take, commit: take && beat.last, kept_bytes: beat.length};

  gw_ipt_cut_sum #(.DataW(DataW)) u_sum (
    .clk_i,
    .take_i     (take),
    .data_i     (data_o),
    .index_i    (beat.index),
    .carrier_i  (located.carrier),
    .cut_at_i   (cut_at),
    .skip_from_i('0),
    .skip_to_i  ('0),
    .sum_o      (cut_sum)
  );

  stored_copy_t stored_q;

  always_comb begin
    stored_o         = stored_q;
    stored_o.cut_sum = cut_sum;
  end

  always_ff @(posedge clk_i) begin
    if (stored_ready_i) stored_valid_o <= 1'b0;
    if (write_o.commit) begin
      stored_valid_o <= 1'b1;
      stored_q <= '{
        carrier: located.carrier,
        length: beat.length,
        longest: longest,
        cut_at: cut_at,
        cut_sum: '0,
        has_marker: has_payload(located.carrier, beat.length, MarkerBytes)
            && payload_start == domain_i.marker,
        matches_bare: located.compared.matches_bare,
        duty: duty_i,
        tag: copy_o.tag,
        base: store_i.base
      };
    end
    if (rst_i) stored_valid_o <= 1'b0;
  end
endmodule
