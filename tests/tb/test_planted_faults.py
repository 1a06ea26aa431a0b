"""Each check of the HCA's scoreboard fails on a fault in the RTL, with a report that names it."""

import re
from dataclasses import replace

import pytest

from goldwire.capture import read_frames
from goldwire.wire import decode
from goldwire_tb.benches.hca import RC_WRITE_RECORDING, hca_bench
from goldwire_tb.launcher import SimulationFailed
from tests.tb.planted import planted_design

pytestmark = pytest.mark.rtl
SEED = 5


def run(test, fault=None):
    bench = hca_bench(f"planted_{fault}_{test}", test, path=RC_WRITE_RECORDING)
    plusargs = [f"+{fault}"] if fault else []
    return replace(bench, design=planted_design, plusargs=plusargs).run("small", seed=SEED)


def report_of(test, fault):
    with pytest.raises(SimulationFailed) as failure:
        run(test, fault)
    report = failure.value.reason
    assert report.startswith(f"{test}: Mismatch: ")
    assert re.search(r"cycle: +\d+", report)
    assert re.search(rf"seed: +{SEED}\n", report)
    assert re.search(rf"repeat: +make sim TEST=\w+ CONFIG=small SEED={SEED}", report)
    return report


def captured(report, label="capture"):
    return read_frames(re.search(rf"{label}: +(\S+\.pcap)", report)[1])


@pytest.mark.parametrize("test", ["WriteIntoModel", "LinuxRequests", "LostFrames"])
def test_the_patched_rtl_passes_with_no_fault_turned_on(test):
    assert run(test).frames_compared > 0


def test_a_wrong_icrc_mask_is_named():
    report = report_of("WriteIntoModel", "wrong_icrc_mask")
    assert re.search(r"icrc \(byte \d+\): expected 0x\w+ .*got 0x\w+", report)
    (actual,), (expected,) = captured(report), captured(report, "expected")
    assert actual[:-4] == expected[:-4]
    assert actual[-4:] != expected[-4:]


def test_a_psn_off_by_one_is_named():
    report = report_of("WriteIntoModel", "psn_off_by_one")
    assert "bth.psn (byte 51): expected 0, got 1" in report
    assert decode(captured(report)[0]).packet.psn == 1


def test_a_swallowed_frame_is_missed():
    report = report_of("WriteIntoModel", "swallowed_frame")
    assert "sent a wrong frame (TRANSMIT of slot" in report
    assert decode(captured(report, "expected")[0]).packet.psn == 2
    assert decode(captured(report)[-1]).packet.psn == 3


@pytest.mark.parametrize(
    ("test", "fault", "reason"),
    [
        ("LinuxRequests", "wrong_icrc_mask", "owes RECEIVE_REQUEST"),
        ("LinuxRequests", "flipped_dma_bit", r"wrote wrong bytes .*: at 0x\w+: expected 0x"),
        ("WriteIntoModel", "flipped_dma_bit", "Completion.wqe_index: expected 0, got 1"),
        ("LinuxRequests", "unawaited_write", "a response left before the data"),
        ("LinuxRequests", "lost_write_response", "the HCA hangs"),
        ("LinuxRequests", "dead_counters", r"counter SENT_PKTS: expected \d+, got 0"),
        ("LostFrames", "early_timer", "illegal step, TIMEOUT"),
        ("LostFrames", "stopped_timer", r"timer of slot \d+ is \d+ ns overdue"),
        ("Congestion", "unpaced", r"sent too fast, .*its credit is -\d+ bytes"),
        ("Congestion", "no_visits", "is idle, but owes PACE"),
    ],
)
def test_each_other_check_catches_its_fault(test, fault, reason):
    assert re.search(reason, report_of(test, fault))
