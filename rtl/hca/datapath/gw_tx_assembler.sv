// Joins each packet's headers, gathered payload and pad into a frame that lacks only its ICRC.
// A discard frees its payload and gives no frame. Latency 2, one chunk per cycle.
module gw_tx_assembler import gw_frame_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Lanes = DataW / 8,
  localparam int unsigned LaneW = $clog2(Lanes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             header_valid_i,
  output logic             header_ready_o,
  input  logic [DataW-1:0] header_data_i,
  input  logic [LaneW-1:0] header_from_i,
  input  logic [LaneW:0]   header_to_i,
  input  logic             header_last_i,
  input  tx_plan_t         header_plan_i,
  input  logic             payload_valid_i,
  output logic             payload_ready_o,
  input  logic [DataW-1:0] payload_data_i,
  input  logic [LaneW-1:0] payload_from_i,
  input  logic [LaneW:0]   payload_to_i,
  input  logic             payload_last_i,
  input  logic             payload_error_i,
  output logic             out_valid_o,
  input  logic             out_ready_i,
  output logic [DataW-1:0] out_data_o,
  output logic [Lanes-1:0] out_keep_o,
  output logic             out_last_o,
  output layout_t          out_layout_o,
  output logic             out_spoiled_o  // with out_last_o: the payload could not be read
);
  typedef enum logic [1:0] {
    Header,
    Payload,
    Pad
  } part_e;

  typedef struct packed {
    layout_t layout;
    logic    spoiled;
  } note_t;

  part_e            part_q, next_part;
  tx_plan_t         plan_q, plan;
  logic             spoiled_q;
  logic             valid, ready, ends_part;
  logic [DataW-1:0] data;
  logic [LaneW-1:0] from;
  logic [LaneW:0]   to;
  note_t            note;

  assign plan            = part_q == Header ? header_plan_i : plan_q;
  assign header_ready_o  = part_q == Header && ready;
  assign payload_ready_o = part_q == Payload && ready;

  always_comb begin
    note.layout = plan.layout;
    case (part_q)
      Header: begin
        {valid, data, from, to} = {header_valid_i, header_data_i, header_from_i, header_to_i};
        ends_part    = header_last_i;
        next_part    = plan.gathered ? Payload : Header;
        note.spoiled = 1'b0;
      end
      Payload: begin
        {valid, data, from, to} = {payload_valid_i, payload_data_i, payload_from_i, payload_to_i};
        ends_part    = payload_last_i;
        next_part    = plan.pad != '0 && !plan.discard ? Pad : Header;
        note.spoiled = payload_error_i;
      end
      default: begin
        {valid, data, from, to} = {1'b1, DataW'(0), LaneW'(0), (LaneW + 1)'(plan.pad)};
        ends_part    = 1'b1;
        next_part    = Header;
        note.spoiled = spoiled_q;
      end
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (valid && ready) begin
      plan_q    <= plan;
      spoiled_q <= note.spoiled;
      if (ends_part) part_q <= next_part;
    end
    if (rst_i) part_q <= Header;
  end

  gw_byte_packer #(.DataW(DataW), .UserT(note_t)) u_packer (
    .clk_i, .rst_i, .out_valid_o, .out_ready_i, .out_data_o, .out_keep_o, .out_last_o,
    .in_valid_i     (valid && !plan.discard),
    .in_ready_o     (ready),
    .in_data_i      (data),
    .in_from_i      (from),
    .in_to_i        (to),
    .in_last_i      (ends_part && next_part == Header),
    .in_first_lane_i('0),
    .in_user_i      (note),
    .out_user_o     ({out_layout_o, out_spoiled_o})
  );
endmodule
