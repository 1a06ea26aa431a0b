"""What a rule does to a frame. Actions run in the order given."""

from dataclasses import dataclass
from enum import Enum

VLAN_TPIDS = (0x8100, 0x88A8)


class Field(Enum):
    """A header field that `SetField` can write."""

    MAC_SRC = "mac_src"
    MAC_DST = "mac_dst"
    VLAN_VID = "vlan_vid"
    VLAN_PCP = "vlan_pcp"
    IPV4_SRC = "ipv4_src"
    IPV4_DST = "ipv4_dst"
    IPV4_DSCP = "ipv4_dscp"
    IPV6_SRC = "ipv6_src"
    IPV6_DST = "ipv6_dst"
    IPV6_DSCP = "ipv6_dscp"
    TTL = "ttl"
    TP_SRC = "tp_src"
    TP_DST = "tp_dst"


FIELD_BITS = {
    Field.MAC_SRC: 48,
    Field.MAC_DST: 48,
    Field.VLAN_VID: 12,
    Field.VLAN_PCP: 3,
    Field.IPV4_SRC: 32,
    Field.IPV4_DST: 32,
    Field.IPV4_DSCP: 6,
    Field.IPV6_SRC: 128,
    Field.IPV6_DST: 128,
    Field.IPV6_DSCP: 6,
    Field.TTL: 8,
    Field.TP_SRC: 16,
    Field.TP_DST: 16,
}


class TunnelType(Enum):
    """The values are the names of the pattern items."""

    VXLAN = "vxlan"
    GENEVE = "geneve"
    NVGRE = "nvgre"
    PBB = "pbb"
    STT = "stt"


STANDARD_PORTS = {TunnelType.VXLAN: 4789, TunnelType.GENEVE: 6081, TunnelType.STT: 7471}


@dataclass(frozen=True, slots=True, kw_only=True)
class Tunnel:
    """The outer headers of an encapsulation. Addresses are numbers: see `address`."""

    type: TunnelType
    id: int
    """The VNI, VSID, I-SID or STT context."""
    eth_src: int
    eth_dst: int
    vlan_tci: int | None = None
    ipv6: bool = False
    ip_src: int = 0
    ip_dst: int = 0
    dscp: int = 0
    ttl: int = 64
    src_port: int = 0
    """0 asks for a hash of the flow."""
    dst_port: int | None = None
    """None is the tunnel type's standard port."""
    flow_id: int | None = 0
    """NVGRE's FlowID; None asks for a hash of the flow."""
    options: bytes = b""
    """Geneve's options as they go on the wire."""


class Action:
    """Base of all actions."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Output(Action):
    """Send a copy of the frame, as it now stands, out of a port."""

    port: int


@dataclass(frozen=True, slots=True)
class Drop(Action):
    """Discard the frame."""


@dataclass(frozen=True, slots=True)
class Upcall(Action):
    """Hand software the frame as it was received."""


@dataclass(frozen=True, slots=True)
class Queue(Action):
    """Hand the frame, as it now stands, to one of the host's queues."""

    index: int


@dataclass(frozen=True, slots=True)
class Rss(Action):
    """Like `Queue`, with the queue chosen by the flow hash."""

    queues: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Jump(Action):
    """Once the rule's other actions have run, look the frame up in another group."""

    group: int


@dataclass(frozen=True, slots=True)
class Count(Action):
    """Accepted for rte_flow's sake: every rule counts its hits."""


@dataclass(frozen=True, slots=True)
class Age(Action):
    """Report the rule as aged once it has had no hit for this many seconds."""

    timeout: int


@dataclass(frozen=True, slots=True)
class Mark(Action):
    """Attach a number that software and later `mark` items see."""

    id: int


@dataclass(frozen=True, slots=True)
class SetMeta(Action):
    """Write the masked bits of the word that later `meta` items see."""

    data: int
    mask: int = 0xFFFF_FFFF


@dataclass(frozen=True, slots=True)
class SetField(Action):
    """Write a header field, if the frame has it, and repair the checksums."""

    field: Field
    value: int


@dataclass(frozen=True, slots=True)
class DecTtl(Action):
    """Decrement the TTL or hop limit, and drop the frame if that leaves none."""


@dataclass(frozen=True, slots=True)
class PushVlan(Action):
    """Add an outermost tag whose TCI is zero."""

    ethertype: int = 0x8100


@dataclass(frozen=True, slots=True)
class PopVlan(Action):
    """Remove the outermost tag, if there is one."""


@dataclass(frozen=True, slots=True)
class Encap(Action):
    """Put the whole frame into a tunnel."""

    tunnel: Tunnel


@dataclass(frozen=True, slots=True)
class Decap(Action):
    """Take the inner frame out of a tunnel."""

    type: TunnelType


@dataclass(frozen=True, slots=True)
class Sample(Action):
    """Run other actions on a copy of every `ratio`th frame. A ratio of 1 is a mirror."""

    ratio: int
    actions: tuple[Action, ...]


@dataclass(frozen=True, slots=True)
class Meter(Action):
    """Drop the frame if it exceeds the rate of a meter."""

    id: int
