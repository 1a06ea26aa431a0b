-F ../../../../hca/hca.f
-F ../../shared.f
gw_board_core.sv
