"""The simulated design: `gw_flow` in its harness."""

from pathlib import Path

from goldwire_tb.agents import agent_sources
from goldwire_tb.launcher import Design, configuration, source_list

_HARNESS = Path(__file__).parent / "hdl" / "gw_flow_harness.sv"
# Written out word by word, the wide keys of `fast` make four times as much C++. A beat is
# within the limit.
COMPACT_CODE = ("--expand-limit", "20", "--unroll-count", "8")


def flow_design(config: str) -> Design:
    parameters = configuration("gw_flow", config)
    overrides = ",".join(f".{name}({value})" for name, value in parameters.items())
    return Design(
        _HARNESS.stem,
        [*source_list("flow/flow.f"), *agent_sources(), _HARNESS],
        {name: parameters[name] for name in ("DataW", "Ports")},
        verilator_flags=[f"-DGW_FLOW_PARAMETERS={overrides}", *COMPACT_CODE],
    )
