-F ../../../../flow/flow.f
-F ../../shared.f
gw_board_core.sv
