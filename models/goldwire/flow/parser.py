"""Finds the headers of a frame, by the table under "Parsing" in docs/flow.md."""

import zlib
from dataclasses import dataclass, field
from struct import Struct

from goldwire.flow.actions import STANDARD_PORTS, VLAN_TPIDS, TunnelType
from goldwire.flow.pattern import INNER
from goldwire.flow.settings import Settings
from goldwire.wire import (
    ETHERNET_SIZE,
    IPV4_FRAGMENT_MASK,
    IPV4_SIZE,
    IPV6_SIZE,
    UDP_SIZE,
    VLAN_SIZE,
    VXLAN_SIZE,
    VXLAN_VNI_VALID,
    EtherType,
    IpProtocol,
)

TCP_SIZE = 20
ICMP_SIZE = 4
GENEVE_SIZE = 8
NVGRE_SIZE = 8
PBB_SIZE = 4
STT_SIZE = 18
PBB_TYPE = 0x88E7
NVGRE_START = bytes.fromhex("20006558")

_TAGS = ("vlan", "vlan2", "vlan3")
MAX_TAGS = len(_TAGS)
_IPV4_OFFSET_MASK = 0x1FFF
_IPV6_OFFSET_MASK = 0xFFF8
_HOP_BY_HOP, _ROUTING, _FRAGMENT, _DESTINATION_OPTIONS = 0, 43, 44, 60
_EXTENSIONS = (_HOP_BY_HOP, _ROUTING, _FRAGMENT, _DESTINATION_OPTIONS)
_MAX_EXTENSIONS = 2
_EXTENSION_UNIT = 8

_TWO_SHORTS = Struct("!HH")
_IPV4 = Struct("!BBH2xHBB2xII")
_IPV6 = Struct("!IHBB16s16s")


@dataclass(slots=True)
class Headers:
    """The headers of one Ethernet frame, outer or inner. Offsets count from the outer's start."""

    start: int
    end: int
    """Where the frame ends or, once there is one, the IP packet."""
    fields: dict[str, int] = field(default_factory=dict)
    tags: int = 0
    network: int = 0
    transport: int = 0
    is_fragment: bool = False
    is_source_routed: bool = False
    tunnel: TunnelType | None = None
    tunnel_start: int = 0
    inner: "Headers | None" = None

    def __contains__(self, header: str) -> bool:
        return header in self.fields

    @property
    def ip(self) -> str | None:
        """The name of the IP header, if there is one."""
        if "ipv4" in self.fields:
            return "ipv4"
        return "ipv6" if "ipv6" in self.fields else None

    @property
    def traffic_class(self) -> int:
        return self.fields.get("ipv4.tos") or self.fields.get("ipv6.tc", 0)

    def key(self) -> dict[str, int]:
        """Return every field that a pattern can name."""
        key = dict(self.fields)
        if self.inner:
            key.update((INNER + name, value) for name, value in self.inner.fields.items())
        return key

    def flow_hash(self) -> int:
        fields, layer = self.fields, self.ip or "eth"
        ports = 0
        for transport in ("tcp", "udp"):
            if transport in fields and not self.is_fragment:
                ports = fields[f"{transport}.src"] << 16 | fields[f"{transport}.dst"]
        addresses = fields[f"{layer}.src"].to_bytes(16) + fields[f"{layer}.dst"].to_bytes(16)
        protocol = fields.get(f"{layer}.proto", 0)
        return zlib.crc32(addresses + protocol.to_bytes(1) + ports.to_bytes(4))


def parse(frame: bytes, settings: Settings) -> Headers:
    """Parse a frame of at least 14 bytes."""
    outer = _Parser(frame, 0, len(frame))
    outer.read_ethernet(MAX_TAGS)
    outer.read_tunnel(outer.expected_tunnel(settings))
    return outer.headers


def reread(frame: bytes, tags: int, tunnel: TunnelType | None) -> Headers:
    """Read an edited frame's fields. An edit uncovers no header, so tags and tunnel are given."""
    outer = _Parser(frame, 0, len(frame))
    outer.read_ethernet(tags)
    outer.read_tunnel(tunnel)
    return outer.headers


