// Stands between the register file and the pipeline: reports limits and state, turns writes of the
// command register into one-cycle commands, and sweeps the tables after a reset or a CLEAR.
module gw_flow_control
  import gw_flow_abi_pkg::*, gw_flow_pkg::*;
  import gw_flow_regs_pkg::gw_flow_regs__in_t, gw_flow_regs_pkg::gw_flow_regs__out_t;
#(
  parameter int unsigned DataW         = 64,
  parameter int unsigned Ports         = 4,
  parameter int unsigned KeyW          = OuterKeyW,
  parameter int unsigned ExactWays     = 4,
  parameter int unsigned Rows          = 64,
  parameter int unsigned WildcardWays  = 16,
  parameter int unsigned Steps         = 512,
  parameter int unsigned Tunnels       = 32,
  parameter int unsigned Meters        = 4,
  parameter int unsigned SideRows      = 0,
  parameter int unsigned SideWildcards = 0,
  parameter int unsigned SideSteps     = 0,
  parameter int unsigned SweepLength   = 512
) (
  input  logic                       clk_i,
  input  logic                       rst_i,
  input  gw_flow_regs__out_t         written_i,
  output gw_flow_regs__in_t          shown_o,
  output command_t                   command_o,
  output logic [RecordW-1:0]         record_o,
  output logic [KeyW-1:0]            key_o,
  output tunnel_settings_t           tunnel_settings_o,
  output port_settings_t [Ports-1:0] port_settings_o,
  output logic [1:0][31:0]           acl_groups_o,
  output logic                       shed_upcalls_o,
  input  count_t                     rule_count_i,
  input  count_t                     received_count_i,
  input  count_t                     outcome_count_i,
  input  logic                       entered_i,
  input  logic                       finished_i,
  input  logic                       egress_empty_i,
  input  logic                       tick_i,
  input  logic [Ports-1:0]           link_up_i,
  output logic                       irq_o
);
  // ---- Settings

  for (genvar i = 0; i < RecordW / 32; i++) begin : gen_record
    assign record_o[32*i+:32] = written_i.record[i].value.value;
  end

  for (genvar i = 0; i < KeyW / 32; i++) begin : gen_key
    assign key_o[32*i+:32] = written_i.key[i].value.value;
  end

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    assign port_settings_o[p] = '{
      mac: {written_i.port_mac_high[p].value.value, written_i.port_mac_low[p].value.value},
      mtu: written_i.port_mode[p].mtu.value,
      promiscuous: written_i.port_mode[p].promiscuous.value,
      all_multicast: written_i.port_mode[p].all_multicast.value,
      bond_hashes: written_i.port_mode[p].bond_hashes.value,
      bond_members: MaxPorts'(written_i.port_bond[p].members.value[Ports-1:0])
    };
  end

  assign acl_groups_o[0] = written_i.acl_groups[0].groups.value;
  assign acl_groups_o[1] = written_i.acl_groups[1].groups.value;
  assign shed_upcalls_o  = written_i.control.shed_upcalls.value;
  assign tunnel_settings_o = '{
    verify_checksums: written_i.control.verify_checksums.value,
    vxlan_port: written_i.tunnel_ports.vxlan.value,
    geneve_port: written_i.tunnel_ports.geneve.value
  };

  // ---- Commands

  logic writes, written_q, clears, sweeping_d, sweeping_q, reading_q, touches_table;
  logic [$bits(command_o.pauses)-1:0] pauses_q;
  logic [$clog2(SweepLength)-1:0] sweep_q;
  logic [3:0] opcode_q;
  logic [7:0] way_q;
  table_id_e target_d, target_q;
  index_t index_q;
  counter_bank_e bank_q;
  count_t counter_q;

  function automatic logic starts(table_command_e opcode);
    return written_q && !sweeping_q && opcode_q == 4'(opcode);
  endfunction

  always_comb begin
    command_o = '{
      sweep: sweeping_q,
      write_mask: starts(TableCommandWriteMask),
      write_entry: starts(TableCommandWriteEntry),
      write_step: starts(TableCommandWriteStep),
      write_template: starts(TableCommandWriteTemplate),
      write_meter: starts(TableCommandWriteMeter),
      read_counter: starts(TableCommandReadCounter),
      target: target_q,
      way: way_q,
      index: sweeping_q ? index_t'(sweep_q) : index_q,
      pauses: pauses_q
    };
  end

  assign writes     = written_i.command.req && written_i.command.req_is_wr && !rst_i;
  assign target_d   = table_id_e'(written_i.command.wr_data.target);
  assign clears     = rst_i || starts(TableCommandClear);
  assign sweeping_d = clears || (sweeping_q && sweep_q != '1);
  assign touches_table = writes && written_i.command.wr_data.opcode inside {
    4'(TableCommandWriteMask), 4'(TableCommandWriteEntry),
    4'(TableCommandWriteStep), 4'(TableCommandReadCounter)
  };

  // The write is answered as the command runs, so no later write can change its record or key.
  assign shown_o.command.wr_ack = written_q;

  always_ff @(posedge clk_i) begin
    written_q <= writes;
    opcode_q  <= written_i.command.wr_data.opcode;
    target_q  <= target_d;
    way_q     <= written_i.command.wr_data.way;
    index_q   <= written_i.command.wr_data.index;
    reading_q <= command_o.read_counter && !rst_i;
    bank_q    <= counter_bank_e'(command_o.way[$bits(bank_q)-1:0]);

    sweeping_q <= sweeping_d;
    if (clears) sweep_q <= '0;
    else if (sweeping_q) sweep_q <= sweep_q + 1'b1;

    pauses_q <= {$bits(pauses_q){sweeping_d}};
    if (touches_table) pauses_q[target_d] <= 1'b1;

    if (rst_i) counter_q <= '0;
    else if (reading_q && bank_q == CounterBankRule) counter_q <= rule_count_i;
    else if (reading_q && bank_q == CounterBankReceived) counter_q <= received_count_i;
    else if (reading_q) counter_q <= outcome_count_i;
  end

  // ---- State

  logic [31:0] ticks_q, entered_q, finished_q;
  logic [Ports-1:0] link_up_q;

  always_ff @(posedge clk_i) begin
    ticks_q    <= rst_i ? '0 : ticks_q + 32'(tick_i);
    entered_q  <= rst_i ? '0 : entered_q + 32'(entered_i);
    finished_q <= rst_i ? '0 : finished_q + 32'(finished_i);
    link_up_q  <= link_up_i;
  end

  assign irq_o = written_i.events.link_changed.value && written_i.event_enables.link_changed.value;

  assign shown_o.port_limits.ports.next          = 8'(Ports);
  assign shown_o.port_limits.beat_bytes.next     = 8'(DataW / 8);
  assign shown_o.port_limits.max_frame.next      = 16'(MaxFrame);
  assign shown_o.match_limits.exact_ways.next    = 8'(ExactWays);
  assign shown_o.match_limits.wildcard_ways.next = 8'(WildcardWays);
  assign shown_o.match_limits.log_rows.next      = 5'($clog2(Rows));
  assign shown_o.match_limits.key_words.next     = 8'(KeyW / 32);
  assign shown_o.action_limits.log_steps.next    = 5'($clog2(Steps));
  assign shown_o.action_limits.log_tunnels.next  = 5'($clog2(Tunnels));
  assign shown_o.action_limits.max_lookups.next  = 8'(MaxLookups);
  assign shown_o.action_limits.meters.next       = 8'(Meters);
  assign shown_o.side_limits.exact_ways.next     = SideRows != 0 ? 8'(SideWays) : '0;
  assign shown_o.side_limits.wildcard_ways.next  = 8'(SideWildcards);
  assign shown_o.side_limits.log_rows.next       = 5'($clog2(SideRows));
  assign shown_o.side_limits.log_steps.next      = 5'($clog2(SideSteps));
  assign shown_o.status.busy.next                = written_q || sweeping_q || reading_q;
  assign shown_o.status.idle.next                = entered_q == finished_q && egress_empty_i;
  assign shown_o.links.up.next                   = 32'(link_up_q);
  assign shown_o.ticks.value.next                = ticks_q;
  assign shown_o.frames_entered.value.next       = entered_q;
  assign shown_o.frames_finished.value.next      = finished_q;
  assign shown_o.events.link_changed.hwset       = link_up_q != link_up_i;

  for (genvar i = 0; i < $bits(count_t) / 32; i++) begin : gen_counter
    assign shown_o.counter[i].value.next = counter_q[32*i+:32];
  end
endmodule
