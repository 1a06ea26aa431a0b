// Turns ARP and ping requests into their answers. Every frame must be longer than the header.
module gw_board_echo import gw_board_echo_pkg::*, gw_board_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  station_t own_i,
  input  logic     in_valid_i,
  output logic     in_ready_o,
  input  beat_t    in_beat_i,
  output logic     out_valid_o,
  input  logic     out_ready_i,
  output beat_t    out_beat_o,
  output logic     arp_o,  // a pulse for each answer
  output logic     ping_o
);
  typedef enum logic [1:0] {Collect, Edit, SendHeader, SendRest} state_e;

  state_e                       state_q;
  logic [2:0]                   beats_q;
  logic [HeaderBeats-1:0][63:0] header_q;
  logic                         is_arp, shifts;
  arp_t                         as_arp;

  assign as_arp = arp_t'(header_q);
  assign is_arp = as_arp.ethernet.ether_type == TypeArp;
  assign arp_o  = state_q == Edit && is_arp;
  assign ping_o = state_q == Edit && !is_arp;
  assign shifts = (state_q == Collect && in_valid_i) || (state_q == SendHeader && out_ready_i);

  assign in_ready_o  = state_q == Collect || (state_q == SendRest && out_ready_i);
  assign out_valid_o = state_q == SendHeader || (state_q == SendRest && in_valid_i);
  assign out_beat_o  = state_q == SendRest ? in_beat_i
      : '{last: 1'b0, top_lane: '1, data: swap_bytes(header_q[HeaderBeats-1])};

  always_ff @(posedge clk_i) begin
    if (shifts) begin
      header_q <= {header_q[HeaderBeats-2:0], swap_bytes(in_beat_i.data)};
      beats_q  <= beats_q + 1'b1;
      if (beats_q == 3'(HeaderBeats - 1)) begin
        beats_q <= '0;
        state_q <= state_q == Collect ? Edit : SendRest;
      end
    end
    if (state_q == Edit) begin
      header_q <= is_arp ? arp_answer(as_arp, own_i) : ping_answer(ping_t'(header_q), own_i);
      state_q  <= SendHeader;
    end
    if (state_q == SendRest && in_valid_i && out_ready_i && in_beat_i.last) state_q <= Collect;
    if (rst_i) {state_q, beats_q} <= {Collect, 3'd0};
  end
endmodule
