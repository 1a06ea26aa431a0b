// Adds its QP's addresses to each departing packet. Latency 3, one packet per cycle, in order.
module gw_header_builder
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumQps = 16
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  setup_t     setup_i,
  input  port_t      port_i,
  output logic       idle_o,
  output logic       room_o,
  input  logic       push_i,
  input  departure_t departure_i,
  output logic       tx_valid_o,
  input  logic       tx_ready_i,
  output tx_desc_t   tx_desc_o
);
  localparam int unsigned SlotW = $clog2(NumQps);

  typedef struct packed {
    mac_t        mac;
    gid_t        gid;
    gid_index_t  own_gid_index;
    pkey_index_t pkey_index;
    logic [2:0]  vlan_priority;
    logic [7:0]  traffic_class;
    logic [19:0] flow_label;
    logic [7:0]  hop_limit;
    logic [15:0] udp_source_port;
  } path_t;

  modify_qp_args_t modify_args;
  address_vector_t vector;
  path_t           new_path, path;
  qpn_t            dest_qpn;
  gid_entry_t      own;
  departure_t      queued, departure;
  logic            queued_valid, queued_ready, queue_empty;

  assign {vector, modify_args} = setup_i.args;
  assign new_path = '{
    mac:             mac_from_record(vector.dmac),
    gid:             gid_from_record(vector.dgid),
    own_gid_index:   gid_index_t'(vector.sgid_index),
    pkey_index:      pkey_index_t'(modify_args.pkey_index),
    vlan_priority:   3'(vector.sl),
    traffic_class:   vector.traffic_class,
    flow_label:      vector.flow_label,
    hop_limit:       vector.hop_limit,
    udp_source_port: vector.udp_source_port
  };

  gw_slack_fifo #(.T(departure_t)) u_departures (
    .clk_i,
    .rst_i,
    .room_o,
    .empty_o    (queue_empty),
    .push_i,
    .in_data_i  (departure_i),
    .out_valid_o(queued_valid),
    .out_ready_i(queued_ready),
    .out_data_o (queued)
  );

  gw_stream_stage #(.T(departure_t)) u_lookup (
    .clk_i,
    .rst_i,
    .in_valid_i (queued_valid),
    .in_ready_o (queued_ready),
    .in_data_i  (queued),
    .out_valid_o(tx_valid_o),
    .out_ready_i(tx_ready_i),
    .out_data_o (departure)
  );

  gw_ram #(.T(path_t), .Depth(NumQps)) u_paths (
    .clk_i,
    .we_i   (setup_i.modify_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(new_path),
    .re_i   (queued_ready),
    .raddr_i(SlotW'(queued.slot)),
    .rdata_o(path)
  );

  gw_ram #(.T(qpn_t), .Depth(NumQps)) u_dest_qpns (
    .clk_i,
    .we_i   (setup_i.connect_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(modify_args.dest_qpn),
    .re_i   (queued_ready),
    .raddr_i(SlotW'(queued.slot)),
    .rdata_o(dest_qpn)
  );

  assign own    = port_i.gids[path.own_gid_index];
  assign idle_o = queue_empty && !tx_valid_o;

  always_comb begin
    tx_desc_o          = '0;
    tx_desc_o.gathered = departure.gathered;
    tx_desc_o.discard  = departure.discard;
    tx_desc_o.packet.route = '{
      dst_mac:       path.mac,
      src_mac:       port_i.mac,
      has_vlan:      own.has_vlan,
      vlan_tci:      {path.vlan_priority, 1'b0, own.vlan_id},
      framing:       own.framing,
      src_gid:       own.gid,
      dst_gid:       path.gid,
      traffic_class: path.traffic_class,
      flow_label:    path.flow_label,
      hop_limit:     path.hop_limit,
      udp_src_port:  path.udp_source_port
    };
    tx_desc_o.packet.bth = '{
      opcode:  departure.opcode,
      mig_req: 1'b1,
      pkey:    port_i.pkeys[path.pkey_index],
      dest_qp: dest_qpn,
      ack_req: departure.ack_request,
      psn:     departure.psn,
      default: '0
    };
    tx_desc_o.packet.extension[$bits(extension_t)-1-:$bits(departure.extension)] = departure.extension;
    tx_desc_o.packet.payload_length = departure.length;
  end

  logic unused_fields;
  assign unused_fields = ^{setup_i, modify_args, vector, own.is_used, departure.slot};
endmodule
