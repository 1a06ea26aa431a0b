// Collects the chunks of a DMA read into fixed-size records, the range's first byte in bits [7:0].
//
// A range that ends inside a record still gives that record; its later bytes mean nothing.
// Latency 3, one chunk per cycle.
module gw_record_collector #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned RecordBytes = 64,
  localparam int unsigned Lanes       = DataW / 8,
  localparam int unsigned LaneW       = $clog2(Lanes)
) (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  logic                     in_valid_i,
  output logic                     in_ready_o,
  input  logic [DataW-1:0]         in_data_i,
  input  logic [LaneW-1:0]         in_from_i,
  input  logic [LaneW:0]           in_to_i,
  input  logic                     in_last_i,
  input  logic                     in_error_i,
  output logic                     out_valid_o,
  input  logic                     out_ready_i,
  output logic [8*RecordBytes-1:0] out_data_o,
  output logic                     out_last_o,
  output logic                     out_error_o
);
  localparam int unsigned Beats = RecordBytes / Lanes;

  if (Beats == 0 || Beats * Lanes != RecordBytes) begin : gen_bad_record
    $error("gw_record_collector: RecordBytes must be a whole number of beats");
  end

  logic             beat_valid, beat_ready, beat_last, beat_error, completes;
  logic [DataW-1:0] beat_data;
  logic [Lanes-1:0] unused_keep;
  logic [Beats-1:0] slot_q;  // one-hot: where the next beat goes

  gw_byte_packer #(.DataW(DataW)) u_packer (
    .clk_i, .rst_i, .in_valid_i, .in_ready_o, .in_data_i, .in_from_i, .in_to_i, .in_last_i,
    .in_first_lane_i('0),
    .in_user_i      (in_error_i),
    .out_valid_o    (beat_valid),
    .out_ready_i    (beat_ready),
    .out_data_o     (beat_data),
    .out_keep_o     (unused_keep),
    .out_last_o     (beat_last),
    .out_user_o     (beat_error)
  );

  assign beat_ready = !out_valid_o || out_ready_i;
  assign completes  = beat_last || slot_q[Beats-1];

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      out_valid_o <= 1'b0;
      slot_q      <= Beats'(1);
    end else if (beat_ready) begin
      out_valid_o <= beat_valid && completes;
      if (beat_valid) slot_q <= completes ? Beats'(1) : Beats'({slot_q, 1'b0});
    end
  end

  always_ff @(posedge clk_i) begin
    if (beat_valid && beat_ready) begin
      out_last_o  <= beat_last;
      out_error_o <= beat_error;
      for (int i = 0; i < Beats; i++) begin
        if (slot_q[i]) out_data_o[DataW*i+:DataW] <= beat_data;
      end
    end
  end
endmodule
