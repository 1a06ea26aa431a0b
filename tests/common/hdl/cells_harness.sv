// The stream cells, the RAM and the arbiter side by side, so that one build serves all their tests.
module cells_harness (
  input logic clk_i,
  input logic rst_i
);
  typedef logic [11:0] item_t;

  logic  skid_in_valid, skid_in_ready, skid_out_valid, skid_out_ready;
  item_t skid_in_data, skid_out_data;

  gw_stream_reg #(.T(item_t)) u_skid (
    .clk_i, .rst_i,
    .in_valid_i(skid_in_valid), .in_ready_o(skid_in_ready), .in_data_i(skid_in_data),
    .out_valid_o(skid_out_valid), .out_ready_i(skid_out_ready), .out_data_o(skid_out_data)
  );

  logic  stage_in_valid, stage_in_ready, stage_out_valid, stage_out_ready;
  item_t stage_in_data, stage_out_data;

  gw_stream_stage #(.T(item_t)) u_stage (
    .clk_i, .rst_i,
    .in_valid_i(stage_in_valid), .in_ready_o(stage_in_ready), .in_data_i(stage_in_data),
    .out_valid_o(stage_out_valid), .out_ready_i(stage_out_ready), .out_data_o(stage_out_data)
  );

  logic  fifo2_in_valid, fifo2_in_ready, fifo2_out_valid, fifo2_out_ready;
  item_t fifo2_in_data, fifo2_out_data;

  gw_stream_fifo #(.T(item_t), .Depth(2)) u_fifo2 (
    .clk_i, .rst_i,
    .in_valid_i(fifo2_in_valid), .in_ready_o(fifo2_in_ready), .in_data_i(fifo2_in_data),
    .out_valid_o(fifo2_out_valid), .out_ready_i(fifo2_out_ready), .out_data_o(fifo2_out_data)
  );

  logic  fifo8_in_valid, fifo8_in_ready, fifo8_out_valid, fifo8_out_ready;
  item_t fifo8_in_data, fifo8_out_data;

  gw_stream_fifo #(.T(item_t), .Depth(8)) u_fifo8 (
    .clk_i, .rst_i,
    .in_valid_i(fifo8_in_valid), .in_ready_o(fifo8_in_ready), .in_data_i(fifo8_in_data),
    .out_valid_o(fifo8_out_valid), .out_ready_i(fifo8_out_ready), .out_data_o(fifo8_out_data)
  );

  logic       we_i, re_i;
  logic [1:0] waddr_i, raddr_i;
  item_t      wdata_i, plain_rdata, forwarded_rdata;

  gw_ram #(.T(item_t), .Depth(4)) u_plain (.rdata_o(plain_rdata), .*);
  gw_ram #(.T(item_t), .Depth(4), .Forward(1'b1)) u_forwarded (.rdata_o(forwarded_rdata), .*);

  logic [4:0] req_i, grant_o;
  logic [2:0] index_o;
  logic       ready_i, valid_o;

  gw_rr_arbiter #(.N(5)) u_arbiter (.*);
endmodule
