// Reads the send WQEs of each turn from host memory. One WQE per cycle, in order.
//
// WQEs share the read channel with payloads, so one that could not be taken would block the
// payloads that make room for it. At most Credits of them are therefore between here and retire_i.
module gw_wqe_fetch
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
#(
  parameter int unsigned NumQps  = 16,
  parameter int unsigned Credits = 16
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  setup_t     setup_i,
  input  logic       turn_valid_i,
  output logic       turn_ready_o,
  input  turn_t      turn_i,
  output logic       fetch_valid_o,
  input  logic       fetch_ready_i,
  output dma_range_t fetch_o,
  output pd_t        fetch_pd_o,
  input  logic       retire_i
);
  localparam int unsigned SlotW   = $clog2(NumQps);
  localparam int unsigned CreditW = $clog2(Credits + 1);

  typedef struct packed {
    ring_base_t base;
    logic [3:0] log_size;
    pd_t        pd;
  } send_queue_t;

  create_qp_args_t    create_args;
  send_queue_t        new_queue, queue;
  ring_index_t        index_q;
  turn_count_t        left_q;
  logic [CreditW-1:0] credits_q;
  ring_base_t         address_q;
  logic               take, issue;

  assign create_args = setup_i.args[$bits(create_args)-1:0];
  assign new_queue = '{
    base:     create_args.send_base[63:RingShift],
    log_size: create_args.log_send_size,
    pd:       create_args.pd
  };

  gw_ram #(.T(send_queue_t), .Depth(NumQps)) u_queues (
    .clk_i,
    .we_i   (setup_i.create_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(new_queue),
    .re_i   (take),
    .raddr_i(SlotW'(turn_i.slot)),
    .rdata_o(queue)
  );

  assign turn_ready_o = left_q == '0;
  assign take         = turn_valid_i && turn_ready_o;
  assign issue        = left_q != '0 && credits_q != '0 && (!fetch_valid_o || fetch_ready_i);
  assign fetch_o      = '{addr: {address_q, RingShift'(0)}, length: dma_length_t'(1 << RingShift)};

  always_ff @(posedge clk_i) begin
    if (take) index_q <= turn_i.cursor.index;
    if (issue) begin
      index_q    <= index_q + 1'b1;
      address_q  <= queue.base + ring_base_t'(ring_entry(index_q, queue.log_size));
      fetch_pd_o <= queue.pd;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      left_q        <= '0;
      credits_q     <= CreditW'(Credits);
      fetch_valid_o <= 1'b0;
    end else begin
      if (take) left_q <= turn_i.wqes;
      else if (issue) left_q <= left_q - 1'b1;
      if (issue && !retire_i) credits_q <= credits_q - 1'b1;
      else if (retire_i && !issue) credits_q <= credits_q + 1'b1;
      fetch_valid_o <= issue || (fetch_valid_o && !fetch_ready_i);
    end
  end

  logic unused_fields;
  assign unused_fields = ^{setup_i, create_args, turn_i};
endmodule
