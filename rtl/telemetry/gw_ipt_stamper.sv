// Writes this node's hop record into the gap that gw_ipt left, as a frame leaves by a port.
//
// It has no handshake and no latency, so it can sit at the pins. It measures in the cycle in which
// a frame's first beat is taken; a record starts after byte 64, and so in a later beat. An attached
// report gets the record of the frame before it.
module gw_ipt_stamper
  import gw_flow_pkg::*, gw_flow_wire_pkg::*, gw_ipt_pkg::*, gw_ipt_block_pkg::*;
#(
  parameter int unsigned DataW = 64
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             take_i,
  input  logic             last_i,
  input  logic [DataW-1:0] data_i,
  output logic [DataW-1:0] data_o,
  // These count with a frame's first beat.
  input  pos_t             record_at_i,
  input  logic             attached_i,
  input  ipt_hop_t         hop_i,
  input  logic [63:0]      now_ns_i,
  input  logic [16:0]      utilisation_i
);
  localparam int unsigned Lanes = DataW / 16;
  // All ones would mean "not available".
  localparam logic [31:0] MostLatency = 32'hffff_fffe;
  localparam logic [23:0] MostBytes = 24'hff_fffe;

  measurements_t measured_q;
  pos_t index_q, record_at_q;
  logic [63:0] latency_ns;

  assign latency_ns = now_ns_i - hop_i.ingress_ns;

  always_ff @(posedge clk_i) begin
    if (take_i && index_q == '0) begin
      record_at_q <= record_at_i;
      if (!attached_i) begin
        measured_q <= '{
          node: hop_i.node,
          ingress_port: word_t'(hop_i.ingress_port),
          egress_port: word_t'(hop_i.egress_port),
          latency_ns: latency_ns < 64'(MostLatency) ? latency_ns[31:0] : MostLatency,
          queue_id: 8'(hop_i.queue_id),
          queue_bytes: hop_i.bytes_ahead < 32'(MostBytes) ? hop_i.bytes_ahead[23:0] : MostBytes,
          ingress_ns: hop_i.ingress_ns,
          egress_ns: now_ns_i,
          utilisation: 32'(utilisation_i)
        };
      end
    end
    if (take_i) index_q <= last_i ? '0 : index_q + 1'b1;
    if (rst_i) index_q <= '0;
  end

  function automatic word_t complement_of(measurements_t measured);
    logic [31:0] sum = '0;
    for (int unsigned i = 0; i < $bits(measured) / 16; i++) sum += 32'(measured[16*i+:16]);
    return ~fold_sum(sum);
  endfunction

  word_t [Lanes-1:0] words;
  logic [DataW/8-1:0] in_record;
  logic has_record;

  assign has_record = index_q != '0 && record_at_q != '0;

  gw_flow_place #(.Lanes(Lanes), .Words(RecordWords)) u_place (
    .header_i({measured_q, 16'd0, complement_of(measured_q)}),
    .place_i (index_q * pos_t'(Lanes) - record_at_q / pos_t'(2)),
    .words_o (words)
  );

  gw_flow_span #(.DataW(DataW)) u_span (
    .index_i(index_q),
    .from_i (record_at_q),
    .to_i   (record_at_q + RecordBytes),
    .bytes_o(in_record)
  );

  always_comb begin
    data_o = data_i;
    if (has_record) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (in_record[2*lane]) data_o[16*lane+:16] = swap_bytes(words[lane]);
      end
    end
  end
endmodule
