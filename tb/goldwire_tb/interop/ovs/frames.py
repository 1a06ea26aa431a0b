"""Random sound frames. Each ends in its number, by which its copies are known."""

from random import Random

from scapy.contrib.geneve import GENEVE
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop
from scapy.layers.l2 import ARP, GRE, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from scapy.packet import Packet, Raw

from goldwire.wire import GENEVE_PORT, VXLAN_PORT, VXLAN_VNI_VALID, Ecn, EtherType
from goldwire_tb.flow.traffic import IPV4S, IPV6S, MACS, TUNNEL_IDS, VIDS
from goldwire_tb.interop.ovs.network import (
    DSCPS,
    L4_PORTS,
    LOCAL_MAC,
    PLAIN_PORTS,
    REMOTE_MAC,
    TUNNEL_ENDS,
    TUNNELS,
    UPLINK,
)

_NUMBER_SIZE = 4


def number_of(frame: bytes) -> int:
    return int.from_bytes(frame[-_NUMBER_SIZE:])


class FrameWriter:
    def __init__(self, random: Random, *, congested: bool) -> None:
        self._random = random
        self._congestion = [Ecn.CE] if congested else []

    def write(self, count: int) -> list[tuple[int, bytes]]:
        """Return the port and the bytes of each."""
        frames = []
        for number in range(count):
            port = self._random.choice([UPLINK, *PLAIN_PORTS])
            frame = self._plain(number)
            frames.append((port, self._tunnelled(frame) if port == UPLINK else frame))
        return frames

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _plain(self, number: int) -> bytes:
        random = self._random
        packet: Packet = Ether(src=random.choice(MACS[:2]), dst=random.choice(MACS))
        if self._chance(0.3):
            packet /= Dot1Q(vlan=random.choice(VIDS), prio=random.choice([0, 5]))
        length = random.randint(0, random.choices([20, 200, 1400], weights=[5, 4, 1])[0])
        # Its start looks like no protocol that Wireshark would then find malformed.
        payload = Raw(b"data" + random.randbytes(length) + number.to_bytes(_NUMBER_SIZE))
        if self._chance(0.05):
            return bytes(packet / ARP(hwsrc=MACS[0], psrc=IPV4S[0], pdst=IPV4S[1]) / payload)
        is_ipv4 = self._chance(0.5)
        ip = self._ip(is_ipv4)
        # Open vSwitch 3.1 updates a TCP or UDP checksum even in a later fragment, which has none.
        transport = ICMP() if is_ipv4 and ip.frag else self._transport(is_ipv4)
        return bytes(packet / ip / transport / payload)

    def _ip(self, is_ipv4: bool) -> Packet:
        random = self._random
        ecn = random.choice([Ecn.NOT_ECT, Ecn.ECT0, Ecn.ECT1, *self._congestion])
        traffic_class = random.choice(DSCPS) << 2 | ecn
        ttl = random.choice([1, 2, 64, 64, 64, 255])
        source, destination = random.choices(IPV4S if is_ipv4 else IPV6S, k=2)
        if not is_ipv4:
            label = random.getrandbits(20)
            packet: Packet = IPv6(src=source, dst=destination, tc=traffic_class, hlim=ttl, fl=label)
            for extension in (IPv6ExtHdrHopByHop, IPv6ExtHdrDestOpt):
                if self._chance(0.1):
                    packet /= extension()
            return packet
        packet = IP(src=source, dst=destination, tos=traffic_class, ttl=ttl)
        packet.id = random.getrandbits(16)
        if self._chance(0.1):
            packet.options = [IPOption_NOP()] * 3
        if self._chance(0.15):
            packet.flags, packet.frag = random.choice([("DF", 0), ("MF", 0), ("MF", 400), (0, 400)])
        return packet

    def _transport(self, is_ipv4: bool) -> Packet:
        random = self._random
        sport, dport = random.choices(L4_PORTS, k=2)
        if self._chance(0.4):
            return TCP(flags=random.choice(["S", "SA", "A", "FA"]), sport=sport, dport=dport)
        if self._chance(0.75):
            checksum = 0 if is_ipv4 and self._chance(0.2) else None
            return UDP(chksum=checksum, sport=sport, dport=dport)
        return ICMP(type=random.choice([0, 8])) if is_ipv4 else ICMPv6EchoRequest()

    def _tunnelled(self, inner: bytes) -> bytes:
        random = self._random
        tunnel, number = random.choice(TUNNELS), random.choices(TUNNEL_IDS, weights=[4, 1])[0]
        local, remote = TUNNEL_ENDS[tunnel.ip_version]
        ecn = random.choice([Ecn.NOT_ECT, Ecn.ECT0, *self._congestion])
        outer: Packet = Ether(src=REMOTE_MAC, dst=LOCAL_MAC)
        if tunnel.ip_version == 4:
            outer /= IP(src=remote, dst=local, tos=int(ecn))
        else:
            outer /= IPv6(src=remote, dst=local, tc=int(ecn))
        udp = UDP(sport=random.choice(L4_PORTS), chksum=random.choice([None, 0]))
        if tunnel.kind == "vxlan":
            udp.dport = VXLAN_PORT
            outer /= udp / VXLAN(flags=VXLAN_VNI_VALID, vni=number)
        elif tunnel.kind == "geneve":
            udp.dport = GENEVE_PORT
            outer /= udp / GENEVE(vni=number, proto=EtherType.BRIDGED_ETHERNET)
        else:
            outer /= GRE(key_present=1, proto=EtherType.BRIDGED_ETHERNET, key=number << 8)
        return bytes(outer / Raw(inner))
