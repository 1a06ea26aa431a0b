// Counts the bytes that each lossless priority of each port has in the switch, and says which of
// them want their peer to pause. One arrival and one release per cycle.
module gw_switch_ledger import gw_switch_abi_pkg::*, gw_switch_pkg::*; #(
  parameter int unsigned Queues = 32
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  write_t            write_i,
  input  arrival_t          arrival_i,
  output logic              has_headroom_o,
  input  logic              hold_i,
  input  logic              release_i,
  input  claim_t            released_i,
  output logic [Queues-1:0] wants_pause_o
);
  localparam int unsigned QueueW = $clog2(Queues);

  // New thresholds are applied by a release of nothing. No other comes so soon after a command.
  logic rechecks_q;
  queue_t released_queue;

  always_ff @(posedge clk_i) rechecks_q <= write_i.queue && !write_i.sweep;

  assign released_queue = rechecks_q ? queue_t'(write_i.index) : released_i.queue;

  queue_settings_t arriving, leaving;
  bytes_t held, left;
  logic [$bits(bytes_t):0] with_arrival;

  gw_switch_settings #(.Queues(Queues)) u_arriving (
    .*,
    .queue_i   (arrival_i.queue),
    .settings_o(arriving)
  );

  gw_switch_settings #(.Queues(Queues)) u_leaving (
    .*,
    .queue_i   (released_queue),
    .settings_o(leaving)
  );

  gw_switch_balance #(.Queues(Queues)) u_held (
    .*,
    .add_i       (hold_i),
    .add_queue_i (arrival_i.queue),
    .added_i     (bytes_t'(arrival_i.length)),
    .before_add_o(held),
    .take_i      (release_i),
    .take_queue_i(released_queue),
    .taken_i     (rechecks_q ? '0 : bytes_t'(released_i.length)),
    .after_take_o(left)
  );

  assign with_arrival   = {1'b0, held} + {1'b0, bytes_t'(arrival_i.length)};
  assign has_headroom_o = with_arrival <= {1'b0, arriving.ceiling_bytes};

  always_ff @(posedge clk_i) begin
    if (hold_i && with_arrival > {1'b0, arriving.xoff_bytes}) begin
      wants_pause_o[arrival_i.queue[QueueW-1:0]] <= 1'b1;
    end
    if (release_i || rechecks_q) begin
      if (!leaving.pfc || left <= leaving.xon_bytes) begin
        wants_pause_o[released_queue[QueueW-1:0]] <= 1'b0;
      end else if (left > leaving.xoff_bytes) begin
        wants_pause_o[released_queue[QueueW-1:0]] <= 1'b1;
      end
    end
    if (rst_i) wants_pause_o <= '0;
  end
endmodule
