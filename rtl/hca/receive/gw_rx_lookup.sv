// Does the look-ups of a received frame that need no changing context: addresses, partition and
// R_Key. The engine decides what the results mean. Latency 6, one frame per cycle, in order.
//
// Later packets of a WRITE carry no RETH, so its key and next address are kept here. A packet that
// leaves a WRITE open holds back the next frame until the engine has said whether it was executed.
// Such a packet is a whole MTU long, which hides the wait.
module gw_rx_lookup
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumQps     = 16,
  parameter int unsigned NumRegions = 16
) (
  input  logic     clk_i,
  input  logic     rst_i,
  input  setup_t   setup_i,
  input  port_t    port_i,
  input  logic     hold_i,  // takes no new frame
  output logic     idle_o,  // every frame taken has been decided
  input  logic     rx_valid_i,
  output logic     rx_ready_o,
  input  rx_desc_t rx_desc_i,
  output logic     arrival_valid_o,
  input  logic     arrival_ready_i,
  output arrival_t arrival_o,
  input  logic     decided_i,  // one pulse for each arrival, in order
  input  logic     executed_i
);
  localparam int unsigned SlotW = $clog2(NumQps);

  typedef struct packed {
    gid_t        gid;
    gid_index_t  own_gid_index;
    pkey_index_t pkey_index;
  } peer_t;

  typedef struct packed {
    logic [31:0] key;
    logic [63:0] address;
  } target_t;

  function automatic logic leaves_write_open(opcode_t opcode);
    return opcode inside {OpWriteFirst, OpWriteMiddle};
  endfunction

  // ---- Taking a frame

  logic               take, room;
  logic               awaits_outcome_q;
  logic [4:0]         undecided_q;
  logic [SlotW-1:0]   slot;
  rx_desc_t           desc_q;
  logic               desc_valid_q;

  assign slot       = SlotW'(rx_desc_i.packet.bth.dest_qp);
  assign rx_ready_o = room && !hold_i && !awaits_outcome_q;
  assign take       = rx_valid_i && rx_ready_o;
  assign idle_o     = undecided_q == '0;

  always_ff @(posedge clk_i) desc_q <= rx_desc_i;

  // ---- The QP's tables

  create_qp_args_t create_args;
  modify_qp_args_t modify_args;
  address_vector_t vector;
  peer_t           new_peer, peer;
  pd_t             pd;
  target_t         open_target, next_target_q;
  logic [SlotW-1:0] open_slot_q;
  logic            outcome_is_in;

  assign create_args           = setup_i.args[$bits(create_args)-1:0];
  assign {vector, modify_args} = setup_i.args;
  assign outcome_is_in         = awaits_outcome_q && decided_i && undecided_q == 1;
  assign new_peer = '{
    gid:           gid_from_record(vector.dgid),
    own_gid_index: gid_index_t'(vector.sgid_index),
    pkey_index:    pkey_index_t'(modify_args.pkey_index)
  };

  gw_ram #(.T(pd_t), .Depth(NumQps)) u_pds (
    .clk_i,
    .we_i   (setup_i.create_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(create_args.pd),
    .re_i   (take),
    .raddr_i(slot),
    .rdata_o(pd)
  );

  gw_ram #(.T(peer_t), .Depth(NumQps)) u_peers (
    .clk_i,
    .we_i   (setup_i.modify_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(new_peer),
    .re_i   (take),
    .raddr_i(slot),
    .rdata_o(peer)
  );

  gw_ram #(.T(target_t), .Depth(NumQps)) u_open_writes (
    .clk_i,
    .we_i   (outcome_is_in && executed_i),
    .waddr_i(open_slot_q),
    .wdata_i(next_target_q),
    .re_i   (take),
    .raddr_i(slot),
    .rdata_o(open_target)
  );

  // ---- The checks

  packet_t       packet;
  route_t        route;
  logic [NumGids-1:0] gid_hits;
  logic          continues_write;
  region_query_t query;
  arrival_t      unchecked, checked, arrival;
  logic          checked_valid, key_allows;
  position_t     position;

  assign packet          = desc_q.packet;
  assign route           = packet.route;
  assign continues_write = packet.bth.opcode inside {OpWriteMiddle, OpWriteLast};

  for (genvar i = 0; i < NumGids; i++) begin : gen_gid_hits
    gid_entry_t entry;
    logic       vlan_matches;
    assign entry = port_i.gids[i];
    assign vlan_matches = route.has_vlan == entry.has_vlan
        && (!entry.has_vlan || route.vlan_tci[11:0] == entry.vlan_id);
    assign gid_hits[i] = entry.is_used && route.dst_gid == entry.gid
        && route.framing == entry.framing && vlan_matches;
  end

  assign query = '{
    key:     continues_write ? open_target.key : packet.extension.reth.rkey,
    address: continues_write ? open_target.address : packet.extension.reth.va,
    length:  continues_write ? 32'(packet.payload_length) : packet.extension.reth.dma_length,
    pd:      pd,
    access:  8'(AccessRemoteWrite)
  };

  assign unchecked = '{
    verdict:        desc_q.verdict,
    is_for_port:    route.dst_mac == port_i.mac && |gid_hits,
    is_for_own_gid: gid_hits[peer.own_gid_index],
    is_from_peer:   route.src_gid == peer.gid,
    pkey_matches:   pkeys_match(port_i.pkeys[peer.pkey_index], packet.bth.pkey),
    key_allows:     1'b0,
    qpn:            packet.bth.dest_qp,
    opcode:         packet.bth.opcode,
    ack_request:    packet.bth.ack_req,
    psn:            packet.bth.psn,
    payload_length: packet.payload_length,
    dma_length:     packet.extension.reth.dma_length,
    syndrome:       packet.extension.aeth.syndrome,
    position:       '0
  };

  gw_region_check #(.NumRegions(NumRegions), .tag_t(arrival_t)) u_region_check (
    .clk_i,
    .rst_i,
    .set_region_i(setup_i.set_region),
    .region_i    (setup_i.region),
    .valid_i     (desc_valid_q),
    .query_i     (query),
    .tag_i       (unchecked),
    .valid_o     (checked_valid),
    .allowed_o   (key_allows),
    .position_o  (position),
    .tag_o       (checked)
  );

  always_comb begin
    arrival            = checked;
    arrival.key_allows = key_allows;
    arrival.position   = position;
  end

  logic unused_empty;

  gw_slack_fifo #(.T(arrival_t)) u_arrivals (
    .clk_i,
    .rst_i,
    .room_o     (room),
    .empty_o    (unused_empty),
    .push_i     (checked_valid),
    .in_data_i  (arrival),
    .out_valid_o(arrival_valid_o),
    .out_ready_i(arrival_ready_i),
    .out_data_o (arrival_o)
  );

  always_ff @(posedge clk_i) begin
    if (desc_valid_q) begin
      open_slot_q   <= SlotW'(packet.bth.dest_qp);
      next_target_q <= '{key: query.key, address: query.address + 64'(packet.payload_length)};
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      desc_valid_q     <= 1'b0;
      awaits_outcome_q <= 1'b0;
      undecided_q      <= '0;
    end else begin
      desc_valid_q <= take;
      undecided_q  <= undecided_q + 5'(take) - 5'(decided_i);
      if (take) awaits_outcome_q <= leaves_write_open(rx_desc_i.packet.bth.opcode);
      else if (outcome_is_in) awaits_outcome_q <= 1'b0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{setup_i, create_args, modify_args, vector, route, packet};
endmodule
