"""From a frame to its route and transport packet, with every check that a receiver makes."""

from functools import lru_cache
from typing import NamedTuple

from goldwire.wire.crc import BTH_OFFSETS, ICRC_SIZE, VCRC_SIZE, icrc, vcrc
from goldwire.wire.malformed import Malformed, Reason
from goldwire.wire.network import (
    ETHERNET_SIZE,
    IPV4_FRAGMENT_MASK,
    IPV4_SIZE,
    IPV6_SIZE,
    ROCE_V2_PORT,
    Ethernet,
    EtherType,
    IpProtocol,
    Ipv4,
    Ipv6,
    Udp,
    internet_checksum,
)
from goldwire.wire.route import GRH_SIZE, LNH_GLOBAL, LNH_LOCAL, LRH_SIZE, Framing, Lrh, Route
from goldwire.wire.transport import BTH_SIZE, Packet, unpack_transport


class Decoded(NamedTuple):
    """A frame that passed every check."""

    route: Route
    packet: Packet
    #: The IPv4 header, IPv6 header or GRH as it arrived, which a UD receive buffer begins with.
    network_header: bytes


class _Outer(NamedTuple):
    """What precedes the BTH. `start` and `end` bound what the ICRC covers, and the ICRC."""

    route: Route
    network_header: bytes
    start: int
    end: int


_PLAIN_IPV4_HEADERS_SIZE = ETHERNET_SIZE + BTH_OFFSETS[Framing.ROCE_V2_IPV4]
_PLAIN_IPV4_START = EtherType.IPV4.to_bytes(2) + b"\x45"
_ETHERTYPE_OFFSET = 12


def decode(frame: bytes) -> Decoded:
    """Decode a RoCEv2 or RoCEv1 frame, or raise `Malformed`.

    Bytes after the ICRC, such as Ethernet padding, are ignored, and so is the UDP checksum.
    """
    if frame.startswith(_PLAIN_IPV4_START, _ETHERTYPE_OFFSET):
        return _decode_transport(frame, _remembered_outer(frame[:_PLAIN_IPV4_HEADERS_SIZE]))
    return _decode_transport(frame, _ethernet_outer(frame))


def decode_native(frame: bytes) -> Decoded:
    """Decode a native InfiniBand packet, from its LRH through its VCRC, or raise `Malformed`."""
    lrh = Lrh.unpack(frame)
    end = 4 * lrh.words
    if len(frame) != end + VCRC_SIZE:
        raise Malformed(Reason.TRUNCATED if len(frame) < end + VCRC_SIZE else Reason.BAD_LENGTH)
    if vcrc(frame[:end]) != frame[end:]:
        raise Malformed(Reason.BAD_VCRC)
    if lrh.version:
        raise Malformed(Reason.BAD_VERSION)
    return _decode_transport(frame, _native_outer(frame, lrh))


def _decode_transport(frame: bytes, outer: _Outer) -> Decoded:
    route, network_header, start, end = outer
    bth_start = start + BTH_OFFSETS[route.framing]
    icrc_start = end - ICRC_SIZE
    if end > len(frame):
        raise Malformed(Reason.TRUNCATED)
    if bth_start + BTH_SIZE > icrc_start:
        raise Malformed(Reason.BAD_LENGTH)
    if icrc(route.framing, frame[start:icrc_start]) != frame[icrc_start:end]:
        raise Malformed(Reason.BAD_ICRC)
    return Decoded(route, unpack_transport(frame, bth_start, icrc_start), network_header)


def _ethernet_outer(frame: bytes) -> _Outer:
    ethernet = Ethernet.unpack(frame)
    match ethernet.ethertype:
        case EtherType.IPV4:
            return _ipv4_outer(frame, ethernet)
        case EtherType.IPV6 | EtherType.ROCE_V1:
            return _global_outer(frame, ethernet)
    raise Malformed(Reason.NOT_RDMA)


