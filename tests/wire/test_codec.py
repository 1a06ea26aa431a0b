import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldwire import wire
from goldwire.wire import Framing, Malformed, Opcode, Packet, Reason, Route

MACS = {"src_mac": b"\2\0\0\0\0\1", "dst_mac": b"\2\0\0\0\0\2"}
GIDS = {"src": bytes(range(16)), "dst": bytes(range(16, 32))}
IPV4 = Route(Framing.ROCE_V2_IPV4, b"\xc0\0\2\1", b"\xc0\0\2\2", **MACS, src_port=0xC001)
ROUTES = [
    IPV4,
    IPV4._replace(vlans=(wire.Vlan(5, tpid=0x88A8), wire.Vlan(6, pcp=3))),
    Route(Framing.ROCE_V2_IPV6, **GIDS, **MACS, flow_label=0x12345),
    Route(Framing.ROCE_V1, **GIDS, **MACS, traffic_class=9),
    Route(Framing.IB_LOCAL, slid=1, dlid=2, service_level=3, virtual_lane=4),
    Route(Framing.IB_GLOBAL, **GIDS, slid=1, dlid=2, hop_limit=0),
]
WRITE = Packet(Opcode.WRITE_ONLY, 17, 100, b"hello", reth=wire.Reth(0x1000, 0x55, 5))
IP_START, UDP_START, BTH_START = 14, 34, 42


def is_native(route):
    return not route.src_mac


def decoder_for(route):
    return wire.decode_native if is_native(route) else wire.decode


def altered(offset, value, packet=WRITE):
    """Return an IPv4 frame with bytes overwritten, and then its checksum and ICRC made right."""
    frame = bytearray(wire.encode(IPV4, packet))
    frame[offset : offset + len(value)] = value
    frame[24:26] = bytes(2)
    frame[24:26] = wire.internet_checksum(frame[IP_START:UDP_START]).to_bytes(2)
    frame[-4:] = wire.icrc(Framing.ROCE_V2_IPV4, frame[IP_START:-4])
    return bytes(frame)


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.framing.name)
def test_round_trip_and_every_truncation_is_refused(route):
    frame = wire.encode(route, WRITE)
    assert decoder_for(route)(frame)[:2] == (route, WRITE)
    for length in range(len(frame)):
        with pytest.raises(Malformed) as caught:
            decoder_for(route)(frame[:length])
        assert caught.value.reason is Reason.TRUNCATED


def test_one_encoder_serves_many_lengths():
    encoder = wire.Encoder(IPV4)
    for length in [*range(300), 0]:
        packet = Packet(Opcode.SEND_ONLY, 1, length, bytes(length))
        assert wire.decode(encoder.encode(packet)).packet == packet


GOOD = wire.encode(IPV4, WRITE)
ACK = Packet(Opcode.ACKNOWLEDGE, 1, 1, aeth=wire.Aeth(0, 0))
REFUSED = [
    (Reason.NOT_RDMA, altered(12, b"\x08\x06")),
    (Reason.NOT_RDMA, altered(IP_START + 9, b"\x06")),
    (Reason.NOT_RDMA, altered(UDP_START + 2, b"\x12\xb5")),
    (Reason.BAD_IP_HEADER, altered(IP_START, b"\x55")),
    (Reason.BAD_IP_HEADER, altered(IP_START, b"\x44")),
    (Reason.IP_OPTIONS, altered(IP_START, b"\x46")),
    (Reason.IP_FRAGMENT, altered(IP_START + 6, b"\x20")),
    (Reason.BAD_IP_CHECKSUM, GOOD[:24] + b"\0\0" + GOOD[26:]),
    (Reason.BAD_LENGTH, altered(UDP_START + 4, b"\0\x18")),
    (Reason.BAD_LENGTH, altered(BTH_START, b"\x13")),
    (Reason.BAD_ICRC, GOOD[:-1] + bytes([GOOD[-1] ^ 1])),
    (Reason.BAD_VERSION, altered(BTH_START + 1, b"\x31")),
    (Reason.BAD_PAD, altered(BTH_START + 1, b"\x10", ACK)),
]


