// Remembers whose completion each of the notifier's stores is, and queues those that memory
// refused, for the engine to break their CQs. Latency 2, in order.
//
// The queue cannot fill as long as no step adds a completion while it holds any.
module gw_lost_completions
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumQps      = 16,
  parameter int unsigned NumCqs      = 16,
  parameter int unsigned Outstanding = 16
) (
  input  logic   clk_i,
  input  logic   rst_i,
  input  logic   stores_i,
  input  logic   is_completion_i,
  input  slot_t  slot_i,
  input  slot_t  cq_i,
  input  logic   stored_i,
  input  logic   stored_error_i,
  output logic   empty_o,
  output logic   order_valid_o,
  input  logic   order_done_i,
  output order_t order_o
);
  localparam int unsigned SlotW = $clog2(NumQps + 1);
  localparam int unsigned CqW   = $clog2(NumCqs);

  typedef struct packed {
    logic [SlotW-1:0] slot;
    logic [CqW-1:0]   cq;
  } owner_t;

  owner_t     owner, lost;
  logic       was_completion;
  logic [2:0] unused_handshakes;  // the store port admits no more, and answers later than this

  gw_stream_fifo #(.T(logic [$bits(owner_t):0]), .Depth(Outstanding)) u_stores (
    .clk_i,
    .rst_i,
    .in_valid_i (stores_i),
    .in_ready_o (unused_handshakes[0]),
    .in_data_i  ({is_completion_i, SlotW'(slot_i), CqW'(cq_i)}),
    .out_valid_o(unused_handshakes[1]),
    .out_ready_i(stored_i),
    .out_data_o ({was_completion, owner})
  );

  // Room for every store under way, and every notice that waits to become one.
  gw_slack_fifo #(.T(owner_t), .Depth(4 * Outstanding), .Slack(0)) u_lost (
    .clk_i,
    .rst_i,
    .room_o     (unused_handshakes[2]),
    .empty_o,
    .push_i     (stored_i && stored_error_i && was_completion),
    .in_data_i  (owner),
    .out_valid_o(order_valid_o),
    .out_ready_i(order_done_i),
    .out_data_o (lost)
  );

  assign order_o = '{kind: OrderLoseCompletion, slot: slot_t'(lost.slot), cq: slot_t'(lost.cq)};

  logic unused_fields;
  assign unused_fields = ^{slot_i, cq_i};
endmodule
