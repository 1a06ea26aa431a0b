// Stores frames in the frame buffer, and counts those that came from a port.
//
// One beat per cycle, with no gap between frames. Latency 1. Only the last beat of a frame may be
// partial. The excess of an oversize frame is discarded, and its length reads MaxFrame + 1.
module gw_flow_ingress import gw_flow_pkg::*; #(
  parameter  int unsigned DataW       = 64,
  parameter  int unsigned Ports       = 4,
  parameter  int unsigned BufferBytes = 16384,
  localparam int unsigned Bytes       = DataW / 8,
  localparam int unsigned AddrW       = $clog2(BufferBytes / Bytes)
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             valid_i,
  output logic             ready_o,
  input  logic [DataW-1:0] data_i,
  input  logic [Bytes-1:0] keep_i,
  input  logic             last_i,
  input  logic             error_i,
  input  origin_e          origin_i,
  input  port_t            port_i,
  // To the parser, which holds everything while advance_i is low.
  input  logic             advance_i,
  output logic [DataW-1:0] data_o,
  output beat_t            beat_o,
  // To the frame buffer. Its pointers have one bit more than an address.
  output logic             store_o,
  output logic [AddrW-1:0] store_address_o,
  input  logic [AddrW:0]   oldest_i,
  input  command_t         command_i,
  output count_t           count_o,
  output logic             entered_o
);
  localparam int unsigned PortW = $clog2(Ports);
  localparam pos_t LastIndex = pos_t'(MaxFrame / Bytes);

  logic [AddrW:0] base_q, pointer, used;
  pos_t index_q, length;
  logic overflowed_q, take;

  assign pointer   = base_q + (AddrW + 1)'(index_q);
  assign used      = pointer - oldest_i;
  assign ready_o   = advance_i && !used[AddrW] && !command_i.sweep && !command_i.read_counter;
  assign take      = valid_i && ready_o;
  assign entered_o = take && last_i;

  always_comb begin
    length = index_q * pos_t'(Bytes) + pos_t'(last_i ? $countones(keep_i) : Bytes);
    if (overflowed_q) length = pos_t'(MaxFrame + 1);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || entered_o) begin
      index_q      <= '0;
      overflowed_q <= 1'b0;
    end else if (take) begin
      if (index_q == LastIndex) overflowed_q <= 1'b1;
      else index_q <= index_q + 1'b1;
    end
  end

  // A last beat without bytes takes no room.
  always_ff @(posedge clk_i) begin
    if (rst_i) base_q <= '0;
    else if (entered_o) base_q <= pointer + (AddrW + 1)'(overflowed_q || keep_i != '0);
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      data_o          <= data_i;
      store_address_o <= pointer[AddrW-1:0];
    end
    if (advance_i) begin
      beat_o <= '{
        valid: take,
        last: last_i,
        error: error_i,
        origin: origin_i,
        port: port_i,
        index: index_q,
        length: length
      };
    end
    store_o <= take;
    if (rst_i) beat_o.valid <= 1'b0;
  end

  gw_flow_counters #(.Depth(Ports)) u_counters (
    .clk_i,
    .rst_i,
    .count_i      (entered_o && origin_i inside {OriginWire, OriginProbe}),
    .count_index_i(port_i[PortW-1:0]),
    .count_bytes_i(length),
    .read_i       (command_i.read_counter),
    .clear_i      (command_i.sweep),
    .index_i      (command_i.index[PortW-1:0]),
    .value_o      (count_o)
  );
endmodule