class _Parser:
    """Reads one Ethernet frame's headers, stopping at the first that is absent."""

    def __init__(self, frame: bytes, start: int, end: int) -> None:
        self.frame = frame
        self.headers = Headers(start, end)
        self.fields = self.headers.fields
        self.ethertype = 0

    def _fits(self, offset: int, size: int) -> bool:
        return offset + size <= self.headers.end

    def _number(self, offset: int, size: int) -> int:
        return int.from_bytes(self.frame[offset : offset + size])

    def read_ethernet(self, max_tags: int) -> None:
        start = self.headers.start
        self.fields["eth.dst"] = self._number(start, 6)
        self.fields["eth.src"] = self._number(start + 6, 6)
        self.fields["eth.type"] = self.ethertype = self._number(start + 12, 2)
        offset = start + ETHERNET_SIZE
        for tag in _TAGS[:max_tags]:
            if self.ethertype in VLAN_TPIDS and self._fits(offset, VLAN_SIZE):
                tci, self.ethertype = _TWO_SHORTS.unpack_from(self.frame, offset)
                self.fields.update({tag: 1, f"{tag}.tci": tci, f"{tag}.inner_type": self.ethertype})
                self.headers.tags += 1
                offset += VLAN_SIZE
        self.headers.network = offset
        if self.ethertype == EtherType.IPV4 and self._fits(offset, IPV4_SIZE):
            self._read_ipv4(offset)
        elif self.ethertype == EtherType.IPV6 and self._fits(offset, IPV6_SIZE):
            self._read_ipv6(offset)

    def _read_ipv4(self, offset: int) -> None:
        first, tos, length, fragment, ttl, proto, src, dst = _IPV4.unpack_from(self.frame, offset)
        size = 4 * (first & 0x0F)
        lengths_agree = IPV4_SIZE <= size <= length <= self.headers.end - offset
        if first >> 4 != 4 or not lengths_agree:
            return
        self.fields.update(
            {
                "ipv4": 1,
                "ipv4.tos": tos,
                "ipv4.fragment_offset": fragment,
                "ipv4.ttl": ttl,
                "ipv4.proto": proto,
                "ipv4.src": src,
                "ipv4.dst": dst,
            }
        )
        self.headers.end = offset + length
        self.headers.is_fragment = bool(fragment & IPV4_FRAGMENT_MASK)
        if not fragment & _IPV4_OFFSET_MASK:
            self._read_transport(offset + size, proto)

    def _read_ipv6(self, offset: int) -> None:
        first, length, proto, hop, src, dst = _IPV6.unpack_from(self.frame, offset)
        offset += IPV6_SIZE
        if first >> 28 != 6 or offset + length > self.headers.end:
            return
        self.headers.end = offset + length
        offset, proto = self._skip_extensions(offset, proto)
        self.fields.update(
            {
                "ipv6": 1,
                "ipv6.tc": first >> 20 & 0xFF,
                "ipv6.flow": first & 0xF_FFFF,
                "ipv6.proto": proto,
                "ipv6.hop": hop,
                "ipv6.src": int.from_bytes(src),
                "ipv6.dst": int.from_bytes(dst),
            }
        )
        if not self.fields.get("ipv6_frag_ext.frag_data", 0) & _IPV6_OFFSET_MASK:
            self._read_transport(offset, proto)

    def _skip_extensions(self, offset: int, proto: int) -> tuple[int, int]:
        for _ in range(_MAX_EXTENSIONS):
            if proto not in _EXTENSIONS or self.headers.is_fragment:
                break
            units = 1 if proto == _FRAGMENT else 1 + self._number(offset + 1, 1)
            if not self._fits(offset, units * _EXTENSION_UNIT):
                break
            if proto == _FRAGMENT:
                self.fields["ipv6_frag_ext"] = 1
                self.fields["ipv6_frag_ext.frag_data"] = self._number(offset + 2, 2)
                self.headers.is_fragment = True
            elif proto == _ROUTING and self.frame[offset + 3]:  # segments left
                self.headers.is_source_routed = True
            proto = self.frame[offset]
            offset += units * _EXTENSION_UNIT
        return offset, proto

    def _read_transport(self, offset: int, proto: int) -> None:
        self.headers.transport = offset
        is_ipv4 = "ipv4" in self.fields
        icmp, icmp_proto = ("icmp", IpProtocol.ICMP) if is_ipv4 else ("icmp6", IpProtocol.ICMPV6)
        if proto == IpProtocol.TCP and self._fits(offset, TCP_SIZE):
            self._read_ports("tcp", offset)
            self.fields["tcp.flags"] = self.frame[offset + 13]
        elif proto == IpProtocol.UDP and self._fits(offset, UDP_SIZE):
            self._read_ports("udp", offset)
        elif proto == icmp_proto and self._fits(offset, ICMP_SIZE):
            kind, code = self.frame[offset : offset + 2]
            self.fields.update({icmp: 1, f"{icmp}.type": kind, f"{icmp}.code": code})

    def _read_ports(self, name: str, offset: int) -> None:
        src, dst = _TWO_SHORTS.unpack_from(self.frame, offset)
        self.fields.update({name: 1, f"{name}.src": src, f"{name}.dst": dst})

    def expected_tunnel(self, settings: Settings) -> TunnelType | None:
        """Return the tunnel that the type, protocol or port announces."""
        fields = self.fields
        if self.ethertype == PBB_TYPE:
            return TunnelType.PBB
        if self.headers.is_fragment:
            return None
        if fields.get("udp.dst") == settings.vxlan_port:
            return TunnelType.VXLAN
        if fields.get("udp.dst") == settings.geneve_port:
            return TunnelType.GENEVE
        if fields.get("tcp.dst") == STANDARD_PORTS[TunnelType.STT]:
            return TunnelType.STT
        return (
            TunnelType.NVGRE if fields.get(f"{self.headers.ip}.proto") == IpProtocol.GRE else None
        )

    def read_tunnel(self, tunnel: TunnelType | None) -> None:
        network, transport = self.headers.network, self.headers.transport
        match tunnel:
            case TunnelType.PBB:
                self._enter(tunnel, network, PBB_SIZE, isid=self._number(network + 1, 3))
            case TunnelType.NVGRE if self.frame.startswith(NVGRE_START, transport):
                self._enter(tunnel, transport, NVGRE_SIZE, tni=self._number(transport + 4, 3))
            case TunnelType.STT:
                self._read_stt(transport)
            case TunnelType.VXLAN | TunnelType.GENEVE:
                if self._number(transport + 4, 2) == self.headers.end - transport:
                    self._read_udp_tunnel(tunnel, transport + UDP_SIZE)

    def _read_udp_tunnel(self, tunnel: TunnelType, offset: int) -> None:
        first, vni = self._number(offset, 1), self._number(offset + 4, 3)
        version, option_words = divmod(first, 64)
        if tunnel is TunnelType.VXLAN:
            if first & VXLAN_VNI_VALID:
                self._enter(tunnel, offset, VXLAN_SIZE, vni=vni)
        elif version == 0 and self._number(offset + 2, 2) == EtherType.BRIDGED_ETHERNET:
            self._enter(tunnel, offset, GENEVE_SIZE + 4 * option_words, vni=vni)

    def _read_stt(self, tcp: int) -> None:
        offset = tcp + TCP_SIZE
        is_whole_frame = self._number(tcp + 4, 4) == (self.headers.end - offset) << 16
        has_no_options = self.frame[tcp + 12] >> 4 == TCP_SIZE // 4
        if is_whole_frame and has_no_options and self._number(offset, 1) == 0:
            self._enter(TunnelType.STT, offset, STT_SIZE, context=self._number(offset + 8, 8))

    def _enter(self, tunnel: TunnelType, offset: int, size: int, **fields: int) -> None:
        """Take the tunnel as present if an Ethernet header follows it."""
        if not self._fits(offset, size + ETHERNET_SIZE):
            return
        self.fields[tunnel.value] = 1
        self.fields.update((f"{tunnel.value}.{name}", value) for name, value in fields.items())
        inner = _Parser(self.frame, offset + size, self.headers.end)
        inner.read_ethernet(MAX_TAGS)
        self.headers.tunnel = tunnel
        self.headers.tunnel_start = offset
        self.headers.inner = inner.headers
