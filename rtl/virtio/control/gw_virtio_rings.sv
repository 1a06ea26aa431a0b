// Checks where a driver has put a queue, and finds its rings in the window. Combinational.
module gw_virtio_rings import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; (
  input  window_t      window_i,
  input  saved_queue_t queue_i,
  output logic         valid_o,
  output rings_t       rings_o
);
  localparam int unsigned Overhead = RingEntryOffset + RingEventBytes;

  located_t descriptors, available, used;
  logic [31:0] size;
  logic sized, aligned;

  assign size        = 32'(queue_i.size);
  assign descriptors = locate(window_i, queue_i.descriptors, 16 * size);
  assign available   = locate(window_i, queue_i.available, 2 * size + Overhead);
  assign used        = locate(window_i, queue_i.used, 8 * size + Overhead);

  assign sized   = size != 0 && size <= MaxQueueSize && (size & (size - 1)) == 0;
  assign aligned = {queue_i.descriptors[3:0], queue_i.available[0], queue_i.used[1:0]} == '0;
  assign valid_o = sized && aligned && descriptors.fits && available.fits && used.fits;
  assign rings_o = '{descriptors.offset, available.offset, used.offset, head_t'(size - 1)};
endmodule
