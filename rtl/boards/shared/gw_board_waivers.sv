// Beats and accesses travel as whole structs, of which each module reads its own fields. Outputs
// of a core or an FPGA cell that the board has no use for are left open.
`ifdef VERILATOR
`verilator_config
lint_off -rule UNUSEDSIGNAL -file "*gw_board*.sv" -match "Bits of * are not used*"
lint_off -rule PINCONNECTEMPTY -file "*gw_board_core.sv"
`verilog
`endif
