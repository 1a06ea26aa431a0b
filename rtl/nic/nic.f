-F ../hca/hca.f
-F ../switch/switch.f
-F ../virtio/virtio.f
../common/gw_axi_join.sv
../common/gw_axil_split.sv
../regs/generated/gw_nic_abi_pkg.sv
../regs/generated/gw_nic_regs_pkg.sv
../regs/generated/gw_nic_regs.sv
gw_nic_pkg.sv
gw_nic_registers.sv
gw_nic_steering.sv
gw_nic_host.sv
gw_nic.sv
