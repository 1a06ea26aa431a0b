// Completes each departing packet with its QP's addresses and its WQE's fields.
// Latency 4, one packet per cycle, in order.
module gw_header_builder
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_send_pkg::*;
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
  output logic       fields_ready_o,
  input  fields_t    fields_i,
  output logic       tx_valid_o,
  input  logic       tx_ready_i,
  output tx_desc_t   tx_desc_o
);
  localparam int unsigned NumSlots = NumQps + 1;
  localparam int unsigned SlotW    = $clog2(NumSlots);

  typedef struct packed {
    address_vector_t vector;
    pkey_index_t     pkey_index;
    logic [31:0]     qkey;
  } path_t;

  // ---- The QP's tables

  modify_qp_args_t modify_args;
  address_vector_t new_vector;
  path_t           new_path, path;
  qpn_t            own_qpn, dest_qpn;
  departure_t      queued, departure;
  logic            queued_valid, queued_ready, queue_empty, departure_valid, departure_ready;

  assign {new_vector, modify_args} = setup_i.args;
  assign new_path = '{
    vector:     new_vector,
    pkey_index: pkey_index_t'(modify_args.pkey_index),
    qkey:       modify_args.qkey
  };

  gw_slack_fifo #(.T(departure_t)) u_departures (
    .clk_i,
    .rst_i,
    .room_o,
    .empty_o(queue_empty),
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
    .out_valid_o(departure_valid),
    .out_ready_i(departure_ready),
    .out_data_o (departure)
  );

  gw_ram #(.T(path_t), .Depth(NumSlots)) u_paths (
    .clk_i,
    .we_i   (setup_i.modify_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(new_path),
    .re_i   (queued_ready),
    .raddr_i(SlotW'(queued.slot)),
    .rdata_o(path)
  );

  gw_ram #(.T(qpn_t [1:0]), .Depth(NumSlots)) u_qpns (
    .clk_i,
    .we_i   (setup_i.connect_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i({modify_args.qpn, modify_args.dest_qpn}),
    .re_i   (queued_ready),
    .raddr_i(SlotW'(queued.slot)),
    .rdata_o({own_qpn, dest_qpn})
  );

  // ---- The descriptor

  logic            is_datagram, is_cnp, has_discarded_q;
  logic [7:0]      traffic_class;
  traits_t         traits;
  address_vector_t vector;
  atomic_segment_t operands;
  gid_entry_t      own;
  packet_t         packet;

  assign is_datagram = service_of(departure.opcode) == ServiceUd;
  assign is_cnp      = departure.opcode == OpcodeCnp;
  assign traits      = traits_of(departure.opcode);
  assign vector      = is_datagram ? fields_i.segment : path.vector;
  assign operands    = fields_i.segment;
  assign own         = port_i.gids[gid_index_t'(vector.sgid_index)];

  always_comb begin
    traffic_class = is_cnp ? {port_i.dcqcn.cnp_dscp, EcnNone} : vector.traffic_class;
    if (port_i.dcqcn.reacts && own.framing != FramingGrh && traffic_class[1:0] == EcnNone)
      traffic_class[1:0] = EcnCapable;
  end

  assign packet.immediate      = fields_i.immediate;
  assign packet.payload_length = has_discarded_q ? '0 : departure.length;

  assign packet.route = '{
    dst_mac:       mac_from_record(vector.dmac),
    src_mac:       port_i.mac,
    has_vlan:      own.has_vlan,
    vlan_tci:      {is_cnp ? port_i.dcqcn.cnp_priority : 3'(vector.sl), 1'b0, own.vlan_id},
    framing:       own.framing,
    src_gid:       own.gid,
    dst_gid:       gid_from_record(vector.dgid),
    traffic_class: traffic_class,
    flow_label:    vector.flow_label,
    hop_limit:     vector.hop_limit,
    udp_src_port:  vector.udp_source_port
  };

  assign packet.bth = '{
    opcode:    departure.opcode,
    solicited: departure.solicited,
    mig_req:   !is_cnp,
    becn:      is_cnp,
    pkey:      port_i.pkeys[path.pkey_index],
    dest_qp:   is_datagram ? fields_i.remote_qpn : dest_qpn,
    ack_req:   departure.ack_request,
    psn:       departure.psn,
    default:   '0
  };

  always_comb begin
    packet.extension.atomic = '{
      va:          fields_i.address,
      rkey:        fields_i.key,
      swap_or_add: operands.swap_add,
      compare:     operands.compare
    };
    if (!traits.is_atomic) packet.extension.reth.dma_length = fields_i.length;

    if (traits.is_ack || traits.is_answer) begin
      packet.extension.aeth.syndrome = departure.syndrome;
      packet.extension.aeth.msn      = departure.msn;
      packet.extension.aeth.original = fields_i.address;
    end else if (is_datagram) begin
      // A Q_Key with its top bit set asks for the QP's own.
      packet.extension.deth.qkey     = fields_i.key[31] ? path.qkey : fields_i.key;
      packet.extension.deth.reserved = '0;
      packet.extension.deth.src_qp   = own_qpn;
    end else if (is_cnp) begin
      packet.extension.reth.va         = '0;  // its reserved bytes
      packet.extension.reth.rkey       = '0;
      packet.extension.reth.dma_length = '0;
    end
  end

  // A NAK that takes the place of a payload needs two descriptors: the discard, then the NAK.
  logic     discards, desc_ready;
  tx_desc_t desc;

  assign discards = departure.discards && !has_discarded_q;
  assign desc = '{gathered: packet.payload_length != '0, discard: discards, packet: packet};
  assign departure_ready = desc_ready && !(discards && departure.sends);
  assign fields_ready_o = departure_valid && departure_ready && departure.from_plan;
  assign idle_o = queue_empty && !departure_valid && !tx_valid_o;

  always_ff @(posedge clk_i) begin
    if (rst_i) has_discarded_q <= 1'b0;
    else if (departure_valid && desc_ready) has_discarded_q <= !departure_ready;
  end

  gw_stream_stage #(.T(tx_desc_t)) u_descriptor (
    .clk_i,
    .rst_i,
    .in_valid_i (departure_valid && (discards || departure.sends)),
    .in_ready_o (desc_ready),
    .in_data_i  (desc),
    .out_valid_o(tx_valid_o),
    .out_ready_i(tx_ready_i),
    .out_data_o (tx_desc_o)
  );

  logic unused_fields;
  assign unused_fields = ^{setup_i, modify_args, traits, vector, operands, own.is_used, departure};
endmodule
