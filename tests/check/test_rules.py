"""Each rule, from one altered frame of a good recording."""

import re
from pathlib import Path
from struct import pack

import pytest

from goldwire import wire
from goldwire.capture import LinkType, Record
from goldwire.check import Checker
from goldwire.check.findings import Rule
from goldwire.wire import Opcode
from tests.check.traces import (
    MILLISECOND,
    Sent,
    altered,
    check,
    native,
    places,
    recording,
    renumbered,
    violations,
    without,
)

IP, UDP, BTH = 14, 34, 42
MAC_CONTROL = bytes.fromhex("0180c2000001 020000000009 8808")
PFC = MAC_CONTROL + pack("!HH8H", 0x0101, 0x0009, 0, 0, 0, 500, 0, 0, 0, 0)


def field(header, **changes):
    """Return an alteration of some fields of an extended header."""
    return lambda sent: sent.with_packet(
        **{header: getattr(sent.packet, header)._replace(**changes)}
    )


def packet(**changes):
    return lambda sent: sent.with_packet(**changes)


def raw(offset, value):
    return lambda sent: sent.with_bytes(offset, value)


def opcode(value):
    return lambda sent: sent.with_opcode(value)


def unpadded(sent):
    """Leave out the pad, as a sender would that has not heard of it."""
    pad = -len(sent.packet.payload) % 4
    frame = sent.frame[: -4 - pad] + bytes(4)
    sent = sent._replace(frame=frame).with_bytes(BTH + 1, b"\0")
    sent = sent.with_bytes(IP + 2, (len(frame) - IP).to_bytes(2))
    return sent.with_bytes(UDP + 4, (len(frame) - UDP).to_bytes(2))


def as_cnp(size):
    return lambda sent: sent.with_opcode(wire.CNP_OPCODE).with_packet(payload=bytes(size), psn=0)


# Frames 1 to 7: WRITE First, four Middles, Last, Only. 8: sequence NAK. 9 to 13: the resends.
WRITES = "rc_drop_request_seq_nak_write"
# Frame 1: READ of 4,117 bytes. 2 to 6: responses. 7: READ of the rest. 8 to 10: responses.
READ = "rc_drop_read_response_middle"
# Frames 1 and 2: FetchAdd and its response. 3 and 4: both again. 5 to 8: two more.
ATOMICS = "rc_drop_atomic_ack_replay"
# Frames 1 to 4: WRITE Only. 5 to 8: their ACKs.
ACKS = "rc_drop_ack_covered_by_later"

