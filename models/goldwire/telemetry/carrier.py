"""The TCP or UDP packet around a block: where its payload is, and how its headers follow edits."""

from typing import NamedTuple

from goldwire.wire import (
    ETHERNET_SIZE,
    IPV4_FRAGMENT_MASK,
    IPV4_SIZE,
    IPV6_SIZE,
    UDP_SIZE,
    VLAN_SIZE,
    EtherType,
    IpProtocol,
    transport_checksum,
)

_TAG_TYPES = (EtherType.VLAN, EtherType.SERVICE_VLAN)
_MAX_TAGS = 3
#: Hop-by-hop and destination options. A routing header would change the pseudo-header.
_IPV6_OPTIONS = (0, 60)
_MAX_IPV6_OPTIONS = 2
_TCP_SIZE = 20
_MAX_LENGTH = 0xFFFF
_IPV4_CHECKSUM_AT = 10
_UDP_LENGTH_AT = 4
#: Ones' complement sums are sums modulo this, and it is also their second way to write zero.
_MODULUS = 0xFFFF


class IpPacket(NamedTuple):
    """An IP packet that is no fragment. Offsets count from the frame's start."""

    is_ipv6: bool
    protocol: int
    network: int
    transport: int
    #: By the IP length, so the frame may end before it.
    end: int

    def addresses(self, frame: bytes) -> tuple[bytes, bytes]:
        at, size = (self.network + 8, 16) if self.is_ipv6 else (self.network + 12, 4)
        return frame[at : at + size], frame[at + size : at + 2 * size]


class Carrier(NamedTuple):
    """A TCP or UDP packet."""

    ip: IpPacket
    payload: int

    @property
    def is_udp(self) -> bool:
        return self.ip.protocol == IpProtocol.UDP

    @property
    def checksum_at(self) -> int:
        return self.ip.transport + (6 if self.is_udp else 16)

    @property
    def length_at(self) -> int:
        return self.ip.network + (4 if self.ip.is_ipv6 else 2)

    def lengths_agree(self, frame: bytes) -> bool:
        stated = _word(frame, self.ip.transport + _UDP_LENGTH_AT)
        return not self.is_udp or stated == self.ip.end - self.ip.transport

    def is_whole(self, frame: bytes) -> bool:
        return self.ip.end <= len(frame) and self.lengths_agree(frame)

    def has_room(self, frame: bytes, growth: int, mtu: int | None) -> bool:
        if _word(frame, self.length_at) + growth > _MAX_LENGTH:
            return False
        return mtu is None or len(frame) - self.ip.network + growth <= mtu

    def is_restorable(self, frame: bytes) -> bool:
        """An update and its inverse turn a checksum of 0xFFFF into 0, except in UDP."""
        if not self.is_udp and _word(frame, self.checksum_at) == _MODULUS:
            return False
        return self.ip.is_ipv6 or _word(frame, self.ip.network + _IPV4_CHECKSUM_AT) != _MODULUS


def find_ip(frame: bytes, start: int = 0) -> IpPacket | None:
    """Return the IP packet of the Ethernet frame at `start`."""
    network = start + ETHERNET_SIZE
    for _ in range(_MAX_TAGS):
        if _word(frame, network - 2) in _TAG_TYPES:
            network += VLAN_SIZE
    ethertype = _word(frame, network - 2)
    if ethertype == EtherType.IPV4:
        return read_ipv4(frame, network)
    return read_ipv6(frame, network) if ethertype == EtherType.IPV6 else None


def read_ipv4(frame: bytes, network: int) -> IpPacket | None:
    if len(frame) < network + IPV4_SIZE or frame[network] >> 4 != 4:
        return None
    size = 4 * (frame[network] & 0x0F)
    if size < IPV4_SIZE or _word(frame, network + 6) & IPV4_FRAGMENT_MASK:
        return None
    end = network + _word(frame, network + 2)
    return IpPacket(False, frame[network + 9], network, network + size, end)


def read_ipv6(frame: bytes, network: int) -> IpPacket | None:
    transport = network + IPV6_SIZE
    if len(frame) < transport or frame[network] >> 4 != 6:
        return None
    protocol, end = frame[network + 6], transport + _word(frame, network + 4)
    for _ in range(_MAX_IPV6_OPTIONS):
        if protocol in _IPV6_OPTIONS and transport + 2 <= len(frame):
            protocol, transport = frame[transport], transport + 8 * (frame[transport + 1] + 1)
    return IpPacket(True, protocol, network, transport, end)


def carrier_in(frame: bytes, ip: IpPacket | None) -> Carrier | None:
    """Return the TCP or UDP packet, if its whole header is there."""
    if ip is None:
        return None
    if ip.protocol == IpProtocol.UDP:
        size = UDP_SIZE
    elif ip.protocol == IpProtocol.TCP and ip.transport + _TCP_SIZE <= len(frame):
        size = 4 * (frame[ip.transport + 12] >> 4)
        if size < _TCP_SIZE:
            return None
    else:
        return None
    payload = ip.transport + size
    return Carrier(ip, payload) if payload <= min(ip.end, len(frame)) else None


def find_carrier(frame: bytes) -> Carrier | None:
    return carrier_in(frame, find_ip(frame))


def headers_after_edit(frame: bytes, carrier: Carrier, growth: int, added_sum: int) -> bytes:
    """Return the headers for a payload that grew by `growth` bytes, and its sum by `added_sum`.

    Checksums are updated as in RFC 1624, so that a wrong one stays wrong.
    """
    headers = _resized(frame, carrier, growth)
    old = _word(frame, carrier.checksum_at)
    if not carrier.is_udp:
        _set_word(headers, carrier.checksum_at, (old - added_sum - growth) % _MODULUS)
    elif old:
        # UDP's length is summed twice: in its header, and in the pseudo-header.
        new = (old - added_sum - 2 * growth) % _MODULUS
        _set_word(headers, carrier.checksum_at, new or _MODULUS)
    return bytes(headers)


def with_payload(frame: bytes, carrier: Carrier, payload: bytes) -> bytes:
    """Return the frame's headers around another payload, with a transport checksum made anew."""
    ip = carrier.ip
    packet = _resized(frame, carrier, carrier.payload + len(payload) - ip.end) + payload
    if not carrier.is_udp or _word(frame, carrier.checksum_at):
        _set_word(packet, carrier.checksum_at, 0)
        segment = bytes(packet[ip.transport :])
        checksum = transport_checksum(*ip.addresses(frame), ip.protocol, segment)
        _set_word(packet, carrier.checksum_at, checksum or (_MODULUS if carrier.is_udp else 0))
    return bytes(packet)


def _resized(frame: bytes, carrier: Carrier, growth: int) -> bytearray:
    """Return the headers with new lengths and IPv4 checksum."""
    ip, headers = carrier.ip, bytearray(frame[: carrier.payload])
    _set_word(headers, carrier.length_at, _word(frame, carrier.length_at) + growth)
    if carrier.is_udp:
        _set_word(headers, ip.transport + _UDP_LENGTH_AT, ip.end - ip.transport + growth)
    if growth and not ip.is_ipv6:
        at = ip.network + _IPV4_CHECKSUM_AT
        _set_word(headers, at, (_word(frame, at) - growth) % _MODULUS)
    return headers


def _word(frame: bytes, at: int) -> int:
    return int.from_bytes(frame[at : at + 2])


def _set_word(frame: bytearray, at: int, value: int) -> None:
    frame[at : at + 2] = value.to_bytes(2)
