// Carriers, blocks and jobs travel as whole structs, of which each module reads its own fields.
// A signal that is not used at all still draws the warning.
`ifdef VERILATOR
`verilator_config
lint_off -rule UNUSEDSIGNAL -file "*gw_ipt*.sv" -match "Bits of * are not used*"
`verilog
`endif
