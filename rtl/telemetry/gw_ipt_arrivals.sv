// Stores arriving frames, judges their blocks, and keeps the trace of each that has one.
//
// A block is believed only if it comes in by a transit port. An arrival is offered 14 cycles after
// its last beat was taken. One beat per cycle, while both stores have room.
module gw_ipt_arrivals
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*;
  import gw_ipt_edit_pkg::*, gw_ipt_plan_pkg::*;
#(
  parameter  int unsigned DataW = 64,
  parameter  type         UserT = logic,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  ipt_domain_t         domain_i,
  input  logic [MaxPorts-1:0] transit_i,
  input  word_t               vxlan_port_i,
  input  word_t               geneve_port_i,

  input  logic                valid_i,
  output logic                ready_o,
  input  logic [DataW-1:0]    data_i,
  input  logic [Bytes-1:0]    keep_i,
  input  logic                last_i,
  input  logic                error_i,
  input  port_t               port_i,
  input  UserT                user_i,

  // To the store of frames and to that of traces.
  output pos_t                index_o,
  output logic [DataW-1:0]    data_o,
  output store_write_t        frame_write_o,
  input  store_state_t        frames_i,
  output store_write_t        trace_write_o,
  input  store_state_t        traces_i,
  input  logic [9:0]          slot_i,
  input  logic                has_slot_i,

  output logic                arrival_valid_o,
  input  logic                arrival_ready_i,
  output arrival_t            arrival_o,
  output UserT                user_o
);
  logic [DataW-1:0] taken_data;
  beat_t taken_beat, beat;
  UserT taken_user, user;
  pos_t unused_index;
  carrier_t outer, inner;
  head_t head;
  logic has_tunnel, has_room, advance, take;

  assign ready_o = advance;

  gw_ipt_intake #(.DataW(DataW), .UserT(UserT)) u_intake (
    .clk_i, .rst_i, .valid_i, .data_i, .keep_i, .last_i, .error_i, .port_i, .user_i,
    .advance_i(advance),
    .index_o  (unused_index),
    .data_o   (taken_data),
    .beat_o   (taken_beat),
    .user_o   (taken_user)
  );

  gw_ipt_finder #(.DataW(DataW), .UserT(UserT)) u_finder (
    .clk_i, .rst_i, .vxlan_port_i, .geneve_port_i, .data_o,
    .advance_i   (advance),
    .data_i      (taken_data),
    .beat_i      (taken_beat),
    .user_i      (taken_user),
    .beat_o      (beat),
    .user_o      (user),
    .outer_o     (outer),
    .head_o      (head),
    .has_tunnel_o(has_tunnel),
    .inner_o     (inner)
  );

  // ---- The settings that decide which beats are kept must hold for a whole frame

  logic [8:0] payload_bytes, payload_bytes_q;
  logic is_believed, is_believed_q;

  always_comb begin
    {payload_bytes, is_believed} = {payload_bytes_q, is_believed_q};
    if (beat.index == '0) begin
      payload_bytes = domain_i.payload_bytes;
      is_believed   = domain_i.enabled && transit_i[beat.port[$clog2(MaxPorts)-1:0]];
    end
  end

  always_ff @(posedge clk_i) begin
    if (take) {payload_bytes_q, is_believed_q} <= {payload_bytes, is_believed};
  end

  // ---- The verdict, which counts with the last beat

  pos_t block_end, cut_at, kept_end;
  logic has_marker, is_sound, has_block, is_traced, is_cut, keeps_beat;

  assign block_end   = outer.payload + block_bytes(head);
  // The pipeline drops bad and oversize frames under their own names.
  assign has_marker  = is_believed && !beat.error && beat.length <= pos_t'(MaxFrame)
      && has_payload(outer, beat.length, MarkerBytes) && head.marker == domain_i.marker;
  assign is_sound    = is_whole(outer, beat.length) && is_well_formed(head)
      && far_t'(block_end) <= outer.ip_end;
  assign has_block   = has_marker && is_sound;
  assign is_traced   = has_block && !head.escape;
  // No pattern would match the inner packet of a probe, which is shorter than its lengths say.
  assign is_cut      = is_traced && head.discard && has_tunnel && inner.has_ip
      && far_t'(inner.transport) <= outer.ip_end && outer.ip_end < inner.ip_end;

  // A trace is all of a probe, and of an inline packet what its report will hold.
  assign kept_end   = head.discard ? '1 : block_end + pos_t'(payload_bytes);
  assign cut_at     = within_packet(outer, kept_end);
  assign keeps_beat = is_believed && beat.index * pos_t'(Bytes) < kept_end;

  assign take     = beat.valid && advance;
  assign index_o  = beat.index;
  assign has_room = frames_i.has_room && (traces_i.has_room || !keeps_beat) && has_slot_i;
  // No beat is summed while an arrival waits, so its sums stand.
  assign advance  = !beat.valid || (has_room && (!arrival_valid_o || arrival_ready_i));

  assign frame_write_o = '{write: take, commit: take && beat.last, kept_bytes: beat.length};
  assign trace_write_o = '{
    write: take && keeps_beat,
    commit: take && beat.last && is_traced,
    kept_bytes: beat.length < kept_end ? beat.length : kept_end
  };

  // ---- The sums for checksums that are made anew

  word_t outer_sum, inner_sum;

  // A probe is summed for the pipeline, without its records, and an inline packet for its report.
  gw_ipt_cut_sum #(.DataW(DataW)) u_outer_sum (
    .clk_i,
    .take_i     (take),
    .data_i     (data_o),
    .index_i    (beat.index),
    .carrier_i  (outer),
    .cut_at_i   (cut_at),
    .skip_from_i(outer.payload + HeadBytes),
    .skip_to_i  (head.discard ? block_end : '0),
    .sum_o      (outer_sum)
  );

  gw_ipt_cut_sum #(.DataW(DataW)) u_inner_sum (
    .clk_i,
    .take_i     (take),
    .data_i     (data_o),
    .index_i    (beat.index),
    .carrier_i  (inner),
    .cut_at_i   (within_packet(outer, '1)),
    .skip_from_i('0),
    .skip_to_i  ('0),
    .sum_o      (inner_sum)
  );

  arrival_t arrival_q;

  always_comb begin
    arrival_o               = arrival_q;
    arrival_o.trace.cut_sum = outer_sum;
    arrival_o.inner_sum     = inner_sum;
  end

  always_ff @(posedge clk_i) begin
    if (arrival_ready_i) arrival_valid_o <= 1'b0;
    if (frame_write_o.commit) begin
      arrival_valid_o <= 1'b1;
      user_o          <= user;
      arrival_q <= '{
        trace: '{carrier: outer, head: head, length: beat.length, cut_at: cut_at, cut_sum: '0},
        inner: inner,
        inner_sum: '0,
        has_block: has_block,
        base: frames_i.base,
        label: '{
          tag: '{
            traced: is_traced,
            is_probe: is_traced && head.discard,
            was_cut: is_cut,
            slot: slot_i,
            base: traces_i.base
          },
          port: beat.port,
          error: beat.error,
          malformed: has_marker && !is_sound
        }
      };
    end
    if (rst_i) arrival_valid_o <= 1'b0;
  end
endmodule
