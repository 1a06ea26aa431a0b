// The memory that all queues share: each queue is a chain of cells, and a frame starts a new cell.
//
// One beat in and one beat out per cycle. Frames come in one after the other, and may be read once
// they are whole; reads of different queues may alternate. A read has latency 1. Every queue ends
// in an empty cell, so a cell's link is known as soon as it is begun, and an empty queue is no
// special case.
module gw_switch_buffer import gw_switch_pkg::*; #(
  parameter int unsigned DataW  = 64,
  parameter int unsigned Queues = 32,
  parameter int unsigned Cells  = 512
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  write_t            write_i,

  output logic              may_store_o,
  input  logic              store_i,
  input  queue_t            store_queue_i,
  input  logic              store_first_i,
  input  logic              store_last_i,
  input  logic [DataW-1:0]  store_data_i,
  input  descriptor_t       store_descriptor_i,

  output logic [Queues-1:0] readable_o,  // a whole frame waits, and has not been begun
  output logic [Queues-1:0] occupied_o,  // or one is coming in

  input  logic              read_i,
  input  queue_t            read_queue_i,
  input  logic              read_first_i,
  output logic [DataW-1:0]  data_o,
  output logic              last_o,
  output descriptor_t       descriptor_o,
  output logic              freed_o      // that beat was the last of its cell
);
  localparam int unsigned QueueW = $clog2(Queues);
  localparam int unsigned CellW = $clog2(Cells);
  localparam int unsigned OffsetW = $clog2(CellBytes * 8 / DataW);

  typedef logic [CellW-1:0] cell_t;

  typedef struct packed {
    cell_t              number;
    logic [OffsetW-1:0] offset;
  } place_t;

  // ---- In

  place_t store_place, stored_q;  // the offset of the next beat, in the cell of the last one
  cell_t tail, spare;
  queue_t storing_queue_q;
  logic has_spare, begins_cell, storing_q;

  assign begins_cell = stored_q.offset == '0;
  assign may_store_o = has_spare || !begins_cell;
  assign store_place = '{number: begins_cell ? tail : stored_q.number, offset: stored_q.offset};

  always_ff @(posedge clk_i) begin
    if (store_i) begin
      stored_q.number <= store_place.number;
      stored_q.offset <= store_last_i ? '0 : stored_q.offset + 1'b1;
      storing_q       <= !store_last_i;
      storing_queue_q <= store_queue_i;
    end
    if (rst_i) {storing_q, stored_q.offset} <= '0;
  end

  gw_switch_table #(.T(cell_t), .Depth(Queues)) u_tails (
    .clk_i,
    .write_i      ((store_i && begins_cell) || write_i.sweep),
    .write_index_i(write_i.sweep ? queue_t'(write_i.index) : store_queue_i),
    .value_i      (write_i.sweep ? cell_t'(write_i.index[QueueW-1:0]) : spare),
    .index_i      (store_queue_i),
    .value_o      (tail)
  );

  // ---- Out

  place_t head, read_place, read_place_q, next_place, first_place;
  cell_t link;
  queue_t read_queue_q;
  logic read_q;

  assign freed_o     = read_q && (last_o || read_place_q.offset == '1);
  assign next_place  = freed_o ? {link, OffsetW'(0)} : read_place_q + 1'b1;
  assign read_place  = read_q && read_queue_q == read_queue_i ? next_place : head;
  assign first_place = '{number: cell_t'(write_i.index[QueueW-1:0]), offset: '0};

  always_ff @(posedge clk_i) begin
    read_q       <= read_i && !rst_i;
    read_queue_q <= read_queue_i;
    read_place_q <= read_place;
  end

  gw_switch_table #(.T(place_t), .Depth(Queues)) u_heads (
    .clk_i,
    .write_i      (read_q || write_i.sweep),
    .write_index_i(write_i.sweep ? queue_t'(write_i.index) : read_queue_q),
    .value_i      (write_i.sweep ? first_place : next_place),
    .index_i      (read_queue_i),
    .value_o      (head)
  );

  // ---- The cells

  gw_switch_pool #(.Size(Cells), .First(Queues)) u_free (
    .clk_i,
    .rst_i,
    .valid_o (has_spare),
    .number_o(spare),
    .take_i  (store_i && begins_cell),
    .give_i  (freed_o),
    .given_i (read_place_q.number)
  );

  gw_ram #(.T(logic [DataW:0]), .Depth(2 ** $bits(place_t))) u_beats (
    .clk_i,
    .we_i   (store_i),
    .waddr_i(store_place),
    .wdata_i({store_last_i, store_data_i}),
    .re_i   (read_i),
    .raddr_i(read_place),
    .rdata_o({last_o, data_o})
  );

  gw_ram #(.T(cell_t), .Depth(Cells)) u_links (
    .clk_i,
    .we_i   (store_i && begins_cell),
    .waddr_i(tail),
    .wdata_i(spare),
    .re_i   (read_i),
    .raddr_i(read_place.number),
    .rdata_o(link)
  );

  gw_ram #(.T(descriptor_t), .Depth(Cells)) u_descriptors (
    .clk_i,
    .we_i   (store_i && store_first_i),
    .waddr_i(tail),
    .wdata_i(store_descriptor_i),
    .re_i   (read_i && read_first_i),
    .raddr_i(read_place.number),
    .rdata_o(descriptor_o)
  );

  // ---- The frames

  cell_t frames_left, unused_frames;

  gw_switch_balance #(.T(cell_t), .Queues(Queues)) u_frames (
    .*,
    .add_i       (store_i && store_last_i),
    .add_queue_i (store_queue_i),
    .added_i     (cell_t'(1)),
    .before_add_o(unused_frames),
    .take_i      (read_i && read_first_i),
    .take_queue_i(read_queue_i),
    .taken_i     (cell_t'(1)),
    .after_take_o(frames_left)
  );

  always_ff @(posedge clk_i) begin
    if (store_i && store_last_i) readable_o[store_queue_i[QueueW-1:0]] <= 1'b1;
    if (read_i && read_first_i) readable_o[read_queue_i[QueueW-1:0]] <= frames_left != '0;
    if (rst_i) readable_o <= '0;
  end

  assign occupied_o = readable_o | Queues'(storing_q) << storing_queue_q[QueueW-1:0];
endmodule
