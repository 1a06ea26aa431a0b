// Decides a command's result, by the rules in docs/lockstep.md. It changes nothing.
// Latency 2; the inputs hold still meanwhile.
module gw_command_check
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_host_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter bit          Multicast = 1'b0,
  parameter int unsigned NumCqs   = 16,
  parameter int unsigned NumPages = 512,
  parameter int unsigned MaxMtu   = 4096
) (
  input  logic       clk_i,
  input  logic [7:0] opcode_i,
  input  mailbox_t   mailbox_i,
  /* verilator lint_off UNUSEDSIGNAL */  // is_draining is only reported
  input  findings_t findings_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic [64:0]     region_limit_i,
  output command_result_e result_o
);
  localparam int unsigned PageCountW = $clog2(NumPages) + 1;
  localparam int unsigned SpanW      = PageCountW + PageShift;

  // How multicast addresses begin.
  localparam logic [3:0] Ipv4GroupNibble = 4'hE;
  localparam logic [7:0] GroupByte       = 8'hFF;

  /* verilator lint_off UNUSEDSIGNAL */  // most arguments cannot be wrong
  gid_args_t       gid;
  pkey_args_t      pkey;
  page_args_t      page;
  region_args_t    region;
  ring_args_t      ring;
  create_qp_args_t create;
  qp_args_t        member;
  modify_qp_args_t modify;
  address_vector_t vector;
  /* verilator lint_on UNUSEDSIGNAL */

  assign gid    = mailbox_i[$bits(gid)-1:0];
  assign pkey   = mailbox_i[$bits(pkey)-1:0];
  assign page   = mailbox_i[$bits(page)-1:0];
  assign region = mailbox_i[$bits(region)-1:0];
  assign ring   = mailbox_i[$bits(ring)-1:0];
  assign member           = mailbox_i[$bits(member)-1:0];
  assign create = mailbox_i[$bits(create)-1:0];
  assign {vector, modify} = mailbox_i;

  function automatic command_result_e unless(logic refused, command_result_e refusal);
    return refused ? refusal : CommandResultOk;
  endfunction

  // ---- SET_GID

  command_result_e gid_result;
  logic            is_ipv4, is_supported_gid;

  assign is_ipv4 = is_ipv4_gid(gid_from_record(gid.gid));

  always_comb begin
    unique case (gid_type_e'(gid.kind))
      GidTypeUnused: is_supported_gid = 1'b1;
      GidTypeRoceV1: is_supported_gid = has_feature(FeatureRoceV1);
      GidTypeRoceV2: is_supported_gid = has_feature(FeatureIpv6) || is_ipv4;
      default:       is_supported_gid = 1'b0;
    endcase
    if (gid.kind != GidTypeUnused && gid.has_vlan) is_supported_gid &= has_feature(FeatureVlan);

    if (gid.index >= 8'(NumGids)) gid_result = CommandResultBadArgument;
    else gid_result = unless(!is_supported_gid, CommandResultUnsupported);
  end

  // ---- REG_MR. Its last byte must lie within the page table, seen as one run of bytes.

  command_result_e register_result;
  logic [SpanW:0]  table_end_q;
  logic            is_far_out_q, wraps, lacks_local_write;

  always_ff @(posedge clk_i) begin
    is_far_out_q <= region.first_page >> PageCountW != '0 || region.length >> SpanW != '0;
    table_end_q  <= {1'b0, region.first_page[PageCountW-1:0], region.address[PageShift-1:0]}
                    + {1'b0, region.length[SpanW-1:0]};
  end

  assign wraps = region_limit_i[64] && region_limit_i[63:0] != '0;
  assign lacks_local_write = (region.access & RemoteChange) != '0
                             && (region.access & 8'(AccessLocalWrite)) == '0;

  always_comb begin
    register_result = unless(findings_i.region_is_used, CommandResultInUse);
    if (wraps || is_far_out_q || table_end_q > (SpanW + 1)'(NumPages) << PageShift
        || lacks_local_write) begin
      register_result = CommandResultBadArgument;
    end
  end

  // ---- Rings

  command_result_e event_ring_result, create_cq_result, create_srq_result;
  logic            is_misaligned_ring, is_bad_cq, is_bad_srq;

  assign is_bad_cq          = 32'(ring.queue) >= NumCqs;
  assign is_bad_srq         = 32'(ring.queue) >= NumSrqs;
  assign is_misaligned_ring = ring.base[RingShift-1:0] != '0;

  always_comb begin
    if (!has_feature(FeatureEvents)) event_ring_result = CommandResultUnsupported;
    else event_ring_result = unless(is_misaligned_ring, CommandResultBadArgument);

    if (is_misaligned_ring || is_bad_cq) create_cq_result = CommandResultBadArgument;
    else create_cq_result = unless(findings_i.cqs_exist, CommandResultInUse);

    if (is_misaligned_ring || is_bad_srq) create_srq_result = CommandResultBadArgument;
    else create_srq_result = unless(findings_i.srq_exists, CommandResultInUse);
  end

  // ---- CREATE_QP

  command_result_e create_qp_result;
  logic            is_bad_qp, is_supported_qp;

  assign is_bad_qp = !(create.qp_type inside {QpTypeRc, QpTypeUc, QpTypeUd})
      || create.qpn inside {24'd0, MulticastQpn}
      || (create.qpn == ManagementQpn && create.qp_type != QpTypeUd)
      || (create.send_base[RingShift-1:0] | create.receive_base[RingShift-1:0]) != '0;
  assign is_supported_qp = (create.qp_type != QpTypeUc || has_feature(FeatureUc))
      && (create.qp_type != QpTypeUd || has_feature(FeatureUd))
      && (!create.has_srq || has_feature(FeatureSrq));

  always_comb begin
    if (is_bad_qp) create_qp_result = CommandResultBadArgument;
    else if (!is_supported_qp) create_qp_result = CommandResultUnsupported;
    else if (!findings_i.cqs_exist) create_qp_result = CommandResultNotFound;
    else if (create.has_srq && !findings_i.srq_exists) create_qp_result = CommandResultNotFound;
    else create_qp_result = unless(findings_i.slot_is_used, CommandResultInUse);
  end

  // ---- MODIFY_QP

  function automatic logic may_move(qp_state_e from, logic [2:0] to);
    case (to)
      QpStateReset, QpStateErr: return 1'b1;
      QpStateInit:              return from inside {QpStateReset, QpStateInit};
      QpStateRtr:               return from == QpStateInit;
      QpStateRts:               return from inside {QpStateRtr, QpStateRts, QpStateSqd, QpStateSqe};
      QpStateSqd:               return from inside {QpStateRts, QpStateSqd};
      default:                  return 1'b0;
    endcase
  endfunction

  command_result_e modify_result;
  logic            is_bad_path, is_too_deep, has_bad_attribute, lacks_drain, is_legal_move;

  assign lacks_drain   = modify.state == QpStateSqd && !has_feature(FeatureDrain);
  assign is_legal_move = may_move(findings_i.qp_state, modify.state);
  assign is_bad_path = findings_i.qp_type != QpTypeUd && modify.state != QpStateInit
      && (modify.path_mtu == '0 || modify.path_mtu > mtu_code(MaxMtu)
          || vector.sgid_index >= 8'(NumGids));
  assign is_too_deep = findings_i.qp_type == QpTypeRc
      && (has_feature(FeatureRcRead) || has_feature(FeatureAtomics))
      && (modify.max_rd_atomic > 8'(MaxRdAtomic) || modify.max_dest_rd_atomic > 8'(MaxRdAtomic));
  assign has_bad_attribute = takes_attributes(modify.state)
      && (modify.pkey_index >= 8'(NumPkeys) || is_bad_path || is_too_deep);

  always_comb begin
    if (!findings_i.qp_exists) modify_result = CommandResultNotFound;
    else if (lacks_drain) modify_result = CommandResultUnsupported;
    else if (!is_legal_move) modify_result = CommandResultBadTransition;
    else modify_result = unless(has_bad_attribute, CommandResultBadArgument);
  end

  // ---- ATTACH_MCAST and DETACH_MCAST

  function automatic logic is_group(gid_t address);
    return is_ipv4_gid(address) ? address[31:28] == Ipv4GroupNibble : address[127:120] == GroupByte;
  endfunction

  command_result_e attach_result, detach_result;
  membership_t     membership;
  logic            may_attach;

  assign membership = findings_i.membership;
  assign may_attach = findings_i.qp_type == QpTypeUd && is_group(gid_from_record(member.gid));

  always_comb begin
    if (!findings_i.qp_exists) attach_result = CommandResultNotFound;
    else if (!may_attach) attach_result = CommandResultBadArgument;
    else attach_result = unless(!membership.is_attached && !membership.has_room, CommandResultFull);
    detach_result = unless(!membership.is_attached, CommandResultNotFound);
  end

  // ---- The result

  logic is_bad_pkey;

  assign is_bad_pkey = pkey.index >= 8'(NumPkeys);

  always_ff @(posedge clk_i) begin
    case (opcode_i)
      8'(CommandSetGid):    result_o <= gid_result;
      8'(CommandSetPkey):   result_o <= unless(is_bad_pkey, CommandResultBadArgument);
      8'(CommandSetPage):   result_o <= unless(page.index >= NumPages, CommandResultBadArgument);
      8'(CommandRegMr):     result_o <= register_result;
      8'(CommandDeregMr):   result_o <= unless(!findings_i.region_exists, CommandResultNotFound);
      8'(CommandAllocMw):   result_o <= unless(findings_i.window_is_used, CommandResultInUse);
      8'(CommandDeallocMw): result_o <= unless(!findings_i.window_exists, CommandResultNotFound);
      8'(CommandCreateEq):  result_o <= event_ring_result;
      8'(CommandCreateCq):  result_o <= create_cq_result;
      8'(CommandDestroyCq): result_o <= unless(!findings_i.cqs_exist, CommandResultNotFound);
      8'(CommandCreateSrq): result_o <= create_srq_result;
      8'(CommandArmSrq),
      8'(CommandDestroySrq): result_o <= unless(!findings_i.srq_exists, CommandResultNotFound);
      8'(CommandCreateQp):  result_o <= create_qp_result;
      8'(CommandModifyQp):  result_o <= modify_result;
      8'(CommandQueryQp),
      8'(CommandDestroyQp): result_o <= unless(!findings_i.qp_exists, CommandResultNotFound);
      8'(CommandAttachMcast): result_o <= Multicast ? attach_result : CommandResultUnsupported;
      8'(CommandDetachMcast): result_o <= Multicast ? detach_result : CommandResultUnsupported;
      default:              result_o <= CommandResultUnsupported;
    endcase
  end
endmodule
