// The port's GID and P_Key tables. They are flip-flops, since a frame is compared with all GIDs.
module gw_port_tables
  import gw_hca_abi_pkg::*;
  import gw_hca_pkg::*;
  import gw_roce_pkg::*;
(
  input  logic clk_i,
  input  logic rst_i,
  input  logic set_gid_i,
  input  logic set_pkey_i,
  /* verilator lint_off UNUSEDSIGNAL */  // reserved bits, and those of an index beyond the table
  input  gid_args_t  gid_args_i,
  input  pkey_args_t pkey_args_i,
  /* verilator lint_on UNUSEDSIGNAL */
  output gid_entry_t [NumGids-1:0]  gids_o,
  output logic [NumPkeys-1:0][15:0] pkeys_o
);
  localparam logic [15:0] DefaultPkey = 16'hFFFF;

  gid_entry_t entry;

  always_comb begin
    entry.is_used  = gid_args_i.kind != GidTypeUnused;
    entry.has_vlan = gid_args_i.has_vlan;
    entry.vlan_id  = gid_args_i.vlan_id;
    entry.gid      = gid_from_record(gid_args_i.gid);
    if (gid_args_i.kind == GidTypeRoceV1) entry.framing = FramingGrh;
    else entry.framing = is_ipv4_gid(entry.gid) ? FramingIpv4 : FramingIpv6;
  end

  for (genvar i = 0; i < NumGids; i++) begin : gen_gid
    always_ff @(posedge clk_i) begin
      if (rst_i) gids_o[i] <= '0;
      else if (set_gid_i && gid_index_t'(gid_args_i.index) == gid_index_t'(i)) gids_o[i] <= entry;
    end
  end

  for (genvar i = 0; i < NumPkeys; i++) begin : gen_pkey
    always_ff @(posedge clk_i) begin
      if (rst_i) pkeys_o[i] <= i == 0 ? DefaultPkey : '0;
      else if (set_pkey_i && pkey_index_t'(pkey_args_i.index) == pkey_index_t'(i)) begin
        pkeys_o[i] <= pkey_args_i.pkey;
      end
    end
  end
endmodule
