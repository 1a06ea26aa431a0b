// One port's way out: a short FIFO, and the hop record, which is written at the pins.
// A frame whose trace has ended takes the same way, and turns off to the reporter at its end.
module gw_switch_transmitter import gw_flow_pkg::*, gw_ipt_pkg::*, gw_switch_pkg::*; #(
  parameter  int unsigned DataW = 64,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  time_t            now_ns_i,
  input  logic [31:0]      node_id_i,
  input  logic [39:0]      byte_time_i,
  input  port_t            port_i,

  input  slot_t            slot_i,  // the scheduler has made sure of its room
  input  logic [DataW-1:0] data_i,
  output logic             taken_o,
  output logic             departs_o,

  output logic             tx_valid_o,
  input  logic             tx_ready_i,
  output logic             report_valid_o,
  input  logic             report_ready_i,
  output logic [DataW-1:0] data_o,
  output logic [Bytes-1:0] keep_o,
  output logic             last_o,
  output user_t            user_o,
  output pos_t             length_o
);
  slot_t slot;
  ticket_t ticket, ticket_q;
  logic [DataW-1:0] data;
  logic valid, unused_room;

  gw_stream_fifo #(.T(logic [$bits(slot_t)+DataW-1:0]), .Depth(PortBeats)) u_fifo (
    .clk_i,
    .rst_i,
    .in_valid_i (slot_i.valid && port_t'(slot_i.queue.port) == port_i),
    .in_ready_o (unused_room),
    .in_data_i  ({slot_i, data_i}),
    .out_valid_o(valid),
    .out_ready_i(taken_o),
    .out_data_o ({slot, data})
  );

  assign ticket = slot.first ? slot.ticket : ticket_q;

  always_ff @(posedge clk_i) begin
    if (taken_o && slot.first) ticket_q <= slot.ticket;
  end

  logic [$clog2(Bytes)-1:0] missing;  // of the last beat's bytes

  assign missing        = -ticket.length[$clog2(Bytes)-1:0];
  assign tx_valid_o     = valid && !ticket.is_report;
  assign report_valid_o = valid && ticket.is_report;
  assign taken_o        = (tx_valid_o && tx_ready_i) || (report_valid_o && report_ready_i);
  assign departs_o      = taken_o && slot.first && !ticket.attached;
  assign keep_o         = slot.last ? {Bytes{1'b1}} >> missing : '1;
  assign last_o         = slot.last;
  assign user_o         = ticket.user;
  assign length_o       = ticket.length;

  ipt_hop_t hop;
  logic [16:0] utilisation;

  assign hop = '{
    node: node_id_i,
    ingress_port: port_t'(slot.ticket.user.ingress_port),
    egress_port: port_i,
    queue_id: slot.queue.prio,
    bytes_ahead: 32'(slot.ticket.bytes_ahead),
    ingress_ns: slot.ticket.ingress_ns
  };

  gw_ipt_utilisation u_utilisation (
    .clk_i,
    .rst_i,
    .now_ns_i,
    .byte_time_i,
    .start_i      (departs_o && !slot.ticket.is_report),
    .length_i     (slot.ticket.length),
    .utilisation_o(utilisation)
  );

  gw_ipt_stamper #(.DataW(DataW)) u_stamper (
    .clk_i,
    .rst_i,
    .now_ns_i,
    .take_i       (taken_o),
    .last_i       (slot.last),
    .data_i       (data),
    .data_o,
    .record_at_i  (slot.ticket.record_at),
    .attached_i   (slot.ticket.attached),
    .hop_i        (hop),
    .utilisation_i(utilisation)
  );
endmodule
