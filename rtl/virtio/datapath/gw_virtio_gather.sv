// Finishes the chains taken from transmit and control queues, in order. A frame goes into the
// transmit buffer, where it has a place already, and a command goes to the manager. Then the chain
// is used: the guest has its buffer back whether or not the output is stalled.
// One beat per cycle for frames, and one byte per cycle for commands.
module gw_virtio_gather
  import gw_flow_wire_pkg::*;
  import gw_virtio_abi_pkg::*;
  import gw_virtio_spec_pkg::*;
  import gw_virtio_pkg::*;
#(
  parameter int unsigned DataW = 64
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  vnic_state_t         states_i[MaxVnics],
  output logic [MaxVnics-1:0] errors_o,

  output logic                job_room_o,
  input  logic                job_push_i,
  input  job_t                job_i,
  input  logic                bytes_valid_i,
  output logic                bytes_ready_o,
  input  logic [DataW-1:0]    bytes_data_i,
  input  logic                bytes_last_i,
  input  logic                bytes_error_i,

  output logic                write_o,  // bytes_data_i to the transmit buffer
  output logic                departs_o,
  output departure_t          departure_o,
  output logic                count_valid_o,
  input  logic                count_ready_i,
  output frame_outcome_e      outcome_o,

  output logic                control_valid_o,
  input  logic                control_ready_i,
  output control_t            control_o,

  output logic                store_valid_o,
  input  logic                store_ready_i,
  output store_t              store_o
);
  localparam int unsigned Lanes = DataW / 8;
  localparam int unsigned LaneW = $clog2(Lanes);
  localparam int unsigned HeaderW = $bits(net_header_t);
  localparam int unsigned HeaderBeats = (HeaderBytes + Lanes - 1) / Lanes;
  localparam int unsigned TypePlace = 12;

  job_t job;
  saved_device_t device;
  logic job_valid, job_done, is_control, unused_empty;

  gw_slack_fifo #(.T(job_t), .Depth(64), .Slack(1)) u_jobs (
    .clk_i, .rst_i,
    .room_o     (job_room_o),
    .empty_o    (unused_empty),
    .push_i     (job_push_i),
    .in_data_i  (job_i),
    .out_valid_o(job_valid),
    .out_ready_i(job_done),
    .out_data_o (job)
  );

  assign device     = states_i[job.element.queue.vnic].device;
  assign is_control = job.element.queue.number == ControlQueue;

  // ---- Frames. One is closed while the header of the next comes in.

  typedef struct packed {
    element_t       element;
    logic           is_read;
    frame_outcome_e outcome;
    departure_t     departure;
    logic           odd_start;
  } closing_t;

  closing_t closing_q;
  net_header_t header_q;
  length_t beats_q, beat;
  word_t type_q, frame_type, sum, checksum;
  logic [Lanes-1:0] summed;
  logic [17:0] place;
  logic closing_valid_q, closes, in_header, frame_ready, takes_beat, frame_done;
  logic wants_checksum, too_long, malformed;

  assign in_header   = beats_q < length_t'(HeaderBeats);
  assign beat        = beats_q - length_t'(HeaderBeats);
  assign frame_ready = job_valid && !is_control && job.is_read && (in_header || !closing_valid_q);
  assign takes_beat  = frame_ready && bytes_valid_i;
  assign write_o     = takes_beat && !in_header;
  assign frame_done  = job.is_read ? takes_beat && bytes_last_i
                                   : job_valid && !is_control && !closing_valid_q;

  gw_flow_span #(.DataW(DataW)) u_span (
    .index_i(beat), .from_i(length_t'(header_q.csum_start)), .to_i(job.length), .bytes_o(summed)
  );

  gw_flow_sum #(.DataW(DataW)) u_sum (
    .clk_i,
    .take_i (write_o),
    .first_i(beat == '0),
    .data_i (bytes_data_i),
    .bytes_i(summed),
    .sum_o  (sum)
  );

  assign frame_type = beat == length_t'(TypePlace / Lanes)
      ? swap_bytes(bytes_data_i[8*(TypePlace%Lanes)+:16]) : type_q;
  assign place          = 18'(header_q.csum_start) + 18'(header_q.csum_offset);
  assign wants_checksum = header_q.needs_csum && device.features[FeatureCsum];
  assign too_long       = 32'(job.length) > 32'(device.mtu) + EthBytes
      && !(frame_type inside {TypeCustomerTag, TypeServiceTag});
  assign malformed      = bytes_error_i || header_q.gso_type != '0 || too_long
      || (wants_checksum && place + 18'd2 > 18'(job.length));

  always_ff @(posedge clk_i) begin
    if (takes_beat) begin
      beats_q <= bytes_last_i ? '0 : beats_q + 1'b1;
      type_q  <= frame_type;
      if (in_header) header_q <= HeaderW'({bytes_data_i, header_q} >> DataW);
    end
    if (frame_done) begin
      closing_q <= '{
        element: job.element, is_read: job.is_read, odd_start: header_q.csum_start[0],
        outcome: !job.is_read ? job.refusal
            : malformed ? FrameOutcomeTxMalformed : FrameOutcomeTxSent,
        departure: '{
          vnic: job.element.queue.vnic, length: job.length, discarded: malformed,
          has_checksum: wants_checksum, checksum_place: length_t'(place), checksum: '0
        }
      };
    end
    closing_valid_q <= frame_done || (closing_valid_q && !closes);
    if (rst_i) {beats_q, closing_valid_q} <= '0;
  end

  assign count_valid_o = closing_valid_q && store_ready_i;
  assign closes        = count_valid_o && count_ready_i;
  assign departs_o     = closes && closing_q.is_read;
  assign outcome_o     = closing_q.outcome;
  assign checksum      = ~(closing_q.odd_start ? swap_bytes(sum) : sum);

  // To UDP a checksum of 0 means none, and all ones is the same number.
  always_comb begin
    departure_o          = closing_q.departure;
    departure_o.checksum = checksum == '0 ? '1 : checksum;
  end

  // ---- Commands

  typedef enum logic [1:0] {Parse, Execute, Acknowledge, Use} step_e;

  step_e step_q;
  length_t parsed_q;
  logic [LaneW-1:0] lane;
  logic commanded, all_parsed, takes_byte, answers;

  assign commanded       = job_valid && is_control && !closing_valid_q;
  assign all_parsed      = !job.is_read || parsed_q == job.length;
  assign takes_byte      = commanded && !all_parsed && bytes_valid_i;
  assign lane            = LaneW'(parsed_q - length_t'(HeaderBytes));
  assign control_valid_o = step_q == Execute;
  assign answers         = step_q inside {Acknowledge, Use};
  assign job_done        = frame_done || (step_q == Use && store_ready_i);
  assign bytes_ready_o   = frame_ready
      || (takes_byte && (lane == '1 || parsed_q + 1'b1 == job.length));

  gw_virtio_command u_command (
    .clk_i, .control_o,
    .clear_i (rst_i || job_done),
    .vnic_i  (job.element.queue.vnic),
    .device_i(device),
    .take_i  (takes_byte),
    .byte_i  (bytes_data_i[8*lane+:8]),
    .error_i (bytes_error_i)
  );

  always_ff @(posedge clk_i) begin
    unique case (step_q)
      Parse:       if (commanded && all_parsed) step_q <= Execute;
      Execute:     if (control_ready_i) step_q <= Acknowledge;
      Acknowledge: if (store_ready_i) step_q <= Use;
      default:     if (store_ready_i) step_q <= Parse;
    endcase
    if (takes_byte) parsed_q <= parsed_q + 1'b1;
    if (rst_i || job_done) parsed_q <= '0;
    if (rst_i) step_q <= Parse;
  end

  // ---- Back to the guest

  assign store_valid_o = closes || answers;
  assign errors_o = MaxVnics'(bytes_valid_i && bytes_ready_o && bytes_last_i && bytes_error_i)
      << job.element.queue.vnic;

  always_comb begin
    store_o = element_store(answers ? job.element : closing_q.element, step_q != Acknowledge);
    if (step_q == Acknowledge) begin
      store_o.offset = job.ack_offset;
      store_o.length = 1;
      store_o.data   = 64'(control_o.refused);
    end
  end
endmodule
