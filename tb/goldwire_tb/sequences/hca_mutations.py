"""Ways to spoil a scapy RoCEv2 packet. Each changes its own copy and returns the frame's bytes."""

from collections.abc import Callable
from random import Random

from scapy.layers.inet import IP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.packet import Packet, Raw

from goldwire_tb.layers import AETH, BTH, DETH, RETH, AtomicETH

Mutation = Callable[[Packet, Random], bytes]

_JUMBO_PAYLOAD = 9000
_HEADER_BYTES = 100

#: Fields in which one bit is flipped, with their widths. Scapy makes the checksums agree.
_FIELDS: list[tuple[type[Packet], str, int]] = [
    (Dot1Q, "vlan", 12),
    (IP, "version", 4),
    (IP, "flags", 3),
    (IP, "frag", 13),
    (IP, "id", 16),
    (IP, "tos", 8),
    (IP, "proto", 8),
    (IP, "len", 16),
    (IP, "chksum", 16),
    (IPv6, "version", 4),
    (IPv6, "fl", 20),
    (IPv6, "nh", 8),
    (IPv6, "plen", 16),
    (UDP, "dport", 16),
    (UDP, "len", 16),
    (UDP, "chksum", 16),
    (BTH, "opcode", 8),
    (BTH, "padcount", 2),
    (BTH, "version", 4),
    (BTH, "pkey", 16),
    (BTH, "dqpn", 24),
    (BTH, "psn", 24),
    (BTH, "resv7", 7),
    (RETH, "va", 64),
    (RETH, "rkey", 32),
    (RETH, "dlen", 32),
    (AtomicETH, "va", 64),
    (AtomicETH, "rkey", 32),
    (DETH, "qkey", 32),
    (AETH, "syndrome", 8),
]


def _flip_a_field(packet: Packet, random: Random) -> bytes:
    layer, name, width = random.choice([field for field in _FIELDS if field[0] in packet])
    built = Ether(bytes(packet))  # in which scapy has filled in lengths and checksums
    value = int(getattr(built[layer] if layer in built else packet[layer], name))
    setattr(packet[layer], name, value ^ 1 << random.randrange(width))
    return bytes(packet)


def _flip_a_bit_on_the_wire(packet: Packet, random: Random) -> bytes:
    frame = bytearray(bytes(packet))
    frame[random.randrange(len(frame))] ^= 1 << random.randrange(8)
    return bytes(frame)


def _use_a_nearby_psn(packet: Packet, random: Random) -> bytes:
    packet[BTH].psn = (packet[BTH].psn + random.choice([-3, -1, 1, 2, 2**23])) % 2**24
    packet[BTH].ackreq = 1
    return bytes(packet)


def _use_a_foreign_address(packet: Packet, random: Random) -> bytes:
    if random.random() < 0.3:
        packet[Ether].dst = random.choice(["02:00:00:00:99:99", "ff:ff:ff:ff:ff:ff"])
    elif IP in packet:
        setattr(packet[IP], random.choice(["src", "dst"]), "203.0.113.9")
    else:
        setattr(packet[IPv6], random.choice(["src", "dst"]), "2001:db8:bad::9")
    return bytes(packet)


def _resize_the_payload(packet: Packet, random: Random) -> bytes:
    if Raw not in packet:
        packet /= Raw(b"")
    size = len(packet[Raw].load)
    new_size = random.choice([0, size + 1, size + 4, max(size - 4, 0), _JUMBO_PAYLOAD])
    packet[Raw].load = random.randbytes(new_size)
    return bytes(packet)


def _drop_the_extended_headers(packet: Packet, _random: Random) -> bytes:
    packet[BTH].remove_payload()
    return bytes(packet)


def _truncate(packet: Packet, random: Random) -> bytes:
    frame = bytes(packet)
    longest = min(len(frame) - 1, random.choice([_HEADER_BYTES, len(frame)]))
    return frame[: random.randint(1, longest)]


def _append_a_trailer(packet: Packet, random: Random) -> bytes:
    return bytes(packet) + random.randbytes(random.choice([1, 6, 70, _JUMBO_PAYLOAD]))


def _add_a_tag(packet: Packet, random: Random) -> bytes:
    tag = Dot1Q(vlan=random.getrandbits(12))
    return bytes(Ether(src=packet.src, dst=packet.dst) / tag / packet.payload)


def _send_another_protocol(packet: Packet, random: Random) -> bytes:
    with_options = IP(src="192.0.2.9", dst="192.0.2.1", options=[IPOption_NOP()] * 4) / packet[UDP]
    request = ARP(hwsrc=packet.src, psrc="192.0.2.9", pdst="192.0.2.1")
    return bytes(Ether(src=packet.src, dst=packet.dst) / random.choice([with_options, request]))


_WEIGHTS: dict[Mutation, int] = {
    _flip_a_field: 12,
    _flip_a_bit_on_the_wire: 3,
    _use_a_nearby_psn: 3,
    _use_a_foreign_address: 2,
    _resize_the_payload: 2,
    _truncate: 2,
    _drop_the_extended_headers: 1,
    _append_a_trailer: 1,
    _add_a_tag: 1,
    _send_another_protocol: 1,
}


def mutate(packet: Packet, random: Random) -> bytes:
    """A frame that differs from `packet` in one respect. Most are illegal, and some just odd."""
    (mutation,) = random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
    return mutation(packet.copy(), random)
