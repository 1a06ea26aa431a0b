"""Probes and inline records are not broken RoCE, and broken RoCE cannot hide behind them."""

import pytest

from goldwire import telemetry
from goldwire.capture import Record
from goldwire.check import Checker
from tests.check.traces import Sent, altered, check, places, recording, violations
from tests.telemetry.packets import HOP, ROUTE, vxlan

GOOD = recording("rc_drop_request_seq_nak_write")
BAD = altered(GOOD, 10, lambda sent: sent.with_packet(payload=bytes(1024)))
BAD = altered(BAD, 15, lambda sent: sent.flipped(-1))
MARKERS = [telemetry.DEFAULT_MARKER, 0x0400_FFFF_0000_0011]
BLOCK_AT = 42


def stamped(begin, frame, marker=telemetry.DEFAULT_MARKER):
    frame = begin(frame, marker=marker)
    return telemetry.add_hop(telemetry.add_hop(frame, HOP, marker=marker), HOP, marker=marker)


def inline(frame, marker=telemetry.DEFAULT_MARKER):
    return stamped(telemetry.insert_inline, frame, marker)


def probe(frame, marker=telemetry.DEFAULT_MARKER):
    return stamped(telemetry.make_probe, frame, marker)


def tunnelled(frame):
    return vxlan(frame).frame()


def each(trace, change):
    return [Sent(time_ns, change(frame)) for time_ns, frame in trace]


def apart_from_ipt(findings):
    return [(rule, frame) for rule, frame in places(findings) if rule != "ipt"]


FORMS = {
    "plain": inline,
    "outside a tunnel": lambda frame, marker: inline(tunnelled(frame), marker),
    "inside a tunnel": lambda frame, marker: tunnelled(inline(frame, marker)),
    "both": lambda frame, marker: inline(tunnelled(inline(frame, marker)), marker),
}


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("form", FORMS)
def test_inline_records_change_no_finding(form, marker):
    findings = check(each(BAD, lambda frame: FORMS[form](frame, marker)))
    assert apart_from_ipt(findings) == places(check(BAD))
    assert ("icrc", 15) in places(findings)
    assert [one.message for one in findings if one.rule == "ipt"] == [
        f"In-band Path Telemetry: {len(BAD)} inline packets, judged without the records"
    ]


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("name", ["rc_mixed_ipv4", "rc_mixed_vlan_ipv6", "ud_send_ipv6"])
@pytest.mark.parametrize("wrap", [bytes, tunnelled])
def test_probes_and_reports_are_no_rdma_packets(name, marker, wrap):
    originals, trace, checker = each(recording(name), wrap), [], Checker()
    for sent in originals:
        clone = probe(sent.frame, marker)
        report = telemetry.wrap_report(clone, ROUTE, node=1, sequence=0, marker=marker)
        trace += [sent, sent._replace(frame=clone), sent._replace(frame=report)]
    findings = check(trace, checker=checker)
    assert places(findings) == [("ipt", 2)]
    assert f"{len(originals)} probes" in findings[0].message
    assert checker.rdma_packets == len(originals)


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("form", [probe, inline])
def test_no_snap_length_makes_a_violation(form, marker):
    trace = each(GOOD[:4], lambda frame: form(frame, marker))
    for snap_length in range(40, 190):
        assert violations(trace, snap_length=snap_length) == [], snap_length


def test_inline_packet_that_a_mirror_cut_is_no_violation():
    frame = inline(GOOD[0].frame)[:192]
    checker = Checker()
    findings = checker.feed_record(Record(1, 0, frame, len(frame), 1, 0)) + checker.finish()
    assert {one.rule for one in findings} == {"ipt", "snap-length"}


@pytest.mark.parametrize("form", [probe, inline])
@pytest.mark.parametrize(
    ("offset", "rule"),
    [(17, "length"), (39, "length"), *((BLOCK_AT + at, "ipt-format") for at in (9, 14, 17, 21))],
)
def test_broken_block_or_length_is_a_violation(form, offset, rule):
    trace = altered(each(GOOD[:1], form), 1, lambda sent: sent.flipped(offset))
    assert places(violations(trace)) == [(rule, 1)]


@pytest.mark.parametrize("form", [probe, inline])
def test_frame_that_its_sender_cut_is_a_violation(form):
    assert places(violations(each(GOOD[:1], lambda frame: form(frame)[:-3]))) == [("length", 1)]


def test_marker_is_learnt_from_a_sound_block():
    sound = Sent(0, probe(GOOD[0].frame, 0x1234))
    broken = sound.flipped(BLOCK_AT + 17)
    assert places(violations([broken, sound, broken])) == [("icrc", 1), ("ipt-format", 3)]


def test_probe_with_a_wrong_ip_checksum_draws_the_warning():
    assert ("ip-checksum", 1) in places(check([Sent(0, probe(GOOD[0].frame)).flipped(24)]))


def test_roce_that_looks_like_a_block_is_roce():
    lookalike = recording("rc_write")[0].with_bytes(BLOCK_AT + 8, probe(GOOD[0].frame)[50:66])
    checker = Checker()
    assert "ipt" not in {one.rule for one in check([lookalike], checker=checker)}
    assert checker.rdma_packets == 1
