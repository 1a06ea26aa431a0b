gw_ecp5_cells.sv
gw_ecp5_pll.sv
gw_ecp5_rgmii.sv
