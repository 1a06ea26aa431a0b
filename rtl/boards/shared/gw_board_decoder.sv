// Sends each access of the bridge to its window, and brings back the reply.
module gw_board_decoder import gw_board_abi_pkg::*, gw_board_pkg::*; #(
  parameter int unsigned LogMemoryBytes = 16
) (
  input  logic           clk_i,
  input  logic           rst_i,
  input  logic           core_rst_i,
  input  logic           start_i,
  input  access_t        access_i,
  output reply_t         reply_o,

  input  logic [7:0]     core_windows_i,  // which blocks of 64 KiB the core has
  output axil_request_t  core_o,
  input  axil_response_t core_i,
  output axil_request_t  registers_o,
  input  axil_response_t registers_i,
  output logic           memory_start_o,
  input  logic [31:0]    memory_data_i,
  output logic           generator_write_o,
  input  logic [31:0]    capture_data_i
);
  localparam int unsigned RegisterW = 16, FrameW = 11;

  function automatic logic is_in(logic [23:0] address, window_e window, int unsigned width);
    return address >> width == 24'(window) >> width;
  endfunction

  logic   for_core, for_registers, for_memory, for_generator, for_capture, replies_q;
  reply_t core_reply, register_reply;

  assign for_core = access_i.address < 24'(WindowBoard) && core_windows_i[access_i.address[18:16]]
      && !core_rst_i;
  assign for_registers = is_in(access_i.address, WindowBoard, RegisterW);
  assign for_memory    = is_in(access_i.address, WindowMemory, LogMemoryBytes);
  assign for_generator = is_in(access_i.address, WindowGenerator, FrameW) && access_i.write;
  assign for_capture   = is_in(access_i.address, WindowCapture, FrameW) && !access_i.write;

  assign memory_start_o    = start_i && for_memory;
  assign generator_write_o = start_i && for_generator;

  always_ff @(posedge clk_i) replies_q <= start_i && !for_core && !for_registers;

  always_comb begin
    reply_o = for_registers ? register_reply : core_reply;
    if (replies_q) begin
      reply_o = '{
        valid: 1'b1,
        result: for_memory || for_generator || for_capture ? SerialResultOk
            : SerialResultBadAddress,
        data: for_memory ? memory_data_i : capture_data_i
      };
    end
  end

  gw_board_axil u_core (
    .clk_i, .access_i,
    .rst_i  (core_rst_i),
    .start_i(start_i && for_core),
    .reply_o(core_reply),
    .axil_o (core_o),
    .axil_i (core_i)
  );

  gw_board_axil u_registers (
    .clk_i, .rst_i, .access_i,
    .start_i(start_i && for_registers),
    .reply_o(register_reply),
    .axil_o (registers_o),
    .axil_i (registers_i)
  );
endmodule
