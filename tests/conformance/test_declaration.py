"""What the kit refuses before it runs, and that the manual lists its tests."""

from pathlib import Path

import pytest

from goldwire.errors import InputError
from goldwire.verbs import QpType, WcOpcode, WrOpcode
from goldwire_tb.conformance import Adapter, Capability, Declaration, conformance_tests
from goldwire_tb.conformance.cases import CASES
from tests.conformance.model_core import ModelCore
from tests.conformance.verbs_adapter import EVERYTHING

WRITE, SEND = WrOpcode.RDMA_WRITE, WrOpcode.SEND
MANUAL = Path(__file__).parents[2] / "docs" / "conformance-tests.md"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sends": ()}, "nothing to test"),
        ({"sends": WRITE}, "sends must be a list or set"),
        ({"sends": ["write"]}, "sends cannot hold 'write': the choices are RDMA_WRITE, "),
        ({"serves": [WcOpcode.RDMA_WRITE]}, "serves cannot hold <WcOpcode"),
        ({"serves": [WrOpcode.BIND_MW]}, "serves cannot hold <WrOpcode.BIND_MW"),
        ({"qp_types": [QpType.UD]}, "the choices are SEND, SEND_WITH_IMM$"),
        ({"qp_types": []}, "qp_types must be a list or set"),
        ({"path_mtus": [1500]}, "cannot hold 1500: the choices are 256, 512, 1024, 2048, 4096"),
        ({"capabilities": {Capability.FENCE}}, "capabilities must be joined with"),
        ({"latency_ns": 0}, "latency_ns must be a whole number"),
        ({"timeouts": [32]}, "timeouts cannot hold 32"),
        ({"timeouts": [0]}, "timeouts needs a code for 160000 ns or more"),
        ({"timeouts": [0], "latency_ns": 100}, "timeouts needs a code for 1600 ns or more"),
        ({"timeouts": [5]}, "timeouts needs a code for 160000 ns or more"),
        ({"mac": "2:0:0:0:0:1"}, "mac must be text like"),
        ({"ipv4": None}, "the core needs an address"),
        ({"ipv4": "2001:db8::1"}, "ipv4 is no address"),
        ({"byte_order": "native"}, "byte_order must be"),
    ],
)
def test_a_bad_declaration_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Declaration(**{"sends": [WRITE], **changes})


def without(method):
    return type("Core", (ModelCore,), {method: getattr(Adapter, method)})


@pytest.mark.parametrize(
    ("adapter", "message"),
    [
        (ModelCore(None), "must be a subclass of Adapter"),
        (without("connect"), "Core needs a method connect, as every adapter does"),
        (without("send_frame"), "send_frame, because `serves` is not empty"),
        (without("post_send"), "post_send, because `sends` is not empty"),
        (without("post_recv"), "post_recv, because `serves` has an operation that uses a receive"),
        (without("poll"), "poll, because it declares COMPLETIONS"),
        (without("wait"), "needs its own wait too"),
        (type("Core", (ModelCore,), {"poll": lambda _: []}), "Core.poll must be an `async def`"),
    ],
)
def test_an_adapter_that_falls_short_of_its_declaration_is_refused(adapter, message):
    with pytest.raises(InputError, match=message):
        conformance_tests(adapter, EVERYTHING)


def test_a_declaration_that_no_test_fits_is_refused():
    with pytest.raises(InputError, match="no test for a core with this declaration"):
        conformance_tests(ModelCore, Declaration(serves=[WrOpcode.SEND_WITH_INV]))


def test_an_import_outside_a_simulator_leaves_results_alone(tmp_path):
    assert conformance_tests(ModelCore, EVERYTHING, folder=tmp_path) == {}
    assert list(tmp_path.iterdir()) == []


def test_each_test_has_its_own_name_and_a_rule():
    assert len({case.name for case in CASES}) == len(CASES) >= 60
    assert all(case.rule.endswith(".") for case in CASES)


def test_the_manual_lists_every_test_with_its_rule():
    suffixes = {}
    for case in CASES:
        row = suffixes.setdefault((case.body.__name__, case.rule), [])
        row += [f"`_{case.variant.suffix}`"] if case.variant else []
    rows = [f"| `{name}` | {', '.join(ends)} | {rule} |" for (name, rule), ends in suffixes.items()]
    assert [line for line in MANUAL.read_text().splitlines() if line.startswith("| `")] == rows
