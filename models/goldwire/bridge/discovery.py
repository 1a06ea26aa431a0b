"""ARP (RFC 826) and IPv6 neighbour discovery (RFC 4861), which an HCA leaves to its host."""

from struct import Struct
from typing import NamedTuple

from goldwire.verbs.address import MAC_BYTES, implied_mac
from goldwire.wire import (
    IPV6_SIZE,
    MIN_FRAME_SIZE,
    Ethernet,
    EtherType,
    IpProtocol,
    Ipv6,
    Malformed,
    Vlan,
    transport_checksum,
)
from goldwire.wire.network import unpack_at

_ARP = Struct("!6sH6s4s6s4s")
_ARP_FOR_IPV4_ON_ETHERNET = bytes.fromhex("000108000604")
_ARP_REQUEST, _ARP_REPLY = 1, 2
_BROADCAST = b"\xff" * MAC_BYTES

_NEIGHBOUR = Struct("!BBHB3x16s")
_SOLICITATION, _ADVERTISEMENT = 135, 136
_SOLICITED, _OVERRIDE = 0x40, 0x20
_SOURCE_MAC_OPTION, _TARGET_MAC_OPTION = b"\x01\x01", b"\x02\x01"
_ON_LINK_HOP_LIMIT = 255
_ALL_NODES = bytes.fromhex("ff020000000000000000000000000001")
_SOLICITED_NODE_PREFIX = bytes.fromhex("ff0200000000000000000001ff")


class Station(NamedTuple):
    #: Of 4 or 16 bytes. All zeros while a sender probes for an address of its own.
    address: bytes
    mac: bytes
    vlan: int | None


class Message(NamedTuple):
    sender: Station
    #: The address that a question is about, or None in an answer.
    wanted: bytes | None


def parse(frame: bytes) -> Message | None:
    """Return None for any frame but a sound question or answer."""
    try:
        ethernet = Ethernet.unpack(frame)
        if len(ethernet.vlans) > 1:
            return None
        vlan = (ethernet.vlans[0].vid or None) if ethernet.vlans else None
        if ethernet.ethertype == EtherType.ARP:
            return _parse_arp(frame[ethernet.size :], vlan)
        if ethernet.ethertype == EtherType.IPV6:
            return _parse_ipv6(frame[ethernet.size :], ethernet.src, vlan)
    except Malformed:
        pass
    return None


def question(own: Station, wanted: bytes) -> bytes:
    if len(wanted) == 4:
        return _arp(own, _BROADCAST, _ARP_REQUEST, bytes(MAC_BYTES), wanted)
    body = _NEIGHBOUR.pack(_SOLICITATION, 0, 0, 0, wanted) + _SOURCE_MAC_OPTION + own.mac
    return _icmpv6(own, _SOLICITED_NODE_PREFIX + wanted[-3:], None, body)


def answer(own: Station, asker: Station) -> bytes:
    if len(own.address) == 4:
        return _arp(own, asker.mac, _ARP_REPLY, asker.mac, asker.address)
    is_probe = not any(asker.address)
    flags = _OVERRIDE if is_probe else _OVERRIDE | _SOLICITED
    body = _NEIGHBOUR.pack(_ADVERTISEMENT, 0, 0, flags, own.address) + _TARGET_MAC_OPTION + own.mac
    return _icmpv6(own, _ALL_NODES if is_probe else asker.address, asker.mac, body)


def _parse_arp(packet: bytes, vlan: int | None) -> Message | None:
    kinds, operation, mac, address, _, wanted = unpack_at(_ARP, packet, 0)
    if kinds != _ARP_FOR_IPV4_ON_ETHERNET or operation not in (_ARP_REQUEST, _ARP_REPLY):
        return None
    return Message(Station(address, mac, vlan), wanted if operation == _ARP_REQUEST else None)


def _parse_ipv6(packet: bytes, mac: bytes, vlan: int | None) -> Message | None:
    header = Ipv6.unpack(packet)
    if header.next_header != IpProtocol.ICMPV6 or header.hop_limit != _ON_LINK_HOP_LIMIT:
        return None
    body = packet[IPV6_SIZE : IPV6_SIZE + header.payload_length]
    kind, code, _, _, target = unpack_at(_NEIGHBOUR, body, 0)
    if code or transport_checksum(header.src, header.dst, IpProtocol.ICMPV6, body):
        return None
    if kind == _SOLICITATION:
        return Message(Station(header.src, mac, vlan), target)
    return Message(Station(target, mac, vlan), None) if kind == _ADVERTISEMENT else None


def _arp(own: Station, to: bytes, operation: int, mac: bytes, address: bytes) -> bytes:
    packet = _ARP.pack(_ARP_FOR_IPV4_ON_ETHERNET, operation, own.mac, own.address, mac, address)
    return _framed(own, to, EtherType.ARP, packet)


def _icmpv6(own: Station, address: bytes, mac: bytes | None, body: bytes) -> bytes:
    checksum = transport_checksum(own.address, address, IpProtocol.ICMPV6, body)
    header = Ipv6(own.address, address, IpProtocol.ICMPV6, len(body), 0, _ON_LINK_HOP_LIMIT)
    packet = header.pack() + body[:2] + checksum.to_bytes(2) + body[4:]
    to = implied_mac(address) if address[0] == 0xFF else mac
    assert to is not None
    return _framed(own, to, EtherType.IPV6, packet)


def _framed(own: Station, to: bytes, ethertype: int, packet: bytes) -> bytes:
    tags = () if own.vlan is None else (Vlan(own.vlan),)
    return (Ethernet(to, own.mac, ethertype, tags).pack() + packet).ljust(MIN_FRAME_SIZE, b"\0")
