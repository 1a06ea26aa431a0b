// Reads the send WQEs of each turn from host memory. One WQE per cycle, in order. An answer's
// turn reads nothing: its source is kept here.
//
// WQEs share the read channel with payloads, so one that could not be taken would block the
// payloads that make room for it. At most Credits of them are therefore between here and retire_i.
module gw_wqe_fetch
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumQps  = 16,
  parameter int unsigned Credits = 16
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  setup_t        setup_i,
  input  logic          turn_valid_i,
  output logic          turn_ready_o,
  input  turn_t         turn_i,
  input  source_write_t source_i,
  output logic          fetch_valid_o,
  input  logic          fetch_ready_i,
  output dma_range_t    fetch_o,
  output logic          origin_push_o,
  output origin_t       origin_o,
  input  logic          retire_i
);
  localparam int unsigned SlotW   = $clog2(NumQps + 1);
  localparam int unsigned CreditW = $clog2(Credits + 1);

  typedef struct packed {
    ring_base_t base;
    logic [3:0] log_size;
    pd_t        pd;
    qpn_t       qpn;
  } send_queue_t;

  create_qp_args_t    create_args;
  send_queue_t        new_queue, queue;
  logic [SlotW-1:0]   slot_q;
  ring_index_t        index_q;
  turn_count_t        left_q;
  logic [CreditW-1:0] credits_q;
  ring_base_t         address;
  source_t            source;
  logic               is_answer_q;
  logic               take, issue;

  assign create_args = setup_i.args[$bits(create_args)-1:0];
  assign new_queue = '{
    base:     create_args.send_base[63:RingShift],
    log_size: create_args.log_send_size,
    pd:       create_args.pd,
    qpn:      create_args.qpn
  };

  gw_ram #(.T(send_queue_t), .Depth(NumQps + 1)) u_queues (
    .clk_i,
    .we_i   (setup_i.create_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(new_queue),
    .re_i   (take),
    .raddr_i(SlotW'(turn_i.slot)),
    .rdata_o(queue)
  );

  gw_ram #(.T(source_t), .Depth((NumQps + 1) * MaxRdAtomic)) u_sources (
    .clk_i,
    .we_i   (source_i.is_valid),
    .waddr_i({SlotW'(source_i.slot), source_i.record}),
    .wdata_i(source_i.source),
    .re_i   (take || issue),
    .raddr_i(take ? {SlotW'(turn_i.slot), record_t'(turn_i.cursor.index)}
                  : {slot_q, record_t'(index_q + 1'b1)}),
    .rdata_o(source)
  );

  assign turn_ready_o = left_q == '0;
  assign take         = turn_valid_i && turn_ready_o;
  assign issue        = left_q != '0 && credits_q != '0 && (!fetch_valid_o || fetch_ready_i);
  assign address      = queue.base + ring_base_t'(ring_entry(index_q, queue.log_size));
  assign fetch_o      = '{addr: origin_o.source.address, length: dma_length_t'(1 << RingShift)};

  always_ff @(posedge clk_i) begin
    if (take) begin
      index_q     <= turn_i.cursor.index;
      slot_q      <= SlotW'(turn_i.slot);
      is_answer_q <= turn_i.is_answer;
    end else if (issue) begin
      index_q <= index_q + 1'b1;
    end

    if (issue) begin
      origin_o <= '{is_answer: is_answer_q, source: source, pd: queue.pd, qpn: queue.qpn};
      if (!is_answer_q) origin_o.source.address <= {address, RingShift'(0)};
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      left_q        <= '0;
      credits_q     <= CreditW'(Credits);
      fetch_valid_o <= 1'b0;
      origin_push_o <= 1'b0;
    end else begin
      if (take) left_q <= turn_i.wqes;
      else if (issue) left_q <= left_q - 1'b1;
      if (issue && !retire_i) credits_q <= credits_q - 1'b1;
      else if (retire_i && !issue) credits_q <= credits_q + 1'b1;
      fetch_valid_o <= (issue && !is_answer_q) || (fetch_valid_o && !fetch_ready_i);
      origin_push_o <= issue;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{setup_i, create_args, turn_i, source_i};
endmodule