ALTERATIONS = [
    ("icrc", WRITES, 2, lambda sent: sent.flipped(-1)),
    ("icrc", WRITES, 2, lambda sent: sent.flipped(100)),
    ("length", WRITES, 2, raw(UDP + 4, b"\x04\x1c")),
    ("length", WRITES, 2, raw(IP + 2, b"\x04\x30")),
    ("length", WRITES, 2, lambda sent: sent._replace(frame=sent.frame[:-8])),
    ("length", ACKS, 5, lambda sent: sent._replace(frame=sent.frame[:40])),
    ("length", ACKS, 5, packet(aeth=None)),
    ("pad", ACKS, 1, unpadded),
    ("pad", ACKS, 5, raw(BTH + 1, b"\x10")),
    ("header-version", WRITES, 2, raw(BTH + 1, b"\x01")),
    ("header-version", WRITES, 2, raw(IP, b"\x55")),
    ("ip-header", WRITES, 2, raw(IP + 6, b"\x20")),
    ("reserved-opcode", ACKS, 2, raw(BTH, b"\x15")),
    ("reserved-opcode", "uc_write", 1, raw(BTH, b"\x2c")),
    ("reserved-syndrome", ACKS, 6, field("aeth", syndrome=0x45)),
    ("opcode-order", WRITES, 3, opcode(Opcode.SEND_MIDDLE)),
    ("opcode-order", WRITES, 7, opcode(Opcode.WRITE_LAST)),
    ("opcode-order", "uc_drop_middle", 3, opcode(wire.Service.UC | Opcode.SEND_FIRST)),
    ("opcode-order", READ, 3, opcode(Opcode.READ_RESPONSE_FIRST)),
    ("opcode-order", "cm_rping_ipv4", 4, opcode(Opcode.SEND_LAST)),
    ("payload-size", ACKS, 5, packet(payload=b"data")),
    ("payload-size", "uc_drop_middle", 6, packet(payload=b"")),
    ("path-mtu", WRITES, 1, packet(payload=bytes(512))),
    ("path-mtu", WRITES, 2, packet(payload=bytes(2048))),
    ("path-mtu", WRITES, 4, packet(payload=bytes(1020))),
    ("path-mtu", "uc_drop_middle", 7, packet(payload=bytes(1028))),
    ("path-mtu", READ, 3, packet(payload=bytes(512))),
    ("path-mtu", "ud_send_ipv4", 1, packet(payload=bytes(4100))),
    ("dma-length", ACKS, 2, field("reth", length=32)),
    ("dma-length", WRITES, 1, field("reth", length=1024)),
    ("dma-length", WRITES, 6, packet(payload=bytes(9))),
    ("dma-length", WRITES, 4, opcode(Opcode.WRITE_LAST)),
    ("atomic-alignment", ATOMICS, 5, field("atomic_eth", address=0x1004)),
    ("read-response", READ, 6, packet(payload=bytes(20))),
    ("read-response", READ, 4, opcode(Opcode.READ_RESPONSE_LAST)),
    ("read-response", READ, 2, opcode(Opcode.READ_RESPONSE_ONLY)),
    ("response-type", ACKS, 6, opcode(Opcode.ATOMIC_ACKNOWLEDGE)),
    ("msn-backwards", ACKS, 7, field("aeth", msn=1)),
    ("resend-differs", WRITES, 10, packet(payload=bytes(1024))),
    ("resend-differs", WRITES, 9, opcode(Opcode.WRITE_FIRST)),
    ("resend-differs", WRITES, 13, field("reth", address=8)),
    ("resend-differs", "rc_drop_ack_timeout_duplicate", 3, packet(payload=bytes(200))),
    ("resend-differs", "rc_rnr_nak_write_imm", 3, packet(immediate=0)),
    ("resend-differs", ATOMICS, 3, field("atomic_eth", swap_or_add=12345)),
    ("resend-differs", READ, 7, field("reth", length=2070)),
    ("resend-differs", READ, 7, field("reth", rkey=1)),
    ("resend-differs", "rc_drop_read_response_last", 7, field("reth", rkey=1)),
    ("atomic-replay", ATOMICS, 4, packet(atomic_ack=1)),
    ("rnr-delay", "rc_rnr_nak_send", 3, lambda sent: sent.later(-10 * MILLISECOND)),
    ("rnr-delay", "rc_rnr_nak_send", 5, lambda sent: sent.later(-131 * MILLISECOND)),
    ("rnr-delay", "rc_rnr_retry_exceeded", 5, lambda sent: sent.later(-20 * MILLISECOND)),
    ("unseen-psn", ACKS, 6, lambda sent: sent.with_packet(psn=sent.packet.psn + 50)),
    ("ack-for-read", ATOMICS, 6, opcode(Opcode.ACKNOWLEDGE)),
    ("repeated-nak", "rc_reorder_request", 8, lambda s: s.with_packet(psn=s.packet.psn - 1)),
    ("read-resume-opcode", "rc_drop_read_response_first", 8, opcode(Opcode.READ_RESPONSE_MIDDLE)),
    ("send-nak-code", "rc_rnr_nak_send", 6, field("aeth", syndrome=0x63)),
    ("pkey-change", ACKS, 4, packet(pkey=0x8001)),
    ("ip-checksum", ACKS, 3, lambda sent: sent.flipped(IP + 10)),
    ("cnp-format", ACKS, 5, as_cnp(8)),
    ("mad-format", "cm_rping_ipv4", 3, field("deth", qkey=1)),
    ("unjudged-opcode", ACKS, 4, raw(BTH, b"\xaa")),
    ("loss", ACKS, 4, lambda sent: sent.with_packet(psn=sent.packet.psn + 2)),
    ("retransmission", ACKS, 4, lambda sent: recording(ACKS)[2]),
    ("nak-sequence", ACKS, 8, field("aeth", syndrome=0x60)),
    ("nak-invalid-request", ACKS, 8, field("aeth", syndrome=0x61)),
    ("nak-remote-access", ACKS, 8, field("aeth", syndrome=0x62)),
    ("nak-remote-operational", ACKS, 8, field("aeth", syndrome=0x63)),
    ("rnr-nak", ACKS, 8, field("aeth", syndrome=0x21)),
    ("ecn-mark", ACKS, 3, lambda sent: sent.with_route(traffic_class=3)),
    ("ecn-mark", "rc_mixed_ipv6", 3, lambda sent: sent.with_route(traffic_class=3)),
    ("ecn-mark", ACKS, 3, packet(fecn=True)),
    ("cnp", ACKS, 5, as_cnp(16)),
    ("pfc-pause", ACKS, 5, lambda sent: sent._replace(frame=PFC)),
    ("pfc-pause", ACKS, 5, lambda sent: sent._replace(frame=MAC_CONTROL + b"\0\1\xff\xff")),
    ("cm-reject", "cm_rping_ipv4", 2, raw(BTH + 20 + 17, b"\x12")),
    ("qpn-reused", ACKS, 4, lambda sent: sent.with_packet(psn=sent.packet.psn ^ 0x400000)),
]
#: These need more than one altered Ethernet frame, and have tests of their own.
TESTED_APART = {
    "ipt",
    "ipt-format",
    "vcrc",
    "uncertain-pairing",
    "retry-during-rnr",
    "retry-limit",
    "snap-length",
    "file-cut-off",
    "link-type",
}


