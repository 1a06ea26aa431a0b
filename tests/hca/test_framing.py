"""The headers before the BTH: what is sent, and what is dropped on arrival."""

from dataclasses import replace

import pytest

from goldwire.verbs import GidType
from goldwire.wire import Framing, Vlan, icrc, internet_checksum
from tests.hca.packets import ack, pattern, write, write_only

MACS = "020000000001 020000000002"
IPV6_ADDRESSES = "20010db8000000000000000000000002 20010db8000000000000000000000001"
BTH = "0a40ffff 00000456 800001f4"


@pytest.mark.parametrize(
    ("addressing", "headers"),
    [
        (
            {"own": "192.0.2.4", "peer": "192.0.2.1"},
            "0800 456a003c 00004000 0911ed41 c0000204 c0000201 e34112b7 00280000",
        ),
        (
            {"own": "192.0.2.4", "peer": "192.0.2.1", "vlan": 100},
            "8100 a064 0800 456a003c 00004000 0911ed41 c0000204 c0000201 e34112b7 00280000",
        ),
        (
            {"own": "2001:db8::2", "peer": "2001:db8::1"},
            f"86dd 66a12345 00281109 {IPV6_ADDRESSES} e34112b7 00280000",
        ),
        (
            {"own": "2001:db8::2", "peer": "2001:db8::1", "gid_type": GidType.ROCE_V1, "vlan": 7},
            f"8100 a007 8915 66a12345 00201b09 {IPV6_ADDRESSES}",
        ),
    ],
    ids=["ipv4", "ipv4-vlan", "ipv6", "rocev1-vlan"],
)
def test_each_framing_carries_the_paths_fields_both_ways(rig, addressing, headers):
    rig.readdress(**addressing)
    path = replace(rig.path, traffic_class=0x6A, hop_limit=9, flow_label=0x12345, sl=5)
    rc = rig.connect(ah_attr=path)
    rc.post(write(1))
    [frame] = rig.take_frames()
    assert frame[:-20].hex() == bytes.fromhex(f"{MACS} {headers} {BTH}").hex()
    rc.inject(ack(500))
    rc.expect_completions((1, "SUCCESS"))


def test_gid_entry_selects_the_roce_version(rig):
    rig.readdress("2001:db8::2", "2001:db8::1")
    rc, region = rig.connect(), rig.region(4)
    rc.inject(write_only(100, region, b"evil"), framing=Framing.ROCE_V1)
    assert (region.read(), rig.counters()) == (bytes(4), {"rx_drop_address": 1})


def patched(frame, offset, data):
    """Change an IPv4 frame, and make its header checksum and ICRC right again."""
    changed = bytearray(frame[:-4])
    changed[offset : offset + len(data)] = data
    changed[24:26] = bytes(2)
    changed[24:26] = internet_checksum(bytes(changed[14:34])).to_bytes(2)
    return bytes(changed) + icrc(Framing.ROCE_V2_IPV4, bytes(changed[14:]))


