// The QPs that are attached to multicast groups, in the order of attaching. A new attachment enters
// at the top, and all sink into the gaps below them, one place a cycle.
module gw_group_table
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
(
  input  logic                             clk_i,
  input  logic                             rst_i,
  input  setup_t                           setup_i,
  output membership_t                      membership_o,  // of the QP and group in the mailbox
  output attachment_t [NumAttachments-1:0] attachments_o,
  output logic                             is_settled_o
);
  localparam int unsigned Top = NumAttachments - 1;

  qp_args_t                  args;
  attachment_t               named;
  logic [NumAttachments-1:0] is_used, has_qp, is_named, sinks;

  assign args  = setup_i.args[$bits(args)-1:0];
  assign named = '{is_used: 1'b1, gid: gid_from_record(args.gid), qpn: args.qpn};

  assign sinks        = is_used & (~is_used << 1);
  assign is_settled_o = sinks == '0;
  assign membership_o = '{is_attached: is_named != '0, has_room: !is_used[Top]};

  for (genvar i = 0; i < NumAttachments; i++) begin : gen_attachments
    logic leaves;

    assign is_used[i]  = attachments_o[i].is_used;
    assign has_qp[i]   = is_used[i] && attachments_o[i].qpn == named.qpn;
    assign is_named[i] = has_qp[i] && attachments_o[i].gid == named.gid;
    assign leaves      = (setup_i.detach && is_named[i]) || (setup_i.destroy_qp && has_qp[i]);

    always_ff @(posedge clk_i) begin
      if (i == Top && setup_i.attach && !membership_o.is_attached) attachments_o[i] <= named;
      if (i != Top && sinks[(i+1)%NumAttachments]) begin
        attachments_o[i] <= attachments_o[(i+1)%NumAttachments];
      end
      if (rst_i || sinks[i] || leaves) attachments_o[i].is_used <= 1'b0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{setup_i, args};
endmodule
