// Takes whole frames from the ports in turn, stores them in the frame buffer, and counts them.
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
  input  logic                        clk_i,
  input  logic                        rst_i,
  input  logic [Ports-1:0][DataW-1:0] tdata_i,
  input  logic [Ports-1:0][Bytes-1:0] tkeep_i,
  input  logic [Ports-1:0]            tlast_i,
  input  logic [Ports-1:0]            tuser_i,
  input  logic [Ports-1:0]            tvalid_i,
  output logic [Ports-1:0]            tready_o,
  // To the parser, which holds everything while advance_i is low.
  input  logic                        advance_i,
  output logic [DataW-1:0]            data_o,
  output beat_t                       beat_o,
  // To the frame buffer. Its pointers have one bit more than an address.
  output logic                        store_o,
  output logic [AddrW-1:0]            store_address_o,
  input  logic [AddrW:0]              oldest_i,
  input  command_t                    command_i,
  output count_t                      count_o,
  output logic                        entered_o
);
  localparam int unsigned PortW = $clog2(Ports);
  localparam pos_t LastIndex = pos_t'(MaxFrame / Bytes);

  logic [Ports-1:0] eligible_q;  // one port in mid-frame, all of them between frames
  logic [Ports-1:0] grant;
  logic [PortW-1:0] port;
  logic [AddrW:0] base_q, pointer, used;
  pos_t index_q, length;
  logic overflowed_q;
  logic offered, ready, take, last;

  gw_rr_arbiter #(.N(Ports)) u_arbiter (
    .clk_i,
    .rst_i,
    .req_i  (tvalid_i & eligible_q),
    .ready_i(entered_o),
    .valid_o(offered),
    .grant_o(grant),
    .index_o(port)
  );

  assign pointer   = base_q + (AddrW + 1)'(index_q);
  assign used      = pointer - oldest_i;
  assign ready     = advance_i && !used[AddrW] && !command_i.sweep && !command_i.read_counter;
  assign tready_o  = ready ? grant : '0;
  assign take      = offered && ready;
  assign last      = tlast_i[port];
  assign entered_o = take && last;

  always_comb begin
    length = index_q * pos_t'(Bytes) + pos_t'(last ? $countones(tkeep_i[port]) : Bytes);
    if (overflowed_q) length = pos_t'(MaxFrame + 1);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || entered_o) begin
      eligible_q   <= '1;
      index_q      <= '0;
      overflowed_q <= 1'b0;
    end else if (take) begin
      eligible_q <= grant;
      if (index_q == LastIndex) overflowed_q <= 1'b1;
      else index_q <= index_q + 1'b1;
    end
  end

  // A last beat without bytes takes no room.
  always_ff @(posedge clk_i) begin
    if (rst_i) base_q <= '0;
    else if (entered_o) base_q <= pointer + (AddrW + 1)'(overflowed_q || tkeep_i[port] != '0);
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      data_o          <= tdata_i[port];
      store_address_o <= pointer[AddrW-1:0];
    end
    if (advance_i) begin
      beat_o <= '{
        valid: take,
        last: last,
        error: tuser_i[port],
        port: port_t'(port),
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
    .count_i      (entered_o),
    .count_index_i(port),
    .count_bytes_i(length),
    .read_i       (command_i.read_counter),
    .clear_i      (command_i.sweep),
    .index_i      (command_i.index[PortW-1:0]),
    .value_o      (count_o)
  );
endmodule
