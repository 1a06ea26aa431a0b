// Knows how full the queues and the buffer are: whether a frame fits, what is ahead of it, and
// what a leaving frame leaves behind. The answers are combinational.
module gw_switch_backlog import gw_flow_pkg::pos_t, gw_switch_abi_pkg::*, gw_switch_pkg::*; #(
  parameter int unsigned Ports = 4,
  parameter int unsigned Room  = 480  // in cells
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  time_t                      now_ns_i,
  input  write_t                     write_i,
  input  link_settings_t [Ports-1:0] links_i,
  input  cells_t                     lossless_cells_i,
  output cells_t                     free_cells_o,

  // A frame that would join a queue.
  input  queue_t                     offer_queue_i,
  input  pos_t                       offer_size_i,
  input  cells_t                     offer_cells_i,
  input  logic                       offer_lossless_i,
  output logic                       within_limit_o,
  output logic                       has_cells_o,
  output bytes_t                     bytes_ahead_o,
  output bytes_t                     depth_o,
  output bytes_t                     peak_o,
  input  logic                       admit_i,

  // What is read from the buffer, or else a PFC frame, for this queue's port.
  input  queue_t                     queue_i,
  input  logic                       begun_i,
  input  descriptor_t                descriptor_i,
  input  logic                       sends_i,
  input  logic                       pauses_i,
  input  logic                       freed_i,
  input  logic                       freed_lossless_i,
  output bytes_t                     left_behind_o
);
  localparam int unsigned Queues = Ports * Priorities;
  localparam int unsigned PortW = $clog2(Ports);

  // ---- Bytes

  queue_settings_t settings;
  bytes_t size, lossy_bytes, unused_lossy_left;

  assign size = bytes_t'(offer_size_i);

  gw_switch_settings #(.Queues(Queues)) u_settings (
    .*,
    .queue_i   (offer_queue_i),
    .settings_o(settings)
  );

  gw_switch_balance #(.Queues(Queues)) u_depths (
    .*,
    .add_i       (admit_i),
    .add_queue_i (offer_queue_i),
    .added_i     (size),
    .before_add_o(depth_o),
    .take_i      (begun_i),
    .take_queue_i(queue_i),
    .taken_i     (bytes_t'(descriptor_i.size)),
    .after_take_o(left_behind_o)
  );

  gw_switch_balance #(.Queues(Queues)) u_lossy (
    .*,
    .add_i       (admit_i && !offer_lossless_i),
    .add_queue_i (offer_queue_i),
    .added_i     (size),
    .before_add_o(lossy_bytes),
    .take_i      (begun_i && !descriptor_i.lossless),
    .take_queue_i(queue_i),
    .taken_i     (bytes_t'(descriptor_i.size)),
    .after_take_o(unused_lossy_left)
  );

  assign within_limit_o = offer_lossless_i || lossy_bytes + size <= settings.limit_bytes;

  gw_switch_table #(.T(bytes_t), .Depth(Queues)) u_peaks (
    .clk_i,
    .write_i      ((admit_i && depth_o + size > peak_o) || write_i.sweep),
    .write_index_i(write_i.sweep ? queue_t'(write_i.index) : offer_queue_i),
    .value_i      (write_i.sweep ? '0 : depth_o + size),
    .index_i      (offer_queue_i),
    .value_o      (peak_o)
  );

  // ---- Cells. A port's lossy frames may take as many as they leave, so no port can take all.

  cells_t [Ports-1:0] port_cells;
  cells_t lossy_cells_q, taken, lossy_taken;
  logic [$bits(cells_t)+1:0] demand;
  logic lossy_freed;

  assign taken       = admit_i ? offer_cells_i : '0;
  assign lossy_taken = offer_lossless_i ? '0 : taken;
  assign lossy_freed = freed_i && !freed_lossless_i;
  assign demand = {2'b00, port_cells[offer_queue_i.port[PortW-1:0]]} + {2'b00, offer_cells_i}
      + {2'b00, lossy_cells_q} + {2'b00, lossless_cells_i};
  assign has_cells_o = offer_cells_i <= free_cells_o && (offer_lossless_i || 32'(demand) <= Room);

  always_ff @(posedge clk_i) begin
    free_cells_o  <= rst_i ? cells_t'(Room) : free_cells_o - taken + cells_t'(freed_i);
    lossy_cells_q <= rst_i ? '0 : lossy_cells_q + lossy_taken - cells_t'(lossy_freed);
  end

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    always_ff @(posedge clk_i) begin
      if (rst_i) port_cells[p] <= '0;
      else begin
        port_cells[p] <= port_cells[p] + (offer_queue_i.port == 4'(p) ? lossy_taken : '0)
            - cells_t'(lossy_freed && queue_i.port == 4'(p));
      end
    end
  end

  // ---- The rest of the frame that is on the wire, by the port's rate

  localparam int unsigned ElapsedW = 22;  // the longest frame at the lowest rate takes less
  localparam int unsigned RateFractionW = 16;

  typedef struct packed {
    prio_t prio;
    pos_t  length;
    time_t since_ns;
  } sending_t;

  sending_t sending, started;
  time_t elapsed;
  logic [ElapsedW+$bits(bytes_t)-1:0] scaled, sent;
  logic is_ahead;

  assign started = '{
    prio: queue_i.prio,
    length: sends_i && !write_i.sweep ? descriptor_i.ticket.length : '0,
    since_ns: now_ns_i
  };

  gw_switch_table #(.T(sending_t), .Depth(Ports)) u_sending (
    .clk_i,
    .write_i      (sends_i || pauses_i || write_i.sweep),
    .write_index_i(write_i.sweep ? queue_t'(write_i.index) : queue_t'(queue_i.port)),
    .value_i      (started),
    .index_i      (queue_t'(offer_queue_i.port)),
    .value_o      (sending)
  );

  assign elapsed = now_ns_i - sending.since_ns;
  assign scaled  = $bits(scaled)'(elapsed[ElapsedW-1:0])
      * $bits(scaled)'(links_i[offer_queue_i.port[PortW-1:0]].byte_rate);
  assign sent    = scaled >> RateFractionW;
  assign is_ahead = sending.prio == offer_queue_i.prio && elapsed >> ElapsedW == '0
      && sent < $bits(sent)'(sending.length);
  assign bytes_ahead_o = depth_o + (is_ahead ? bytes_t'(sending.length) - bytes_t'(sent) : '0);
endmodule
