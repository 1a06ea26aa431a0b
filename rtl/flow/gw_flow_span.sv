// Selects the bytes of one beat that lie in [from_i, to_i) of its frame. Combinational.
module gw_flow_span import gw_flow_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Bytes = DataW / 8
) (
  input  pos_t             index_i,
  input  pos_t             from_i,
  input  pos_t             to_i,
  output logic [Bytes-1:0] bytes_o
);
  function automatic logic [Bytes-1:0] bytes_before(pos_t place, pos_t index);
    if (index < place / pos_t'(Bytes)) return '1;
    if (index > place / pos_t'(Bytes)) return '0;
    return ~({Bytes{1'b1}} << (place % pos_t'(Bytes)));
  endfunction

  assign bytes_o = bytes_before(to_i, index_i) & ~bytes_before(from_i, index_i);
endmodule
