"""The simulated design: `gw_switch` in its harness."""

from pathlib import Path

from goldwire_tb.agents import agent_sources
from goldwire_tb.flow.design import COMPACT_CODE
from goldwire_tb.launcher import Design, configuration, source_list

_HDL = Path(__file__).parent / "hdl"
_HARNESS = _HDL / "gw_switch_harness.sv"
#: For any harness that has a `gw_switch` in it.
PROBE_SOURCE = _HDL / "gw_tb_switch_probe.sv"


def switch_design(config: str) -> Design:
    parameters = configuration("gw_switch", config)
    overrides = ",".join(f".{name}({value})" for name, value in parameters.items())
    return Design(
        _HARNESS.stem,
        [*source_list("switch/switch.f"), *agent_sources(), PROBE_SOURCE, _HARNESS],
        {name: parameters[name] for name in ("DataW", "Ports")},
        verilator_flags=[f"-DGW_SWITCH_PARAMETERS={overrides}", *COMPACT_CODE],
    )
