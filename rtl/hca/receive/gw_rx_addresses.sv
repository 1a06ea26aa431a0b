// Checks a frame's addresses, partition and Q_Key against the port and its QP. The results are
// there one cycle after take_i, beside the registered packet, and hold until the next.
module gw_rx_addresses
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter  int unsigned NumQps = 16,
  localparam int unsigned SlotW = $clog2(NumQps + 1)
) (
  input  logic             clk_i,
  input  setup_t           setup_i,
  input  port_t            port_i,
  input  logic             take_i,
  input  logic [SlotW-1:0] slot_i,
  input  route_t           route_i,   // of the frame being taken
  input  packet_t          packet_i,  // of the frame last taken
  output logic             is_for_port_o,
  output logic             is_for_own_gid_o,
  output logic             is_from_peer_o,
  output logic             pkey_matches_o,
  output logic             qkey_matches_o,
  output gid_index_t       gid_index_o,
  output pkey_index_t      pkey_index_o
);
  typedef struct packed {
    gid_t        gid;
    gid_index_t  own_gid_index;
    pkey_index_t pkey_index;
    logic [31:0] qkey;
  } peer_t;

  modify_qp_args_t     modify_args;
  address_vector_t     vector;
  peer_t               new_peer, peer;
  logic [NumGids-1:0]  gid_hits_d, gid_hits_q;
  logic [NumPkeys-1:0] pkey_hits;

  assign {vector, modify_args} = setup_i.args;
  assign new_peer = '{
    gid:           gid_from_record(vector.dgid),
    own_gid_index: gid_index_t'(vector.sgid_index),
    pkey_index:    pkey_index_t'(modify_args.pkey_index),
    qkey:          modify_args.qkey
  };

  gw_ram #(.T(peer_t), .Depth(NumQps + 1)) u_peers (
    .clk_i,
    .we_i   (setup_i.modify_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(new_peer),
    .re_i   (take_i),
    .raddr_i(slot_i),
    .rdata_o(peer)
  );

  for (genvar i = 0; i < NumGids; i++) begin : gen_gid_hits
    assign gid_hits_d[i] = suits_link(port_i.gids[i], route_i)
        && route_i.dst_gid == port_i.gids[i].gid;
  end

  always_ff @(posedge clk_i) begin
    if (take_i) gid_hits_q <= route_i.dst_mac == port_i.mac ? gid_hits_d : '0;
  end

  // QP1 takes any partition of the port.
  for (genvar i = 0; i < NumPkeys; i++) begin : gen_pkey_hits
    assign pkey_hits[i] = pkeys_match(port_i.pkeys[i], packet_i.bth.pkey)
        && (packet_i.bth.dest_qp == ManagementQpn || peer.pkey_index == pkey_index_t'(i));
  end

  always_comb begin
    gid_index_o  = '0;
    pkey_index_o = '0;
    for (int i = NumGids - 1; i >= 0; i--) if (gid_hits_q[i]) gid_index_o = gid_index_t'(i);
    for (int i = NumPkeys - 1; i >= 0; i--) if (pkey_hits[i]) pkey_index_o = pkey_index_t'(i);
  end

  assign is_for_port_o    = gid_hits_q != '0;
  assign is_for_own_gid_o = gid_hits_q[peer.own_gid_index];
  assign is_from_peer_o   = packet_i.route.src_gid == peer.gid;
  assign pkey_matches_o   = pkey_hits != '0;
  assign qkey_matches_o   = packet_i.extension.deth.qkey == peer.qkey;

  logic unused_fields;
  assign unused_fields = ^{setup_i, port_i.dcqcn, modify_args, vector, route_i, packet_i};
endmodule