# A connection repeats the same few headers, so the commonest framing is parsed once for each.
_remembered_outer = lru_cache(maxsize=4096)(_ethernet_outer)


def _ipv4_outer(frame: bytes, ethernet: Ethernet) -> _Outer:
    start = ethernet.size
    ip = Ipv4.unpack(frame, start)
    header = frame[start : start + ip.size]
    if ip.protocol != IpProtocol.UDP:
        raise Malformed(Reason.NOT_RDMA)
    if ip.fragment & IPV4_FRAGMENT_MASK:
        raise Malformed(Reason.IP_FRAGMENT)
    if ip.options:
        raise Malformed(Reason.IP_OPTIONS)
    src_port = _roce_source_port(frame, start + IPV4_SIZE, ip.total_length - IPV4_SIZE)
    if internet_checksum(header):
        raise Malformed(Reason.BAD_IP_CHECKSUM)
    route = Route(
        Framing.ROCE_V2_IPV4,
        ip.src,
        ip.dst,
        ethernet.src,
        ethernet.dst,
        ethernet.vlans,
        ip.tos,
        ip.ttl,
        src_port=src_port,
        ip_id=ip.identification,
    )
    return _Outer(route, header, start, start + ip.total_length)


def _global_outer(frame: bytes, ethernet: Ethernet) -> _Outer:
    start = ethernet.size
    ip = Ipv6.unpack(frame, start)
    if ethernet.ethertype == EtherType.IPV6 and ip.next_header == IpProtocol.UDP:
        framing = Framing.ROCE_V2_IPV6
        src_port = _roce_source_port(frame, start + IPV6_SIZE, ip.payload_length)
    elif ethernet.ethertype == EtherType.ROCE_V1 and ip.next_header == IpProtocol.IB_TRANSPORT:
        framing = Framing.ROCE_V1
        src_port = 0
    else:
        raise Malformed(Reason.NOT_RDMA)
    route = Route(
        framing,
        ip.src,
        ip.dst,
        ethernet.src,
        ethernet.dst,
        ethernet.vlans,
        ip.traffic_class,
        ip.hop_limit,
        ip.flow_label,
        src_port,
    )
    header_end = start + IPV6_SIZE
    return _Outer(route, frame[start:header_end], start, header_end + ip.payload_length)


def _roce_source_port(frame: bytes, offset: int, ip_payload_length: int) -> int:
    udp = Udp.unpack(frame, offset)
    if udp.dst_port != ROCE_V2_PORT:
        raise Malformed(Reason.NOT_RDMA)
    if udp.length != ip_payload_length:
        raise Malformed(Reason.BAD_LENGTH)
    return udp.src_port


def _native_outer(frame: bytes, lrh: Lrh) -> _Outer:
    end = 4 * lrh.words
    route = Route(
        Framing.IB_LOCAL,
        slid=lrh.slid,
        dlid=lrh.dlid,
        service_level=lrh.service_level,
        virtual_lane=lrh.virtual_lane,
    )
    if lrh.next_header == LNH_LOCAL:
        return _Outer(route, b"", 0, end)
    if lrh.next_header != LNH_GLOBAL:
        raise Malformed(Reason.NOT_RDMA)
    grh = Ipv6.unpack(frame, LRH_SIZE)
    if grh.next_header != IpProtocol.IB_TRANSPORT:
        raise Malformed(Reason.NOT_RDMA)
    if LRH_SIZE + GRH_SIZE + grh.payload_length != end:
        raise Malformed(Reason.BAD_LENGTH)
    route = route._replace(
        framing=Framing.IB_GLOBAL,
        src=grh.src,
        dst=grh.dst,
        traffic_class=grh.traffic_class,
        hop_limit=grh.hop_limit,
        flow_label=grh.flow_label,
    )
    return _Outer(route, frame[LRH_SIZE : LRH_SIZE + GRH_SIZE], 0, end)
