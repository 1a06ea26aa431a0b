"""Random frames, built with scapy from small pools of values so that random rules hit them."""

from collections.abc import Callable, Sequence
from random import Random
from struct import pack
from typing import Any

from scapy.contrib.geneve import GENEVE
from scapy.contrib.lacp import LACP
from scapy.contrib.slowprot import SlowProtocol
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import (
    ICMPv6EchoRequest,
    IPv6,
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    IPv6ExtHdrRouting,
)
from scapy.layers.l2 import ARP, GRE, Dot1AD, Dot1AH, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from scapy.packet import Packet, Raw

MACS = ("02:00:00:00:00:01", "02:00:00:00:00:02", "01:00:5e:00:00:01", "ff:ff:ff:ff:ff:ff")
IPV4S = ("192.0.2.1", "192.0.2.130", "198.51.100.7")
IPV6S = ("2001:db8::1", "2001:db8::8000:2", "2001:db8:7::ffff")
L4_PORTS = (53, 443, 5000, 5099)
VIDS = (1, 100, 4094)
TUNNEL_IDS = (5001, 0xFEDCBA)
TTLS = (0, 1, 2, 64, 64, 64, 255)

_MAX_FRAME = 9216
_HEADER_BYTES = 130
_ETHERNET_SIZE = 14


