"""Benches on the loopback harness that pass, fail, hang and wait."""

import os
from dataclasses import replace

from goldwire_tb.benches.bench import Bench
from goldwire_tb.launcher import Design
from tests.tb.helpers import HDL
from tests.tb.test_sim import bench, loopback


def mishap(name, test, design=loopback):
    return Bench(
        name=name, design=design, module="tests.regress.mishaps", tests=test, configs=["small"]
    )


_BENCHES = [
    bench("sound", [1, 2, 3], [1, 2, 3]),
    bench("wrong_early", [1, 5, 3], [1, 2, 3]),
    bench("wrong_late", [*range(7), 77], [*range(8)]),
    bench("wrong_count", [1], [1, 2]),
    mishap("hangs", "hangs"),
    mishap("gated", "waits_for_the_gate"),
    mishap("shouts", "fails_with_markup"),
    mishap("unbuildable", "hangs", lambda _: Design("absent", [HDL / "loopback_harness.sv"])),
]
BENCHES = [replace(b, name=b.name + os.environ.get("BENCH_SUFFIX", "")) for b in _BENCHES]
