// What the parts of the HCA's host interface share.
package gw_host_pkg;
  import gw_dcqcn_pkg::*;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;

  typedef logic [511:0] mailbox_t;  // word 0 in bits [31:0]

  typedef struct packed {
    logic            busy;
    command_result_e result;
    qp_state_e       qp_state;
    logic            draining;
    rate_t           rate;
  } command_status_t;

  // What the tables hold of the objects that a command names.
  typedef struct packed {
    logic      slot_is_used;
    logic      qp_exists;  // with this very QPN
    qp_state_e qp_state;
    qp_type_e  qp_type;
    logic      is_draining;
    logic      cqs_exist;
    logic      srq_exists;
    logic      region_is_used;
    logic      region_exists;  // with this very key
    logic      window_is_used;
    logic      window_exists;
    membership_t membership;
  } findings_t;

  function automatic logic has_feature(feature_e feature);
    return (Features & 32'(feature)) != '0;
  endfunction

  function automatic int unsigned larger(int unsigned a, int unsigned b);
    return a > b ? a : b;
  endfunction

  function automatic logic takes_attributes(logic [2:0] new_state);
    return !(new_state inside {QpStateReset, QpStateErr});
  endfunction

  function automatic mtu_code_t mtu_code(int unsigned bytes);
    return mtu_code_t'($clog2(bytes) - MtuCodeBias);
  endfunction
endpackage