@pytest.mark.parametrize(
    ("rule", "name", "number", "alter"), ALTERATIONS, ids=[row[0] for row in ALTERATIONS]
)
def test_one_altered_frame_gives_its_rule_there(rule, name, number, alter):
    good = recording(name)
    assert (rule, number) not in places(check(good))
    bad = altered(good, number, alter)
    assert (rule, number) in places(check(bad))
    assert all(finding.frame >= number for finding in violations(bad))


@pytest.mark.parametrize(
    ("name", "number", "alter"),
    [
        (WRITES, 4, packet(payload=bytes(1020))),
        (WRITES, 4, opcode(Opcode.SEND_MIDDLE)),
        (WRITES, 4, opcode(Opcode.WRITE_LAST)),
        (WRITES, 6, packet(payload=bytes(9))),
        (ATOMICS, 1, field("atomic_eth", address=0x1004)),
        (READ, 3, opcode(Opcode.READ_RESPONSE_LAST)),
    ],
)
def test_neither_the_next_packet_nor_a_sound_resend_shares_the_blame(name, number, alter):
    assert {one.frame for one in violations(altered(recording(name), number, alter))} == {number}


@pytest.mark.parametrize(
    ("operation", "expected"), [(Opcode.FETCH_ADD, []), (Opcode.COMPARE_SWAP, ["resend-differs"])]
)
def test_a_resent_atomic_may_differ_in_its_compare_field_if_it_ignores_that(operation, expected):
    frames = altered(recording(ATOMICS), 3, field("atomic_eth", compare=0x1234))
    for number in (1, 3):
        frames = altered(frames, number, opcode(operation))
    assert [finding.rule for finding in violations(frames)] == expected


def test_an_ipv6_extension_header_may_not_precede_roce():
    frame = recording("rc_mixed_ipv6")[0].frame
    options = bytes([17, 0, 1, 4, 0, 0, 0, 0])
    extended = frame[:20] + b"\x3c" + frame[21:54] + options + frame[54:]
    assert places(check([Sent(0, extended)])) == [("ip-header", 1)]


def test_every_rule_is_tested_and_in_the_manual():
    assert {row[0] for row in ALTERATIONS} | TESTED_APART == {rule.stable_name for rule in Rule}
    manual = (Path(__file__).parents[2] / "docs" / "check.md").read_text()
    listed = set()
    for section in manual.split("\n## "):
        for name in re.findall(r"^\| `([a-z-]+)` \|.+\|.+\|$", section, re.MULTILINE):
            listed.add((name, section.split("\n")[0]))
    assert listed == {(rule.stable_name, f"{rule.severity.capitalize()}s") for rule in Rule}


@pytest.mark.parametrize(
    ("rule", "alter"),
    [
        ("vcrc", lambda sent: sent.flipped(-1)),
        ("icrc", lambda sent: sent.flipped(-3)),
        ("header-version", lambda sent: sent.flipped(0)),
        ("length", lambda sent: sent.flipped(5)),
        ("length", lambda sent: sent._replace(frame=sent.frame + bytes(4))),
    ],
)
@pytest.mark.parametrize("framing", [wire.Framing.IB_LOCAL, wire.Framing.IB_GLOBAL])
def test_native_packet_breaks_its_rule(framing, rule, alter):
    bad = altered(native(recording(ACKS), framing), 3, alter)
    assert (rule, 3) in places(violations(bad, link_type=LinkType.INFINIBAND))


