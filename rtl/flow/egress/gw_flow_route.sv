// Finds a copy's length, and holds one for a port to that port's settings: bond, link, MTU and
// address filter. Combinational.
module gw_flow_route import gw_flow_abi_pkg::*, gw_flow_pkg::*, gw_flow_wire_pkg::*; #(
  parameter int unsigned Ports = 4
) (
  input  port_settings_t [Ports-1:0] settings_i,
  input  logic [Ports-1:0]           link_up_i,
  input  job_t                       job_i,
  output copy_t                      copy_o
);
  localparam int unsigned PortW = $clog2(Ports);

  layer_t         layer;
  encap_t         encap;
  port_settings_t settings;
  logic [PortW-1:0] named_port;

  assign layer      = job_i.frame.outer;
  assign encap      = job_i.verdict.encap;
  assign named_port = job_i.verdict.target[PortW-1:0];
  assign settings   = settings_i[named_port];

  // ---- Lengths

  logic wrapped, moves_tag;
  logic [1:0] tags;
  pos_t length, payload_length;

  assign wrapped   = encap.kind != TunnelKindNone;
  assign moves_tag = encap.kind == TunnelKindStt && layer.tags != '0
      && layer.link.type0 == TypeCustomerTag;
  assign tags           = layer.tags - 2'(moves_tag);
  assign length         = pos_t'({encap.words, 1'b0}) + link_length(tags) + layer.body_length;
  assign payload_length = wrapped ? length - link_length(2'(encap.has_tag)) : layer.body_length;

  // ---- The port

  logic [Ports-1:0] live;
  logic [3:0] hashed_choice;

  assign live = link_up_i
      & (settings.bond_members == '0 ? Ports'(1) << named_port : settings.bond_members[Ports-1:0]);

  gw_flow_pick #(.Most(Ports)) u_member (
    .hash_i  (job_i.frame.hash[7:0]),
    .count_i (5'($countones(live))),
    .choice_o(hashed_choice)
  );

  function automatic index_t nth_member(logic [Ports-1:0] members, logic [3:0] choice);
    index_t member = '0;
    logic [3:0] passed = '0;
    for (int unsigned p = 0; p < Ports; p++) begin
      if (members[p] && passed == choice) member = index_t'(p);
      passed += 4'(members[p]);
    end
    return member;
  endfunction

  localparam int unsigned GroupBit = 40;
  logic addressed;
  drop_cause_e refusal;

  assign addressed = layer.link.dst[GroupBit] ? settings.all_multicast || layer.link.dst == '1
                                              : layer.link.dst == settings.mac;

  always_comb begin
    if (live == '0) refusal = DropCauseLinkDown;
    else if (word_t'(payload_length) > settings.mtu) refusal = DropCauseMtu;
    else if (!settings.promiscuous && !wrapped && !addressed) refusal = DropCauseAddressFilter;
    else refusal = DropCauseNone;
  end

  always_comb begin
    copy_o.job     = job_i;
    copy_o.length  = job_i.frame.length;
    copy_o.stt_tag = '0;
    if (job_i.verdict.fate inside {FateOutput, FateQueue}) copy_o.length = length;
    if (moves_tag) begin
      copy_o.job.frame.outer.link = without_first_tag(layer.link);
      copy_o.job.frame.outer.tags = tags;
      copy_o.stt_tag = '{pcp: layer.link.tci0[15:13], valid: 1'b1, vid: layer.link.tci0[11:0]};
    end
    if (job_i.verdict.fate == FateOutput) begin
      copy_o.job.verdict.target = nth_member(live, settings.bond_hashes ? hashed_choice : '0);
      copy_o.job.verdict.cause  = refusal;
      if (refusal != DropCauseNone) copy_o.job.verdict.fate = FateDrop;
    end
  end
endmodule
