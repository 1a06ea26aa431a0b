import pytest

from goldwire_tb.agents import AgentKind, BlockingBus, Stalls
from goldwire_tb.launcher import SimulationFailed, simulate
from tests.tb.helpers import LOOPBACK

pytestmark = pytest.mark.rtl
BENCH = "tests.tb.agents_bench"


@pytest.mark.parametrize("kind", AgentKind)
def test_both_kinds_of_agent_pass_the_same_tests(kind):
    result = simulate(LOOPBACK, BENCH, settings={"agents": kind}, random_start=True)
    assert len(result.tests) == 4


@pytest.mark.parametrize(
    ("kind", "broken", "message"),
    [
        ("pins", "valid", "valid fell before ready"),
        ("batched", "valid", "valid fell before ready"),
        ("batched", "payload", "the payload changed before ready"),
        ("batched", "keep", "tkeep is"),
        ("batched", "boundary", "crosses 4 KiB"),
        ("batched", "wlast", "wlast disagrees with awlen"),
    ],
)
def test_a_broken_bus_rule_ends_the_simulation(kind, broken, message):
    with pytest.raises(SimulationFailed, match=message):
        simulate(
            LOOPBACK,
            BENCH,
            settings={"agents": kind},
            plusargs=[f"+break={broken}"],
            random_start=True,
        )


@pytest.mark.parametrize("arguments", [(1.5, 1), (-0.1, 1), (0.5, 0)])
def test_impossible_stalls_are_refused(arguments):
    with pytest.raises(ValueError, match="probability"):
        Stalls(*arguments)


def test_waiting_outside_run_is_refused():
    with pytest.raises(RuntimeError, match=r"only code under BlockingBus\.run"):
        BlockingBus(master=None).block_on(print)
