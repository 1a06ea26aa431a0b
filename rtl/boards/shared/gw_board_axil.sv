// Makes one access of the bridge on AXI4-Lite, whose responses are always taken at once.
//
// A slave that stays silent draws a timeout, and so does every access until it has answered.
module gw_board_axil import gw_board_abi_pkg::*, gw_board_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,
  input  logic           start_i,
  input  access_t        access_i,
  output reply_t         reply_o,
  output axil_request_t  axil_o,
  input  axil_response_t axil_i
);
  logic        open_q, awaited_q, answers, fails;
  logic [15:0] waited_q;

  assign answers = open_q && (axil_i.bvalid || axil_i.rvalid);
  assign fails   = axil_i.bvalid ? axil_i.bresp != '0 : axil_i.rresp != '0;

  always_ff @(posedge clk_i) begin
    reply_o  <= '{valid: 1'b0, result: SerialResultTimeout, data: axil_i.rdata};
    waited_q <= waited_q + 1'b1;
    if (axil_i.awready) axil_o.awvalid <= 1'b0;
    if (axil_i.wready) axil_o.wvalid <= 1'b0;
    if (axil_i.arready) axil_o.arvalid <= 1'b0;
    if (answers) open_q <= 1'b0;

    if (awaited_q && (answers || waited_q == '1)) begin
      awaited_q     <= 1'b0;
      reply_o.valid <= 1'b1;
      if (answers) reply_o.result <= fails ? SerialResultBadAddress : SerialResultOk;
    end

    if (start_i && open_q) begin
      reply_o.valid <= 1'b1;
    end else if (start_i) begin
      {open_q, awaited_q} <= '1;
      waited_q <= '0;
      axil_o <= '{
        addr: access_i.address[18:0],
        wdata: access_i.data,
        awvalid: access_i.write,
        wvalid: access_i.write,
        arvalid: !access_i.write
      };
    end

    if (rst_i) begin
      {open_q, awaited_q, reply_o.valid}              <= '0;
      {axil_o.awvalid, axil_o.wvalid, axil_o.arvalid} <= '0;
    end
  end
endmodule
