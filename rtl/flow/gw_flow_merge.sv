// Takes whole frames from N inputs in turn. Combinational, with no gap between frames.
//
// An input keeps the turn from a frame's first beat to its last, and may begin a frame only while
// its bit of open_i is high. The user selects the data by index_o.
module gw_flow_merge #(
  parameter  int unsigned N      = 4,
  localparam int unsigned IndexW = $clog2(N)
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  logic [N-1:0]      open_i,
  input  logic [N-1:0]      in_valid_i,
  output logic [N-1:0]      in_ready_o,
  input  logic [N-1:0]      in_last_i,
  output logic              out_valid_o,
  input  logic              out_ready_i,
  output logic              out_last_o,
  output logic [IndexW-1:0] index_o
);
  logic [N-1:0] grant, owner_q;  // nobody owns the turn between frames
  logic take;

  gw_rr_arbiter #(.N(N)) u_arbiter (
    .clk_i,
    .rst_i,
    .req_i  (in_valid_i & (owner_q != '0 ? owner_q : open_i)),
    .ready_i(take && out_last_o),
    .valid_o(out_valid_o),
    .grant_o(grant),
    .index_o
  );

  assign in_ready_o = out_ready_i ? grant : '0;
  assign out_last_o = in_last_i[index_o];
  assign take       = out_valid_o && out_ready_i;

  always_ff @(posedge clk_i) begin
    if (rst_i) owner_q <= '0;
    else if (take) owner_q <= out_last_o ? '0 : grant;
  end
endmodule