def test_roce_v1_is_judged_like_v2():
    def as_v1(sent):
        src, dst = map(wire.address_to_gid, (sent.route.src, sent.route.dst))
        return sent.with_route(framing=wire.Framing.ROCE_V1, src=src, dst=dst)

    trace = [as_v1(sent) for sent in recording(WRITES)]
    assert places(check(trace)) == places(check(recording(WRITES)))
    assert places(violations(altered(trace, 4, lambda sent: sent.flipped(-1)))) == [("icrc", 4)]


def test_path_mtu_from_connection_management_binds_the_first_packet():
    trace = altered(recording("cm_rping_ipv4"), 1, raw(BTH + 20 + 24 + 50, b"\x17"))
    assert places(violations(altered(trace, 4, packet(payload=bytes(260))))) == [("path-mtu", 4)]


def test_both_ends_must_use_one_path_mtu():
    write = renumbered(recording("rc_drop_last_request_timeout"), qps=(1, 2), first_psn=0)[3:]
    request, response = renumbered(recording(READ), qps=(1, 2), first_psn=3)[:2]
    request = field("reth", length=2000)(request)
    response = response.with_opcode(Opcode.READ_RESPONSE_ONLY).with_packet(payload=bytes(2000))
    assert ("path-mtu", 8) in places(violations([*write, request, response]))


def test_a_violation_that_rests_on_a_guessed_pairing_is_a_warning():
    bad = altered(recording(READ), 6, packet(payload=bytes(20)))
    first = renumbered(bad, qps=(17, 18), first_psn=0)
    second = renumbered(recording(READ), qps=(27, 28), first_psn=0)
    both = [sent for pair in zip(first, second, strict=True) for sent in pair]
    assert ("uncertain-pairing", 11) in places(check(both))
    assert not violations(both)


def test_a_retry_that_the_ack_timer_explains_is_a_warning():
    send, nak = recording("rc_rnr_nak_send")[:2]
    timeout = 67 * MILLISECOND
    trace = [send, send.later(timeout), nak.later(timeout), send.later(2 * timeout)]
    assert ("retry-during-rnr", 4) in places(check(trace))
    assert not violations(trace)


def test_the_rnr_delay_is_not_judged_without_times():
    for time_ns in (None, 0):
        assert not violations([Sent(time_ns, sent.frame) for sent in recording("rc_rnr_nak_send")])


def test_the_eighth_retry_is_a_warning():
    assert ("retry-limit", 9) in places(check(recording("scapy_retry7_never_gives_up")))


def test_a_missing_frame_is_a_loss_and_its_ack_a_warning():
    assert places(check(without(recording(ACKS), 2))) == [("loss", 2), ("unseen-psn", 5)]
    assert ("loss", 3) in places(check(without(recording(READ), 3)))


def test_what_a_snap_length_leaves_is_still_judged():
    bad = altered(recording(WRITES), 6, packet(payload=bytes(9)))
    bad = altered(bad, 10, packet(payload=bytes(1024)))
    assert {("snap-length", 1), ("dma-length", 6), ("resend-differs", 10)} <= set(
        places(check(bad, snap_length=80))
    )


def test_an_unknown_link_type_is_one_warning():
    checker = Checker()
    records = [Record(number, 0, bytes(60), 60, 105, 0) for number in (1, 2)]
    findings = [one for record in records for one in checker.feed_record(record)]
    assert places(findings) == [("link-type", 1)]


def test_a_pause_names_its_priorities():
    (finding,) = Checker().feed(PFC)
    assert finding.message == "PFC: priority 0 resumes, priority 3 pauses for 500 quanta"


@pytest.mark.parametrize("ending", [bytes(4), b"data"])
def test_a_reply_to_a_client_on_port_4791_is_not_rdma(ending):
    dns = recording(ACKS)[0].with_bytes(UDP, (53).to_bytes(2)).frame
    checker = Checker()
    assert not checker.feed(dns[:BTH] + b"\x9a\xbc\x81\x80" + dns[BTH + 4 : -4] + ending)
    assert checker.rdma_packets == 0
