"""Legal traffic stays legal however it was captured."""

import json
import random
from itertools import combinations

import pytest

from goldwire import wire
from goldwire.capture import CaptureReader
from goldwire.check import Checker, Severity
from tests.check.traces import (
    BROKEN_ON_PURPOSE,
    LEGAL,
    MILLISECOND,
    SECOND,
    check,
    native,
    places,
    recording,
    renumbered,
    violations,
)
from tests.wire.captures import DATA, extra_captures

NOT_PLAIN_CONNECTIONS = ("cm_", "ud_", "tool_ibv_ud", "scapy_nak_")
CONNECTED = [name for name in LEGAL if not name.startswith(NOT_PLAIN_CONNECTIONS)]
SHORT = 16


def one_direction(trace, from_a):
    return [sent for sent in trace if sent.is_from_a == from_a]


def seen_at(name, at_a, delay_ns):
    """Return what one end saw: all that it sent, and later what the link delivered to it."""
    frames = json.loads((DATA / "rxe" / f"{name}.json").read_text()).get("frames")
    trace = recording(name)
    delivered = [frame.get("delivered", True) for frame in frames] if frames else None
    seen = [
        sent if sent.is_from_a == at_a else sent.later(delay_ns)
        for index, sent in enumerate(trace)
        if sent.is_from_a == at_a or not delivered or delivered[index]
    ]
    return sorted(seen, key=lambda sent: sent.time_ns)


def views(name):
    trace = recording(name)
    yield trace
    for side in (True, False):
        yield one_direction(trace, side)
        yield seen_at(name, side, delay_ns=0)
        yield seen_at(name, side, delay_ns=MILLISECOND)
    yield [copy for sent in trace for copy in (sent, sent.later(500))]


