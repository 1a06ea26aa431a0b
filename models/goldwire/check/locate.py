"""Finds the RDMA packet or pause frame under a frame's VLAN tags and tunnels.

This runs on every frame, so it reads single bytes and builds no header objects. A frame that ends
too soon raises `IndexError`.
"""

from contextlib import suppress
from typing import NamedTuple

from goldwire.telemetry.block import MalformedTelemetry, block_size, has_block_layout, is_probe
from goldwire.wire import (
    ECN_MASK,
    ETHERNET_SIZE,
    GENEVE_PORT,
    IPV4_SIZE,
    IPV6_SIZE,
    ROCE_V2_PORT,
    UDP_SIZE,
    VLAN_SIZE,
    VLAN_TYPES,
    VXLAN_PORT,
    VXLAN_SIZE,
    Ecn,
    EtherType,
    Framing,
    IpProtocol,
)


class Tunnel(NamedTuple):
    """What the tunnels around a packet say about it."""

    depth: int = 0
    #: The VNIs and GRE keys, outermost first.
    networks: tuple[int, ...] = ()
    #: Where the innermost tunnel's IP packet ends.
    end: int = 1 << 32
    #: A mirror session or a first fragment may hold only the start of the packet.
    may_be_partial: bool = False
    congested: bool = False
    #: Where a tunnel's own telemetry block starts, or 0.
    block_at: int = 0


#: A packet's framing (None for a pause frame), where its IP header or GRH starts, and its tunnel.
Site = tuple[Framing | None, int, Tunnel]

NO_TUNNEL = Tunnel()

_MAX_DEPTH = 8
_LINUX_VXLAN_PORT = 8472
_GENEVE_SIZE = 8
_GRE_SIZE = 4
_GRE_CHECKSUM, _GRE_KEY, _GRE_SEQUENCE = 0x80, 0x20, 0x10
_ERSPAN_II_SIZE = 8
_ERSPAN_III_SIZE = 12
_ERSPAN_III_SUBHEADER_SIZE = 8
_MORE_FRAGMENTS = 0x20
#: Hop-by-hop options, routing, and destination options, which Linux puts on its IPv6 tunnels.
_IPV6_EXTENSIONS = (0, 43, 60)
_IP_IN_IP = {4: EtherType.IPV4, 41: EtherType.IPV6}

# Looking up an enum member costs as much as parsing a header.
_IPV4, _IPV6, _UDP = EtherType.IPV4, EtherType.IPV6, IpProtocol.UDP
_ROCE_V2_IPV4, _ROCE_V2_IPV6 = Framing.ROCE_V2_IPV4, Framing.ROCE_V2_IPV6


def locate_in_ethernet(frame: bytes, start: int = 0, tunnel: Tunnel = NO_TUNNEL) -> Site | None:
    """Search the Ethernet frame at `start`."""
    return locate(frame, frame[start + 12] << 8 | frame[start + 13], start + ETHERNET_SIZE, tunnel)


def locate(frame: bytes, ethertype: int, start: int, tunnel: Tunnel = NO_TUNNEL) -> Site | None:
    """Search what follows an EtherType, from `start`."""
    while ethertype in VLAN_TYPES:
        ethertype = frame[start + 2] << 8 | frame[start + 3]
        start += VLAN_SIZE
    if ethertype == _IPV4:
        if frame[start + 6] & 0x1F or frame[start + 7]:
            return None  # a later fragment, which has no UDP header
        framing, protocol = _ROCE_V2_IPV4, frame[start + 9]
        payload = start + (4 * (frame[start] & 0x0F) or IPV4_SIZE)
    elif ethertype == _IPV6:
        framing, protocol, payload = _ROCE_V2_IPV6, frame[start + 6], start + IPV6_SIZE
        while protocol in _IPV6_EXTENSIONS:
            protocol, payload = frame[payload], payload + 8 * (frame[payload + 1] + 1)
    else:
        return _locate_without_ip(frame, ethertype, start, tunnel)
    if protocol == _UDP and frame[payload + 2] << 8 | frame[payload + 3] == ROCE_V2_PORT:
        return framing, start, tunnel
    if tunnel.depth == _MAX_DEPTH:
        return None
    return _locate_in_tunnel(frame, protocol, payload, _enter(frame, ethertype, start, tunnel))


def _locate_without_ip(frame: bytes, ethertype: int, start: int, tunnel: Tunnel) -> Site | None:
    if ethertype == EtherType.ROCE_V1:
        return Framing.ROCE_V1, start, tunnel
    if ethertype == EtherType.MAC_CONTROL:
        return None, start, tunnel
    return None


