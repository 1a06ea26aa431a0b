// Where a StreamSource agent drives frames into the design. `tuser` holds for a whole frame.
module gw_tb_stream_source import gw_tb_pkg::*; #(
  parameter int DataW = 64,
  parameter int UserW = 1
) (
  input  logic               clk_i,
  input  logic               rst_i,
  output logic [DataW-1:0]   tdata,
  output logic [DataW/8-1:0] tkeep,
  output logic               tlast,
  output logic [UserW-1:0]   tuser,
  output logic               tvalid,
  input  logic               tready
);
  int handle = 0;

  gw_tb_stream_monitor #(DataW, UserW) monitor (.*);

  always @(posedge clk_i) begin
    if (rst_i) begin
      tvalid <= 1'b0;
    end else if (handle != 0 && (!tvalid || tready)) begin
      automatic wide_t data;
      automatic longint keep, user;
      automatic bit last;
      automatic bit offered = gw_tb_source_next(handle, data, keep, last, user);
      tvalid <= offered;
      if (offered) begin
        tdata <= DataW'(data);
        tkeep <= (DataW / 8)'(keep);
        tlast <= last;
        tuser <= UserW'(user);
      end
    end
  end
endmodule
