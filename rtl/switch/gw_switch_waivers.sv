// Settings, notes and labels travel as whole structs, of which each module reads its own fields.
// A signal that is not used at all still draws the warning. A field of a packed struct never
// becomes a C++ name, so it may be called `queue`.
`ifdef VERILATOR
`verilator_config
lint_off -rule UNUSEDSIGNAL -file "*gw_switch*.sv" -match "Bits of * are not used*"
lint_off -rule SYMRSVDWORD -file "*gw_switch*.sv" -match "*'queue'*"
`verilog
`endif
