// One stage of the parser: passes the beats on, and keeps the header found at an even offset.
//
// Latency 1. header_o belongs to the frame of beat_o, as far as its bytes have passed; the rest is
// left from earlier frames. offset_i may therefore rest on such stale bytes, as long as every byte
// that decides it comes before the header: it is then right by the time the header arrives.
module gw_flow_extract import gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned DataW   = 64,
  parameter int unsigned HeaderW = 32,
  parameter type         ParsedT = parsed_t  // what earlier stages found
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic               advance_i,
  input  pos_t               offset_i,
  input  logic [DataW-1:0]   data_i,
  input  beat_t              beat_i,
  input  ParsedT             parsed_i,
  output logic [DataW-1:0]   data_o,
  output beat_t              beat_o,
  output ParsedT             parsed_o,
  output logic [HeaderW-1:0] header_o
);
  localparam int unsigned Lanes = DataW / 16;
  localparam int unsigned Words = HeaderW / 16;

  logic [$clog2(Lanes)-1:0] skew;  // the lane of the header's first word
  pos_t beats_in;  // since the beat of the header's first word; wraps before it
  logic [DataW-1:0] rotated;

  assign skew     = offset_i[1+:$clog2(Lanes)];
  assign beats_in = beat_i.index - offset_i / pos_t'(DataW / 8);
  assign rotated  = DataW'({data_i, data_i} >> {skew, 4'd0});

  function automatic logic arrives(int unsigned word);
    logic spills = 32'(skew) >= Lanes - word % Lanes;
    return spills ? beats_in == pos_t'(word / Lanes + 1) : beats_in == pos_t'(word / Lanes);
  endfunction

  always_ff @(posedge clk_i) begin
    if (advance_i) beat_o <= beat_i;
    if (advance_i && beat_i.valid) begin
      data_o   <= data_i;
      parsed_o <= parsed_i;
      for (int unsigned i = 0; i < Words; i++) begin
        if (arrives(i)) header_o[16*(Words-1-i)+:16] <= swap_bytes(rotated[16*(i%Lanes)+:16]);
      end
    end
    if (rst_i) beat_o.valid <= 1'b0;
  end
endmodule
