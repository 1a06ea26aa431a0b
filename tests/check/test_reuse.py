"""A new connection on an old QPN, even on the old one's PSNs, breaks no rule of the old one."""

import pytest

from goldwire.wire import OPCODES
from tests.check.traces import (
    MILLISECOND,
    SECOND,
    altered,
    check,
    places,
    recording,
    renumbered,
    violations,
)

NAMES = [
    "rc_drop_ack_timeout_duplicate",
    "rc_drop_last_request_timeout",
    "rc_drop_read_response_last",
    "rc_fetch_add",
    "rc_mixed_large_mtu",
    "rc_read_depth_limit",
    "rc_rnr_nak_send",
    "rc_rnr_retry_exceeded",
    "rc_send",
    "rc_write",
]


def with_other_data(sent):
    packet = sent.packet
    if packet.atomic_ack is not None:
        return sent.with_packet(atomic_ack=packet.atomic_ack ^ 1)
    return sent.with_packet(payload=bytes(len(packet.payload)))


def one_after_another(old_name, new_name, gap_ns, *, follows=False):
    old = renumbered(recording(old_name), qps=(17, 18), first_psn=0)
    first_psn = max(sent.packet.psn for sent in old) + 1 if follows else 0
    start_ns = old[-1].time_ns + gap_ns
    new = renumbered(recording(new_name), qps=(17, 18), first_psn=first_psn, start_ns=start_ns)
    return old + [with_other_data(sent) for sent in new]


@pytest.mark.parametrize("follows", [False, True])
@pytest.mark.parametrize("old", NAMES)
def test_a_connection_may_start_on_or_right_after_the_old_psns(old, follows):
    for new in NAMES:
        assert not violations(one_after_another(old, new, 3 * SECOND, follows=follows)), new


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("of_responses", [False, True])
def test_a_program_may_run_twice_with_one_direction_captured(name, of_responses):
    trace = one_after_another(name, name, 3 * SECOND)
    seen = [sent for sent in trace if OPCODES[sent.packet.opcode].is_response == of_responses]
    assert not violations(seen)


def test_an_msn_that_starts_again_and_counts_on_needs_no_pause():
    trace = one_after_another("rc_write", "rc_send", 20 * MILLISECOND, follows=True)
    assert [finding.rule for finding in check(trace)] == ["qpn-reused"]


def test_a_resend_at_an_ack_timeout_is_no_new_connection():
    send, ack = recording("rc_drop_ack_timeout_duplicate")[:2]
    timeout_ns = 4096 << 19
    trace = [send, ack, with_other_data(send).later(timeout_ns), ack.later(timeout_ns)]
    assert places(violations(trace)) == [("resend-differs", 3)]


def test_a_pause_means_nothing_where_every_frame_takes_as_long():
    trace = altered(recording("rc_drop_ack_timeout_duplicate"), 3, with_other_data)
    slow = [sent._replace(time_ns=index * SECOND) for index, sent in enumerate(trace)]
    assert places(violations(slow)) == [("resend-differs", 3)]


def test_a_pause_within_a_connection_changes_nothing():
    trace = recording("rc_mixed_ipv4")
    for cut in range(len(trace)):
        assert not check(trace[:cut] + [sent.later(3 * SECOND) for sent in trace[cut:]]), cut


def test_a_request_sent_at_once_on_the_psns_of_a_read_is_no_new_connection():
    first, last, read, write = recording("rc_bidirectional")[17:21]
    trace = [first, last, read, write.with_packet(psn=read.packet.psn + 1)]
    assert places(violations(trace)) == [("resend-differs", 4)]
