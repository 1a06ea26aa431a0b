"""From a route and a transport packet to a frame."""

from goldwire.wire.crc import ICRC_SIZE, icrc, vcrc
from goldwire.wire.network import (
    IPV4_SIZE,
    ROCE_V2_PORT,
    UDP_SIZE,
    Ethernet,
    EtherType,
    IpProtocol,
    Ipv4,
    Ipv6,
    Udp,
)
from goldwire.wire.route import GRH_SIZE, LNH_GLOBAL, LNH_LOCAL, LRH_SIZE, Framing, Lrh, Route
from goldwire.wire.transport import Packet, pack_transport

_ETHERTYPES = {
    Framing.ROCE_V2_IPV4: EtherType.IPV4,
    Framing.ROCE_V2_IPV6: EtherType.IPV6,
    Framing.ROCE_V1: EtherType.ROCE_V1,
}
_ADDRESS_SIZES = {Framing.ROCE_V2_IPV4: 4, Framing.IB_LOCAL: 0}
_GID_SIZE = 16
_MAC_SIZE = 6
_REMEMBERED_LENGTHS = 64


class Encoder:
    """Frames packets for one route. Keep one per connection: it reuses the headers it has built.

    Frames have no FCS and no Ethernet padding. IPv4 sets Don't Fragment; the UDP checksum is 0.
    """

    __slots__ = ("_ethernet", "_headers_by_length", "route")

    def __init__(self, route: Route) -> None:
        address_size = _ADDRESS_SIZES.get(route.framing, _GID_SIZE)
        if not len(route.src) == len(route.dst) == address_size:
            raise ValueError(f"{route.framing.name} needs addresses of {address_size} bytes")
        self.route = route
        self._ethernet = _ethernet_header(route)
        self._headers_by_length: dict[int, bytes] = {}

    def encode(self, packet: Packet) -> bytes:
        """Return the whole frame, CRCs included."""
        transport = pack_transport(packet)
        length = len(transport) + ICRC_SIZE
        covered = (self._headers_by_length.get(length) or self._remember(length)) + transport
        checked = covered + icrc(self.route.framing, covered)
        return self._ethernet + checked if self._ethernet else checked + vcrc(checked)

    def _remember(self, length: int) -> bytes:
        if len(self._headers_by_length) == _REMEMBERED_LENGTHS:
            self._headers_by_length.clear()
        headers = self._headers_by_length[length] = _network_headers(self.route, length)
        return headers


def encode(route: Route, packet: Packet) -> bytes:
    """Return one frame. `Encoder` is faster for several on the same route."""
    return Encoder(route).encode(packet)


def _ethernet_header(route: Route) -> bytes:
    if route.framing not in _ETHERTYPES:
        return b""
    if not len(route.src_mac) == len(route.dst_mac) == _MAC_SIZE:
        raise ValueError(f"{route.framing.name} needs MAC addresses of {_MAC_SIZE} bytes")
    return Ethernet(route.dst_mac, route.src_mac, _ETHERTYPES[route.framing], route.vlans).pack()


def _network_headers(route: Route, length: int) -> bytes:
    """Return the headers between Ethernet and the BTH, for `length` bytes from BTH through ICRC."""
    match route.framing:
        case Framing.ROCE_V2_IPV4:
            return _ipv4(route, UDP_SIZE + length) + _udp(route, length)
        case Framing.ROCE_V2_IPV6:
            return _global(route, IpProtocol.UDP, UDP_SIZE + length) + _udp(route, length)
        case Framing.ROCE_V1:
            return _global(route, IpProtocol.IB_TRANSPORT, length)
        case Framing.IB_LOCAL:
            return _lrh(route, LNH_LOCAL, length)
        case Framing.IB_GLOBAL:
            grh = _global(route, IpProtocol.IB_TRANSPORT, length)
            return _lrh(route, LNH_GLOBAL, GRH_SIZE + length) + grh


def _ipv4(route: Route, length: int) -> bytes:
    header = Ipv4(
        route.src,
        route.dst,
        IpProtocol.UDP,
        IPV4_SIZE + length,
        tos=route.traffic_class,
        ttl=route.hop_limit,
        identification=route.ip_id,
    )
    return header.with_checksum().pack()


def _global(route: Route, next_header: int, length: int) -> bytes:
    header = Ipv6(
        route.src,
        route.dst,
        next_header,
        length,
        traffic_class=route.traffic_class,
        hop_limit=route.hop_limit,
        flow_label=route.flow_label,
    )
    return header.pack()


def _udp(route: Route, length: int) -> bytes:
    return Udp(route.src_port, ROCE_V2_PORT, UDP_SIZE + length).pack()


def _lrh(route: Route, next_header: int, length: int) -> bytes:
    words = (LRH_SIZE + length) // 4
    header = Lrh(
        route.slid, route.dlid, next_header, words, route.service_level, route.virtual_lane
    )
    return header.pack()
