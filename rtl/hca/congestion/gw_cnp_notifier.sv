// Owns a QP's notification point: a marked packet makes it owe a CNP, unless one did so lately.
module gw_cnp_notifier
  import gw_dcqcn_pkg::*;
(
  input  logic        clk_i,
  input  period_t     interval_i,
  input  logic [31:0] now_i,
  input  notifier_t   early_i,
  input  notifier_t   late_i,
  input  logic        takes_mark_i,  // in the late stage, as is the rest
  input  logic        has_turn_i,
  output notifier_t   notifier_o,
  output logic        wakes_o,
  output logic        sends_o
);
  logic        may_notify_q;
  logic [31:0] now_q;

  always_ff @(posedge clk_i) begin
    may_notify_q <= !early_i.has_notified || now_i - early_i.notified_at >= 32'(interval_i);
    now_q        <= now_i;
  end

  assign wakes_o = takes_mark_i && may_notify_q;
  assign sends_o = has_turn_i && late_i.owes_cnp;

  always_comb begin
    notifier_o = late_i;
    if (wakes_o) notifier_o = '{owes_cnp: 1'b1, has_notified: 1'b1, notified_at: now_q};
    if (has_turn_i) notifier_o.owes_cnp = 1'b0;
  end

  logic unused_fields;
  assign unused_fields = early_i.owes_cnp;
endmodule
