"""Ethernet, VLAN, IPv4, IPv6, UDP and VXLAN headers, and the Internet checksum.

Addresses are bytes in wire order. `unpack` raises `Malformed` and checks nothing but the header's
own shape; `pack` writes the fields as they are.
"""

from enum import IntEnum
from struct import Struct, error
from typing import Any, NamedTuple, Self

from goldwire.wire.malformed import Malformed, Reason


class EtherType(IntEnum):
    """The EtherTypes that Goldwire looks at. GRE and Geneve use the same numbers."""

    IPV4 = 0x0800
    ARP = 0x0806
    ERSPAN_III = 0x22EB
    BRIDGED_ETHERNET = 0x6558
    VLAN = 0x8100
    IPV6 = 0x86DD
    MAC_CONTROL = 0x8808
    SLOW_PROTOCOLS = 0x8809
    SERVICE_VLAN = 0x88A8
    ERSPAN = 0x88BE
    ROCE_V1 = 0x8915
    LEGACY_QINQ = 0x9100


class IpProtocol(IntEnum):
    """The IP protocol numbers that Goldwire looks at."""

    ICMP = 1
    IGMP = 2
    TCP = 6
    UDP = 17
    IB_TRANSPORT = 0x1B
    GRE = 47
    ICMPV6 = 58


class Ecn(IntEnum):
    """The low two bits of the traffic class."""

    NOT_ECT = 0
    ECT1 = 1
    ECT0 = 2
    CE = 3


VLAN_TYPES = frozenset({EtherType.VLAN, EtherType.SERVICE_VLAN, EtherType.LEGACY_QINQ})
ROCE_V2_PORT = 4791
VXLAN_PORT = 4789
GENEVE_PORT = 6081
ECN_MASK = 0x03

ETHERNET_SIZE = 14
VLAN_SIZE = 4
IPV4_SIZE = 20
IPV6_SIZE = 40
UDP_SIZE = 8
VXLAN_SIZE = 8
#: The shortest frame on a wire, without its FCS. Shorter ones are padded.
MIN_FRAME_SIZE = 60

IPV4_DONT_FRAGMENT = 0x4000
#: More Fragments and the fragment offset.
IPV4_FRAGMENT_MASK = 0x3FFF
VXLAN_VNI_VALID = 0x08

_ETHERNET = Struct("!6s6sH")
_TWO_SHORTS = Struct("!HH")
_IPV4 = Struct("!BBHHHBBH4s4s")
_IPV6 = Struct("!IHBB16s16s")
_UDP = Struct("!HHHH")
_VXLAN = Struct("!B3xI")


def unpack_at(layout: Struct, data: bytes, offset: int) -> tuple[Any, ...]:
    """Like `Struct.unpack_from`, but too few bytes raise `Malformed`."""
    try:
        return layout.unpack_from(data, offset)
    except error:
        raise Malformed(Reason.TRUNCATED) from None


def internet_checksum(data: bytes) -> int:
    """Return the checksum of RFC 1071. Data that holds its own right checksum gives 0."""
    total = int.from_bytes(data) << 8 * (len(data) & 1)
    # 2**16 is 1 modulo 0xFFFF, so the remainder is the ones' complement sum of the words.
    return -total % 0xFFFF if total else 0xFFFF


def transport_checksum(src: bytes, dst: bytes, protocol: int, segment: bytes) -> int:
    """Return the checksum of a UDP, TCP or ICMPv6 segment and its IPv4 or IPv6 pseudo-header.

    A segment that holds its right checksum gives 0. UDP sends a result of 0 as 0xFFFF.
    """
    return internet_checksum(src + dst + protocol.to_bytes(2) + len(segment).to_bytes(4) + segment)


class Vlan(NamedTuple):
    """One VLAN tag."""

    vid: int
    pcp: int = 0
    dei: int = 0
    tpid: int = EtherType.VLAN

    def pack(self) -> bytes:
        return _TWO_SHORTS.pack(self.tpid, self.pcp << 13 | self.dei << 12 | self.vid)


