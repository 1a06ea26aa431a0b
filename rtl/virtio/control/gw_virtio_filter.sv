// Each vNIC's address list and VLAN set, and the tests that a frame for a guest has to pass.
// The verdict takes one cycle, and screened_o is low if it may have been overtaken.
module gw_virtio_filter import gw_virtio_abi_pkg::*, gw_virtio_spec_pkg::*, gw_virtio_pkg::*; #(
  parameter int unsigned Vnics = 2
) (
  input  logic           clk_i,
  input  vnic_state_t    states_i[MaxVnics],
  input  logic           changes_i,  // of a setting, or of the frame
  input  arrival_t       arrival_i,
  output logic           screened_o,
  output frame_outcome_e screening_o,

  // The tables as blocks of saved state.
  input  vnic_t          vnic_i,
  input  logic [4:0]     block_i,
  output block_t         block_o,
  input  logic           write_i,
  input  block_t         data_i,
  input  logic           execute_i,  // of a command for vnic_i
  input  control_t       control_i
);
  import gw_flow_wire_pkg::EthBytes;
  import gw_flow_wire_pkg::TagBytes;

  localparam int unsigned VnicW = Vnics > 1 ? $clog2(Vnics) : 1;
  localparam int unsigned PerBlock = BlockW / 64;

  block_t vlans_q[2**VnicW * 16];
  mac_t entries[MaxAddresses];
  logic [MaxAddresses-1:0] hits;
  logic [VnicW-1:0] owner, receiver;
  saved_device_t device;

  assign owner    = VnicW'(vnic_i);
  assign receiver = VnicW'(arrival_i.vnic);
  assign device   = states_i[arrival_i.vnic].device;

  // ---- Tables

  logic [3:0] row;
  logic [1:0] group;
  logic is_vlans, edits_vlan;
  block_t old_row, new_row;

  assign is_vlans   = block_i >= SavedBlockVlans;
  assign edits_vlan = execute_i && control_i.code inside {ControlAddVlan, ControlDeleteVlan};
  assign row        = execute_i ? control_i.value[11:8] : 4'(block_i - SavedBlockVlans);
  assign group      = 2'(block_i - SavedBlockAddresses);
  assign old_row    = vlans_q[{owner, row}];

  always_comb begin
    new_row = old_row;
    new_row[control_i.value[7:0]] = control_i.code == ControlAddVlan;
  end

  always_ff @(posedge clk_i) begin
    if (edits_vlan || (write_i && is_vlans)) vlans_q[{owner, row}] <= execute_i ? new_row : data_i;
  end

  for (genvar e = 0; e < MaxAddresses; e++) begin : gen_entry
    mac_t entry_q[2**VnicW];
    logic restores, sets;

    assign restores = write_i && !is_vlans && group == 2'(e / PerBlock);
    assign sets     = execute_i && control_i.code == ControlSetTable;

    always_ff @(posedge clk_i) begin
      if (sets || restores) begin
        entry_q[owner] <= sets ? control_i.entries[e] : data_i[64*(e%PerBlock)+:$bits(mac_t)];
      end
    end

    assign entries[e] = e < states_i[vnic_i].device.addresses ? entry_q[owner] : '0;
    assign hits[e]    = e < device.addresses && entry_q[receiver] == arrival_i.destination;
  end

  always_comb begin
    for (int i = 0; i < PerBlock; i++) block_o[64*i+:64] = 64'(entries[{group, 2'(i)}]);
    if (is_vlans) block_o = old_row;
  end

  // ---- Screening

  mac_t destination;
  logic fits, on_vlan, addressed;

  assign destination = arrival_i.destination;
  assign fits = arrival_i.length >= length_t'(EthBytes)
      && 32'(arrival_i.length) <= 32'(device.mtu) + EthBytes + (arrival_i.has_tag ? TagBytes : 0);
  assign on_vlan = !device.features[FeatureControlVlan] || !arrival_i.has_customer_tag
      || (arrival_i.length >= length_t'(EthBytes + 2)
          && vlans_q[{receiver, arrival_i.vlan[11:8]}][arrival_i.vlan[7:0]]);
  assign addressed = destination == '1 || destination == device.mac || hits != '0
      || (destination[0] ? device.all_multicast || device.multicast_overflow
                         : device.unicast_overflow);

  always_ff @(posedge clk_i) begin
    screened_o <= !changes_i;
    if (!fits) screening_o <= FrameOutcomeRxLength;
    else if (device.promiscuous || (on_vlan && addressed)) screening_o <= FrameOutcomeRxDelivered;
    else screening_o <= FrameOutcomeRxFiltered;
  end
endmodule
