// Offers a multicast frame once for each attached QP, as if it had been sent to that QP alone, and
// has the datapath keep the frame until its last copy is scattered. Other frames pass with no delay.
module gw_multicast
  import gw_hca_pkg::*;
  import gw_receive_pkg::*;
  import gw_roce_pkg::*;
  import gw_transport_pkg::*;
#(
  parameter int unsigned Outstanding = 16
) (
  input  logic        clk_i,
  input  logic        rst_i,
  input  setup_t      setup_i,
  input  port_t       port_i,
  output membership_t membership_o,
  input  logic        hold_i,  // starts no new frame
  output logic        is_copying_o,
  input  logic        in_valid_i,
  output logic        in_ready_o,
  input  rx_desc_t    in_desc_i,
  output logic        out_valid_o,
  input  logic        out_ready_i,
  output rx_desc_t    out_desc_o,
  output logic        out_is_repeat_o,  // an earlier copy has counted the frame
  input  logic        scatter_ends_i,
  output logic        scatter_keeps_o
);
  attachment_t [NumAttachments-1:0] attachments;
  logic                             is_settled;

  gw_group_table u_table (
    .clk_i,
    .rst_i,
    .setup_i,
    .membership_o,
    .attachments_o(attachments),
    .is_settled_o (is_settled)
  );

  // ---- The members, and the first GID entry with the frame's framing and VLAN

  route_t                    route;
  logic                      is_multicast, has_gid;
  gid_index_t                gid_index, gid_index_q;
  logic [NumAttachments-1:0] members, left_q, later;

  assign route        = in_desc_i.packet.route;
  assign is_multicast = is_for_group(in_desc_i);

  always_comb begin
    {has_gid, gid_index} = '0;
    for (int i = NumGids - 1; i >= 0; i--) begin
      if (suits_link(port_i.gids[i], route)) {has_gid, gid_index} = {1'b1, gid_index_t'(i)};
    end
    for (int i = 0; i < NumAttachments; i++) begin
      members[i] = has_gid && attachments[i].is_used && attachments[i].gid == route.dst_gid;
    end
  end

  // ---- The copies. A frame without members passes as it is, to be dropped.

  logic has_room, takes, is_last;

  assign later       = left_q & (left_q - 1'b1);
  assign is_last     = later == '0;
  assign out_valid_o = in_valid_i && has_room && (is_copying_o || !(hold_i || is_multicast));
  assign takes       = out_valid_o && out_ready_i;
  assign in_ready_o  = takes && is_last;

  always_comb begin
    out_desc_o = in_desc_i;
    for (int i = NumAttachments - 1; i >= 0; i--) begin
      if (left_q[i]) out_desc_o.packet.bth.dest_qp = attachments[i].qpn;
    end
    if (left_q != '0) begin
      out_desc_o.packet.route.dst_mac = port_i.mac;
      out_desc_o.packet.route.dst_gid = port_i.gids[gid_index_q].gid;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || in_ready_o) begin
      {is_copying_o, out_is_repeat_o, left_q} <= '0;
    end else if (takes) begin
      out_is_repeat_o <= 1'b1;
      left_q          <= later;
    end else if (!is_copying_o && in_valid_i && is_multicast && is_settled && !hold_i) begin
      is_copying_o <= 1'b1;
      left_q       <= members;
      gid_index_q  <= gid_index;
    end
  end

  logic unused_valid;  // a frame's scatters come long after it has passed here

  gw_stream_fifo #(.T(logic), .Depth(Outstanding)) u_keeps (
    .clk_i,
    .rst_i,
    .in_valid_i (takes),
    .in_ready_o (has_room),
    .in_data_i  (!is_last),
    .out_valid_o(unused_valid),
    .out_ready_i(scatter_ends_i),
    .out_data_o (scatter_keeps_o)
  );

  logic unused_fields;
  assign unused_fields = ^{port_i.pkeys, port_i.dcqcn};
endmodule