class Ethernet(NamedTuple):
    """An Ethernet header with its VLAN tags, outermost first. `ethertype` follows the tags."""

    dst: bytes
    src: bytes
    ethertype: int
    vlans: tuple[Vlan, ...] = ()

    @property
    def size(self) -> int:
        return ETHERNET_SIZE + VLAN_SIZE * len(self.vlans)

    def pack(self) -> bytes:
        tags = b"".join(vlan.pack() for vlan in self.vlans)
        return self.dst + self.src + tags + self.ethertype.to_bytes(2)

    @classmethod
    def unpack(cls, data: bytes, offset: int = 0) -> Self:
        dst, src, ethertype = unpack_at(_ETHERNET, data, offset)
        offset += ETHERNET_SIZE
        vlans = []
        while ethertype in VLAN_TYPES:
            tci, next_type = unpack_at(_TWO_SHORTS, data, offset)
            vlans.append(Vlan(tci & 0xFFF, tci >> 13, tci >> 12 & 1, ethertype))
            ethertype = next_type
            offset += VLAN_SIZE
        return cls(dst, src, ethertype, tuple(vlans))


class Ipv4(NamedTuple):
    """An IPv4 header. `fragment` holds the three flags and the offset."""

    src: bytes
    dst: bytes
    protocol: int
    total_length: int
    tos: int = 0
    ttl: int = 64
    identification: int = 0
    fragment: int = IPV4_DONT_FRAGMENT
    checksum: int = 0
    options: bytes = b""

    @property
    def size(self) -> int:
        return IPV4_SIZE + len(self.options)

    def with_checksum(self) -> Self:
        """Return the header with the checksum that its other fields call for."""
        return self._replace(checksum=internet_checksum(self._replace(checksum=0).pack()))

    def pack(self) -> bytes:
        fixed = _IPV4.pack(
            0x40 | self.size // 4,
            self.tos,
            self.total_length,
            self.identification,
            self.fragment,
            self.ttl,
            self.protocol,
            self.checksum,
            self.src,
            self.dst,
        )
        return fixed + self.options

    @classmethod
    def unpack(cls, data: bytes, offset: int = 0) -> Self:
        fields = unpack_at(_IPV4, data, offset)
        first, tos, length, identification, fragment, ttl, protocol, checksum, src, dst = fields
        size = 4 * (first & 0x0F)
        if first >> 4 != 4 or size < IPV4_SIZE:
            raise Malformed(Reason.BAD_IP_HEADER)
        if offset + size > len(data):
            raise Malformed(Reason.TRUNCATED)
        options = data[offset + IPV4_SIZE : offset + size]
        return cls(
            src, dst, protocol, length, tos, ttl, identification, fragment, checksum, options
        )


class Ipv6(NamedTuple):
    """An IPv6 header. InfiniBand's GRH has the same layout, with GIDs for addresses."""

    src: bytes
    dst: bytes
    next_header: int
    payload_length: int
    traffic_class: int = 0
    hop_limit: int = 64
    flow_label: int = 0

    def pack(self) -> bytes:
        first = 6 << 28 | self.traffic_class << 20 | self.flow_label
        return _IPV6.pack(
            first, self.payload_length, self.next_header, self.hop_limit, self.src, self.dst
        )

    @classmethod
    def unpack(cls, data: bytes, offset: int = 0) -> Self:
        first, length, next_header, hop_limit, src, dst = unpack_at(_IPV6, data, offset)
        if first >> 28 != 6:
            raise Malformed(Reason.BAD_IP_HEADER)
        return cls(src, dst, next_header, length, first >> 20 & 0xFF, hop_limit, first & 0xF_FFFF)


class Udp(NamedTuple):
    """A UDP header. `length` counts the header too."""

    src_port: int
    dst_port: int
    length: int
    checksum: int = 0

    def pack(self) -> bytes:
        return _UDP.pack(*self)

    @classmethod
    def unpack(cls, data: bytes, offset: int = 0) -> Self:
        return cls(*unpack_at(_UDP, data, offset))


class Vxlan(NamedTuple):
    """A VXLAN header. The reserved bytes are sent as 0 and ignored on receipt."""

    vni: int
    flags: int = VXLAN_VNI_VALID

    def pack(self) -> bytes:
        return _VXLAN.pack(self.flags, self.vni << 8)

    @classmethod
    def unpack(cls, data: bytes, offset: int = 0) -> Self:
        flags, word = unpack_at(_VXLAN, data, offset)
        return cls(word >> 8, flags)
