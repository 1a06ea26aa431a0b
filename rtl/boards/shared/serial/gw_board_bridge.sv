// Carries out the requests that come by the serial port, in order, one word at a time.
// A request stops at the first word that fails. docs/board-registers.md has the format.
module gw_board_bridge import gw_board_abi_pkg::*, gw_board_pkg::*; #(
  parameter int unsigned BitCycles = 50
) (
  input  logic    clk_i,
  input  logic    rst_i,
  input  logic    uart_rx_i,
  output logic    uart_tx_o,
  output logic    start_o,
  output access_t access_o,
  input  reply_t  reply_i,
  output logic    bad_request_o
);
  localparam int unsigned BacklogBytes = 2048;

  typedef enum logic [2:0] {Idle, Fetch, Start, Await, SendWord, SendTag, SendResult} state_e;

  state_e         state_q;
  serial_header_t header;
  serial_result_e result_q;
  logic [23:0]    address_q;
  logic [15:0]    done_q;
  logic [31:0]    word, read_q;
  logic [1:0]     lane_q;
  logic [7:0]     rx_byte, queued_byte, reply_byte, tx_byte;
  logic           rx_valid, queued_valid, queued_ready, reply_ready, tx_valid, tx_ready;
  logic           requested, intact, reads, is_first, is_last, unused_room;

  assign reads         = header.opcode == 8'(SerialOpcodeRead);
  assign is_first      = done_q == '0;
  assign is_last       = done_q + 1'b1 == header.words;
  assign start_o       = state_q == Start;
  assign bad_request_o = state_q == Idle && requested && !intact;

  always_comb begin
    case (state_q)
      SendWord: reply_byte = read_q[8*lane_q+:8];
      SendTag:  reply_byte = header.tag;
      default:  reply_byte = 8'(result_q);
    endcase
  end

  assign access_o = '{
    write: !reads,
    address: address_q,
    data: word,
    keep: (is_first ? header.first_keep : '1) & (is_last ? header.last_keep : '1)
  };

  always_ff @(posedge clk_i) begin
    case (state_q)
      Idle: begin
        address_q        <= header.address;
        {done_q, lane_q} <= '0;
        result_q         <= SerialResultBadRequest;
        if (requested) state_q <= intact ? Fetch : SendTag;
      end
      Fetch: state_q <= done_q == header.words ? SendTag : Start;
      Start: state_q <= Await;
      Await: if (reply_i.valid) begin
        result_q  <= reply_i.result;
        read_q    <= reply_i.data;
        done_q    <= done_q + 1'b1;
        address_q <= reads ? address_q - 24'd4 : address_q + 24'd4;
        state_q   <= reply_i.result != SerialResultOk ? SendTag : reads ? SendWord : Fetch;
      end
      SendWord: if (reply_ready) begin
        lane_q <= lane_q + 1'b1;
        if (lane_q == '1) state_q <= Fetch;
      end
      SendTag: if (reply_ready) state_q <= SendResult;
      default: if (reply_ready) state_q <= Idle;
    endcase
    if (rst_i) state_q <= Idle;
  end

  gw_board_uart #(.BitCycles(BitCycles)) u_uart (
    .clk_i, .rst_i,
    .rx_i      (uart_rx_i),
    .tx_o      (uart_tx_o),
    .rx_valid_o(rx_valid),
    .rx_byte_o (rx_byte),
    .tx_valid_i(tx_valid),
    .tx_ready_o(tx_ready),
    .tx_byte_i (tx_byte)
  );

  // A byte that finds no room is lost, which its request's CRC shows.
  gw_stream_fifo #(.T(logic [7:0]), .Depth(BacklogBytes)) u_backlog (
    .clk_i, .rst_i,
    .in_valid_i (rx_valid),
    .in_ready_o (unused_room),
    .in_data_i  (rx_byte),
    .out_valid_o(queued_valid),
    .out_ready_i(queued_ready),
    .out_data_o (queued_byte)
  );

  gw_board_request_reader u_reader (
    .clk_i, .rst_i,
    .byte_valid_i(queued_valid),
    .byte_ready_o(queued_ready),
    .byte_i      (queued_byte),
    .valid_o     (requested),
    .intact_o    (intact),
    .header_o    (header),
    .done_i      (state_q == SendResult && reply_ready),
    .index_i     (header.opcode == 8'(SerialOpcodeWrite) ? done_q[6:0] : '0),
    .word_o      (word)
  );

  gw_board_reply_writer u_writer (
    .clk_i, .rst_i,
    .in_valid_i (state_q inside {SendWord, SendTag, SendResult}),
    .in_ready_o (reply_ready),
    .in_byte_i  (reply_byte),
    .in_last_i  (state_q == SendResult),
    .out_valid_o(tx_valid),
    .out_ready_i(tx_ready),
    .out_byte_o (tx_byte)
  );
endmodule
