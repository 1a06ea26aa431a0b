// Ends the simulation if an offer is withdrawn or changed before it is taken.
module gw_tb_handshake_check #(
  parameter int Width = 1
) (
  input logic             clk_i,
  input logic             rst_i,
  input logic             valid_i,
  input logic             ready_i,
  input logic [Width-1:0] payload_i
);
  logic             waiting_q = 1'b0;
  logic [Width-1:0] payload_q;

  always_ff @(posedge clk_i) begin
    if (waiting_q && !rst_i) begin
      if (!valid_i) $fatal(1, "valid fell before ready");
      if (payload_i != payload_q) $fatal(1, "the payload changed before ready");
    end
    waiting_q <= valid_i && !ready_i && !rst_i;
    if (valid_i && !ready_i) payload_q <= payload_i;
  end
endmodule
