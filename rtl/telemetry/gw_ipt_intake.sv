// Numbers the beats of a stream of frames, for a chain of gw_flow_extract stages.
//
// Latency 1. Only the last beat of a frame may be partial. The excess of a frame that is longer
// than the pipeline could make it is discarded, and what is left is still oversize.
module gw_ipt_intake import gw_flow_pkg::*; #(
  parameter  int unsigned DataW = 64,
  parameter  type         UserT = logic,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             advance_i,
  input  logic             valid_i,
  input  logic [DataW-1:0] data_i,
  input  logic [Bytes-1:0] keep_i,
  input  logic             last_i,
  input  logic             error_i,
  input  port_t            port_i,
  input  UserT             user_i,
  output pos_t             index_o,  // of the beat at the input
  output logic [DataW-1:0] data_o,
  output beat_t            beat_o,
  output UserT             user_o
);
  localparam pos_t LastIndex = pos_t'((MaxFrame + TemplateBytes) / Bytes + 1);

  logic take;
  pos_t length;

  assign take   = valid_i && advance_i;
  assign length = index_o * pos_t'(Bytes) + pos_t'(last_i ? $countones(keep_i) : Bytes);

  always_ff @(posedge clk_i) begin
    if (rst_i || (take && last_i)) index_o <= '0;
    else if (take && index_o != LastIndex) index_o <= index_o + 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      data_o <= data_i;
      user_o <= user_i;
    end
    if (advance_i) begin
      beat_o <= '{
        valid: valid_i,
        last: last_i,
        error: error_i,
        origin: OriginWire,
        port: port_i,
        index: index_o,
        length: length
      };
    end
    if (rst_i) beat_o.valid <= 1'b0;
  end
endmodule
