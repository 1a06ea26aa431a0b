"""The runner behind `make sim`, and the reports that it prints."""

import re
import shutil
import subprocess
import sys

import pytest

from goldwire.capture import read_frames
from goldwire.wire import decode
from goldwire_tb.benches.bench import Bench
from goldwire_tb.sim import run_benches
from tests.tb.helpers import LOOPBACK


def loopback(config):
    return LOOPBACK


def bench(name, sent, expected):
    return Bench(
        name=name,
        design=loopback,
        module="tests.tb.report_bench",
        tests="ComparePsns",
        configs=["small"],
        settings={"sent": sent, "expected": expected},
    )


BENCHES = [
    bench("loop_equal", [1, 2, 3], [1, 2, 3]),
    bench("loop_differs", [1, 2, 4], [1, 2, 3]),
    bench("loop_missing", [1], [1, 2]),
    bench("loop_extra", [1, 2], [1]),
    bench("loop_empty", [], []),
]


@pytest.fixture
def run(capsys):
    def run_one(test, seed=1):
        passed = run_benches(BENCHES, test=test, config=None, seed=seed, waves=False)
        return passed, capsys.readouterr().out

    return run_one


@pytest.mark.rtl
def test_the_table_shows_tests_frames_and_time(run):
    passed, output = run("equal")
    assert passed
    assert re.search(r"loop_equal +small +batched +pass +3 +[\d.]+ s", output)
    assert "1 passed, 0 failed, 3 frames compared" in output


@pytest.mark.rtl
def test_a_mismatch_reports_all_that_repeats_it(run):
    passed, output = run("differs", seed=99)
    assert not passed
    assert "bth.psn (byte 51): expected 3, got 4" in output
    assert re.search(r"cycle: +\d+", output)
    assert re.search(r"seed: +99\n", output)
    assert "make sim TEST=loop_differs CONFIG=small SEED=99" in output
    capture = re.search(r"capture: +(\S+), frame 3", output)[1]
    assert [decode(frame).packet.psn for frame in read_frames(capture)] == [1, 2, 4]
    expected = re.search(r"expected: (\S+pcap)", output)[1]
    assert [decode(frame).packet.psn for frame in read_frames(expected)] == [3]


@pytest.mark.rtl
@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_wireshark_dissects_the_capture_of_a_mismatch(run):
    capture = re.search(r"capture: +(\S+),", run("differs", seed=98)[1])[1]
    fields = ["tshark", "-r", capture, "-T", "fields", "-e", "infiniband.bth.psn"]
    assert subprocess.run(fields, capture_output=True, text=True).stdout.split() == ["1", "2", "4"]


@pytest.mark.rtl
@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("missing", "never sent 1 expected frame"),
        ("extra", "sent a frame that the model does not"),
        ("empty", "compared no frame"),
    ],
)
def test_a_left_over_frame_or_no_comparison_fails(run, test, reason):
    passed, output = run(test)
    assert not passed
    assert reason in output
    assert "0 passed, 1 failed" in output


@pytest.mark.parametrize(
    ("option", "message"),
    [("--test", "no test's name contains 'bogus'"), ("--config", "configuration 'bogus'")],
)
def test_an_option_that_matches_nothing_is_an_error(option, message):
    command = [sys.executable, "-m", "goldwire_tb.sim", option, "bogus"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert message in done.stderr
