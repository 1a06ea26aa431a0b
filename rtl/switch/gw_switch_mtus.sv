// The least of a port's MTU and those of the bonds that it belongs to. Latency 1.
module gw_switch_mtus import gw_flow_pkg::*, gw_flow_wire_pkg::word_t; #(
  parameter int unsigned Ports = 4
) (
  input  logic                       clk_i,
  input  port_settings_t [Ports-1:0] settings_i,
  output word_t [Ports-1:0]          mtus_o
);
  for (genvar p = 0; p < Ports; p++) begin : gen_port
    word_t least;

    always_comb begin
      least = settings_i[p].mtu;
      for (int unsigned bond = 0; bond < Ports; bond++) begin
        if (settings_i[bond].bond_members[p] && settings_i[bond].mtu < least) begin
          least = settings_i[bond].mtu;
        end
      end
    end

    always_ff @(posedge clk_i) mtus_o[p] <= least;
  end
endmodule
