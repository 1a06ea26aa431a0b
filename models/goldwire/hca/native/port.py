"""The port of a native InfiniBand device: LIDs, virtual lanes and port states."""

from goldwire.hca.agenda import Agenda
from goldwire.hca.config import HcaConfig
from goldwire.hca.native.agent import ManagementAgent
from goldwire.hca.native.smp import (
    FIRST_MULTICAST_LID,
    MANAGEMENT_LANE,
    PERMISSIVE_LID,
    SMI_QPN,
    SMP_OPCODE,
)
from goldwire.hca.port import MAC_SIZE, Port, PortState
from goldwire.hca.rings import Events
from goldwire.regs.hca import AddressVector, Counter
from goldwire.wire import Decoded, Framing, Malformed, Reason, Route, decode_native

_LID_SIZE = 2
_GUID_SIZE = 8
_UNIVERSAL_BIT = 0x02 << 56
_COUNTER_OF_REASON = {
    Reason.BAD_VCRC: Counter.RX_DROP_VCRC,
    Reason.BAD_ICRC: Counter.RX_ICRC_ENCAPSULATED,
    Reason.NOT_RDMA: Counter.RX_DROP_NOT_RDMA,
}


class NativePort(Port):
    STATE_AT_LINK_UP = PortState.INIT

    def __init__(
        self, config: HcaConfig, counters: list[int], events: Events, agenda: Agenda
    ) -> None:
        super().__init__(config, counters, events, agenda)
        self._agent = ManagementAgent(self)

    @property
    def guid(self) -> int:
        """The EUI-64 of the address in the MAC registers."""
        return int.from_bytes(self.mac[:3] + b"\xff\xfe" + self.mac[3:]) ^ _UNIVERSAL_BIT

    def arrive(self, frame: bytes) -> Decoded | None:
        try:
            decoded = decode_native(frame)
        except Malformed as error:
            self.counters[_COUNTER_OF_REASON.get(error.reason, Counter.RX_DROP_MALFORMED)] += 1
            return None
        route, packet, _ = decoded
        if self.state is PortState.DOWN:
            outcome = Counter.RX_DROP_PORT_STATE
        elif route.virtual_lane == MANAGEMENT_LANE or packet.dest_qp == SMI_QPN:
            outcome = Counter.RCVD_PKTS if self._manage(decoded) else Counter.VL15_DROPPED
        elif self.state is PortState.INIT:
            outcome = Counter.RX_DROP_PORT_STATE
        elif (
            route.virtual_lane >= self._agent.data_lanes
            or len(packet.payload) > self.config.max_mtu
        ):
            outcome = Counter.RX_DROP_MALFORMED
        else:
            self.counters[Counter.RCVD_PKTS] += 1
            return decoded
        self.counters[outcome] += 1
        return None

    def unicast_index(self, route: Route) -> int | None:
        if not self._has_lid(route.dlid):
            return None
        if route.framing is Framing.IB_LOCAL:
            return 0
        return next((i for i in range(self.config.gids) if self._gid(i) == route.dst), None)

    def multicast_index(self, route: Route) -> int | None:
        return 0 if FIRST_MULTICAST_LID <= route.dlid < PERMISSIVE_LID else None

    def path_mismatch(self, route: Route, own: Route) -> Counter | None:
        if route.framing is not own.framing or route.dst != own.src:
            return Counter.RX_DROP_ADDRESS
        return None if (route.slid, route.src) == (own.dlid, own.dst) else Counter.RX_DROP_SOURCE

    def origin(self, route: Route) -> tuple[bytes, int]:
        return route.slid.to_bytes(_LID_SIZE).ljust(MAC_SIZE, b"\0"), route.service_level

    def _route(self, av: AddressVector) -> Route | None:
        route = Route(
            Framing.IB_LOCAL,
            slid=self.lid,
            dlid=int.from_bytes(av.dmac[:_LID_SIZE]),
            service_level=av.sl,
            virtual_lane=self._agent.lanes_by_level[av.sl],
        )
        is_global = av.dmac[_LID_SIZE]
        if not is_global:
            return route
        source = self._gid(av.sgid_index)
        if source is None:
            return None
        return route._replace(
            framing=Framing.IB_GLOBAL,
            src=source,
            dst=av.dgid,
            traffic_class=av.traffic_class,
            hop_limit=av.hop_limit,
            flow_label=av.flow_label,
        )

    def _may_send(self, route: Route) -> bool:
        return self.state is PortState.ACTIVE and route.virtual_lane < self._agent.data_lanes

    def _manage(self, decoded: Decoded) -> bool:
        route, packet, _ = decoded
        is_smp = (
            route.virtual_lane == MANAGEMENT_LANE
            and route.framing is Framing.IB_LOCAL
            and (packet.opcode, packet.dest_qp) == (SMP_OPCODE, SMI_QPN)
        )
        is_ours = route.dlid == PERMISSIVE_LID or self._has_lid(route.dlid)
        return is_smp and is_ours and self._agent.receive(route, packet.payload)

    def _has_lid(self, lid: int) -> bool:
        path_bits = self._agent.settings["lmc"]
        return self.lid != 0 and lid >> path_bits == self.lid >> path_bits

    def _gid(self, index: int) -> bytes | None:
        """Return an entry of the GID table. Until it is set, entry 0 is the prefix and the GUID."""
        if index in self.gids:
            return self.gids[index].gid
        if index:
            return None
        return self._agent.settings["gid_prefix"].to_bytes(_GUID_SIZE) + self.guid.to_bytes(
            _GUID_SIZE
        )
