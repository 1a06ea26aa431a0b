// A ring of frames, written a beat at a time and read as one beat from any even place.
//
// A frame is written at the base. With its last beat the writer says how many bytes to keep, or
// lets the next frame overwrite it. All before oldest_i is free. Reads have latency 1, and data_o
// holds between them.
module gw_ipt_store import gw_flow_pkg::*, gw_ipt_pkg::*, gw_ipt_plan_pkg::*; #(
  parameter int unsigned DataW       = 64,
  parameter int unsigned BufferBytes = 16384
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  pos_t             index_i,
  input  logic [DataW-1:0] data_i,
  input  store_write_t     write_i,
  output store_state_t     state_o,
  input  ipt_pointer_t     oldest_i,
  input  logic             read_i,
  input  ipt_pointer_t     read_base_i,
  input  logic [15:0]      read_place_i,  // in bytes from that base; wraps before it
  output logic [DataW-1:0] data_o
);
  localparam int unsigned Bytes = DataW / 8;
  localparam int unsigned AddrW = $clog2(BufferBytes / Bytes);
  localparam int unsigned ByteAddrW = $clog2(BufferBytes);

  ipt_pointer_t base_q, pointer, used;
  logic [ByteAddrW-1:0] read_address;

  assign pointer      = base_q + index_i;
  assign used         = pointer - oldest_i;
  assign state_o      = '{has_room: used < ipt_pointer_t'(2 ** AddrW), base: base_q};
  assign read_address = ByteAddrW'(32'(read_base_i) * Bytes + 32'(read_place_i));

  always_ff @(posedge clk_i) begin
    if (rst_i) base_q <= '0;
    else if (write_i.commit) base_q <= base_q + beats_of(write_i.kept_bytes, Bytes);
  end

  gw_flow_buffer #(.DataW(DataW), .Bytes(BufferBytes)) u_buffer (
    .clk_i, .read_i, .data_o,
    .store_i        (write_i.write),
    .store_address_i(pointer[AddrW-1:0]),
    .store_data_i   (data_i),
    .read_address_i (read_address[ByteAddrW-1:1])
  );
endmodule
