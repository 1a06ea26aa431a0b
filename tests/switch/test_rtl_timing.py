"""The RTL in real time: its latency, and the faults that the scoreboard must catch."""

import re
from dataclasses import replace

import pytest

from goldwire_tb.benches.switch import SWITCH_BENCHES
from goldwire_tb.launcher import SimulationFailed, simulate
from goldwire_tb.switch.design import switch_design

pytestmark = pytest.mark.rtl
MODULE = "tests.switch.timed_bench"
BENCHES = {bench.name.removeprefix("switch_"): bench for bench in SWITCH_BENCHES}


@pytest.mark.parametrize("config", ["small", "fast"])
def test_reported_latency_is_that_at_the_pins_in_every_role(config):
    simulate(switch_design(config), MODULE, tests="LatencyAtThePins", random_start=True)


def report_of(bench, fault):
    with pytest.raises(SimulationFailed) as failure:
        replace(bench, name=f"{bench.name}_{fault}").run("small", seed=1)
    assert "Mismatch" in failure.value.reason
    return failure.value.reason


@pytest.mark.parametrize(
    ("bench", "fault", "reason"),
    [
        ("ipt", "late_clock", "sent a wrong frame"),
        ("pfc", "fast_clock", "illegal step, (DEQUEUE .* is paused|PAUSE .* owes no)"),
        ("ecn", "dead_port", "is idle .* owes: dequeue from queue . of port 1"),
    ],
)
def test_a_switch_that_is_misled_at_its_pins_is_caught(bench, fault, reason):
    faulty = replace(BENCHES[bench], plusargs=[f"+fault={fault}"])
    assert re.search(reason, report_of(faulty, fault))


@pytest.mark.parametrize(
    ("bench", "field", "error", "reason"),
    [
        ("ecn", "kmin_bytes", -200, "sent a wrong frame"),
        ("pfc", "xoff_bytes", -200, "illegal step, PAUSE|sent a wrong frame"),
        ("watchdog", "restore_ns", +2000, "watchdog"),
    ],
)
def test_a_wrong_threshold_is_caught(bench, field, error, reason):
    settings = {**BENCHES[bench].settings, "field": field, "error": error}
    faulty = replace(BENCHES[bench], module=MODULE, tests="WrongEntry", settings=settings)
    assert re.search(reason, report_of(faulty, field))
