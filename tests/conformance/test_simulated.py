"""The kit in a simulator: on Goldwire's HCA, and on the example with and without its bugs."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from goldwire.capture import CaptureReader
from goldwire_tb.conformance.cases import CASES
from goldwire_tb.envs.hca import hca_design
from goldwire_tb.launcher import Design, SimulationFailed, simulate, source_list
from goldwire_tb.launcher.instrumentation import Instrumentation
from goldwire_tb.toolchain import find_verilator

pytestmark = pytest.mark.rtl

RUNS = Instrumentation.current().runs_folder()
EXAMPLE = Path(__file__).parents[2] / "examples" / "responder"
SOURCES = source_list(EXAMPLE / "responder.f")


def junit(folder):
    """Each test's outcome and message, by its name."""
    outcomes = {}
    for case in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        assert case.find("properties/property[@name='rule']").get("value")
        marks = [(mark.tag, mark.get("message")) for mark in case if mark.tag != "properties"]
        outcomes[case.get("name")] = marks[0] if marks else ("pass", "")
    return outcomes


def captures(folder):
    return {path.stem: len(list(CaptureReader(path))) for path in folder.glob("*.pcap")}


def run_example(*arguments):
    command = [sys.executable, EXAMPLE / "run.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_hca_passes_every_test():
    result = simulate(hca_design("small"), "tests.conformance.hca_bench", random_start=True)
    assert junit(result.folder / "conformance") == {case.name: ("pass", "") for case in CASES}
    assert f"{len(CASES)} passed, 0 failed, 0 not supported, 0 not run" in result.log.read_text()


def test_the_example_passes_what_it_declares():
    done = run_example()
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("85 passed, 0 failed, 154 not supported, 0 not run\n")
    folder = RUNS / "responder-none" / "conformance"
    skipped = ("skipped", "not supported: needs SEND in serves")
    assert junit(folder)["responder_one_packet_send"] == skipped
    assert captures(folder) == {}


def test_the_example_is_small_and_lint_clean():
    assert len((EXAMPLE / "adapter.py").read_text().splitlines()) < 80
    lint = [find_verilator().executable, "--lint-only", "-Wall", "--top-module", "responder"]
    done = subprocess.run([*lint, *SOURCES], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("bug", "name", "message"),
    [
        ("icrc-skips-pad", "responder_icrc_covers_pad", "waited 100 us for an ACK"),
        ("replay-closes-write", "responder_duplicate_read_inside_write", "syndrome 0x61"),
        ("ack-names-read", "responder_ack_never_stands_for_read", "expected an ACK for PSN"),
        ("msn-per-packet", "responder_msn_counts_messages", "message 2 is 4, and should be 2"),
        ("address-wraps", "responder_address_overflow_write", "expected NAK 0x62"),
    ],
)
def test_a_planted_bug_fails_the_test_that_names_it(bug, name, message):
    done = run_example("--bug", bug, "--test", f"{name}|responder_one_packet_write$")
    assert done.returncode == 1
    assert f"\nFAIL {name}\n" in done.stdout
    assert done.stdout.endswith("1 passed, 1 failed, 154 not supported, 83 not run\n")
    folder = RUNS / f"responder-{bug}" / "conformance"
    outcome, found = junit(folder)[name]
    assert outcome == "failure"
    assert message in found
    assert list(captures(folder)) == [name]


def test_no_mishap_shows_as_a_pass_or_spoils_the_next_test(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)  # an installed package has the name `examples`
    mishaps = ["hang", "silence", "exception", "failing task", "none", "crash"]
    design = Design("responder", SOURCES)
    with pytest.raises(SimulationFailed, match="the simulator crashed") as caught:
        simulate(
            design,
            "tests.conformance.mishaps_bench",
            settings={"mishaps": mishaps},
            random_start=True,
        )

    folder = caught.value.log.parent / "unlucky"
    outcomes = {name: one for name, one in junit(folder).items() if "not supported" not in one[1]}
    hang, silence, exception, task, sound, crash, *rest = outcomes.values()
    assert hang == (
        "failure",
        "the core hangs: the adapter's send_frame has not returned after 1 ms of simulated time",
    )
    assert silence[1].endswith("the core has sent nothing")
    assert exception[1].startswith("KeyError: 'a slip")
    assert task == crash
    assert "see the simulator's log" in crash[1]
    assert sound == ("pass", "")
    assert set(rest) == {("skipped", "not run")}
    failed = {name for name, (outcome, _) in outcomes.items() if outcome == "failure"}
    assert set(captures(folder)) == failed
    assert all(captures(folder).values())
