// Samples a gw_switch's commit trace and time, and the cycles in which frames end at its receive
// pins. Give `probe` to a Probe agent; trace.py reads the word.
module gw_tb_switch_probe #(
  parameter int Ports = 4
) (
  input logic                  clk_i,
  input logic                  rst_i,
  input logic [63:0]           now_ns_i,
  input gw_switch_pkg::trace_t trace_i,
  input logic [Ports-1:0]      rx_ends_i  // tvalid & tready & tlast
);
  localparam int Steps = 12;

  logic [Steps-1:0]      taken;
  logic [Steps-1:0][7:0] queues;
  logic [15:0]           up_q;

  assign taken = {
    trace_i.report.valid, trace_i.configure.valid, trace_i.released, trace_i.receive.valid,
    trace_i.watchdog.valid, trace_i.pause.valid, trace_i.discard.valid, trace_i.dequeue.valid,
    trace_i.stored.valid, trace_i.enqueue.valid, trace_i.forward, trace_i.finish
  };
  assign queues = {
    8'(trace_i.report.queue), 8'(trace_i.configure.queue), 8'b0, 8'(trace_i.receive.queue),
    8'(trace_i.watchdog.queue), 8'(trace_i.pause.queue), 8'(trace_i.discard.queue),
    8'(trace_i.dequeue.queue), 8'(trace_i.stored.queue), 8'(trace_i.enqueue.queue), 16'b0
  };

  always_ff @(posedge clk_i) up_q <= rst_i ? '0 : trace_i.up;

  gw_tb_probe #(8 * Steps + 144) probe (
    .clk_i, .rst_i,
    .valid(taken != '0 || trace_i.departs != '0 || rx_ends_i != '0 || trace_i.up != up_q),
    .word({queues, 8'(trace_i.is_report), 8'(trace_i.no_buffer), trace_i.up, 16'(rx_ends_i),
           trace_i.departs, 16'(taken), now_ns_i})
  );
endmodule
