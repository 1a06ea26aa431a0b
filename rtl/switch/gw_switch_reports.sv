// Collects the traces that have ended at the ports, and makes reports of them.
//
// A port's beats come with gaps, so a report is offered to the switch's input, which it would
// hold, only once it is whole or has filled the FIFO.
module gw_switch_reports import gw_flow_pkg::*, gw_ipt_pkg::*, gw_switch_pkg::*; #(
  parameter  int unsigned DataW = 64,
  parameter  int unsigned Ports = 4,
  localparam int unsigned Bytes = DataW / 8
) (
  input  logic                        clk_i,
  input  logic                        rst_i,
  input  ipt_route_t                  route_i,
  input  logic [31:0]                 node_id_i,

  input  logic [Ports-1:0]            in_valid_i,
  output logic [Ports-1:0]            in_ready_o,
  input  logic [Ports-1:0][DataW-1:0] data_i,
  input  logic [Ports-1:0][Bytes-1:0] keep_i,
  input  logic [Ports-1:0]            last_i,
  input  pos_t [Ports-1:0]            length_i,

  output logic                        out_valid_o,
  input  logic                        out_ready_i,
  output logic [DataW-1:0]            data_o,
  output logic [Bytes-1:0]            keep_o,
  output logic                        last_o,
  output port_t                       port_o,  // where the trace ended

  output event_t                      report_o,
  output logic                        busy_o
);
  localparam int unsigned Depth = 1024 / Bytes;

  logic [$clog2(Ports)-1:0] port;
  logic probe_valid, probe_ready, probe_last, probe_ends;

  gw_flow_merge #(.N(Ports)) u_merge (
    .clk_i,
    .rst_i,
    .open_i     ('1),
    .in_valid_i,
    .in_ready_o,
    .in_last_i  (last_i),
    .out_valid_o(probe_valid),
    .out_ready_i(probe_ready),
    .out_last_o (probe_last),
    .index_o    (port)
  );

  assign probe_ends = probe_valid && probe_ready && probe_last;
  assign report_o   = '{valid: probe_ends, queue: '{port: 4'(port), prio: '0}};

  typedef struct packed {
    logic [DataW-1:0] data;
    logic [Bytes-1:0] keep;
    logic             last;
    port_t            port;
  } report_beat_t;

  report_beat_t built;
  logic is_built, has_room, has_beat, is_offered, has_begun_q;

  gw_ipt_reporter #(.DataW(DataW), .UserT(port_t)) u_reporter (
    .clk_i,
    .rst_i,
    .route_i,
    .node_i        (node_id_i),
    .probe_valid_i (probe_valid),
    .probe_ready_o (probe_ready),
    .probe_data_i  (data_i[port]),
    .probe_keep_i  (keep_i[port]),
    .probe_last_i  (probe_last),
    .probe_length_i(length_i[port]),
    .probe_user_i  (port_t'(port)),
    .report_valid_o(is_built),
    .report_ready_i(has_room),
    .report_data_o (built.data),
    .report_keep_o (built.keep),
    .report_last_o (built.last),
    .report_user_o (built.port)
  );

  gw_stream_fifo #(.T(report_beat_t), .Depth(Depth)) u_fifo (
    .clk_i,
    .rst_i,
    .in_valid_i (is_built),
    .in_ready_o (has_room),
    .in_data_i  (built),
    .out_valid_o(has_beat),
    .out_ready_i(out_ready_i && is_offered),
    .out_data_o ({data_o, keep_o, last_o, port_o})
  );

  logic [$clog2(Depth):0] whole, pending;
  logic taken;

  assign is_offered  = whole != '0 || !has_room || has_begun_q;
  assign out_valid_o = has_beat && is_offered;
  assign taken       = out_valid_o && out_ready_i;
  assign busy_o      = pending != '0;

  always_ff @(posedge clk_i) begin
    if (rst_i) has_begun_q <= 1'b0;
    else if (taken) has_begun_q <= !last_o;
  end

  gw_pending_counter #(.Max(Depth)) u_whole (
    .clk_i,
    .rst_i,
    .start_i (is_built && has_room && built.last),
    .finish_i(taken && last_o),
    .count_o (whole)
  );

  gw_pending_counter #(.Max(Depth)) u_pending (
    .clk_i,
    .rst_i,
    .start_i (probe_ends),
    .finish_i(taken && last_o),
    .count_o (pending)
  );
endmodule
