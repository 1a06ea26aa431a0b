// The handshake rules on the core's streams and memory bus and on the way to the MAC, none of which
// reaches a pin of the board.
module gw_tb_board_checks import gw_board_pkg::*; (
  input logic          clk_i,
  input logic          rst_i,
  input logic          core_rx_valid, core_tx_valid, mac_tx_valid,
  input logic          core_rx_ready, core_tx_ready, mac_tx_ready,
  input beat_t         core_rx_beat, core_tx_beat, mac_tx_beat,
  input axi_request_t  request,
  input axi_response_t response
);
  gw_tb_handshake_check #($bits(beat_t)) core_rx (
    .*, .valid_i(core_rx_valid), .ready_i(core_rx_ready), .payload_i(core_rx_beat)
  );
  gw_tb_handshake_check #($bits(beat_t)) core_tx (
    .*, .valid_i(core_tx_valid), .ready_i(core_tx_ready), .payload_i(core_tx_beat)
  );
  gw_tb_handshake_check #($bits(beat_t)) mac_tx (
    .*, .valid_i(mac_tx_valid), .ready_i(mac_tx_ready), .payload_i(mac_tx_beat)
  );
  gw_tb_handshake_check #(4 + 64) aw (
    .*, .valid_i(request.awvalid), .ready_i(response.awready),
    .payload_i({request.awid, request.awaddr})
  );
  gw_tb_handshake_check #(64 + 8 + 1) w (
    .*, .valid_i(request.wvalid), .ready_i(response.wready),
    .payload_i({request.wdata, request.wstrb, request.wlast})
  );
  gw_tb_handshake_check #(4 + 2) b (
    .*, .valid_i(response.bvalid), .ready_i(request.bready),
    .payload_i({response.bid, response.bresp})
  );
  gw_tb_handshake_check #(4 + 64 + 8) ar (
    .*, .valid_i(request.arvalid), .ready_i(response.arready),
    .payload_i({request.arid, request.araddr, request.arlen})
  );
  gw_tb_handshake_check #(4 + 2 + 64 + 1) r (
    .*, .valid_i(response.rvalid), .ready_i(request.rready),
    .payload_i({response.rid, response.rresp, response.rdata, response.rlast})
  );
endmodule

bind gw_board gw_tb_board_checks checks (
  .*, .rst_i(reset_i || rst || core_rst_q), .request(memory_request), .response(memory_response)
);
