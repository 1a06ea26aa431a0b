"""The codec's limits, and what it makes of frames that are not sound telemetry."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, IPv6ExtHdrRouting
from scapy.layers.l2 import ARP, GRE, Ether

from goldwire import telemetry, wire
from goldwire.telemetry import MalformedTelemetry
from goldwire_tb.ipt_layers import IptBlock, IptHop, IptShim
from tests.telemetry.packets import HOP, MACS, ROUTE, V4, V6, Sample, roce, udp

DOCS = Path(__file__).parents[2] / "docs"
MARKER = telemetry.DEFAULT_MARKER.to_bytes(8)
ETHER = Ether(**MACS)
PROBE = telemetry.add_hop(telemetry.make_probe(udp().frame()), HOP)
REPORT = telemetry.wrap_report(PROBE, ROUTE, node=7, sequence=1)


def test_the_manuals_example_is_the_format():
    page = (DOCS / "ipt.md").read_text()
    listing = re.search(r"```text\n(02 00 .*?)```", page, re.DOTALL)[1]
    assert bytes.fromhex("".join(line[:48] for line in listing.splitlines())) == REPORT
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["report"] == REPORT


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert set(telemetry.__all__) <= set(re.findall(r"`(\w+)[`(]", manual))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"hop_words": 9}, "hop length is 9 words"),
        ({"instructions": 0xFD00}, "instruction bitmaps are 0xfd00"),
        ({"domain_instructions": 1}, "and 0x0001"),
        ({"shim_type": 2}, "INT shim starts with 0x20"),
        ({"next_protocol": 1}, "INT shim starts with 0x14"),
        ({"version": 1}, "version 1"),
        ({"length": 2}, "no whole records"),
        ({"length": 12}, "no whole records"),
        ({"length": 23}, "past the packet's end"),
    ],
)
def test_malformed_block_is_refused_before_anything_is_written(fields, cause):
    frame = udp().frame(IptBlock(hops=[IptHop()], **fields))
    for call in (telemetry.read_block, telemetry.restore, lambda f: telemetry.add_hop(f, HOP)):
        with pytest.raises(MalformedTelemetry, match=cause):
            call(frame)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (udp(MARKER + b"\x10").frame() + bytes(30), "inside the telemetry header"),
        (PROBE[:-1], "before its IP length"),
        (PROBE[:39] + b"\xff" + PROBE[40:], "UDP length"),
    ],
)
def test_marker_in_a_broken_packet_is_malformed(frame, cause):
    with pytest.raises(MalformedTelemetry, match=cause):
        telemetry.read_block(frame)


def test_other_marker_and_marker_in_the_padding_are_plain_data():
    for frame in (udp().frame(IptBlock(marker=1, version=9)), udp(b"").frame() + PROBE[42:]):
        assert telemetry.read_block(frame) is None
        assert telemetry.escape(frame) is frame
        with pytest.raises(ValueError, match="no telemetry block"):
            telemetry.add_hop(frame, HOP)


def test_reserved_bits_are_ignored_and_kept():
    odd = {"reserved1": 3, "reserved2": 0xABCD, "reserved3": 0xFFF, "reserved4": 5, "domain": 9}
    frame = telemetry.add_hop(udp().frame(IptBlock(**odd)), HOP)
    record = IptHop(PROBE[66:106])
    assert frame == udp().frame(IptBlock(remaining=7, hops=[record], **odd))
    assert telemetry.restore(frame) == udp().frame()


@pytest.mark.parametrize("original", [PROBE, udp(MARKER).frame()])
def test_users_marker_crosses_the_domain_unchanged(original):
    escaped = telemetry.escape(original)
    assert escaped == udp(original[42:]).frame(IptBlock(escape=1, remaining=0))
    assert telemetry.read_block(escaped).is_escape
    assert telemetry.add_hop(escaped, HOP) == escaped
    assert telemetry.restore(escaped) == original


@pytest.mark.parametrize(
    "packet",
    [
        ARP(hwsrc=MACS["src"], psrc=V4["src"]),
        IP(**V4) / ICMP(),
        IP(**V4, flags="MF") / UDP() / MARKER,
        IP(**V4, frag=1) / UDP() / MARKER,
        IP(**V4, len=99) / UDP(),
        IP(**V4) / UDP(len=9),
        IP(**V4) / TCP(dataofs=4),
        IP(**V4) / TCP(dataofs=6),
        IPv6(**V6) / IPv6ExtHdrFragment() / UDP() / MARKER,
        IPv6(**V6) / IPv6ExtHdrRouting() / UDP() / MARKER,
    ],
)
def test_frames_that_carry_no_block(packet):
    frame = bytes(ETHER / packet)
    assert telemetry.make_probe(frame) is None
    assert telemetry.insert_inline(frame) is None
    assert telemetry.read_block(frame) is None


def test_record_that_would_exceed_the_mtu_only_sets_the_flag():
    frame = telemetry.insert_inline(udp().frame())
    size = len(frame) - 14
    assert telemetry.insert_inline(udp().frame(), mtu=size) == frame
    assert telemetry.insert_inline(udp().frame(), mtu=size - 1) is None
    assert telemetry.read_block(telemetry.add_hop(frame, HOP, mtu=size + 40)).hops == (HOP,)
    flagged = telemetry.add_hop(frame, HOP, mtu=size + 39)
    assert flagged == udp().frame(IptBlock(mtu_exceeded=1))
    assert telemetry.read_block(telemetry.add_hop(flagged, HOP)).mtu_exceeded


def test_ip_length_is_an_mtu_too():
    frame = telemetry.insert_inline(udp(bytes(0xFFFF - 28 - 24)).frame())
    assert telemetry.read_block(telemetry.add_hop(frame, HOP)).mtu_exceeded
    assert telemetry.insert_inline(udp(bytes(0xFFFF - 28 - 23)).frame()) is None


def test_full_stack_sets_the_hop_limit_flag_whatever_remains():
    frame = udp().frame(IptBlock(remaining=200, hops=[IptHop()] * 24))
    block = telemetry.read_block(telemetry.add_hop(telemetry.add_hop(frame, HOP), HOP))
    assert (len(block.hops), block.remaining_hops, block.hop_limit_exceeded) == (25, 199, True)


@pytest.mark.parametrize("checksum", [0, 1, 0x1234, 0xFFFE, 0xFFFF])
@pytest.mark.parametrize("layer", [IP, TCP, UDP])
def test_any_checksum_comes_back_or_the_packet_is_left_alone(layer, checksum):
    headers = ETHER / IP(**V4) / (UDP() if layer is UDP else TCP())
    headers[layer].chksum = checksum
    original = Sample(headers, b"abc").frame()
    frame = telemetry.insert_inline(original)
    if checksum == 0xFFFF and layer is not UDP:
        assert frame is None
    else:
        assert telemetry.restore(telemetry.add_hop(frame, HOP)) == original


def test_icrc_holds_after_a_router_marked_the_inline_packet():
    marked = Ether(telemetry.add_hop(telemetry.insert_inline(roce(V6).frame()), HOP))
    frame = bytearray(marked.original)
    frame[15] |= 0x30
    frame[21] -= 1
    assert wire.decode(telemetry.restore(bytes(frame))).packet.payload == b"data" * 50


def test_measurements_saturate_and_times_wrap():
    huge = replace(HOP, latency_ns=1 << 40, queue_bytes=1 << 24, egress_ns=(1 << 64) + 5)
    assert telemetry.read_block(telemetry.add_hop(PROBE, huge)).hops[-1] == replace(
        HOP, latency_ns=0xFFFF_FFFE, queue_bytes=0xFF_FFFE, egress_ns=5
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: telemetry.make_probe(b"", max_hops=26), "max_hops is 26"),
        (lambda: telemetry.insert_inline(b"", max_hops=0), "max_hops is 0"),
        (lambda: telemetry.make_probe(b"", payload_bytes=257), "payload_bytes is 257"),
        (lambda: telemetry.read_block(b"", marker=-1), "marker is -1"),
        (lambda: telemetry.add_hop(PROBE, replace(HOP, queue=256)), "queue is 256"),
        (lambda: telemetry.add_hop(PROBE, replace(HOP, latency_ns=-1)), "latency_ns is -1"),
        (lambda: telemetry.wrap_report(PROBE, ROUTE, node=1 << 32, sequence=0), "node is"),
        (lambda: replace(ROUTE, dst_ip="::1"), "different IP versions"),
        (lambda: replace(ROUTE, src_mac="02:00"), "not a MAC address"),
    ],
)
def test_bad_argument_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_report_is_known_by_its_signature_under_any_gre_header():
    outer, inner = ETHER / IP(**V4), IptShim(node=7, sequence=1) / PROBE
    options = GRE(proto=0x1234, chksum_present=1, key_present=1, seqnum_present=1)
    assert telemetry.parse_report(bytes(outer / options / inner)) == telemetry.parse_report(REPORT)
    assert telemetry.parse_report(bytes(outer / GRE(proto=0x88B5) / PROBE)) is None
    assert telemetry.parse_report(PROBE) is None
    with pytest.raises(MalformedTelemetry, match="version 2"):
        telemetry.parse_report(bytes(outer / GRE() / IptShim(version=2) / PROBE))


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(12, 119), st.integers(0, 255))), st.integers(0, 200))
def test_damage_raises_nothing_but_malformed_telemetry(changes, size):
    report, probe = bytearray(REPORT), bytearray(PROBE + bytes(8))
    for offset, value in changes[:3]:
        report[offset] = probe[offset] = value
    frame = bytes(probe[:size])
    with suppress(MalformedTelemetry):
        telemetry.parse_report(bytes(report[:size]))
    with suppress(MalformedTelemetry):
        if block := telemetry.read_block(frame):
            after = telemetry.add_hop(frame, HOP)
            assert telemetry.read_block(after).hops[: len(block.hops)] == block.hops
    if with_block := telemetry.insert_inline(frame):
        assert telemetry.restore(with_block) == frame
