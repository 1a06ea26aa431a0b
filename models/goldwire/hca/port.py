"""What an Ethernet port and a native InfiniBand port have in common."""

from abc import ABC, abstractmethod
from enum import IntEnum

from goldwire.hca.agenda import Agenda
from goldwire.hca.config import HcaConfig
from goldwire.hca.rings import Events
from goldwire.regs.hca import AddressVector, Counter, EventType, GidArgs, GidType
from goldwire.wire import CNP_OPCODE, DEFAULT_PKEY, Decoded, Encoder, Packet, Route

MAC_SIZE = 6
PORT_NUMBER = 1

_FULL_MEMBER = 0x8000
_PARTITION_MASK = 0x7FFF
_REMEMBERED_PATHS = 1 << 16


class PortState(IntEnum):
    DOWN = 1
    INIT = 2
    ARMED = 3
    ACTIVE = 4


def pkeys_match(one: int, other: int) -> bool:
    partition = one & _PARTITION_MASK
    return 0 != partition == other & _PARTITION_MASK and (one | other) >= _FULL_MEMBER


class Port(ABC):
    """The port's addresses and state, and the framing of what passes through it."""

    #: The state that the port takes when its link comes up, as it is after reset.
    STATE_AT_LINK_UP: PortState

    def __init__(
        self, config: HcaConfig, counters: list[int], events: Events, agenda: Agenda
    ) -> None:
        self.config = config
        self.counters = counters
        self.agenda = agenda
        self.state = self.STATE_AT_LINK_UP
        self.lid = 0
        self.mac = bytes(MAC_SIZE)
        #: Whether RoCEv2 packets ask switches for ECN marks, even if their path does not.
        self.is_ecn_capable = False
        self.gids: dict[int, GidArgs] = {}
        self.pkeys = [DEFAULT_PKEY] + [0] * (config.pkeys - 1)
        #: Grows whenever an address or a P_Key changes.
        self.revision = 0
        self._events = events
        self._encoders: dict[AddressVector, Encoder] = {}
        self.readdress()

    def set_mac(self, mac: bytes) -> None:
        self.mac = mac
        self.readdress()

    def set_ecn_capable(self, *, capable: bool) -> None:
        self.is_ecn_capable = capable
        self.readdress()

    def set_gid(self, entry: GidArgs) -> None:
        self.gids[entry.index] = entry
        if entry.kind == GidType.UNUSED:
            del self.gids[entry.index]
        self.readdress()

    def set_pkey(self, index: int, pkey: int) -> None:
        self.pkeys[index] = pkey
        self.revision += 1

    def set_link(self, *, up: bool) -> None:
        if not up:
            self.enter(PortState.DOWN)
        elif self.state is PortState.DOWN:
            self.enter(self.STATE_AT_LINK_UP)

    def enter(self, state: PortState) -> None:
        is_active = state is PortState.ACTIVE
        if is_active != (self.state is PortState.ACTIVE):
            self._events.add(
                EventType.PORT_ACTIVE if is_active else EventType.PORT_ERR, PORT_NUMBER
            )
        self.state = state

    def readdress(self) -> None:
        """Forget whatever was derived from the port's addresses."""
        self.revision += 1
        self._encoders.clear()

    def encoder(self, av: AddressVector) -> Encoder | None:
        """Return the encoder for a path, or None if its source GID cannot reach its destination."""
        encoder = self._encoders.get(av)
        if encoder is None and (route := self._route(av)) is not None:
            if len(self._encoders) == _REMEMBERED_PATHS:
                self._encoders.clear()
            encoder = self._encoders[av] = Encoder(route)
        return encoder

    def send(self, encoder: Encoder | None, packet: Packet) -> bytes | None:
        """Return the packet's frame, or None if the port has to discard it."""
        if encoder is None or not self._may_send(encoder.route):
            self.counters[Counter.PORT_XMIT_DISCARDS] += 1
            return None
        self.counters[Counter.SENT_PKTS] += 1
        packet.mig_req = packet.opcode != CNP_OPCODE
        return encoder.encode(packet)

    @abstractmethod
    def arrive(self, frame: bytes) -> Decoded | None:
        """Make the checks that need no QP, and count the outcome. Return a packet for a QP."""

    @abstractmethod
    def unicast_index(self, route: Route) -> int | None:
        """Return the GID entry that a packet is addressed to, or None if it is for another port."""

    @abstractmethod
    def multicast_index(self, route: Route) -> int | None:
        """Return the GID entry through which a multicast packet is heard, if there is one."""

    @abstractmethod
    def path_mismatch(self, route: Route, own: Route) -> Counter | None:
        """Return why a packet does not belong to the connection that sends by `own`, if so."""

    @abstractmethod
    def origin(self, route: Route) -> tuple[bytes, int]:
        """Return a datagram's link address and service level, as its completion reports them."""

    @abstractmethod
    def _route(self, av: AddressVector) -> Route | None: ...

    @abstractmethod
    def _may_send(self, route: Route) -> bool: ...
