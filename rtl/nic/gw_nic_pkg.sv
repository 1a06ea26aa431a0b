// What the parts of the NIC share: the register bus and the address channels of host memory.
package gw_nic_pkg;
  localparam int unsigned MaxVnics = 16;
  localparam int unsigned PartIdW = 4;

  localparam int unsigned PartHca = 0;
  localparam int unsigned PartVirtio = 1;
  localparam int unsigned PartSwitch = 2;
  localparam int unsigned Parts = 3;

  typedef logic [18:0] address_t;

  // The signals of AXI4-Lite that each part has to itself.
  typedef struct packed {
    logic awvalid, wvalid, bready, arvalid, rready;
  } request_t;

  typedef struct packed {
    logic        awready, wready, bvalid, arready, rvalid;
    logic [1:0]  bresp, rresp;
    logic [31:0] rdata;
  } response_t;

  typedef struct packed {
    logic [63:0] addr;
    logic [7:0]  len;
    logic [2:0]  size;
    logic [1:0]  burst;
    logic        lock;
    logic [3:0]  cache;
    logic [2:0]  prot;
  } burst_t;
endpackage
