// Checks a frame stream and, for a batched agent, hands its beats to C++.
module gw_tb_stream_monitor import gw_tb_pkg::*; #(
  parameter int DataW = 64,
  parameter int UserW = 1
) (
  input logic               clk_i,
  input logic               rst_i,
  input int                 handle,
  input logic [DataW-1:0]   tdata,
  input logic [DataW/8-1:0] tkeep,
  input logic               tlast,
  input logic [UserW-1:0]   tuser,
  input logic               tvalid,
  input logic               tready
);
  gw_tb_handshake_check #(DataW + DataW / 8 + 1 + UserW) handshake (
    .clk_i, .rst_i, .valid_i(tvalid), .ready_i(tready), .payload_i({tdata, tkeep, tlast, tuser})
  );

  always_ff @(posedge clk_i) begin
    if (!rst_i && tvalid && tready) begin
      if (!tlast && !(&tkeep)) $fatal(1, "tkeep is %h on a beat before the last", tkeep);
      if (!tkeep[0] || (tkeep & (tkeep + 1'b1)) != '0)
        $fatal(1, "tkeep is %h, which is no run of bytes from lane 0", tkeep);
      if (handle != 0)
        gw_tb_stream_beat(handle, $time, wide_t'(tdata), 64'(tkeep), tlast, 64'(tuser));
    end
  end
endmodule
