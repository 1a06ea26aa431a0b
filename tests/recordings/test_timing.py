"""The same scenario passes however its races ended."""

import pytest

from tests.recordings.copies import Copy


def swap(copy, first, second):
    entries = copy.document["frames"]
    at, to = first - 1, second - 1
    copy.frames[at], copy.frames[to] = copy.frames[to], copy.frames[at]
    entries[at]["from"], entries[to]["from"] = entries[to]["from"], entries[at]["from"]


def with_rnr_rounds(name, rounds, *, posted_after):
    copy = Copy.of(name)
    copy.frames[:4] = copy.frames[:2] * rounds
    copy.document["frames"] = [
        {"frame": at + 1, "from": "AB"[at % 2], "delivered": 1} for at in range(len(copy.frames))
    ]
    copy.document["timeline"][1]["after_frame"] = posted_after
    return copy


@pytest.mark.parametrize("name", ["rc_rnr_nak_send", "rc_rnr_nak_write_imm"])
@pytest.mark.parametrize("posted_after", range(14, 20))
def test_a_receive_may_be_noted_a_little_before_or_after_it_took_effect(
    name, posted_after, tmp_path
):
    assert with_rnr_rounds(name, 9, posted_after=posted_after).check(tmp_path).failures == []


def test_rnr_naks_cannot_go_on_long_after_a_receive_was_posted(tmp_path):
    assert with_rnr_rounds("rc_rnr_nak_send", 9, posted_after=12).check(tmp_path).failures


@pytest.mark.parametrize(
    ("name", "swaps"),
    [
        pytest.param("cm_rping_ipv4", [(3, 4)], id="data overtakes the RTU"),
        pytest.param("cm_rping_ipv4", [(5, 6)], id="a request overtakes an ACK"),
        pytest.param("cm_rping_ipv4", [(27, 28)], id="the DREQ overtakes the last ACK"),
        pytest.param("cm_rping_ipv6", [(27, 28), (28, 29)], id="the DREP does too"),
        pytest.param("tool_ibv_rc_pingpong", [(3, 4), (4, 5)], id="a pong overtakes an ACK"),
        pytest.param("rc_rnr_retry_exceeded", [(2, 3)], id="a request is sent in an RNR wait"),
        pytest.param("rc_reorder_request", [(8, 9)], id="a second NAK comes during the retry"),
    ],
)
def test_frames_may_come_in_another_order(name, swaps, tmp_path):
    copy = Copy.of(name)
    for first, second in swaps:
        swap(copy, first, second)
    assert copy.check(tmp_path).failures == []