@pytest.mark.parametrize(
    ("damage", "counter"),
    [
        (lambda frame: frame[:13], "rx_drop_malformed"),
        (lambda frame: frame[:33], "rx_drop_malformed"),
        (lambda frame: frame[:41], "rx_drop_malformed"),
        (lambda frame: frame[:-1], "rx_drop_malformed"),
        (lambda frame: frame + bytes(4200), "rx_drop_malformed"),
        (lambda frame: patched(frame, 14, b"\x55"), "rx_drop_malformed"),
        (lambda frame: frame[:24] + b"\0\0" + frame[26:], "rx_drop_malformed"),
        (lambda frame: patched(frame, 38, b"\x00\x28"), "rx_drop_malformed"),
        (lambda frame: patched(frame, 42, b"\x13"), "rx_drop_malformed"),
        (lambda frame: patched(frame, 42, b"\x0b\x10"), "rx_drop_malformed"),
        (lambda frame: patched(frame, 12, b"\x08\x06"), "rx_drop_not_rdma"),
        (lambda frame: frame[:12] + b"\x88\xa8\0\1" + frame[12:], "rx_drop_not_rdma"),
        (lambda frame: frame[:12] + b"\x81\0\0\1" * 2 + frame[12:], "rx_drop_not_rdma"),
        (lambda frame: patched(frame, 14, b"\x46"), "rx_drop_not_rdma"),
        (lambda frame: patched(frame, 20, b"\x20"), "rx_drop_not_rdma"),
        (lambda frame: patched(frame, 23, b"\x06"), "rx_drop_not_rdma"),
        (lambda frame: patched(frame, 36, b"\x12\xb5"), "rx_drop_not_rdma"),
        (lambda frame: frame[:70] + b"x" + frame[71:], "rx_icrc_encapsulated"),
    ],
    ids=[
        *("cut-in-ethernet", "cut-in-ip", "cut-in-udp", "cut-in-icrc", "oversized", "ip-version"),
        *("ip-checksum", "udp-length", "no-room-for-headers", "no-room-for-pad", "arp", "s-tag"),
        *("two-tags", "ip-options", "fragment", "tcp", "udp-port", "payload"),
    ],
)
def test_damaged_frame_is_dropped_for_its_reason(rig, damage, counter):
    rc, region = rig.connect(), rig.region(4)
    rig.inject_frames(damage(rc.frame(write_only(100, region, b"evil"))))
    rc.expect_silence()
    assert (region.read(), rig.counters()) == (bytes(4), {counter: 1})


def test_payload_over_the_largest_mtu_is_malformed(rig):
    rc, region = rig.connect(), rig.region(8192)
    rc.inject(write_only(100, region, pattern(rig.attr.max_mtu + 4)))
    rc.expect_silence()
    assert rig.counters() == {"rx_drop_malformed": 1}


@pytest.mark.parametrize(
    "variation",
    [
        lambda frame: frame + bytes(6),
        lambda frame: patched(frame, 40, b"\xbe\xef"),
        lambda frame: patched(frame, 15, b"\x03"),
        lambda frame: patched(frame, 18, b"\x12\x34\x00"),
        lambda frame: patched(frame, 46, b"\xff"),
        lambda frame: patched(frame, 50, b"\xff"),
    ],
    ids=["padding", "udp-checksum", "ecn-mark", "ip-id-without-df", "bth-byte-4", "bth-byte-8"],
)
def test_what_a_receiver_must_ignore_is_ignored(rig, variation):
    rc, region = rig.connect(), rig.region(4)
    rig.inject_frames(variation(rc.frame(write_only(100, region, b"good"))))
    rc.expect(ack(100, msn=1))


def test_vlan_must_match_but_its_priority_need_not(rig):
    rig.readdress("192.0.2.2", "192.0.2.1", vlan=100)
    rc, region = rig.connect(), rig.region(4)
    for vlans in [(), (Vlan(101),), (Vlan(100, pcp=6),)]:
        rc.inject(write_only(100, region, b"data"), vlans=vlans)
    rc.expect(ack(100, msn=1))
    assert rig.counters() == {"rx_drop_address": 2, "rx_write_requests": 1}


@pytest.mark.parametrize("gid_type", [GidType.ROCE_V1, GidType.ROCE_V2], ids=["grh", "ipv6"])
@pytest.mark.parametrize(
    ("damage", "counter"),
    [
        (lambda frame: frame[:53], "rx_drop_malformed"),
        (lambda frame: frame[:-1], "rx_drop_malformed"),
        (lambda frame: frame[:14] + b"\x40" + frame[15:], "rx_drop_malformed"),
        (lambda frame: frame[:20] + b"\x06" + frame[21:], "rx_drop_not_rdma"),
        (lambda frame: frame[:-5] + b"x" + frame[-4:], "rx_icrc_encapsulated"),
    ],
    ids=["cut-in-header", "cut-in-icrc", "version", "next-header", "payload"],
)
def test_damaged_ipv6_or_rocev1_frame_is_dropped_for_its_reason(rig, gid_type, damage, counter):
    rig.readdress("2001:db8::2", "2001:db8::1", gid_type=gid_type)
    rc, region = rig.connect(), rig.region(4)
    rig.inject_frames(damage(rc.frame(write_only(100, region, b"evil"))))
    assert (region.read(), rig.counters()) == (bytes(4), {counter: 1})
