-F ../../../../nic/nic.f
-F ../../shared.f
gw_board_core.sv
