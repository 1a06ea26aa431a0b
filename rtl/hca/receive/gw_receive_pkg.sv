// What the parts of the HCA's receive side share.
package gw_receive_pkg;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;

  // What a piece of host memory is filled with.
  typedef enum logic [2:0] {
    FillPayload,
    FillNetwork,   // the IP header or GRH of a datagram
    FillZeros,     // what precedes an IPv4 header in the GRH area
    FillOriginal,  // the value in an atomic's response
    FillAtomic     // the result of an atomic request
  } fill_e;

  typedef struct packed {
    fill_e           fill;
    position_t       position;
    payload_length_t length;
    logic            last;  // of its frame
  } filling_t;
endpackage
