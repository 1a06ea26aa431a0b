// The event ring's indices, and the interrupt. One event at a time is on its way to memory, and it
// counts as produced only once it is there. So the interrupt never comes before its entry.
module gw_event_ring
  import gw_dma_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
(
  input  logic clk_i,
  input  logic rst_i,
  input  logic create_i,
  /* verilator lint_off UNUSEDSIGNAL */  // the event ring has no number, domain or limit
  input  ring_args_t args_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic        consume_i,
  input  ring_index_t consumer_i,
  output logic        consumer_is_bad_o,
  output logic        has_room_o,
  output dma_addr_t   address_o,
  output logic        phase_o,
  input  logic        produce_i,
  output logic        irq_o
);
  localparam int unsigned EntryShift = $clog2($bits(event_entry_t) / 8);

  logic        exists_q;
  ring_base_t  base_q;
  logic [3:0]  log_size_q;
  ring_index_t producer_q, consumer_q, used;

  assign used              = producer_q - consumer_q;
  assign has_room_o        = exists_q && !used[log_size_q];
  assign consumer_is_bad_o = !exists_q || !ring_spans(consumer_q, consumer_i, producer_q);
  assign phase_o           = ring_phase(producer_q, log_size_q);
  assign address_o         = {base_q, RingShift'(0)}
                             + (dma_addr_t'(ring_entry(producer_q, log_size_q)) << EntryShift);

  always_ff @(posedge clk_i) begin
    if (create_i) begin
      base_q     <= args_i.base[63:RingShift];
      log_size_q <= args_i.log_size;
    end
  end

  always_ff @(posedge clk_i) begin
    irq_o <= !rst_i && used != '0;
    if (rst_i || create_i) begin
      exists_q   <= !rst_i;
      producer_q <= '0;
      consumer_q <= '0;
    end else begin
      if (produce_i) producer_q <= producer_q + 1'b1;
      if (consume_i && !consumer_is_bad_o) consumer_q <= consumer_i;
    end
  end
endmodule
