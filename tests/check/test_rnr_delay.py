"""An early retry is a violation, unless a lost NAK or a copied request explains it."""

import pytest

from tests.check.traces import MILLISECOND, check, places, recording, violations

MICROSECOND = 1000
#: The NAK asks for 122.88 ms.
SEND, NAK, *_, ACK = recording("rc_rnr_nak_send")
ON_TIME = 124 * MILLISECOND


def send(time_ns, ip_id=0):
    return SEND.with_route(ip_id=ip_id)._replace(time_ns=time_ns)


def nak(time_ns):
    return NAK._replace(time_ns=time_ns)


def ack(time_ns):
    return ACK._replace(time_ns=time_ns)


def retried_at(time_ns):
    return [send(0, 1), nak(5 * MICROSECOND), send(time_ns, 2), ack(time_ns + 5 * MICROSECOND)]


@pytest.mark.parametrize(("timeout", "lateness"), [(8, 1), (10, 1), (12, 1.05), (14, 1), (14, 1.1)])
def test_a_retry_at_an_ack_timeout_may_follow_a_lost_nak(timeout, lateness):
    trace = retried_at(int((4096 << timeout) * lateness))
    assert ("retry-during-rnr", 3) in places(check(trace))
    assert not violations(trace)


@pytest.mark.parametrize("milliseconds", [0.01, 0.1, 1, 1.5, 5, 10, 20, 50, 61, 100, 120])
def test_a_retry_at_any_other_time_is_a_violation(milliseconds):
    assert places(violations(retried_at(int(milliseconds * MILLISECOND)))) == [("rnr-delay", 3)]


def test_the_ack_timer_runs_from_the_latest_retry():
    trace = [send(0, 1), nak(MICROSECOND), send(ON_TIME, 2), nak(ON_TIME + MICROSECOND)]
    assert not violations([*trace, send(ON_TIME + (4096 << 14), 3)])
    assert places(violations([*trace, send(4096 << 15, 3)])) == [("rnr-delay", 5)]


@pytest.mark.parametrize(("lag_ns", "next_ip_id"), [(50 * MICROSECOND, 0), (9 * MILLISECOND, 1)])
@pytest.mark.parametrize("is_answered", [False, True])
def test_a_copy_of_the_request_may_follow_the_nak(lag_ns, next_ip_id, is_answered):
    copies = [send(lag_ns), nak(lag_ns + MICROSECOND)] if is_answered else [send(lag_ns)]
    retry = [send(ON_TIME, next_ip_id), ack(ON_TIME + MICROSECOND)]
    assert not violations([send(0), nak(MICROSECOND), *copies, *retry])


@pytest.mark.parametrize("name", ["rc_rnr_nak_send", "rc_rnr_retry_exceeded"])
@pytest.mark.parametrize("lag_ns", [MILLISECOND // 10, 9 * MILLISECOND // 10])
def test_a_mirror_port_may_repeat_every_frame_late(name, lag_ns):
    trace = [copy for sent in recording(name) for copy in (sent, sent.later(lag_ns))]
    assert not violations(sorted(trace))


def test_a_sender_with_one_ip_identification_is_still_held_to_the_delay():
    once = [send(0), nak(10 * MICROSECOND), send(20 * MICROSECOND)]
    assert places(violations([*once, ack(30 * MICROSECOND)])) == [("rnr-delay", 3)]
    twice = [*once, nak(30 * MICROSECOND), send(40 * MICROSECOND)]
    assert places(violations(twice)) == [("rnr-delay", 3), ("rnr-delay", 5)]
