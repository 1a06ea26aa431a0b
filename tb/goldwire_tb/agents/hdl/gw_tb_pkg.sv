// The C++ half of the batched agents. Each module names its C++ object by a `handle`, which Python
// sets. With handle 0 a module leaves its outputs to the pin-level agent, and only checks.
package gw_tb_pkg;
  localparam int MaxDataW = 512;
  typedef bit [MaxDataW-1:0] wide_t;

  // Returns whether there is a beat to offer.
  import "DPI-C" function bit gw_tb_source_next(
    input int handle, output wide_t data, output longint keep, output bit last,
    output longint user);
  import "DPI-C" function bit gw_tb_sink_ready(input int handle);
  import "DPI-C" function void gw_tb_stream_beat(
    input int handle, input longint now, input wide_t data, input longint keep, input bit last,
    input longint user);
  import "DPI-C" function void gw_tb_probe_sample(
    input int handle, input longint now, input wide_t word);

  // Returns whether there is an access to start.
  import "DPI-C" function bit gw_tb_registers_next(
    input int handle, input longint now, output bit write, output int address, output int data);
  import "DPI-C" function bit gw_tb_registers_go(input int handle);
  import "DPI-C" function void gw_tb_registers_done(
    input int handle, input longint now, input int data);

  // Starts a cycle, and returns whether AW, W and AR are ready in the next.
  import "DPI-C" function void gw_tb_memory_cycle(
    input int handle, input longint now, output bit awready, output bit wready, output bit arready);
  import "DPI-C" function void gw_tb_memory_burst(
    input int handle, input bit write, input int id, input longint address, input int beats,
    input int size);
  import "DPI-C" function void gw_tb_memory_w(
    input int handle, input wide_t data, input longint strobes, input bit last);
  // Each returns whether there is a response to offer.
  import "DPI-C" function bit gw_tb_memory_b(input int handle, output int id, output bit error);
  import "DPI-C" function bit gw_tb_memory_r(
    input int handle, output int id, output wide_t data, output bit error, output bit last);
endpackage
