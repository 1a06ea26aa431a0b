"""Short runs of the benchmarks, held to the clock cycles that the RTL takes today.

Forecasts, prefetches and short cuts change no result, so the scoreboard does not see it when
they break. Simulated cycles do not depend on the machine. A change that is worth its cost in
cycles changes the budget here, and docs/figures.md.
"""

import json

import pytest

from benchmarks import flow_traffic, hca_rtl, virtio
from goldwire_tb.envs.hca import hca_design
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import simulate
from goldwire_tb.switch.design import switch_design
from goldwire_tb.virtio.env import virtio_design
from tests.cycles.hca_bench import LATENCIES_FILE

pytestmark = pytest.mark.rtl
on_fast = pytest.mark.parametrize("config", ["fast"])

#: From the doorbell to the request, from the response to the completion, and to a peer's response.
HCA_LATENCIES = {
    "small": {
        "WRITE": [77, 35, 53],
        "SEND": [77, 35, 94],
        "READ": [71, 96, 89],
        "FETCH_ADD": [71, 96, 100],
    },
    "fast": {
        "WRITE": [64, 34, 56],
        "SEND": [64, 34, 98],
        "READ": [58, 97, 92],
        "FETCH_ADD": [58, 96, 103],
    },
}
LENGTHS_AROUND_BEATS = [60, 64, 65, 78, 79, 114, 115, 128, 129, 1514]


def measure(design, module, file, tests=None, **settings):
    result = simulate(design, module, tests=tests, seed=1, settings=settings, random_start=True)
    return json.loads((result.folder / file).read_text())


def hca_figure(config, test, **settings):
    module = "benchmarks.hca_rtl_tests"
    return measure(hca_design(config), module, hca_rtl.FIGURE_FILE, rf"\.{test}$", **settings)


@pytest.mark.parametrize("config", HCA_LATENCIES)
def test_hca_latencies(config):
    measured = measure(hca_design(config), "tests.cycles.hca_bench", LATENCIES_FILE)
    for operation, budgets in HCA_LATENCIES[config].items():
        pairs = zip(measured[operation], budgets, strict=True)
        assert all(cycles <= budget for cycles, budget in pairs), measured


@on_fast
@pytest.mark.parametrize("qps", [1, 32])
@pytest.mark.parametrize(
    ("opcode", "bytes_per_cycle"), [("RDMA_WRITE", 61), ("SEND", 60), ("RDMA_READ", 60.8)]
)
def test_hca_long_messages(config, qps, opcode, bytes_per_cycle):
    assert hca_figure(config, "Bandwidth", opcode=opcode, qps=qps, messages=64) >= bytes_per_cycle


@on_fast
@pytest.mark.parametrize(
    ("way", "qps", "cycles"),
    [("Sent", 16, 3.45), ("Sent", 1, 4.8), ("Received", 16, 2), ("Received", 1, 4)],
)
def test_hca_small_writes(config, way, qps, cycles):
    assert hca_figure(config, f"SmallWrites{way}", qps=qps) <= cycles


@on_fast
def test_pipeline(config):
    settings = {"lengths": LENGTHS_AROUND_BEATS, "longest": 700}
    design, module = flow_design(config), "benchmarks.flow_bench"
    measured = measure(design, module, flow_traffic.FIGURES_FILE, **settings)
    for figures, cycles in zip(measured.values(), [51, 51, 52], strict=True):
        assert figures.pop("latency") <= cycles
        assert min(figures.values()) >= 0.985, figures


@on_fast
def test_switch(config):
    settings = {"lengths": LENGTHS_AROUND_BEATS, "mixed_frames": 200}
    design, module = switch_design(config), "benchmarks.switch_bench"
    measured = measure(design, module, flow_traffic.FIGURES_FILE, **settings)
    for figures, cycles in zip(measured.values(), [92, 93, 92, 95, 95], strict=True):
        assert figures.pop("latency") <= cycles
        assert min(figures.values()) >= 0.995, figures


@on_fast
@pytest.mark.parametrize(
    ("changes", "received", "transmitted"),
    [
        ({}, 0.92, 0.91),
        ({"layout": "unaligned"}, 0.89, 0.89),
        ({"vnics": 4, "pairs": 4}, 0.92, 0.86),
        ({"logs": True}, 0.80, 0.91),
        ({"layout": "indirect", "frames": 60}, 0.028, 0.028),
        ({"frame_bytes": 64}, 0.081, 0.081),
    ],
)
def test_virtio(config, changes, received, transmitted):
    case = virtio.Case("budget", **changes)._asdict()
    design, module = virtio_design(config), "benchmarks.virtio_bench"
    measured = measure(design, module, virtio.FIGURES_FILE, case=case)
    assert measured["received"] >= received
    assert measured["transmitted"] >= transmitted
