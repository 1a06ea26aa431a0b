// Turns what the timers have announced into the beats of a PFC frame, one frame at a time.
// The port's FIFO was empty when the frame was chosen, so the beats never wait.
module gw_switch_pauser import gw_flow_pkg::*, gw_switch_pkg::*; #(
  parameter int unsigned DataW = 64,
  parameter int unsigned Ports = 4
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  logic [31:0]                node_id_i,
  input  port_settings_t [Ports-1:0] port_settings_i,
  input  logic                       announce_i,
  input  logic [3:0]                 announce_port_i,
  input  logic                       announced_i,
  input  pause_t                     announcement_i,
  output logic [Ports-1:0]           announcing_o,  // from the choice to the last beat
  output logic                       beat_next_o,
  output slot_t                      slot_o,
  output logic [DataW-1:0]           data_o
);
  localparam int unsigned Beats = (8 * PauseFrameBytes + DataW - 1) / DataW;
  localparam logic [15:0] LocalMacPrefix = 16'h0201;

  logic [$clog2(Ports)-1:0] port_q;
  logic [2:0] index_q;
  logic active_q, sending_q, last;

  assign last         = index_q == 3'(Beats - 1);
  assign beat_next_o  = announced_i || (sending_q && !last);
  assign announcing_o = Ports'(active_q) << port_q;

  always_ff @(posedge clk_i) begin
    if (announce_i) port_q <= announce_port_i[$clog2(Ports)-1:0];
    active_q  <= (announce_i || (active_q && !(sending_q && last))) && !rst_i;
    sending_q <= beat_next_o && !rst_i;
    index_q   <= sending_q ? index_q + 1'b1 : '0;
  end

  pause_frame_t frame;
  logic [47:0] mac;
  logic [Beats*DataW-1:0] beats;

  assign mac = port_settings_i[port_q].mac;
  assign frame = '{
    dst: PauseMac,
    src: mac != '0 ? mac : {LocalMacPrefix, node_id_i},
    ether_type: TypeMacControl,
    opcode: PauseOpcode,
    pause: announcement_i
  };

  always_comb begin
    beats = '0;
    for (int unsigned i = 0; i < $bits(frame) / 8; i++) begin
      beats[8*i+:8] = frame[$bits(frame)-1-8*i-:8];
    end

    slot_o               = '0;
    slot_o.valid         = sending_q;
    slot_o.first         = index_q == '0;
    slot_o.last          = last;
    slot_o.queue.port    = 4'(port_q);
    slot_o.ticket.length = pos_t'(PauseFrameBytes);
  end

  assign data_o = beats[DataW*(32'(index_q)%Beats)+:DataW];
endmodule
