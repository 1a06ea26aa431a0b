// What the parts of the HCA's host interface share.
package gw_host_pkg;
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_transport_pkg::*;

  localparam qpn_t ManagementQpn = 24'd1;
  localparam qpn_t MulticastQpn  = '1;

  typedef logic [511:0] mailbox_t;  // word 0 in bits [31:0]

  typedef struct packed {
    logic            busy;
    command_result_e result;
    qp_state_e       qp_state;
    logic            draining;
  } command_status_t;

  // What the tables hold of the objects that a command names.
  typedef struct packed {
    logic      slot_is_used;
    logic      qp_exists;  // with this very QPN
    qp_state_e qp_state;
    qp_type_e  qp_type;
    logic      cqs_exist;
    logic      region_is_used;
    logic      region_exists;  // with this very key
  } findings_t;

  function automatic logic has_feature(feature_e feature);
    return (Features & 32'(feature)) != '0;
  endfunction

  // QP1, which comes with UD, has the slot after the last.
  function automatic int unsigned slots_for(int unsigned qps);
    return qps + 32'(has_feature(FeatureUd));
  endfunction

  function automatic logic takes_attributes(logic [2:0] new_state);
    return !(new_state inside {QpStateReset, QpStateErr});
  endfunction

  function automatic mtu_code_t mtu_code(int unsigned bytes);
    return mtu_code_t'($clog2(bytes) - MtuCodeBias);
  endfunction
endpackage