def _enter(frame: bytes, ethertype: int, start: int, outer: Tunnel) -> Tunnel:
    """Return the tunnel that the IP packet at `start` would be."""
    if ethertype == _IPV4:
        length, ecn = frame[start + 2] << 8 | frame[start + 3], frame[start + 1]
        is_fragment = bool(frame[start + 6] & _MORE_FRAGMENTS)
    else:
        length, ecn = IPV6_SIZE + (frame[start + 4] << 8 | frame[start + 5]), frame[start + 1] >> 4
        is_fragment = False
    return Tunnel(
        outer.depth + 1,
        outer.networks,
        min(outer.end, start + length),
        outer.may_be_partial or is_fragment,
        outer.congested or ecn & ECN_MASK == Ecn.CE,
        outer.block_at,
    )


def _locate_in_tunnel(frame: bytes, protocol: int, start: int, tunnel: Tunnel) -> Site | None:
    if protocol == _UDP:
        return _locate_in_udp(frame, start, tunnel)
    if protocol == IpProtocol.GRE:
        return _locate_in_gre(frame, start, tunnel)
    if protocol in _IP_IN_IP:
        return locate(frame, _IP_IN_IP[protocol], start, tunnel)
    return None


def _locate_in_udp(frame: bytes, udp: int, tunnel: Tunnel) -> Site | None:
    port, start = frame[udp + 2] << 8 | frame[udp + 3], udp + UDP_SIZE
    if port not in (VXLAN_PORT, _LINUX_VXLAN_PORT, GENEVE_PORT):
        return None
    if has_block_layout(frame, start):
        start, tunnel = _skip_telemetry(frame, start, tunnel)
    tunnel = _in_network(frame, start + 4, tunnel)
    if port == GENEVE_PORT:
        protocol = frame[start + 2] << 8 | frame[start + 3]
        inner = start + _GENEVE_SIZE + 4 * (frame[start] & 0x3F)
        return _locate_inner(frame, protocol, inner, tunnel)
    return locate_in_ethernet(frame, start + VXLAN_SIZE, tunnel)


def _skip_telemetry(frame: bytes, start: int, tunnel: Tunnel) -> tuple[int, Tunnel]:
    """Step over a sound block. Anything else is the tunnel's header, and MACs that look alike."""
    with suppress(MalformedTelemetry):
        after = start + block_size(frame, start, tunnel.end)
        is_in_probe = tunnel.block_at and is_probe(frame, tunnel.block_at)
        return after, tunnel if is_in_probe else tunnel._replace(block_at=start)
    return start, tunnel


def _locate_in_gre(frame: bytes, start: int, tunnel: Tunnel) -> Site | None:
    flags, protocol = frame[start], frame[start + 2] << 8 | frame[start + 3]
    key = start + _GRE_SIZE + (4 if flags & _GRE_CHECKSUM else 0)
    inner = key + (4 if flags & _GRE_KEY else 0) + (4 if flags & _GRE_SEQUENCE else 0)
    if protocol in (EtherType.ERSPAN, EtherType.ERSPAN_III):
        mirror = tunnel._replace(may_be_partial=True, congested=False)
        return _locate_in_erspan(frame, protocol, bool(flags & _GRE_SEQUENCE), inner, mirror)
    if flags & _GRE_KEY:
        # NVGRE's last byte of the key differs from flow to flow.
        tunnel = _in_network(frame, key, tunnel)
    return _locate_inner(frame, protocol, inner, tunnel)


def _locate_in_erspan(
    frame: bytes, protocol: int, sequenced: bool, start: int, tunnel: Tunnel
) -> Site | None:
    if protocol == EtherType.ERSPAN:
        # Type I has no header of its own, and is known by the missing GRE sequence number.
        return locate_in_ethernet(frame, start + (_ERSPAN_II_SIZE if sequenced else 0), tunnel)
    holds_bare_ip, has_subheader = frame[start + 10] & 0x7C, frame[start + 11] & 1
    start += _ERSPAN_III_SIZE + (_ERSPAN_III_SUBHEADER_SIZE if has_subheader else 0)
    if holds_bare_ip:
        return locate(frame, _IPV6 if frame[start] >> 4 == 6 else _IPV4, start, tunnel)
    return locate_in_ethernet(frame, start, tunnel)


def _locate_inner(frame: bytes, protocol: int, start: int, tunnel: Tunnel) -> Site | None:
    if protocol == EtherType.BRIDGED_ETHERNET:
        return locate_in_ethernet(frame, start, tunnel)
    return locate(frame, protocol, start, tunnel)


def _in_network(frame: bytes, identifier_at: int, tunnel: Tunnel) -> Tunnel:
    network = int.from_bytes(frame[identifier_at : identifier_at + 3])
    return tunnel._replace(networks=(*tunnel.networks, network))
