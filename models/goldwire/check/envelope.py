"""Reads and judges the headers before the BTH, in each framing."""

from collections.abc import Callable
from struct import Struct

from goldwire.check.findings import Rule
from goldwire.wire import (
    ECN_MASK,
    GRH_SIZE,
    IPV4_FRAGMENT_MASK,
    IPV4_SIZE,
    IPV6_SIZE,
    UDP_SIZE,
    Framing,
    IpProtocol,
    Ipv6,
    Lrh,
)
from goldwire.wire.route import LRH_SIZE

#: Source, destination, UDP source port, ECN bits, where the BTH starts and where the ICRC ends.
Envelope = tuple[bytes, bytes, int, int, int, int]

_IPV4_AND_UDP = Struct("!BBH2xH4x4s4sH2xH")
_IPV6_AND_UDP = Struct("!H2xHBx16s16sH2xH")
_PLAIN_IPV4 = 0x45


class Broken(Exception):
    """The packet breaks a rule so that a receiver drops it, and nothing more can be judged."""

    def __init__(self, rule: Rule, message: str) -> None:
        self.rule = rule
        self.message = message


def _ipv4(frame: bytes, start: int) -> Envelope:
    first, tos, length, fragment, src, dst, port, udp_length = _IPV4_AND_UDP.unpack_from(
        frame, start
    )
    if first != _PLAIN_IPV4:
        if first >> 4 != 4:
            raise Broken(Rule.HEADER_VERSION, f"the IPv4 header has version {first >> 4}")
        raise Broken(Rule.IP_HEADER, f"IHL is {first & 0x0F}; RoCEv2 needs 5, with no options")
    if fragment & IPV4_FRAGMENT_MASK:
        raise Broken(Rule.IP_HEADER, "an IPv4 fragment; RoCEv2 packets are never fragmented")
    if udp_length != length - IPV4_SIZE:
        raise _lengths_disagree(udp_length, length - IPV4_SIZE)
    return src, dst, port, tos & ECN_MASK, start + IPV4_SIZE + UDP_SIZE, start + length


def _ipv6(frame: bytes, start: int) -> Envelope:
    first, length, next_header, src, dst, port, udp_length = _IPV6_AND_UDP.unpack_from(frame, start)
    if first >> 12 != 6:
        raise Broken(Rule.HEADER_VERSION, f"the IPv6 header has version {first >> 12}")
    if next_header != IpProtocol.UDP:
        raise Broken(Rule.IP_HEADER, f"IPv6 extension header {next_header} stands before UDP")
    if udp_length != length:
        raise _lengths_disagree(udp_length, length)
    udp = start + IPV6_SIZE
    return src, dst, port, first >> 4 & ECN_MASK, udp + UDP_SIZE, udp + length


def _lengths_disagree(udp_length: int, ip_payload: int) -> Broken:
    message = f"the UDP length is {udp_length}, but the IP length leaves {ip_payload} bytes for UDP"
    return Broken(Rule.LENGTH, message)


def _grh(frame: bytes, start: int) -> Ipv6:
    if frame[start] >> 4 != 6:
        raise Broken(Rule.HEADER_VERSION, f"the GRH has version {frame[start] >> 4}, not 6")
    grh = Ipv6.unpack(frame, start)
    if grh.next_header != IpProtocol.IB_TRANSPORT:
        raise Broken(Rule.IP_HEADER, f"the GRH's next header is {grh.next_header:#04x}, not 0x1b")
    return grh


def _roce_v1(frame: bytes, start: int) -> Envelope:
    grh = _grh(frame, start)
    bth = start + GRH_SIZE
    return grh.src, grh.dst, 0, 0, bth, bth + grh.payload_length


def _ib_local(frame: bytes, start: int) -> Envelope:
    lrh = Lrh.unpack(frame, start)
    if lrh.version:
        raise Broken(Rule.HEADER_VERSION, f"the LRH has link version {lrh.version}, not 0")
    return lrh.slid.to_bytes(2), lrh.dlid.to_bytes(2), 0, 0, start + LRH_SIZE, start + 4 * lrh.words


def _ib_global(frame: bytes, start: int) -> Envelope:
    slid, dlid, _, _, grh_start, end = _ib_local(frame, start)
    stated, bth = _grh(frame, grh_start).payload_length, grh_start + GRH_SIZE
    if bth + stated != end:
        message = f"the GRH's payload length is {stated}, but the LRH leaves {end - bth} bytes"
        raise Broken(Rule.LENGTH, message)
    return slid, dlid, 0, 0, bth, end


#: Each raises `Broken`; or `IndexError`, `struct.error` or `Malformed` if the frame is too short.
ENVELOPE_READERS: dict[Framing, Callable[[bytes, int], Envelope]] = {
    Framing.ROCE_V2_IPV4: _ipv4,
    Framing.ROCE_V2_IPV6: _ipv6,
    Framing.ROCE_V1: _roce_v1,
    Framing.IB_LOCAL: _ib_local,
    Framing.IB_GLOBAL: _ib_global,
}
