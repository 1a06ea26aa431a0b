// Commands of the AXI4 DMA engines.
package gw_dma_pkg;
  localparam int unsigned DmaAddrW   = 64;
  localparam int unsigned DmaLengthW = 16;

  typedef logic [DmaAddrW-1:0]   dma_addr_t;
  typedef logic [DmaLengthW-1:0] dma_length_t;

  // A range of host memory at any alignment. An empty one touches no memory and still completes
  // in its turn.
  typedef struct packed {
    dma_addr_t   addr;
    dma_length_t length;
  } dma_range_t;

  localparam logic [1:0] AxiBurstIncr       = 2'b01;
  localparam logic [1:0] AxiRespOkay        = 2'b00;
  localparam logic [3:0] AxiCacheModifiable = 4'b0010;  // not bufferable: B means "in memory"
  localparam logic [2:0] AxiProtNonSecure   = 3'b010;

  // Bursts never cross a multiple of this: AXI4 allows 256 beats, within one 4 KiB page.
  function automatic int unsigned burst_bytes(int unsigned data_w);
    return 256 * (data_w / 8) < 4096 ? 256 * (data_w / 8) : 4096;
  endfunction
endpackage
