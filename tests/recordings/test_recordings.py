"""The model passes what Linux recorded, whatever its numbers, and nothing that was falsified."""

from random import Random

import pytest

from goldwire.wire import PSN_MASK
from goldwire_tb.recordings import check_recording
from tests.recordings.copies import NAMES, RECORDINGS, Copy
from tests.recordings.forgeries import KINDS
from tests.recordings.imitation import Scenario


def test_every_recording_is_here():
    assert len(NAMES) == 73


@pytest.mark.parametrize("name", NAMES)
def test_the_model_ends_as_linux_did(name):
    result = check_recording(RECORDINGS / f"{name}.json")
    assert result.failures == []
    assert len(result.runs) == (1 if name.startswith("scapy") else 3)


@pytest.mark.parametrize("seed", range(40))
def test_other_lengths_numbers_faults_and_interleavings_pass(seed, tmp_path):
    assert Scenario(seed).record().check(tmp_path).failures == []


@pytest.mark.parametrize(
    "name", [name for name in NAMES if not name.startswith(("cm", "tool"))][::4]
)
def test_a_recording_passes_with_its_psns_moved_across_the_wrap(name, tmp_path):
    copy = Copy.of(name)
    shift = PSN_MASK - copy.packet(1).psn
    numbered = [(copy.endpoint(side), key) for side in "AB" for key in ("sq_psn", "rq_psn")]
    for place, key in numbered + [(fault, "psn") for fault in copy.document["faults"]]:
        if key in place:
            place[key] = place[key] + shift & PSN_MASK
    for number in range(1, len(copy.frames) + 1):
        copy.change(number, psn=copy.packet(number).psn + shift & PSN_MASK)
    assert copy.check(tmp_path).failures == []


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_a_falsified_recording_fails(kind, tmp_path):
    random, tried = Random(kind.__name__), 0
    for name in NAMES:
        copy = Copy.of(name)
        if forgeries := list(kind(copy)):
            forge = random.choice(forgeries)
            forge(copy)
            assert copy.check(tmp_path).failures, f"{name} passes after {forge}"
            tried += 1
    assert tried > 50


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("tool_ibv_rc_pingpong", "PSN 0xe7c305", "PSN 0xe7c306"),
        ("tool_ibv_ud_pingpong", "QPN 0x000050", "QPN 0x000051"),
        ("tool_ibv_uc_pingpong", "9000 bytes", "9001 bytes"),
        ("cm_rping_ipv4", "rkey 3fab", "rkey 3fac"),
        ("cm_rping_ipv6", "EXIT=0", "EXIT=1"),
        ("cm_reject_no_listener", "error 8", "error 28"),
    ],
)
def test_a_program_must_have_printed_what_its_frames_show(name, old, new, tmp_path):
    copy = Copy.of(name)
    assert old in copy.endpoint("A")["output"]
    for side in "AB":
        copy.endpoint(side)["output"] = copy.endpoint(side)["output"].replace(old, new)
    assert copy.check(tmp_path).failures


def test_a_failure_names_the_run_the_frame_and_the_field(tmp_path):
    copy = Copy.of("rc_write")
    copy.change(4, aeth=copy.packet(4).aeth._replace(msn=9))
    (failure,) = copy.check(tmp_path).failures
    assert failure.startswith("B as responder: frame 4, RC_ACKNOWLEDGE")
    assert "msn=9) in the recording and Aeth(syndrome=31, msn=2) from the device" in failure
