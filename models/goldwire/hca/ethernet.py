"""The port of a RoCE device."""

from goldwire.hca.arrival import MAX_HEADERS_SIZE, why_dropped
from goldwire.hca.port import Port, PortState
from goldwire.regs.hca import AddressVector, Counter, GidArgs, GidType
from goldwire.wire import (
    ECN_MASK,
    Decoded,
    Ecn,
    EtherType,
    Framing,
    Malformed,
    Route,
    Vlan,
    decode,
    gid_to_address,
)

_IPV4_ADDRESS_SIZE = 4
_GROUP_BIT = 0x01
_PRIORITY_MASK = 0x7


class EthernetPort(Port):
    STATE_AT_LINK_UP = PortState.ACTIVE

    #: GID entries by framing, address and VLAN. Of equal entries, the first counts.
    _indices: dict[tuple[Framing, bytes, int | None], int]

    def readdress(self) -> None:
        super().readdress()
        self._indices = {}
        for index, entry in sorted(self.gids.items()):
            vlan_id = entry.vlan_id if entry.has_vlan else None
            self._indices.setdefault((*_address(entry, entry.gid), vlan_id), index)

    def arrive(self, frame: bytes) -> Decoded | None:
        if self.state is not self.STATE_AT_LINK_UP:
            self.counters[Counter.RX_DROP_PORT_STATE] += 1
            return None
        max_mtu = self.config.max_mtu
        try:
            decoded = decode(frame)
        except Malformed:
            pass
        else:
            vlans = decoded.route.vlans
            fits = len(decoded.packet.payload) <= max_mtu >= len(frame) - MAX_HEADERS_SIZE
            if fits and (not vlans or [vlan.tpid for vlan in vlans] == [EtherType.VLAN]):
                self.counters[Counter.RCVD_PKTS] += 1
                return decoded
        self.counters[why_dropped(frame, max_mtu)] += 1
        return None

    def unicast_index(self, route: Route) -> int | None:
        if route.dst_mac != self.mac:
            return None
        return self._indices.get((route.framing, route.dst, _vlan_id(route)))

    def multicast_index(self, route: Route) -> int | None:
        if route.dst_mac[0] & _GROUP_BIT:
            for (framing, _, vlan_id), index in self._indices.items():
                if framing == route.framing and vlan_id == _vlan_id(route):
                    return index
        return None

    def path_mismatch(self, route: Route, own: Route) -> Counter | None:
        if route.framing is not own.framing or route.dst != own.src:
            return Counter.RX_DROP_ADDRESS
        if route.vlans != own.vlans and _vlan_id(route) != _vlan_id(own):
            return Counter.RX_DROP_ADDRESS
        return None if route.src == own.dst else Counter.RX_DROP_SOURCE

    def origin(self, route: Route) -> tuple[bytes, int]:
        return route.src_mac, route.vlans[0].pcp if route.vlans else 0

    def _route(self, av: AddressVector) -> Route | None:
        entry = self.gids.get(av.sgid_index)
        if entry is None:
            return None
        framing, source = _address(entry, entry.gid)
        peer_framing, destination = _address(entry, av.dgid)
        if framing != peer_framing:
            return None
        traffic_class = av.traffic_class
        if self.is_ecn_capable and framing is not Framing.ROCE_V1 and not traffic_class & ECN_MASK:
            traffic_class |= Ecn.ECT0
        return Route(
            framing,
            source,
            destination,
            self.mac,
            av.dmac,
            vlans=(Vlan(entry.vlan_id, av.sl & _PRIORITY_MASK),) if entry.has_vlan else (),
            traffic_class=traffic_class,
            hop_limit=av.hop_limit,
            flow_label=av.flow_label,
            src_port=av.udp_source_port,
        )

    def _may_send(self, route: Route) -> bool:
        return self.state is self.STATE_AT_LINK_UP


def is_ipv4(gid: bytes) -> bool:
    return len(gid_to_address(gid)) == _IPV4_ADDRESS_SIZE


def _address(entry: GidArgs, gid: bytes) -> tuple[Framing, bytes]:
    """Return how a GID travels when it is used with this entry of the table."""
    if entry.kind == GidType.ROCE_V1:
        return Framing.ROCE_V1, gid
    return Framing.ROCE_V2_IPV4 if is_ipv4(gid) else Framing.ROCE_V2_IPV6, gid_to_address(gid)


def _vlan_id(route: Route) -> int | None:
    return route.vlans[0].vid if route.vlans else None
