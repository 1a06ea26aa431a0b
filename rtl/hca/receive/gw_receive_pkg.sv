// What the parts of the HCA's receive side share.
package gw_receive_pkg;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;

  localparam int unsigned NumAttachments = 16;  // of QPs to multicast groups, all groups together

  typedef struct packed {
    logic is_used;
    gid_t gid;
    qpn_t qpn;
  } attachment_t;

  // Whether a frame has the framing and the VLAN of a GID entry.
  function automatic logic suits_link(gid_entry_t entry, route_t route);
    logic unused_fields = ^{entry, route};
    return entry.is_used && route.framing == entry.framing && route.has_vlan == entry.has_vlan
        && (!entry.has_vlan || route.vlan_tci[11:0] == entry.vlan_id);
  endfunction

  function automatic logic is_for_group(rx_desc_t frame);
    localparam int unsigned GroupBit = 40;  // of a MAC address: the lowest of its first byte
    logic unused_fields = ^frame;
    return frame.verdict == RxGood && frame.packet.bth.dest_qp == MulticastQpn
        && frame.packet.route.dst_mac[GroupBit];
  endfunction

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
