// All that a board holds but its clocks and pads: a core, a MAC, host memory and a serial bridge.
// The source list decides which gw_board_core is inside. See docs/board.md.
module gw_board
  import gw_board_abi_pkg::*;
  import gw_board_echo_pkg::*;
  import gw_board_pkg::*;
#(
  parameter logic [63:0] Name           = "board",
  parameter int unsigned ClockMhz       = 50,
  parameter int unsigned Baud           = 1_000_000,
  parameter int unsigned PhyResetUs     = 16_000,
  parameter int unsigned LogMemoryBytes = 16
) (
  input  logic  clk_i,
  input  logic  reset_i,  // asynchronous
  input  logic  uart_rx_i,
  output logic  uart_tx_o,
  output leds_t leds_o,

  input  logic  gmii_tx_clk_i,  // 125 MHz
  output gmii_t gmii_tx_o,
  input  logic  gmii_rx_clk_i,
  input  gmii_t gmii_rx_i,
  output logic  phy_reset_o,
  output logic  mdc_o,
  output logic  mdio_o,
  output logic  mdio_drive_o,
  input  logic  mdio_i
);
  localparam int unsigned BitCycles = (ClockMhz * 1_000_000 + Baud / 2) / Baud;
  localparam int unsigned Counters  = 32'(CounterBadRequests) + 1;

  if (ClockMhz < 50 || ClockMhz > 255 || LogMemoryBytes < 12 || LogMemoryBytes > 20)
  begin : gen_bad_parameter
    $error("gw_board: ClockMhz must be 50 to 255, and LogMemoryBytes 12 to 20");
  end

  gw_board_regs_pkg::gw_board_regs__in_t  status;
  gw_board_regs_pkg::gw_board_regs__out_t setting;

  // Resets and time

  logic        rst, core_rst_q, loopback_q, microsecond;
  logic [31:0] microseconds_q;

  gw_board_reset u_reset (.clk_i, .cause_i(reset_i), .rst_o(rst));
  gw_board_tick #(.ClockMhz(ClockMhz)) u_tick (.clk_i, .rst_i(rst), .tick_o(microsecond));

  always_ff @(posedge clk_i) begin
    core_rst_q <= rst || setting.control.hold.value;
    if (core_rst_q) loopback_q <= setting.control.loopback.value;
    if (microsecond) microseconds_q <= microseconds_q + 1'b1;
    if (microseconds_q == PhyResetUs) phy_reset_o <= 1'b0;
    if (rst) {microseconds_q, phy_reset_o} <= {32'd0, 1'b1};
  end

  // The host's side

  access_t        access;
  reply_t         reply;
  axil_request_t  core_request, register_request;
  axil_response_t core_response, register_response;
  axi_request_t   memory_request;
  axi_response_t  memory_response;
  logic [31:0]    memory_data, capture_data;
  logic [7:0]     core_windows;
  logic           start, memory_start, generator_write;
  logic [Counters-1:0] events;

  gw_board_bridge #(.BitCycles(BitCycles)) u_bridge (
    .clk_i, .uart_rx_i, .uart_tx_o,
    .rst_i        (rst),
    .start_o      (start),
    .access_o     (access),
    .reply_i      (reply),
    .bad_request_o(events[CounterBadRequests])
  );

  gw_board_decoder #(.LogMemoryBytes(LogMemoryBytes)) u_decoder (
    .clk_i,
    .rst_i            (rst),
    .core_rst_i       (core_rst_q),
    .start_i          (start),
    .access_i         (access),
    .reply_o          (reply),
    .core_windows_i   (core_windows),
    .core_o           (core_request),
    .core_i           (core_response),
    .registers_o      (register_request),
    .registers_i      (register_response),
    .memory_start_o   (memory_start),
    .memory_data_i    (memory_data),
    .generator_write_o(generator_write),
    .capture_data_i   (capture_data)
  );

  gw_board_regs u_registers (
    .clk           (clk_i),
    .rst,
    .s_axil_awaddr (register_request.addr[15:0]),
    .s_axil_awprot ('0),
    .s_axil_awvalid(register_request.awvalid),
    .s_axil_awready(register_response.awready),
    .s_axil_wdata  (register_request.wdata),
    .s_axil_wstrb  ('1),
    .s_axil_wvalid (register_request.wvalid),
    .s_axil_wready (register_response.wready),
    .s_axil_bresp  (register_response.bresp),
    .s_axil_bvalid (register_response.bvalid),
    .s_axil_bready (1'b1),
    .s_axil_araddr (register_request.addr[15:0]),
    .s_axil_arprot ('0),
    .s_axil_arvalid(register_request.arvalid),
    .s_axil_arready(register_response.arready),
    .s_axil_rdata  (register_response.rdata),
    .s_axil_rresp  (register_response.rresp),
    .s_axil_rvalid (register_response.rvalid),
    .s_axil_rready (1'b1),
    .hwif_in       (status),
    .hwif_out      (setting)
  );

  gw_board_memory #(.LogBytes(LogMemoryBytes)) u_memory (
    .clk_i,
    .rst_i   (core_rst_q),
    .start_i (memory_start),
    .access_i(access),
    .data_o  (memory_data),
    .axi_i   (memory_request),
    .axi_o   (memory_response),
    .error_o (events[CounterMemoryErrors])
  );

  gw_board_mdio #(.ClockMhz(ClockMhz)) u_mdio (
    .clk_i, .mdc_o, .mdio_o, .mdio_drive_o, .mdio_i,
    .rst_i   (rst),
    .start_i (setting.mdio_command.start.value),
    .write_i (setting.mdio_command.is_write.value),
    .phy_i   (setting.mdio_command.phy.value),
    .index_i (setting.mdio_command.index.value),
    .data_i  (setting.mdio_command.data.value),
    .busy_o  (status.mdio_status.busy.next),
    .absent_o(status.mdio_status.absent.next),
    .data_o  (status.mdio_status.data.next)
  );

  // The link's side

  station_t   own;
  link_t      link;
  core_kind_e core_kind;
  arrival_t   arrival;
  beat_t      mac_tx_beat, core_rx_beat, core_tx_beat, generated_beat;
  logic       arrives, asks_echo, mac_tx_valid, mac_tx_ready;
  logic       core_rx_valid, core_rx_ready, core_tx_valid, core_tx_ready;
  logic       generated_valid, into_core, link_takes_generated, core_takes_generated;

  assign own = '{
    mac: 48'(swap_bytes({setting.mac_high.value.value, setting.mac_low.value.value, 16'd0})),
    ip: 32'(swap_bytes({setting.ipv4.value.value, 32'd0}))
  };

  gw_board_mac u_mac (
    .clk_i, .gmii_tx_clk_i, .gmii_tx_o, .gmii_rx_clk_i, .gmii_rx_i,
    .rst_i       (core_rst_q),
    .loopback_i  (loopback_q),
    .tx_valid_i  (mac_tx_valid),
    .tx_ready_o  (mac_tx_ready),
    .tx_beat_i   (mac_tx_beat),
    .rx_valid_o  (arrives),
    .rx_arrival_o(arrival),
    .link_o      (link),
    .rx_clock_o  (status.link.rx_clock.next)
  );

  gw_board_inspector u_inspector (
    .clk_i,
    .rst_i            (core_rst_q),
    .own_i            (own),
    .valid_i          (arrives),
    .arrival_i        (arrival),
    .phy_error_o      (events[CounterRxPhyErrors]),
    .bad_fcs_o        (events[CounterRxBadFcs]),
    .runt_o           (events[CounterRxRunts]),
    .good_o           (events[CounterRxFrames]),
    .asks_echo_o      (asks_echo),
    .armed_i          (setting.capture.armed.value),
    .ether_type_i     (setting.capture.ether_type.value),
    .captured_o       (status.capture.armed.hwclr),
    .captured_length_o(status.capture_status.length.next),
    .address_i        (access.address[10:0]),
    .data_o           (capture_data)
  );

  gw_board_generator u_generator (
    .clk_i,
    .rst_i      (core_rst_q),
    .write_i    (generator_write),
    .access_i   (access),
    .last_byte_i(setting.generator_frame.last_byte.value),
    .interval_i (setting.generator_interval.cycles.value),
    .into_core_i(setting.generator_frame.into_core.value),
    .wanted_i   (setting.generator_count.frames.value != '0),
    .starts_o   (events[CounterGenerated]),
    .valid_o    (generated_valid),
    .ready_i    (into_core ? core_takes_generated : link_takes_generated),
    .beat_o     (generated_beat),
    .into_core_o(into_core)
  );

  gw_board_port u_port (
    .clk_i,
    .rst_i             (core_rst_q),
    .own_i             (own),
    .mac_rx_valid_i    (arrives),
    .mac_rx_beat_i     (arrival.beat),
    .mac_rx_good_i     (events[CounterRxFrames]),
    .mac_rx_asks_echo_i(asks_echo),
    .mac_tx_valid_o    (mac_tx_valid),
    .mac_tx_ready_i    (mac_tx_ready),
    .mac_tx_beat_o     (mac_tx_beat),
    .core_rx_valid_o   (core_rx_valid),
    .core_rx_ready_i   (core_rx_ready),
    .core_rx_beat_o    (core_rx_beat),
    .core_tx_valid_i   (core_tx_valid),
    .core_tx_ready_o   (core_tx_ready),
    .core_tx_beat_i    (core_tx_beat),
    .generated_valid_i (generated_valid && !into_core),
    .generated_ready_o (link_takes_generated),
    .generated_beat_i  (generated_beat),
    .overflow_o        (events[CounterRxOverflows]),
    .too_long_o        (events[CounterTxTooLong]),
    .arp_o             (events[CounterArpReplies]),
    .ping_o            (events[CounterPingReplies])
  );

  gw_board_core #(.ClockMhz(ClockMhz)) u_core (
    .clk_i,
    .rst_i       (core_rst_q),
    .kind_o      (core_kind),
    .windows_o   (core_windows),
    .link_up_i   (link.up || loopback_q),
    .axil_i      (core_request),
    .axil_o      (core_response),
    .axi_o       (memory_request),
    .axi_i       (memory_response),
    .rx_valid_i  (core_rx_valid),
    .rx_ready_o  (core_rx_ready),
    .rx_beat_i   (core_rx_beat),
    .tx_valid_o  (core_tx_valid),
    .tx_ready_i  (core_tx_ready),
    .tx_beat_o   (core_tx_beat),
    .test_valid_i(generated_valid && into_core),
    .test_ready_o(core_takes_generated),
    .test_beat_i (generated_beat)
  );

  // What the host and the eye see

  assign events[CounterTxFrames] = mac_tx_valid && mac_tx_ready && mac_tx_beat.last;
  assign events[CounterToCore]   = core_rx_valid && core_rx_ready && core_rx_beat.last;
  assign events[CounterFromCore] = core_tx_valid && core_tx_ready && core_tx_beat.last;

  for (genvar i = 0; i < Counters; i++) begin : gen_counter
    logic [31:0] count_q;
    logic        counts_q;

    always_ff @(posedge clk_i) begin
      counts_q <= events[i] && !rst && (!core_rst_q || i == CounterBadRequests);
      count_q  <= rst ? '0 : count_q + 32'(counts_q);
    end

    assign status.counters[i].value.next = count_q;
  end

  assign status.build.core.next             = core_kind;
  assign status.build.log_memory.next       = 5'(LogMemoryBytes);
  assign status.build.core_mhz.next         = 8'(ClockMhz);
  assign status.board_name[0].letters.next  = Name[31:0];
  assign status.board_name[1].letters.next  = Name[63:32];
  assign status.link.up.next                = link.up;
  assign status.link.speed.next             = link.speed;
  assign status.link.full_duplex.next       = link.full_duplex;
  assign status.microseconds.value.next     = microseconds_q;
  assign status.generator_count.frames.we   = events[CounterGenerated];
  assign status.generator_count.frames.next = setting.generator_count.frames.value - 1'b1;

  gw_board_leds u_leds (
    .clk_i, .leds_o,
    .rst_i         (core_rst_q),
    .microseconds_i(microseconds_q),
    .link_i        (link),
    .traffic_i     (events[CounterRxFrames] || events[CounterTxFrames]),
    .fault_i       (|{events[CounterRxPhyErrors], events[CounterRxBadFcs],
                      events[CounterRxOverflows], events[CounterMemoryErrors],
                      events[CounterBadRequests]})
  );
endmodule
