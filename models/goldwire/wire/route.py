"""How a transport packet travels: its framing and its addresses."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple, Self

from goldwire.wire.network import Vlan, unpack_at

LRH_SIZE = 8
GRH_SIZE = 40
#: Values of the LRH's next-header field. The other two carry raw, non-IB packets.
LNH_LOCAL = 2
LNH_GLOBAL = 3

_LRH = Struct("!BBHHH")
_DYNAMIC_PORTS = 0xC000
_FLOW_LABEL_MASK = 0xF_FFFF
_IPV4_MAPPED_PREFIX = bytes(10) + b"\xff\xff"


class Framing(IntEnum):
    """What surrounds the transport headers."""

    ROCE_V2_IPV4 = 0
    ROCE_V2_IPV6 = 1
    ROCE_V1 = 2
    IB_LOCAL = 3
    IB_GLOBAL = 4


class Route(NamedTuple):
    """Every field that precedes the BTH, lengths and checksums aside.

    `src` and `dst` are IP addresses or GIDs: 4 bytes for `ROCE_V2_IPV4`, none for `IB_LOCAL` and
    16 otherwise. A field that the framing lacks keeps its default.
    """

    framing: Framing
    src: bytes = b""
    dst: bytes = b""
    src_mac: bytes = b""
    dst_mac: bytes = b""
    vlans: tuple[Vlan, ...] = ()
    traffic_class: int = 0
    hop_limit: int = 64
    flow_label: int = 0
    src_port: int = 0
    ip_id: int = 0
    slid: int = 0
    dlid: int = 0
    service_level: int = 0
    virtual_lane: int = 0


class Lrh(NamedTuple):
    """InfiniBand's local route header. `words` counts 4 bytes each, from here through the ICRC."""

    slid: int
    dlid: int
    next_header: int
    words: int
    service_level: int = 0
    virtual_lane: int = 0
    version: int = 0

    def pack(self) -> bytes:
        lane = self.virtual_lane << 4 | self.version
        level = self.service_level << 4 | self.next_header
        return _LRH.pack(lane, level, self.dlid, self.words, self.slid)

    @classmethod
    def unpack(cls, data: bytes, offset: int = 0) -> Self:
        lane, level, dlid, words, slid = unpack_at(_LRH, data, offset)
        return cls(slid, dlid, level & 3, words & 0x7FF, level >> 4, lane >> 4, lane & 0x0F)


def address_to_gid(address: bytes) -> bytes:
    """Return the GID of an IPv4 or IPv6 address."""
    return _IPV4_MAPPED_PREFIX + address if len(address) == 4 else address


def gid_to_address(gid: bytes) -> bytes:
    """Return the 4 bytes of an IPv4-mapped GID, and any other GID unchanged."""
    return gid.removeprefix(_IPV4_MAPPED_PREFIX)


def default_flow_label(local_qpn: int, remote_qpn: int) -> int:
    """Return the flow label that Linux derives for a connection that was given none."""
    product = local_qpn * remote_qpn
    product ^= product >> 20
    product ^= product >> 40
    return product & _FLOW_LABEL_MASK


def udp_source_port(flow_label: int) -> int:
    """Return the RoCEv2 source port that Linux derives from a flow label."""
    return _DYNAMIC_PORTS | ((flow_label & 0x3FFF) ^ (flow_label >> 14))
