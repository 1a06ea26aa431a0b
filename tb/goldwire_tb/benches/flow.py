"""The flow pipeline's benches."""

from goldwire_tb.agents import AgentKind
from goldwire_tb.benches.bench import Bench
from goldwire_tb.flow.design import flow_design
from goldwire_tb.paths import in_checkout, rtl_root

_MODULE = "goldwire_tb.flow.lockstep_bench"
_OVS_CASES = str(rtl_root().parent / "tests" / "data" / "ovs")

_RECORDED = [
    Bench(
        name="flow_ovs_vxlan_ipv4",
        design=flow_design,
        module=_MODULE,
        tests="OpenVswitchCases",
        agents=AgentKind.PINS,
        settings={"folder": _OVS_CASES, "cases": ["vxlan_ipv4"]},
    ),
    Bench(
        name="flow_ovs_all",
        design=flow_design,
        module=_MODULE,
        tests="OpenVswitchCases",
        settings={"folder": _OVS_CASES},
    ),
]
_RANDOM = [
    Bench(
        name="flow_random_batched",
        design=flow_design,
        module=_MODULE,
        tests="RandomRulesAndTraffic",
        settings={"rounds": 12, "frames": 400, "cover_drops": True},
    ),
    Bench(
        name="flow_random_pins",
        design=flow_design,
        module=_MODULE,
        tests="RandomRulesAndTraffic",
        agents=AgentKind.PINS,
        settings={"rounds": 1, "frames": 100},
    ),
]

# A wheel has no recordings.
FLOW_BENCHES = [*_RECORDED, *_RANDOM] if in_checkout() else _RANDOM
