// The type 2 memory windows: which exist, and what each is bound to. Every key check has a copy of
// the bindings.
//
// Keys are checked ahead of the engine, so a window must not change under a checked frame or plan.
// This unit therefore sits on the way of the plans. One that binds or invalidates a window, or that
// answers a READ through one, waits until no other plan or frame is under way, is judged here, and
// passes the engine alone. Other plans pass with no delay.
module gw_windows
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_send_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned NumQps     = 16,
  parameter int unsigned NumRegions = 16
) (
  input  logic          clk_i,
  input  logic          rst_i,
  input  setup_t        setup_i,
  output logic          is_used_o,  // the entry of the key in the mailbox,
  output logic          exists_o,   // and by a window with that key, whatever its tag
  output windows_t      windows_o,
  input  logic          planned_valid_i,
  output logic          planned_ready_o,
  input  plan_t         planned_i,
  input  fields_t       fields_i,
  input  logic          fields_taken_i,
  output logic          plan_valid_o,
  input  logic          plan_ready_i,
  output plan_t         plan_o,
  input  logic          engine_has_room_i,
  input  logic          decided_i,  // the engine is done with a plan,
  input  logic          runs_i,     // and has executed it as a bind or invalidation
  output logic          hold_receive_o,
  input  logic          receive_is_still_i,
  input  logic          invalidates_i,  // a SEND with invalidate was executed
  input  window_index_t invalidated_i,
  output logic          query_valid_o,
  output region_query_t query_o,
  input  logic          answer_valid_i,
  input  logic          answer_allows_i,
  input  position_t     answer_position_i
);
  localparam int unsigned SlotW         = $clog2(NumQps + 1);
  localparam int unsigned RegionW       = $clog2(NumRegions);
  localparam int unsigned MaxPlansAhead = 31;  // in the engine and the header builder

  typedef enum logic [2:0] {
    Pass,
    Hold,
    LookUp,
    AwaitRegion,
    Offer,
    AwaitEngine
  } phase_e;

  typedef struct packed {
    pd_t  pd;
    qpn_t qpn;
  } owner_t;

  typedef struct packed {
    logic [31:0] key;
    pd_t         pd;
  } entry_t;

  // ---- The way of the plans

  phase_e                             phase_q;
  logic                               is_special, may_start, is_bind, is_good_q;
  logic [$clog2(MaxPlansAhead+1)-1:0] plans_ahead;

  assign is_special = planned_i.message.status == WcStatusSuccess
      && (is_local_verb(planned_i.message.verb) || planned_i.message.uses_window);

  assign may_start = plans_ahead == '0 && engine_has_room_i;
  assign plan_valid_o = planned_valid_i && (phase_q == Offer || (phase_q == Pass && !is_special));
  assign planned_ready_o = plan_ready_i;
  assign hold_receive_o = phase_q != Pass;
  assign query_valid_o = phase_q == LookUp;

  always_comb begin
    plan_o = planned_i;
    if (phase_q == Offer && !is_good_q) plan_o.message.status = WcStatusMwBindErr;
  end

  gw_pending_counter #(.Max(MaxPlansAhead)) u_plans_ahead (
    .clk_i,
    .rst_i,
    .start_i (plan_valid_o && plan_ready_i),
    .finish_i(fields_taken_i),
    .count_o (plans_ahead)
  );

  always_ff @(posedge clk_i) begin
    unique case (phase_q)
      Pass:        if (planned_valid_i && is_special && may_start) phase_q <= Hold;
      Hold:        if (receive_is_still_i) phase_q <= LookUp;
      LookUp:      phase_q <= AwaitRegion;
      AwaitRegion: if (answer_valid_i) phase_q <= Offer;
      Offer: begin
        // Receiving must never wait for the wire, or two peers could block each other.
        if (plan_ready_i) phase_q <= AwaitEngine;
        else if (!engine_has_room_i) phase_q <= Pass;
      end
      default: if (decided_i) phase_q <= Pass;
    endcase
    if (rst_i) phase_q <= Pass;
  end

  // ---- The tables

  region_args_t    window_args;
  create_qp_args_t create_args;
  bind_segment_t   request;
  wr_opcode_e      verb_q;
  owner_t          owner;
  entry_t          entry;
  logic [31:0]     key_d, key_q;
  window_index_t   index;

  assign window_args = setup_i.args[$bits(window_args)-1:0];
  assign create_args = setup_i.args[$bits(create_args)-1:0];
  assign request     = fields_i.segment;
  assign is_bind     = verb_q == WrOpcodeBindMw;
  assign index       = window_of(key_q);

  always_comb begin
    if (phase_q == Pass) key_d = window_args.key;
    else if (is_bind) key_d = request.window_key;
    else key_d = verb_q == WrOpcodeLocalInv ? fields_i.immediate : fields_i.key;
  end

  always_ff @(posedge clk_i) begin
    if (phase_q == Pass) verb_q <= planned_i.message.verb;
    if (phase_q inside {Pass, Hold}) key_q <= key_d;
  end

  gw_ram #(.T(owner_t), .Depth(NumQps + 1)) u_owners (
    .clk_i,
    .we_i   (setup_i.create_qp),
    .waddr_i(SlotW'(setup_i.slot)),
    .wdata_i({create_args.pd, create_args.qpn}),
    .re_i   (phase_q == Hold),
    .raddr_i(SlotW'(planned_i.slot)),
    .rdata_o(owner)
  );

  gw_ram #(.T(entry_t), .Depth(NumWindows), .Forward(1'b1)) u_entries (
    .clk_i,
    .we_i   (setup_i.allocate_window || windows_o.binds),
    .waddr_i(index),
    .wdata_i({key_q, windows_o.binds ? owner.pd : window_args.pd}),
    .re_i   (1'b1),
    .raddr_i(index),
    .rdata_o(entry)
  );

  logic [NumWindows-1:0] is_allocated_q, is_bound_q, has_region_q;

  assign is_used_o = is_allocated_q[index];
  assign exists_o  = is_used_o && entry.key >> KeyTagW == key_q >> KeyTagW;

  for (genvar i = 0; i < NumWindows; i++) begin : gen_windows
    logic [RegionW-1:0] region_q;
    logic               is_named, loses_region;

    assign is_named     = index == window_index_t'(i);
    assign loses_region = setup_i.set_region && setup_i.region.key[KeyTagW+:RegionW] == region_q;

    always_ff @(posedge clk_i) begin
      if (loses_region) has_region_q[i] <= 1'b0;
      if (invalidates_i && invalidated_i == window_index_t'(i)) is_bound_q[i] <= 1'b0;
      if (is_named && setup_i.allocate_window) is_allocated_q[i] <= 1'b1;
      if (is_named && runs_i) begin
        is_bound_q[i]   <= is_bind;
        has_region_q[i] <= 1'b1;
        region_q        <= request.region_key[KeyTagW+:RegionW];
      end
      if (rst_i || (is_named && setup_i.free_window)) {is_allocated_q[i], is_bound_q[i]} <= '0;
    end
  end

  // ---- Judging a plan. A region is smaller than 2^32 bytes, as the page table is.

  logic                  is_ours, is_open, may_bind;
  logic [31-PageShift:0] page_delta_q;

  assign query_o = '{
    key:     request.region_key,
    address: request.address,
    length:  request.length[31:0],
    pd:      owner.pd,
    access:  8'(AccessMwBind) | ((request.access & RemoteChange) != '0 ? 8'(AccessLocalWrite) : '0),
    default: '0
  };

  assign is_ours  = exists_o && entry.pd == owner.pd;
  assign is_open  = is_bound_q[index] && entry.key[KeyTagW-1:0] == key_q[KeyTagW-1:0];
  assign may_bind = !is_bound_q[index] && answer_allows_i && request.length[63:32] == '0;

  always_ff @(posedge clk_i) begin
    if (phase_q == AwaitRegion) begin
      is_good_q    <= is_ours && (is_bind ? may_bind : is_open);
      page_delta_q <= answer_position_i[31:PageShift] - request.address[31:PageShift];
    end
  end

  assign windows_o.is_bound   = is_bound_q;
  assign windows_o.has_region = has_region_q;
  assign windows_o.binds      = runs_i && is_bind;
  assign windows_o.window.qpn = owner.qpn;

  assign windows_o.window.range = '{
    is_used:    1'b1,
    key:        key_q,
    first:      request.address,
    limit:      65'(request.address) + 65'(request.length[31:0]),
    page_delta: page_delta_q,
    pd:         owner.pd,
    access:     request.access
  };

  logic unused_fields;
  assign unused_fields = ^{setup_i, window_args, create_args, request, fields_i, answer_position_i};
endmodule