class Traffic:
    """Makes plain and tunnelled frames, about a quarter of them damaged."""

    def __init__(self, random: Random) -> None:
        self._random = random

    def frames(self, count: int) -> list[bytes]:
        return [self._frame() for _ in range(count)]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _two(self, pool: Sequence[str]) -> dict[str, Any]:
        return {"src": self._random.choice(pool), "dst": self._random.choice(pool)}

    def _frame(self) -> bytes:
        if self._chance(0.02):
            slow = SlowProtocol(subtype=self._random.choice([1, 1, 2]))
            return bytes(Ether(src=MACS[0], dst="01:80:c2:00:00:02") / slow / LACP())
        frame = self._tunnelled(self._inner()) if self._chance(0.5) else self._plain()
        return self._damaged(frame) if self._chance(0.25) else frame

    def _inner(self) -> bytes:
        if self._chance(0.05):
            return self._tunnelled(self._plain())
        return self._damaged(self._plain()) if self._chance(0.1) else self._plain()

    def _plain(self) -> bytes:
        if self._chance(0.08):
            arp = ARP(hwsrc=MACS[0], psrc=IPV4S[0], pdst=IPV4S[1])
            return bytes(self._ethernet() / arp)
        ip = self._ip()
        return bytes(self._ethernet() / ip / self._transport(ip) / Raw(self._payload()))

    def _payload(self) -> bytes:
        longest = self._random.choices([20, 200, 1500, _MAX_FRAME], weights=[50, 44, 5, 1])[0]
        return self._random.randbytes(self._random.randint(0, longest))

    def _ethernet(self) -> Packet:
        packet: Packet = Ether(src=self._random.choice(MACS[:2]), dst=self._random.choice(MACS))
        for _ in range(self._random.choices(range(5), weights=[60, 24, 10, 4, 2])[0]):
            tag = Dot1AD if self._chance(0.3) else Dot1Q
            pcp, dei = self._random.randrange(8), self._random.randrange(2)
            packet /= tag(vlan=self._random.choice(VIDS), prio=pcp, dei=dei)
        return packet

    def _ip(self) -> Packet:
        traffic_class = self._random.choice([0, 26]) << 2 | self._random.randrange(4)
        ttl = self._random.choice(TTLS)
        if self._chance(0.4):
            return self._ipv6(traffic_class, ttl)
        ipv4 = IP(tos=traffic_class, ttl=ttl, id=self._random.getrandbits(16), **self._two(IPV4S))
        if self._chance(0.1):
            ipv4.options = [IPOption_NOP()] * (4 * self._random.randint(1, 10))
        if self._chance(0.15):
            ipv4.flags, ipv4.frag = self._random.choice([("DF", 0), ("MF", 0), ("MF", 9), (0, 9)])
        return ipv4

    def _ipv6(self, traffic_class: int, hop_limit: int) -> Packet:
        label = self._random.getrandbits(20)
        packet: Packet = IPv6(tc=traffic_class, hlim=hop_limit, fl=label, **self._two(IPV6S))
        extensions: list[Callable[[], Packet]] = [
            IPv6ExtHdrHopByHop,
            IPv6ExtHdrDestOpt,
            lambda: IPv6ExtHdrRouting(addresses=[IPV6S[0]], segleft=self._random.randrange(2)),
            lambda: IPv6ExtHdrFragment(offset=self._random.choice([0, 0, 9]), m=1, id=7),
        ]
        for _ in range(self._random.choices(range(4), weights=[75, 14, 8, 3])[0]):
            packet /= self._random.choice(extensions)()
        return packet

    def _transport(self, ip: Packet) -> Packet:
        sport, dport = self._random.choices(L4_PORTS, k=2)
        if self._chance(0.4):
            return TCP(flags=self._random.choice(["S", "SA", "A", "FA"]), sport=sport, dport=dport)
        if self._chance(0.75):
            return UDP(chksum=0 if self._chance(0.2) else None, sport=sport, dport=dport)
        return ICMP(type=self._random.choice([0, 8])) if IP in ip else ICMPv6EchoRequest()

    def _tunnelled(self, inner: bytes) -> bytes:
        tunnel_id = self._random.choice(TUNNEL_IDS)
        if self._chance(0.1):
            link = self._ethernet()
            link.lastlayer().type = 0x88E7
            return bytes(link / Dot1AH(isid=tunnel_id, prio=self._random.randrange(8)) / Raw(inner))
        carriers = [self._vxlan, self._geneve, self._geneve, self._nvgre, self._stt]
        tunnel = self._random.choice(carriers)(tunnel_id, inner)
        return bytes(self._ethernet() / self._ip() / tunnel)

    def _udp(self, port: int) -> Packet:
        checksum = self._random.choices([None, 0, 0x1234], weights=[55, 35, 10])[0]
        return UDP(sport=self._random.choice(L4_PORTS), dport=port, chksum=checksum)

    def _vxlan(self, vni: int, inner: bytes) -> Packet:
        flags = self._random.choices([0x08, 0x7B, 0x00], weights=[85, 10, 5])[0]
        reserved = self._random.choice([0, 0xA5])
        return self._udp(4789) / VXLAN(flags=flags, vni=vni, reserved2=reserved) / Raw(inner)

    def _geneve(self, vni: int, inner: bytes) -> Packet:
        words = self._random.choice([0, 0, 2, 63])
        control, critical = self._chance(0.15), self._chance(0.2)
        header = GENEVE(vni=vni, proto=0x6558, optionlen=words, oam=control, critical=critical)
        return self._udp(6081) / header / Raw(bytes(4 * words) + inner)

    def _nvgre(self, vsid: int, inner: bytes) -> Packet:
        key = vsid << 8 | self._random.getrandbits(8)
        header = GRE(key_present=1, seqnum_present=self._chance(0.05), proto=0x6558, key=key)
        return header / Raw(inner)

    def _stt(self, context: int, inner: bytes) -> Packet:
        tag = self._random.choice([0, 0, 0x7000 | VIDS[1]])
        whole = pack("!6xHQ2x", tag, context) + inner
        offset = 8 if self._chance(0.05) else 0
        checksum = 0x1234 if self._chance(0.1) else None
        tcp = TCP(dport=7471, seq=len(whole) << 16 | offset, flags="PA", chksum=checksum)
        return tcp / Raw(whole)

    def _damaged(self, frame: bytes) -> bytes:
        random = self._random
        place = random.randrange(min(len(frame), _HEADER_BYTES))
        match random.choices(["cut", "flip", "trailer", "junk", "long"], [30, 42, 15, 8, 5])[0]:
            case "cut":
                return frame[: random.choice([place + 1, len(frame) - 1])]
            case "flip":
                flipped = frame[place] ^ 1 << random.randrange(8)
                return frame[:place] + bytes([flipped]) + frame[place + 1 :]
            case "trailer":
                return frame + random.randbytes(random.randint(1, 70))
            case "junk":
                return random.randbytes(random.randint(1, 2 * _ETHERNET_SIZE))
        return frame.ljust(_MAX_FRAME + random.choice([0, 1, 700]), b"\x5a")
