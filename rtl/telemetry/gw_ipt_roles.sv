// Finds the role that applies to a copy, by its mark or else its ingress port, and samples.
//
// duty_o is combinational, and take_i counts the copy. A role counts frames and not their copies,
// or a mirror could take every sample. A restart makes the role's next frame its first.
module gw_ipt_roles import gw_flow_pkg::*, gw_ipt_pkg::*, gw_ipt_plan_pkg::*; #(
  parameter int unsigned Ports     = 4,
  parameter int unsigned MarkRoles = 4
) (
  input  logic                            clk_i,
  input  logic                            rst_i,
  input  logic                            enabled_i,
  input  ipt_assignment_t [Ports-1:0]     port_roles_i,
  input  ipt_mark_role_t  [MarkRoles-1:0] mark_roles_i,
  input  logic            [Ports-1:0]     restart_ports_i,
  input  logic            [MarkRoles-1:0] restart_marks_i,
  input  logic                            take_i,
  input  ipt_copy_t                       copy_i,
  output duty_t                           duty_o
);
  localparam int unsigned PortW = $clog2(Ports);
  localparam int unsigned Roles = Ports + MarkRoles;

  logic [$clog2(Roles)-1:0] chosen;
  ipt_assignment_t assignment;
  logic is_by_mark;

  always_comb begin
    chosen     = $bits(chosen)'(copy_i.ingress_port[PortW-1:0]);
    assignment = port_roles_i[copy_i.ingress_port[PortW-1:0]];
    is_by_mark = 1'b0;
    for (int unsigned i = 0; i < MarkRoles; i++) begin
      if (copy_i.marked && mark_roles_i[i].valid && mark_roles_i[i].mark == copy_i.mark) begin
        chosen     = $bits(chosen)'(Ports + i);
        assignment = mark_roles_i[i].assignment;
        is_by_mark = 1'b1;
      end
    end
  end

  logic [Roles-1:0][31:0] to_skip_q;  // frames before the next sample
  logic [Roles-1:0] has_seen_q, has_sampled_q;  // the arrival that the latest copy was of
  logic [Roles-1:0] restarts;
  logic applies, may_sample, is_new, is_due;

  assign restarts   = {restart_marks_i, restart_ports_i};
  assign applies    = enabled_i && !copy_i.own;
  assign may_sample = applies && !copy_i.tag.traced && assignment.role == IptRoleIngress;
  assign is_new     = copy_i.first || !has_seen_q[chosen];
  assign is_due     = is_new ? to_skip_q[chosen] == '0 : has_sampled_q[chosen];

  always_comb begin
    duty_o.stays_inside = applies
        && port_roles_i[copy_i.egress_port[PortW-1:0]].role == IptRoleTransit;
    duty_o.goes_on    = duty_o.stays_inside && !(is_by_mark && assignment.role == IptRoleEgress);
    duty_o.is_sampled = may_sample && is_due;
    duty_o.is_inline  = assignment.is_inline;
  end

  always_ff @(posedge clk_i) begin
    if (take_i && copy_i.first && !copy_i.own) has_seen_q <= '0;
    if (take_i && may_sample && is_new) begin
      has_seen_q[chosen]    <= 1'b1;
      has_sampled_q[chosen] <= is_due;
      to_skip_q[chosen]     <= (is_due ? assignment.ratio : to_skip_q[chosen]) - 1'b1;
    end
    for (int unsigned i = 0; i < Roles; i++) begin
      if (rst_i || restarts[i]) {has_seen_q[i], to_skip_q[i]} <= '0;
    end
  end
endmodule
