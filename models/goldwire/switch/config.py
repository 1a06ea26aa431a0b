"""What an operator sets on a switch, apart from its rules."""

from dataclasses import dataclass
from enum import Enum

from goldwire.flow.actions import VLAN_TPIDS
from goldwire.flow.parser import MAX_TAGS
from goldwire.telemetry import DEFAULT_MARKER, MAX_HOPS
from goldwire.telemetry.codec import DEFAULT_MAX_HOPS, DEFAULT_PAYLOAD_BYTES, check_payload_bytes
from goldwire.wire import ETHERNET_SIZE, VLAN_SIZE, EtherType

PRIORITIES = 8
MAX_WORD = 0xFFFF_FFFF

_DSCPS = 64
_BY_CLASS_SELECTOR = tuple(dscp >> 3 for dscp in range(_DSCPS))


def check_integer(name: str, value: object, least: int = 0, most: int = MAX_WORD) -> None:
    if not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{name} must be an integer from {least} to {most}, not {value!r}")


def check_type(name: str, value: object, kind: type, *, optional: bool = False) -> None:
    if not (isinstance(value, kind) or (optional and value is None)):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {value!r}")


@dataclass(frozen=True, slots=True, kw_only=True)
class EcnMarking:
    """The chance of a mark rises from 0 at `kmin_bytes` to `pmax` at `kmax_bytes`, then is 1."""

    kmin_bytes: int = 5_000
    kmax_bytes: int = 200_000
    pmax: float = 0.01

    def __post_init__(self) -> None:
        check_integer("kmin_bytes", self.kmin_bytes)
        check_integer("kmax_bytes", self.kmax_bytes, least=self.kmin_bytes)
        if not isinstance(self.pmax, int | float) or not 0 <= self.pmax <= 1:
            raise ValueError(f"pmax is a probability from 0 to 1, not {self.pmax!r}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Pfc:
    """Makes a priority of a port lossless. The sizes count bytes that came in by that port."""

    xoff_bytes: int = 100_000
    xon_bytes: int = 80_000
    headroom_bytes: int = 64_000
    pause_quanta: int = 0xFFFF
    watchdog_ns: int | None = 100_000_000
    """How long the peer may pause the queue without a break. None is for ever."""
    restore_ns: int = 100_000_000
    """How long the peer must then send no pause before the queue takes frames again."""

    def __post_init__(self) -> None:
        check_integer("xoff_bytes", self.xoff_bytes)
        check_integer("xon_bytes", self.xon_bytes, most=self.xoff_bytes)
        check_integer("headroom_bytes", self.headroom_bytes)
        check_integer("pause_quanta", self.pause_quanta, least=4, most=0xFFFF)
        if self.watchdog_ns is not None:
            check_integer("watchdog_ns", self.watchdog_ns, least=1)
        check_integer("restore_ns", self.restore_ns, least=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueConfig:
    """One priority of one port."""

    limit_bytes: int = 400_000
    """The room for frames that no lossless ingress answers for."""
    ecn: EcnMarking | None = None
    pfc: Pfc | None = None

    def __post_init__(self) -> None:
        check_integer("limit_bytes", self.limit_bytes)
        check_type("ecn", self.ecn, EcnMarking, optional=True)
        check_type("pfc", self.pfc, Pfc, optional=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Classifier:
    """How a port finds a frame's priority. A frame without the trusted field uses the other."""

    trust: str = "dscp"
    dscp_priorities: tuple[int, ...] = _BY_CLASS_SELECTOR

    def __post_init__(self) -> None:
        if self.trust not in ("dscp", "pcp"):
            raise ValueError(f"trust must be 'dscp' or 'pcp', not {self.trust!r}")
        object.__setattr__(self, "dscp_priorities", tuple(self.dscp_priorities))
        if len(self.dscp_priorities) != _DSCPS:
            count = len(self.dscp_priorities)
            raise ValueError(f"dscp_priorities must have {_DSCPS} entries, not {count}")
        for dscp, priority in enumerate(self.dscp_priorities):
            check_integer(f"the priority of DSCP {dscp}", priority, most=PRIORITIES - 1)


def classify(classifier: Classifier, frame: bytes) -> int:
    network, pcp = ETHERNET_SIZE, None
    ethertype = int.from_bytes(frame[network - 2 : network])
    for _ in range(MAX_TAGS):
        if ethertype not in VLAN_TPIDS or len(frame) < network + VLAN_SIZE:
            break
        if pcp is None:
            pcp = frame[network] >> 5
        network += VLAN_SIZE
        ethertype = int.from_bytes(frame[network - 2 : network])
    if (pcp is None or classifier.trust == "dscp") and len(frame) >= network + 2:
        first_word = int.from_bytes(frame[network : network + 2])
        if ethertype == EtherType.IPV4:
            return classifier.dscp_priorities[first_word >> 2 & _DSCPS - 1]
        if ethertype == EtherType.IPV6:
            return classifier.dscp_priorities[first_word >> 6 & _DSCPS - 1]
    return pcp or 0


class Role(Enum):
    """What a port, or a rule's mark, means to telemetry."""

    INGRESS = "ingress"
    TRANSIT = "transit"
    EGRESS = "egress"


@dataclass(frozen=True, slots=True, kw_only=True)
class Domain:
    """What the switches that trace the same paths have in common."""

    marker: int = DEFAULT_MARKER
    max_hops: int = DEFAULT_MAX_HOPS
    payload_bytes: int = DEFAULT_PAYLOAD_BYTES

    def __post_init__(self) -> None:
        check_integer("marker", self.marker, most=(1 << 64) - 1)
        check_integer("max_hops", self.max_hops, least=1, most=MAX_HOPS)
        check_integer("payload_bytes", self.payload_bytes)
        check_payload_bytes(self.payload_bytes)
