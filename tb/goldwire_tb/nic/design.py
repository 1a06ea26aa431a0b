"""The simulated design: `gw_nic` in its harness."""

from pathlib import Path

from goldwire_tb.agents import agent_sources
from goldwire_tb.envs.hca import TRACE_WORD_SOURCE
from goldwire_tb.flow.design import COMPACT_CODE
from goldwire_tb.launcher import Design, configuration, source_list
from goldwire_tb.switch.design import PROBE_SOURCE

_HARNESS = Path(__file__).parent / "hdl" / "gw_nic_harness.sv"


def nic_design(config: str) -> Design:
    parameters = configuration("gw_nic", config)
    overrides = ",".join(f".{name}({value})" for name, value in parameters.items())
    return Design(
        _HARNESS.stem,
        [*source_list("nic/nic.f"), *agent_sources(), PROBE_SOURCE, TRACE_WORD_SOURCE, _HARNESS],
        {name: parameters[name] for name in ("DataW", "Macs", "Vnics")},
        verilator_flags=[f"-DGW_NIC_PARAMETERS={overrides}", *COMPACT_CODE],
    )