@pytest.mark.parametrize(("reason", "frame"), REFUSED, ids=[reason.name for reason, _ in REFUSED])
def test_malformed_frame_gives_its_reason(reason, frame):
    with pytest.raises(Malformed) as caught:
        wire.decode(frame)
    assert caught.value.reason is reason


def test_wrong_vcrc_is_refused():
    frame = wire.encode(ROUTES[4], WRITE)
    with pytest.raises(Malformed, match="VCRC"):
        wire.decode_native(frame[:-1] + bytes([frame[-1] ^ 1]))


@pytest.mark.parametrize("length", [2, 24, 383, 384, 385, 1048, 4200])
def test_vcrc_equals_a_shift_register(length):
    covered = random.Random(length).randbytes(length)
    register = 0xFFFF
    for byte in covered:
        register ^= byte
        for _ in range(8):
            register = register >> 1 ^ (0xD008 if register & 1 else 0)
    assert wire.vcrc(covered) == (register ^ 0xFFFF).to_bytes(2, "little")


def test_padding_udp_checksum_and_reserved_bits_are_ignored():
    for frame in (GOOD + bytes(9), altered(UDP_START + 6, b"ab"), altered(BTH_START + 4, b"\x10")):
        assert wire.decode(frame).packet == WRITE


def test_unknown_opcode_leaves_the_rest_as_payload():
    assert wire.decode(altered(BTH_START, b"\x15")).packet.payload == GOOD[BTH_START + 12 : -7]


def test_encoder_refuses_addresses_of_the_wrong_size():
    with pytest.raises(ValueError, match="addresses of 4 bytes"):
        wire.Encoder(IPV4._replace(**GIDS))
    with pytest.raises(ValueError, match="MAC"):
        wire.Encoder(IPV4._replace(dst_mac=b""))


def test_source_port_is_the_one_linux_derives():
    assert wire.udp_source_port(wire.default_flow_label(0x11, 0xC4)) == 0xCD04


def test_psn_arithmetic_wraps():
    assert wire.psn_add(0xFF_FFFF, 2) == 1
    assert wire.psn_distance(1, 0xFF_FFFF) == 2
    assert wire.psn_distance(1 << 23, 0) == -(1 << 23)
    assert [wire.packet_count(length, 256) for length in (0, 256, 257)] == [1, 1, 2]


@pytest.mark.parametrize(
    ("other", "text"),
    [
        (altered(BTH_START + 11, b"\x65"), "bth.psn (byte 51): expected 0x64 (100), got 0x65"),
        (altered(IP_START + 19, b"\x09"), "ipv4.dst (byte 30): expected 192.0.2.2, got 192.0.2.9"),
        (altered(72, b"L"), "payload[2] (byte 72)"),
        (GOOD[:24] + b"\0\0" + GOOD[26:], "ipv4.checksum"),
        (GOOD[:-1] + bytes([GOOD[-1] ^ 1]), "icrc"),
        (GOOD + b"\0", "frame.length"),
    ],
    ids=["psn", "address", "payload", "checksum", "icrc", "length"],
)
def test_first_difference_names_the_field(other, text):
    assert str(wire.first_difference(GOOD, other)).startswith(text)


def test_fields_inside_a_tunnel_are_inner():
    udp = wire.Udp(1, wire.VXLAN_PORT, 16 + len(GOOD)).pack() + wire.Vxlan(77).pack() + GOOD
    ip = wire.Ipv4(IPV4.src, IPV4.dst, wire.IpProtocol.UDP, 20 + len(udp))
    values = {field.name: field.value for field in wire.describe(GOOD[:14] + ip.pack() + udp)}
    assert (values["vxlan.vni"], values["inner.bth.psn"]) == (77, 100)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(ROUTES), st.integers(0, 90), st.binary(max_size=3), st.integers(0, 130))
def test_describe_covers_every_bit_of_any_frame(route, offset, garbage, length):
    frame = wire.encode(route, WRITE)
    frame = (frame[:offset] + garbage + frame[offset + len(garbage) :])[:length]
    rebuilt = width = 0
    for field in wire.describe(frame, native=is_native(route)):
        assert field.offset == width // 8
        assert field.text
        rebuilt, width = rebuilt << field.bits | field.value, width + field.bits
    assert rebuilt.to_bytes(width // 8) == frame
