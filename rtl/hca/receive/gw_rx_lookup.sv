// Does the look-ups of a received frame that need no changing context: addresses, keys and the
// place of its payload. The engine decides what they mean.
// Latency 6, one frame per cycle, in order.
//
// Most packets are exclusive: nothing behind them is taken until the engine has decided, and their
// headers stay in packet_o. Only they can be asked for again. ACKs and the packets that end a plain
// WRITE are not, since they come at the highest rate; a long packet's own length hides the wait.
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
  input  windows_t windows_i,
  input  logic     hold_i,  // takes no new frame
  output logic     idle_o,  // every frame taken has been decided
  input  logic     rx_valid_i,
  output logic     rx_ready_o,
  input  rx_desc_t rx_desc_i,
  input  logic     rx_is_copy_i,
  input  logic     rx_is_repeat_i,
  output logic     arrival_valid_o,
  input  logic     arrival_ready_i,
  output arrival_t arrival_o,
  input  logic     decided_i,  // one pulse for each frame, in order
  input  logic     wrote_i,    // with it: the frame was part of a WRITE, and was executed
  // The exclusive packet
  output packet_t packet_o,
  output slot_t   slot_o,
  output logic    is_copy_o,
  output detail_t detail_o,
  input  logic    search_again_i,
  input  logic    buffer_valid_i,
  input  buffer_e buffer_i,
  // Its scatter list, or a window to be bound, borrows the key check while that is idle
  input  logic          query_valid_i,
  input  region_query_t query_i,
  output logic          answer_valid_o,
  output logic          answer_allows_o,
  output position_t     answer_position_o
);
  localparam int unsigned Slots = NumQps + 1;
  localparam int unsigned SlotW = $clog2(Slots);

  // Later packets of a WRITE carry no RETH, so its key and next address are kept here.
  typedef struct packed {
    logic [31:0] key;
    logic [63:0] address;
  } target_t;

  typedef struct packed {
    logic     is_borrowed;
    logic     is_empty;  // no key is examined for no bytes
    arrival_t arrival;
  } tag_t;

  function automatic logic is_exclusive(rx_verdict_e verdict, opcode_t opcode);
    traits_t kind       = traits_of(opcode);
    logic    ends_write = kind.is_write && kind.ends && !kind.has_immediate;
    logic    unused     = ^kind;
    return verdict == RxGood && !(kind.is_ack || ends_write || opcode == OpcodeCnp);
  endfunction

  // ---- Taking a frame, and offering it again

  logic                     take, room, offers_q, is_exclusive_q, exclusive_is_decided;
  logic [4:0]               undecided_q;
  logic [SlotW-1:0]         slot, slot_q;
  rx_verdict_e              verdict_q;
  logic                     is_repeat_q;
  traits_t                  traits_q;
  buffer_e                  buffer_q;
  logic [$bits(record_t):0] searches_q;

  assign slot                 = SlotW'(slot_of(rx_desc_i.packet.bth.dest_qp, NumQps));
  assign rx_ready_o           = room && !hold_i && !is_exclusive_q;
  assign take                 = rx_valid_i && rx_ready_o;
  assign idle_o               = undecided_q == '0;
  assign exclusive_is_decided = is_exclusive_q && decided_i && undecided_q == 1;
  assign slot_o               = slot_t'(slot_q);

  always_ff @(posedge clk_i) begin
    if (take) {is_copy_o, is_repeat_q} <= {rx_is_copy_i, rx_is_repeat_i};
    if (buffer_valid_i) buffer_q <= buffer_i;
    if (search_again_i) searches_q <= searches_q + 1'b1;
    if (take) begin
      verdict_q  <= rx_desc_i.verdict;
      packet_o   <= rx_desc_i.packet;
      traits_q   <= traits_of(rx_desc_i.packet.bth.opcode);
      slot_q     <= slot;
      buffer_q   <= BufferUnknown;
      searches_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      offers_q       <= 1'b0;
      is_exclusive_q <= 1'b0;
      undecided_q    <= '0;
    end else begin
      offers_q    <= take || search_again_i || buffer_valid_i;
      undecided_q <= undecided_q + 5'(take) - 5'(decided_i);
      if (take) is_exclusive_q <= is_exclusive(rx_desc_i.verdict, rx_desc_i.packet.bth.opcode);
      else if (exclusive_is_decided) is_exclusive_q <= 1'b0;
    end
  end

  // ---- The QP's tables

  create_qp_args_t create_args;
  modify_qp_args_t modify_args;
  pd_t             pd;
  mtu_code_t       mtu;
  target_t         open_target, next_target_q;

  assign create_args = setup_i.args[$bits(create_args)-1:0];
  assign modify_args = setup_i.args[$bits(modify_args)-1:0];

  gw_ram #(.T(pd_t), .Depth(Slots)) u_pds (
    .clk_i,
    .we_i   (setup_i.create_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(create_args.pd),
    .re_i   (take),
    .raddr_i(slot),
    .rdata_o(pd)
  );

  gw_ram #(.T(mtu_code_t), .Depth(Slots)) u_mtus (
    .clk_i,
    .we_i   (setup_i.connect_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i(modify_args.path_mtu),
    .re_i   (take),
    .raddr_i(slot),
    .rdata_o(mtu)
  );

  gw_ram #(.T(target_t), .Depth(Slots)) u_open_writes (
    .clk_i,
    .we_i   (exclusive_is_decided && wrote_i),
    .waddr_i(slot_q),
    .wdata_i(next_target_q),
    .re_i   (take),
    .raddr_i(slot),
    .rdata_o(open_target)
  );

  // ---- The checks

  reth_t         reth;
  region_query_t query;
  tag_t          tag, checked;
  psn_t          later_responses;
  logic          checked_valid, names_window, is_marked;
  gid_index_t    gid_index;
  pkey_index_t   pkey_index;

  assign reth = packet_o.extension.reth;  // an AtomicETH begins like it
  assign is_marked = packet_o.route.traffic_class[1:0] == EcnMarked
      && packet_o.route.framing != FramingGrh;

  always_comb begin
    query = '{
      key:       reth.rkey,
      address:   reth.va,
      length:    reth.dma_length,
      pd:        pd,
      access:    '0,
      is_remote: 1'b1,
      qpn:       packet_o.bth.dest_qp
    };
    if (traits_q.is_atomic) begin
      query.access = 8'(AccessRemoteAtomic);
      query.length = AtomicBytes;
    end else if (traits_q.is_read) begin
      query.access = 8'(AccessRemoteRead);
    end else begin
      query.access = 8'(AccessRemoteWrite);
    end
    if (!traits_q.starts) begin
      {query.key, query.address} = open_target;
      query.length = 32'(packet_o.payload_length);
    end
    if (traits_q.has_invalidate) query.key = packet_o.immediate;
  end

  always_ff @(posedge clk_i) begin
    next_target_q <= '{key: query.key, address: query.address + 64'(packet_o.payload_length)};
  end

  always_comb begin
    later_responses = psn_t'((reth.dma_length - 1'b1) >> MtuCodeBias >> mtu);
    if (!traits_q.is_read || reth.dma_length == '0) later_responses = '0;
  end

  gw_rx_addresses #(.NumQps(NumQps)) u_addresses (
    .clk_i,
    .setup_i,
    .port_i,
    .take_i          (take),
    .slot_i          (slot),
    .route_i         (rx_desc_i.packet.route),
    .packet_i        (packet_o),
    .is_for_port_o   (tag.arrival.is_for_port),
    .is_for_own_gid_o(tag.arrival.is_for_own_gid),
    .is_from_peer_o  (tag.arrival.is_from_peer),
    .pkey_matches_o  (tag.arrival.pkey_matches),
    .qkey_matches_o  (tag.arrival.qkey_matches),
    .gid_index_o     (gid_index),
    .pkey_index_o    (pkey_index)
  );

  assign tag.is_borrowed            = query_valid_i;
  assign tag.is_empty               = query.length == '0;
  assign tag.arrival.verdict        = verdict_q;
  assign tag.arrival.is_copy        = is_copy_o;
  assign tag.arrival.is_repeat      = is_repeat_q;
  assign tag.arrival.slot           = slot_o;
  assign tag.arrival.is_marked      = is_marked;
  assign tag.arrival.is_aligned     = reth.va[$clog2(AtomicBytes)-1:0] == '0;
  assign tag.arrival.qpn            = packet_o.bth.dest_qp;
  assign tag.arrival.opcode         = packet_o.bth.opcode;
  assign tag.arrival.traits         = traits_q;
  assign tag.arrival.solicited      = packet_o.bth.solicited;
  assign tag.arrival.ack_request    = packet_o.bth.ack_req;
  assign tag.arrival.psn            = packet_o.bth.psn;
  assign tag.arrival.end_psn        = packet_o.bth.psn + later_responses + 1'b1;
  assign tag.arrival.payload_length = packet_o.payload_length;
  assign tag.arrival.dma_length     = reth.dma_length;
  assign tag.arrival.syndrome       = packet_o.extension.aeth.syndrome;
  assign tag.arrival.buffer         = buffer_q;
  assign tag.arrival.searches       = searches_q;
  assign tag.arrival.key_allows     = 1'b0;  // these two come from the key check
  assign tag.arrival.position       = '0;

  gw_region_check #(.NumRegions(NumRegions), .tag_t(tag_t)) u_region_check (
    .clk_i,
    .rst_i,
    .set_region_i(setup_i.set_region),
    .region_i    (setup_i.region),
    .windows_i,
    .names_window_o(names_window),
    .valid_i       (offers_q || query_valid_i),
    .query_i       (query_valid_i ? query_i : query),
    .tag_i         (tag),
    .valid_o       (checked_valid),
    .allowed_o     (answer_allows_o),
    .position_o    (answer_position_o),
    .tag_o         (checked)
  );

  assign answer_valid_o = checked_valid && checked.is_borrowed;

  arrival_t arrival;
  logic     unused_empty;

  always_comb begin
    arrival            = checked.arrival;
    arrival.key_allows = answer_allows_o || checked.is_empty;
    arrival.position   = answer_position_o;
    if (arrival.traits.has_invalidate) arrival.key_allows = names_window;
  end

  gw_slack_fifo #(.T(arrival_t)) u_arrivals (
    .clk_i,
    .rst_i,
    .room_o     (room),
    .empty_o    (unused_empty),
    .push_i     (checked_valid && !checked.is_borrowed),
    .in_data_i  (arrival),
    .out_valid_o(arrival_valid_o),
    .out_ready_i(arrival_ready_i),
    .out_data_o (arrival_o)
  );

  always_comb begin
    detail_o                = '0;
    detail_o.has_immediate  = traits_q.has_immediate;
    detail_o.has_invalidate = traits_q.has_invalidate;
    if (traits_q.has_immediate || traits_q.has_invalidate) detail_o.immediate = packet_o.immediate;
    if (service_of(packet_o.bth.opcode) == ServiceUd) begin
      detail_o.is_datagram = 1'b1;
      detail_o.source_qpn  = packet_o.extension.deth.src_qp;
      detail_o.gid_index   = gid_index;
      detail_o.source_mac  = packet_o.route.src_mac;
      detail_o.pkey_index  = pkey_index;
      detail_o.sl          = packet_o.route.vlan_tci[15:13];
    end
  end

  logic unused_fields;
  assign unused_fields = ^{create_args, modify_args, reth};
endmodule
