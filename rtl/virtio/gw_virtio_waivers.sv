// State and requests travel as whole structs, of which each module reads its own fields. A signal
// that is not used at all still draws the warning. Of the pipeline's packages only a part is used.
`ifdef VERILATOR
`verilator_config
lint_off -rule UNUSEDSIGNAL -file "*gw_virtio*.sv" -match "Bits of * are not used*"
lint_off -rule UNUSEDPARAM -file "*gw_flow_*pkg.sv"
lint_off -rule SYMRSVDWORD -file "*gw_virtio*.sv" -match "*queue*"
`verilog
`endif