@pytest.mark.parametrize("name", LEGAL)
def test_any_view_may_start_and_end_anywhere(name):
    for trace in views(name):
        for cut in range(0, len(trace), len(trace) // 40 + 1):
            assert not violations(trace[cut:]), f"from frame {cut + 1}"
            assert not violations(trace[:cut]), f"through frame {cut}"


@pytest.mark.parametrize("name", LEGAL)
def test_the_capture_may_miss_any_one_or_two_frames(name):
    trace = recording(name)[: 2 * SHORT]
    numbers = range(len(trace))
    for missed in [*combinations(numbers, 1), *combinations(numbers[:SHORT], 2)]:
        kept = [sent for index, sent in enumerate(trace) if index not in missed]
        assert not violations(kept), f"without the frames at {missed}"


@pytest.mark.parametrize("name", LEGAL)
def test_neighbouring_frames_may_be_swapped(name):
    trace = recording(name)[: 2 * SHORT]
    for at in range(len(trace) - 1):
        assert not violations([*trace[:at], trace[at + 1], trace[at], *trace[at + 2 :]]), at


@pytest.mark.parametrize("snap_length", [20, 40, 50, 54, 58, 64, 68, 74, 96, 128, 200])
def test_a_snap_length_gives_one_warning_and_no_violation(snap_length):
    for name in LEGAL:
        trace = recording(name)
        findings = check(trace, snap_length=snap_length)
        assert not [one for one in findings if one.severity is Severity.VIOLATION], name
        is_cut = any(len(sent.frame) > snap_length for sent in trace)
        assert [one.rule for one in findings].count("snap-length") == is_cut


@pytest.mark.parametrize("first_psns", [(None, None), (100, 1000), (5000, 100), (103, 100)])
def test_a_reused_qpn_is_a_new_connection(first_psns):
    rng = random.Random(1)
    for _ in range(300):
        names = rng.sample(CONNECTED, 2)
        old = renumbered(recording(names[0]), qps=(17, 18), first_psn=first_psns[0])
        qps = rng.choice([(17, 18), (17, 18), (17, 19), (19, 18)])
        start_ns = old[-1].time_ns + SECOND
        new = renumbered(recording(names[1]), qps=qps, first_psn=first_psns[1], start_ns=start_ns)
        assert not violations(old + new), (names, qps)


def completes_several_messages(name):
    return any(sent.packet.aeth and sent.packet.aeth.msn > 1 for sent in recording(name))


def test_a_qpn_may_be_reused_from_the_same_psn():
    # After a single message, the wire cannot tell a new connection from a faulty resend.
    earlier = [name for name in CONNECTED if completes_several_messages(name)]
    rng = random.Random(2)
    for _ in range(300):
        names = rng.choice(earlier), rng.choice(CONNECTED)
        old = renumbered(recording(names[0]), qps=(17, 18), first_psn=0)
        qps = rng.choice([(17, 18), (17, 18), (17, 19), (19, 18)])
        start_ns = old[-1].time_ns + SECOND
        new = renumbered(recording(names[1]), qps=qps, first_psn=0, start_ns=start_ns)
        assert not violations(old + new), (names, qps)


@pytest.mark.parametrize("first_psn", [None, 0])
def test_connections_between_the_same_hosts_may_interleave(first_psn):
    rng = random.Random(3)
    for attempt in range(300):
        names = rng.sample(CONNECTED, rng.randint(2, 4))
        frames = [
            sent
            for index, name in enumerate(names)
            for sent in renumbered(
                recording(name),
                qps=(20 + index, 30 + index),
                first_psn=first_psn,
                start_ns=rng.randrange(5 * MILLISECOND),
            )
        ]
        trace = sorted(frames, key=lambda sent: sent.time_ns)
        assert not violations(trace), (attempt, names)
        assert not violations(trace[rng.randrange(len(trace)) :]), (attempt, names)


def test_free_choices_pass():
    rng = random.Random(4)

    def freely(sent):
        aeth = sent.packet.aeth
        if aeth and aeth.kind == wire.AckKind.ACK:
            aeth = aeth._replace(syndrome=rng.randrange(32))
        sent = sent.with_packet(aeth=aeth, mig_req=True, ack_request=rng.random() < 0.5)
        sent = sent.with_route(src_port=0, ip_id=rng.randrange(1 << 16), hop_limit=0)
        if sent.route.vlans or len(sent.route.src) > 4:
            return sent
        reserved_bits, udp_checksum = sent.with_bytes(46, b"\x10"), rng.randbytes(2)
        return reserved_bits.with_bytes(40, udp_checksum)

    for name in LEGAL:
        trace = recording(name)
        assert places(check([freely(sent) for sent in trace])) == places(check(trace)), name


def test_acks_may_be_coalesced():
    trace = recording("rc_write")
    assert not check([sent for sent in trace[:-1] if sent.is_from_a] + trace[-1:])


def test_a_read_may_count_at_its_last_response():
    def counting_late(sent):
        if sent.packet.opcode != wire.Opcode.READ_RESPONSE_FIRST:
            return sent
        return sent.with_packet(aeth=sent.packet.aeth._replace(msn=sent.packet.aeth.msn - 1))

    assert not check([counting_late(sent) for sent in recording("rc_read")])


def test_a_read_may_be_resumed_for_a_part_and_answered_from_first():
    trace = recording("rc_drop_read_response_middle")
    request, first, second = trace[6:9]
    request = request.with_packet(reth=request.packet.reth._replace(length=2048))
    aeth = trace[1].packet.aeth
    reply = [
        first.with_packet(opcode=wire.Opcode.READ_RESPONSE_FIRST, aeth=aeth),
        second.with_packet(opcode=wire.Opcode.READ_RESPONSE_LAST, aeth=aeth),
    ]
    for seen in (trace[:6], trace[:3]):
        assert {one.severity for one in check([*seen, request, *reply])} == {Severity.EVENT}


def test_a_replay_may_carry_its_old_msn_and_a_read_other_data():
    trace = recording("rc_read")
    request, response = trace[:2]
    other = response.with_packet(payload=bytes(len(response.packet.payload)))
    assert not violations([*trace, request.later(SECOND), other.later(SECOND)])


@pytest.mark.parametrize("framing", [wire.Framing.IB_LOCAL, wire.Framing.IB_GLOBAL])
def test_native_infiniband_gives_the_same_findings(framing):
    for name in ("rc_drop_request_seq_nak_write", "cm_rping_ipv4", "scapy_nak_opcode_switch"):
        trace = recording(name)
        assert places(check(native(trace, framing), link_type=247)) == places(check(trace))


@pytest.mark.parametrize("name", BROKEN_ON_PURPOSE)
def test_frames_broken_on_purpose_are_violations(name):
    assert places(violations(recording(name))) == [BROKEN_ON_PURPOSE[name]]


def test_a_middle_that_opens_the_capture_shows_through_its_nak():
    findings = check(recording("scapy_nak_middle_without_first"))
    assert places(findings) == [("nak-invalid-request", 2)]


def test_further_captures_have_no_violation():
    for path in extra_captures():
        if not path.name.startswith("scapy_"):
            checker = Checker()
            findings = [one for each in CaptureReader(path) for one in checker.feed_record(each)]
            severities = {one.severity for one in findings + checker.finish()}
            assert Severity.VIOLATION not in severities, path
