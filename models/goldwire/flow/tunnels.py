"""Encapsulation and decapsulation, with RFC 6040's rules for ECN."""

from struct import Struct

from goldwire.flow.actions import STANDARD_PORTS, Tunnel, TunnelType
from goldwire.flow.edits import pop_vlan, push_vlan, set_traffic_class
from goldwire.flow.parser import NVGRE_START, PBB_TYPE, TCP_SIZE, Headers
from goldwire.flow.results import Dropped, DropReason
from goldwire.flow.rule import geneve_option_types
from goldwire.wire import (
    ECN_MASK,
    IPV4_SIZE,
    UDP_SIZE,
    Ecn,
    EtherType,
    IpProtocol,
    Ipv4,
    Ipv6,
    Udp,
    Vxlan,
    internet_checksum,
    transport_checksum,
)

_LONGEST_PAYLOAD = 65_000  # leaves room for any tunnel header within a 16-bit IP length
_ENTROPY_PORTS = 0xC000
_GENEVE_CONTROL = 0x80
_GENEVE_CRITICAL = 0x40
_CRITICAL_OPTION = 0x80
_STT_TAG_VALID = 0x1000
_TCP_ACK = 0x10
_TCP_PSH = 0x08

_GENEVE = Struct("!BBHI")
_STT = Struct("!6xHQ2x")
_TCP = Struct("!HHHHIBBHHH")


def encapsulate(frame: bytes, headers: Headers, tunnel: Tunnel, flow_hash: int) -> bytes:
    if len(frame) > _LONGEST_PAYLOAD:
        raise Dropped(DropReason.OVERSIZE)
    if tunnel.type is TunnelType.PBB:
        return _ethernet(tunnel, PBB_TYPE) + tunnel.id.to_bytes(4) + frame
    ecn = headers.traffic_class & ECN_MASK
    if tunnel.type is TunnelType.NVGRE:
        flow_id = flow_hash & 0xFF if tunnel.flow_id is None else tunnel.flow_id
        gre = NVGRE_START + (tunnel.id << 8 | flow_id).to_bytes(4)
        return _in_ip(tunnel, IpProtocol.GRE, gre + frame, ecn)
    if tunnel.type is TunnelType.STT:
        whole = stt_frame(frame, headers, tunnel)
        return stt_segment(whole, slice(0, len(whole)), tunnel, flow_hash, ecn, frame_id=0)
    is_vxlan = tunnel.type is TunnelType.VXLAN
    payload = (Vxlan(tunnel.id).pack() if is_vxlan else _geneve(tunnel)) + frame
    udp = Udp(*_ports(tunnel, flow_hash), UDP_SIZE + len(payload))
    if tunnel.ipv6:
        checksum = transport_checksum(*_addresses(tunnel), IpProtocol.UDP, udp.pack() + payload)
        udp = udp._replace(checksum=checksum or 0xFFFF)
    return _in_ip(tunnel, IpProtocol.UDP, udp.pack() + payload, ecn)


def stt_frame(frame: bytes, headers: Headers, tunnel: Tunnel) -> bytes:
    """Return the STT header and the frame, whose tag has moved into that header."""
    if "vlan" in headers and headers.fields["eth.type"] == EtherType.VLAN:
        tag = headers.fields["vlan.tci"] | _STT_TAG_VALID
        return _STT.pack(tag, tunnel.id) + pop_vlan(frame)
    return _STT.pack(0, tunnel.id) + frame


def stt_segment(
    whole: bytes, part: slice, tunnel: Tunnel, flow_hash: int, ecn: int, *, frame_id: int
) -> bytes:
    """Return the packet that carries one part of an STT frame."""
    flags = _TCP_ACK | (_TCP_PSH if part.stop >= len(whole) else 0)
    fields = (
        *_ports(tunnel, flow_hash),
        len(whole),
        part.start,
        frame_id,
        TCP_SIZE // 4 << 4,
        flags,
        0,
    )
    unchecked = _TCP.pack(*fields, 0, 0) + whole[part]
    checksum = transport_checksum(*_addresses(tunnel), IpProtocol.TCP, unchecked)
    return _in_ip(tunnel, IpProtocol.TCP, _TCP.pack(*fields, checksum, 0) + whole[part], ecn)


