"""The switch's benches."""

from collections.abc import Sequence
from typing import Any

from goldwire_tb.benches.bench import Bench
from goldwire_tb.switch.design import switch_design


def _random(
    name: str, features: str, cover: str, configs: Sequence[str] = ("small", "fast"), **more: Any
) -> Bench:
    settings = {"features": features.split(), "cover": cover.split(), "rounds": 3, "frames": 120}
    return Bench(
        name=f"switch_{name}",
        design=switch_design,
        module="goldwire_tb.switch.random_bench",
        tests="RandomSwitching",
        configs=configs,
        settings=settings | more,
    )


_TRACES = "samples samples_skipped reports malformed_telemetry probe_upcall no_collector"

SWITCH_BENCHES = [
    _random("queues", "overflow", "queue_full buffer_full link_down", ["small"], read_all=True),
    _random("ecn", "ecn", "ecn_marks queue_full", ["small"]),
    _random("pfc", "pfc", "pauses_sent pauses_received headroom mac_control", ["small"]),
    _random("watchdog", "ecn pfc watchdog", "watchdog watchdog_trips pauses_sent ecn_marks"),
    _random("ipt", "ipt ecn pfc watchdog", f"{_TRACES} ecn_marks"),
]
