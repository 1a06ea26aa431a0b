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
endpackage
