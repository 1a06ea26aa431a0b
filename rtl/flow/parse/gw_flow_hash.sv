// The low 16 bits of the flow hash: Ethernet's CRC-32 of addresses, protocol and ports.
// Combinational.
module gw_flow_hash import gw_flow_pkg::*, gw_flow_wire_pkg::*; (
  input  parsed_t parsed_i,
  output word_t   hash_o
);
  localparam logic [31:0] Polynomial = 32'hedb8_8320;

  typedef struct packed {
    logic [127:0] src;
    logic [127:0] dst;
    logic [7:0]   protocol;
    logic [31:0]  ports;
  } flow_t;
  localparam int unsigned FlowW = $bits(flow_t);

  function automatic logic [31:0] shifted(logic [31:0] crc);
    return (crc >> 1) ^ (crc[0] ? Polynomial : '0);
  endfunction

  // The CRC is linear, so each of its bits is the parity of fixed bits of the message. Bytes are
  // sent from the top of flow_t, each with its lowest bit first.
  function automatic flow_t taps_of(logic [4:0] crc_bit);
    logic [31:0] effect = Polynomial;
    flow_t taps = '0;
    for (int unsigned bits_after = 0; bits_after < FlowW; bits_after++) begin
      taps[bits_after^7] = effect[crc_bit];
      effect = shifted(effect);
    end
    return taps;
  endfunction

  function automatic logic [31:0] crc_of_zeros();
    logic [31:0] crc = '1;
    for (int unsigned i = 0; i < FlowW; i++) crc = shifted(crc);
    return ~crc;
  endfunction

  localparam logic [31:0] CrcOfZeros = crc_of_zeros();

  layer_t layer;
  flow_t  flow;
  logic has_ip, has_ports;

  assign layer         = parsed_i.layer;
  assign has_ip        = layer.ipv4 || layer.ipv6;
  assign has_ports     = (layer.tcp || layer.udp) && !parsed_i.is_fragment;
  assign flow.src      = has_ip ? layer.ip_src : 128'(layer.link.src);
  assign flow.dst      = has_ip ? layer.ip_dst : 128'(layer.link.dst);
  assign flow.protocol = has_ip ? layer.protocol : '0;
  assign flow.ports    = has_ports ? {layer.port_src, layer.port_dst} : '0;

  for (genvar b = 0; b < $bits(hash_o); b++) begin : gen_bit
    localparam flow_t Taps = taps_of(b);
    assign hash_o[b] = ^(flow & Taps) ^ CrcOfZeros[b];
  end
endmodule