def _geneve(tunnel: Tunnel) -> bytes:
    types = geneve_option_types(tunnel.options) or []
    flags = _GENEVE_CRITICAL if any(kind & _CRITICAL_OPTION for kind in types) else 0
    words = len(tunnel.options) // 4
    return _GENEVE.pack(words, flags, EtherType.BRIDGED_ETHERNET, tunnel.id << 8) + tunnel.options


def _ports(tunnel: Tunnel, flow_hash: int) -> tuple[int, int]:
    source = tunnel.src_port or (_ENTROPY_PORTS | flow_hash) & 0xFFFF
    return source, STANDARD_PORTS[tunnel.type] if tunnel.dst_port is None else tunnel.dst_port


def _addresses(tunnel: Tunnel) -> tuple[bytes, bytes]:
    size = 16 if tunnel.ipv6 else 4
    return tunnel.ip_src.to_bytes(size), tunnel.ip_dst.to_bytes(size)


def _in_ip(tunnel: Tunnel, protocol: int, payload: bytes, ecn: int) -> bytes:
    traffic_class = tunnel.dscp << 2 | ecn
    if tunnel.ipv6:
        ipv6 = Ipv6(*_addresses(tunnel), protocol, len(payload), traffic_class, tunnel.ttl)
        return _ethernet(tunnel, EtherType.IPV6) + ipv6.pack() + payload
    ipv4 = Ipv4(*_addresses(tunnel), protocol, IPV4_SIZE + len(payload), traffic_class, tunnel.ttl)
    return _ethernet(tunnel, EtherType.IPV4) + ipv4.with_checksum().pack() + payload


def _ethernet(tunnel: Tunnel, ethertype: int) -> bytes:
    header = tunnel.eth_dst.to_bytes(6) + tunnel.eth_src.to_bytes(6) + ethertype.to_bytes(2)
    if tunnel.vlan_tci is None:
        return header
    tpid = EtherType.SERVICE_VLAN if tunnel.type is TunnelType.PBB else EtherType.VLAN
    return push_vlan(header, tpid, tunnel.vlan_tci)


def decapsulate(frame: bytes, outer: Headers, kind: TunnelType, *, verify: bool) -> bytes:
    if outer.tunnel is not kind or outer.inner is None:
        raise Dropped(DropReason.NOT_TUNNEL)
    if verify:
        verify_checksums(frame, outer)
    if kind is TunnelType.GENEVE:
        flags = frame[outer.tunnel_start + 1]
        if flags & _GENEVE_CONTROL:
            raise Dropped(DropReason.GENEVE_CONTROL)
        if flags & _GENEVE_CRITICAL:
            raise Dropped(DropReason.GENEVE_CRITICAL)
    frame = propagate_ecn(frame, outer.inner, outer.traffic_class & ECN_MASK)
    return frame[outer.inner.start : outer.end]


def stt_tag(stt_header: bytes) -> int | None:
    """Return the TCI of the tag that an STT header asks for, if it does."""
    tag: int = _STT.unpack_from(stt_header)[0]
    return tag & ~_STT_TAG_VALID if tag & _STT_TAG_VALID else None


def verify_checksums(frame: bytes, outer: Headers) -> None:
    if "ipv4" in outer and internet_checksum(frame[outer.network : outer.transport]):
        raise Dropped(DropReason.BAD_CHECKSUM)
    segment = frame[outer.transport : outer.end]
    has_checksum = "tcp" in outer or ("udp" in outer and Udp.unpack(segment).checksum)
    if has_checksum:
        # Leading zeros add nothing to the sum, so IPv4's addresses can take 16 bytes too.
        src, dst = (outer.fields[f"{outer.ip}.{end}"].to_bytes(16) for end in ("src", "dst"))
        if transport_checksum(src, dst, outer.fields[f"{outer.ip}.proto"], segment):
            raise Dropped(DropReason.BAD_CHECKSUM)


def propagate_ecn(frame: bytes, inner: Headers, outer_ecn: int) -> bytes:
    """Carry the outer header's mark into the inner IP header, if there is one."""
    if not inner.ip:
        return frame
    inner_ecn = inner.traffic_class & ECN_MASK
    if outer_ecn == Ecn.CE and inner_ecn == Ecn.NOT_ECT:
        raise Dropped(DropReason.ECN)
    marks_congestion = outer_ecn == Ecn.CE and inner_ecn != Ecn.CE
    if marks_congestion or (outer_ecn, inner_ecn) == (Ecn.ECT1, Ecn.ECT0):
        return set_traffic_class(frame, inner, inner.traffic_class & ~ECN_MASK | outer_ecn)
    return frame
