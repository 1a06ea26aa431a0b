"""The same findings under tags and inside tunnels, which scapy builds here."""

from struct import pack

import pytest
from scapy.contrib.geneve import GENEVE, GeneveOptions
from scapy.layers.inet import IP, UDP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from goldwire.capture import Record, read_frames
from goldwire.check import Checker
from tests.capture.formats import with_fcs
from tests.check.traces import Sent, altered, check, places, recording, violations
from tests.wire.captures import ROCE_IN_VXLAN

GOOD = recording("rc_drop_request_seq_nak_write")
BAD = altered(GOOD, 10, lambda sent: sent.with_packet(payload=bytes(1024)))
BAD = altered(BAD, 15, lambda sent: sent.flipped(-1))

MACS = Ether(src="02:00:00:00:09:01", dst="02:00:00:00:09:02")
IPV4 = MACS / IP(src="198.51.100.1", dst="198.51.100.2")
IPV6 = MACS / IPv6(src="2001:db8::1", dst="2001:db8::2")
BRIDGED = 0x6558


def vxlan(frame, vni=7, underlay=IPV4, port=4789):
    return underlay / UDP(sport=50000, dport=port) / VXLAN(flags=8, vni=vni) / frame


def erspan_2(frame):
    return IPV4 / GRE(proto=0x88BE, seqnum_present=1) / (b"\x10" + bytes(7) + frame)


def erspan_3(frame, subheader=b""):
    header = b"\x20" + bytes(9) + pack("!H", bool(subheader)) + subheader
    return IPV4 / GRE(proto=0x22EB, seqnum_present=1) / (header + frame)


WRAPPERS = {
    "VLAN stack": lambda frame: MACS / Dot1AD() / Dot1Q() / Dot1Q(type=0x0800) / frame[14:],
    "Ethernet padding": lambda frame: frame + bytes(11),
    "VXLAN": vxlan,
    "VXLAN over IPv6": lambda frame: vxlan(frame, underlay=IPV6),
    "VXLAN on Linux's port": lambda frame: vxlan(frame, port=8472),
    "VXLAN in VXLAN": lambda frame: vxlan(bytes(vxlan(frame))),
    "Geneve with options": lambda frame: (
        IPV4
        / UDP(dport=6081)
        / GENEVE(vni=7, proto=BRIDGED, options=[GeneveOptions(data=bytes(8))])
        / frame
    ),
    "NVGRE": lambda frame: IPV6 / GRE(proto=BRIDGED, key_present=1, key=0x700 + frame[-1]) / frame,
    "GRE behind IPv6 options": lambda frame: (
        IPV6 / IPv6ExtHdrDestOpt(nh=47) / GRE(proto=BRIDGED) / frame
    ),
    "GRE with every field": lambda frame: (
        IPV4 / GRE(proto=0x0800, chksum_present=1, key_present=1, seqnum_present=1) / frame[14:]
    ),
    "IP in IP": lambda frame: MACS / IP(src="10.0.0.1", dst="10.0.0.2", proto=4) / frame[14:],
    "ERSPAN I": lambda frame: IPV4 / GRE(proto=0x88BE) / frame,
    "ERSPAN II": erspan_2,
    "ERSPAN III with FCS": lambda frame: erspan_3(with_fcs(frame)),
    "ERSPAN III with subheader": lambda frame: erspan_3(frame, subheader=bytes(8)),
}


def wrapped(trace, wrap):
    return [sent._replace(frame=bytes(wrap(sent.frame))) for sent in trace]


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapping_changes_no_finding(name):
    assert places(violations(BAD)) == [("resend-differs", 10), ("icrc", 15)]
    assert places(check(wrapped(BAD, WRAPPERS[name]))) == places(check(BAD))


def test_linux_roce_in_vxlan_is_found_among_other_traffic():
    checker = Checker()
    assert not check([Sent(0, frame) for frame in read_frames(ROCE_IN_VXLAN)], checker=checker)
    assert (checker.frames, checker.rdma_packets) == (35, 12)


def test_two_tenants_may_use_the_same_addresses():
    other = [sent.with_packet(payload=bytes(len(sent.packet.payload))) for sent in GOOD]
    tenants = wrapped(GOOD, vxlan), wrapped(other, lambda frame: vxlan(frame, vni=8))
    assert not violations([sent for pair in zip(*tenants, strict=True) for sent in pair])


@pytest.mark.parametrize(
    "shorten",
    [
        lambda frame: frame[:128],
        lambda frame: erspan_2(frame[:100]),
        lambda frame: fragment(vxlan(frame), fragsize=600)[0],
    ],
    ids=["mirror port", "ERSPAN", "first fragment"],
)
def test_a_frame_that_a_mirror_or_a_tunnel_cut_is_not_the_senders_fault(shorten):
    findings = places(check(wrapped(GOOD, shorten)))
    assert sorted(findings) == sorted([("snap-length", 1), *places(check(GOOD))])


def test_a_mark_on_the_outer_header_is_an_event():
    underlay = MACS / IP(src="198.51.100.1", dst="198.51.100.2", tos=3)
    marked = wrapped(GOOD[:1], lambda frame: vxlan(frame, underlay=underlay))
    assert places(check(marked)) == [("ecn-mark", 1)]


def test_a_packet_seen_on_two_interfaces_is_no_retransmission():
    checker = Checker()
    records = [
        Record(number, sent.time_ns + 900 * interface, sent.frame, len(sent.frame), 1, interface)
        for number, sent in enumerate(GOOD, 1)
        for interface in (0, 1)
    ]
    findings = [one for record in records for one in checker.feed_record(record)]
    assert places(findings + checker.finish()) == places(check(GOOD))
