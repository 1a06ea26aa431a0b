"""The HCA's benches. Their tests are in hca_tests.py, which only the simulator imports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from goldwire_tb.agents import AgentKind
from goldwire_tb.benches.bench import Bench
from goldwire_tb.envs.hca import hca_design
from goldwire_tb.paths import in_checkout, rtl_root

RC_WRITE_RECORDING = rtl_root().parent / "tests" / "data" / "rxe" / "rc_write.json"


def hca_bench(
    name: str,
    test: str,
    *,
    configs: Sequence[str] = ("small", "fast"),
    agents: AgentKind = AgentKind.BATCHED,
    **settings: Any,
) -> Bench:
    return Bench(
        name=name,
        design=hca_design,
        module="goldwire_tb.benches.hca_tests",
        tests=rf"\.{test}$",
        configs=configs,
        agents=agents,
        settings=settings,
    )


HCA_BENCHES = [
    hca_bench("hca_write_into_model", "WriteIntoModel", agents=AgentKind.PINS),
    hca_bench("hca_lost_frames", "LostFrames"),
    hca_bench("hca_random_clean_link", "CleanLink"),
    hca_bench("hca_random_link_faults", "FaultyLink"),
    hca_bench("hca_random_rtl_peer", "RtlPeer"),
    hca_bench("hca_random_state_changes", "StateChanges"),
    hca_bench("hca_random_host_errors", "HostErrors"),
    hca_bench("hca_random_bus_errors", "BusErrors"),
    hca_bench("hca_random_dcqcn", "Congestion"),
    hca_bench("hca_illegal_packets", "IllegalPackets"),
    replace(hca_bench("hca_soak", "Soak", frames=1_000_000), is_soak=True),
]

if in_checkout():  # a wheel carries no recordings
    HCA_BENCHES.append(hca_bench("hca_linux_rc_write", "LinuxRequests", path=RC_WRITE_RECORDING))
