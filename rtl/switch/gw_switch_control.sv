// Stands between the register file and the switch: reports limits and state, runs commands, and
// sweeps the tables after a reset.
//
// A command first hushes the switch: no frame begins or ends until it has run, four cycles later.
// So no counter is counted as it is read, and no decision sees half of a change.
module gw_switch_control
  import gw_ipt_pkg::*, gw_switch_abi_pkg::*, gw_switch_pkg::*;
  import gw_switch_regs_pkg::gw_switch_regs__in_t, gw_switch_regs_pkg::gw_switch_regs__out_t;
#(
  parameter  int unsigned Ports     = 4,
  parameter  int unsigned MarkRoles = 4,
  parameter  int unsigned Room      = 480,
  localparam int unsigned Queues    = Ports * Priorities
) (
  input  logic                           clk_i,
  input  logic                           rst_i,
  input  gw_switch_regs__out_t           written_i,
  output gw_switch_regs__in_t            shown_o,
  output logic                           hush_o,
  output write_t                         write_o,
  output tally_t                         read_o,
  input  logic [63:0]                    count_i,
  input  cells_t                         free_cells_i,
  input  logic                           idle_i,

  output link_settings_t [Ports-1:0]     links_o,
  output logic [Queues-1:0]              lossless_o,
  output cells_t                         lossless_cells_o,

  output ipt_domain_t                    domain_o,
  output ipt_route_t                     route_o,
  output ipt_assignment_t [Ports-1:0]    port_roles_o,
  output ipt_mark_role_t [MarkRoles-1:0] mark_roles_o,
  output logic [Ports-1:0]               restart_ports_o,
  output logic [MarkRoles-1:0]           restart_marks_o
);
  localparam int unsigned SweepLength = 8 * Queues;  // a bank of counters
  localparam bytes_t FirstLimit = 24'd400_000;
  localparam link_settings_t FirstLink =  // 100 Gb/s
      '{byte_time: 40'd343_597_383, byte_rate: 24'd819_200, default: '0};

  // ---- Commands

  logic [$clog2(SweepLength)-1:0] sweep_q;
  logic [3:0] phase_q;  // a one walks through it
  logic [3:0] opcode_q;
  logic [5:0] counter_q;
  logic [7:0] index_q;
  logic [63:0] count_q;
  logic sweeping_q;

  function automatic logic runs(switch_command_e opcode, int unsigned indexes);
    return phase_q[2] && opcode_q == 4'(opcode) && 32'(index_q) < indexes;
  endfunction

  always_ff @(posedge clk_i) begin
    if (written_i.command.req && written_i.command.req_is_wr) begin
      phase_q   <= 4'd1;
      opcode_q  <= written_i.command.wr_data.opcode;
      counter_q <= written_i.command.wr_data.counter;
      index_q   <= written_i.command.wr_data.index;
    end else if (!sweeping_q) begin
      phase_q <= phase_q << 1;
    end
    if (phase_q[3] && opcode_q == 4'(SwitchCommandReadCounter)) count_q <= count_i;

    if (sweeping_q) begin
      sweeping_q <= sweep_q != '1;
      sweep_q    <= sweep_q + 1'b1;
    end

    if (rst_i) begin
      {phase_q, sweep_q, count_q} <= '0;
      sweeping_q <= 1'b1;
    end
  end

  logic [$bits(queue_settings_t)-1:0] record;

  for (genvar i = 0; i < $bits(record) / 32; i++) begin : gen_record
    assign record[32*i+:32] = written_i.record[i].value.value;
  end

  assign hush_o = sweeping_q || phase_q != '0;
  assign read_o = '{
    valid: runs(SwitchCommandReadCounter, Queues),
    counter: queue_counter_e'(counter_q),
    queue: queue_t'(index_q)
  };

  always_comb begin
    write_o = '{
      sweep: sweeping_q,
      queue: sweeping_q || runs(SwitchCommandWriteQueue, Queues),
      dscps: sweeping_q || runs(SwitchCommandWriteDscps, 8 * Ports),
      seed: sweeping_q || runs(SwitchCommandWriteSeed, Ports),
      index: sweeping_q ? 10'(sweep_q) : 10'(index_q),
      queue_settings: sweeping_q ? '0 : record,
      word: sweeping_q ? 32'({8{sweep_q[2:0]}}) : record[31:0]
    };
    if (sweeping_q) write_o.queue_settings.limit_bytes = FirstLimit;
  end

  // ---- Settings that are needed all at once

  role_settings_t role;
  ipt_assignment_t assignment;

  assign role = record[$bits(role)-1:0];

  always_comb begin
    assignment = '{role: IptRoleEgress, is_inline: role.is_inline, ratio: role.ratio};
    if (role.role == TelemetryRoleIngress) assignment.role = IptRoleIngress;
    if (role.role == TelemetryRoleTransit) assignment.role = IptRoleTransit;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) lossless_o <= '0;
    else if (runs(SwitchCommandWriteQueue, Queues)) begin
      lossless_o[index_q[$clog2(Queues)-1:0]] <= write_o.queue_settings.pfc;
    end
  end

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    assign restart_ports_o[p] = runs(SwitchCommandWritePortRole, Ports) && index_q == 8'(p);

    always_ff @(posedge clk_i) begin
      if (runs(SwitchCommandWritePort, Ports) && index_q == 8'(p)) begin
        links_o[p] <= record[$bits(link_settings_t)-1:0];
      end
      if (restart_ports_o[p]) port_roles_o[p] <= assignment;
      if (rst_i) begin
        links_o[p]           <= FirstLink;
        port_roles_o[p].role <= IptRoleEgress;
      end
    end
  end

  for (genvar m = 0; m < MarkRoles; m++) begin : gen_mark
    assign restart_marks_o[m] = runs(SwitchCommandWriteMarkRole, MarkRoles) && index_q == 8'(m);

    always_ff @(posedge clk_i) begin
      if (restart_marks_o[m]) begin
        mark_roles_o[m] <=
            '{valid: role.role != TelemetryRoleNone, mark: role.mark, assignment: assignment};
      end
      if (rst_i) mark_roles_o[m].valid <= 1'b0;
    end
  end

  logic [31:0] lossless_cells;
  logic [1:0][31:0] marker, src_mac, dst_mac;
  logic [3:0][31:0] src_ip, dst_ip;

  assign lossless_cells   = written_i.lossless_cells.value.value;
  assign lossless_cells_o = cells_t'(lossless_cells > Room ? Room : lossless_cells);

  for (genvar i = 0; i < 2; i++) begin : gen_pair
    assign marker[i]  = written_i.marker[i].value.value;
    assign src_mac[i] = written_i.report_src_mac[i].value.value;
    assign dst_mac[i] = written_i.report_dst_mac[i].value.value;
    assign shown_o.count[i].value.next = count_q[32*i+:32];
  end

  for (genvar i = 0; i < 4; i++) begin : gen_address
    assign src_ip[i] = written_i.report_src_ip[i].value.value;
    assign dst_ip[i] = written_i.report_dst_ip[i].value.value;
  end

  assign domain_o = '{
    enabled: written_i.domain.enabled.value,
    marker: marker,
    max_hops: written_i.domain.max_hops.value,
    payload_bytes: written_i.domain.payload_bytes.value
  };

  assign route_o = '{
    dst_mac: 48'(dst_mac),
    src_mac: 48'(src_mac),
    has_tag: written_i.collector.has_tag.value,
    tag_type: written_i.report_tag.tpid.value,
    tag_control: written_i.report_tag.tci.value,
    is_ipv6: written_i.collector.ipv6.value,
    src_ip: src_ip,
    dst_ip: dst_ip,
    dscp: written_i.collector.dscp.value,
    ttl: written_i.collector.ttl.value,
    gre_protocol: written_i.report_protocol.value.value
  };

  // ---- State

  assign shown_o.command.wr_ack         = phase_q[3];
  assign shown_o.limits.ports.next      = 8'(Ports);
  assign shown_o.limits.mark_roles.next = 8'(MarkRoles);
  assign shown_o.limits.cell_bytes.next = 16'(CellBytes);
  assign shown_o.cells.value.next       = Room;
  assign shown_o.free_cells.value.next  = 32'(free_cells_i);
  assign shown_o.status.busy.next       = sweeping_q;
  assign shown_o.status.idle.next       = idle_i && 32'(free_cells_i) == Room;
endmodule
