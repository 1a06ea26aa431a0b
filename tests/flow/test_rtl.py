"""Simulations beyond those of `make sim`."""

import pytest

from goldwire_tb.coverage import PLUSARG, missed, read_hits
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import SimulationFailed, simulate

pytestmark = pytest.mark.rtl


def test_the_rtl_passes_the_models_scenarios():
    simulate(flow_design("fast"), "tests.flow.scenario_bench", random_start=True)


def test_every_action_works_on_every_tunnel():
    result = simulate(
        flow_design("small"),
        "tests.flow.sweep_bench",
        seed=1,
        plusargs=[PLUSARG],
        random_start=True,
    )
    assert missed(read_hits(result.folder))["flow.action_by_tunnel"] == []


@pytest.mark.parametrize("config", ["small", "fast"])
def test_rules_change_and_queues_fill_under_traffic(config):
    result = simulate(flow_design(config), "tests.flow.live_bench", random_start=True)
    assert len(result.tests) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("swallowed_frame", "port1 never sent 1 expected frame"),
        ("flipped_bit", "port1 sent a wrong frame.*eth.dst"),
        ("wrong_vni", "port1 sent a wrong frame.*vxlan.vni"),
        ("lost_hits", r"counter of .* expected Counts\(hits=3, bytes=150\), got Counts\(hits=0"),
        ("uncounted_drop", "drops counted as runt: expected 1, got 0"),
    ],
)
def test_the_scoreboard_catches_a_planted_fault(fault, message):
    with pytest.raises(SimulationFailed, match=message):
        simulate(
            flow_design("small"),
            "tests.flow.fault_bench",
            settings={"fault": fault},
            plusargs=[f"+fault={fault}"],
            random_start=True,
        )
