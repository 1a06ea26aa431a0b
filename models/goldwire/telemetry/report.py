"""The report that an egress node sends to the collector: GRE, the IPT shim, then the probe."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from struct import Struct
from typing import NamedTuple

from goldwire.telemetry.block import (
    DEFAULT_MARKER,
    Block,
    MalformedTelemetry,
    block_size,
    is_probe,
    unpack_block,
)
from goldwire.telemetry.carrier import IpPacket, find_carrier, find_ip, with_payload
from goldwire.telemetry.codec import DEFAULT_PAYLOAD_BYTES, check_payload_bytes, require_block
from goldwire.telemetry.hop import check_width
from goldwire.wire import IPV4_SIZE, Ethernet, EtherType, IpProtocol, Ipv4, Ipv6, Vlan

SEQUENCE_MODULUS = 1 << 32

_GRE = Struct("!HH")
#: Checksum, key and sequence number. Each adds a word to the GRE header.
_GRE_OPTIONS = 0xB000
_SHIM = Struct("!3sBII")
_SIGNATURE = b"IPT"
_VERSION = 1
_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportRoute:
    """The headers that take reports from an egress node to the collector."""

    src_mac: str
    dst_mac: str
    src_ip: str
    dst_ip: str
    vlan: Vlan | None = None
    dscp: int = 0
    ttl: int = 64
    gre_protocol: int = 0x88B5

    def __post_init__(self) -> None:
        for mac in (self.src_mac, self.dst_mac):
            if not _MAC.fullmatch(mac):
                raise ValueError(f"{mac!r} is not a MAC address such as 02:00:00:00:00:01")
        if ip_address(self.src_ip).version != ip_address(self.dst_ip).version:
            raise ValueError(f"{self.src_ip} and {self.dst_ip} are of different IP versions")
        check_width("dscp", self.dscp, 6)
        check_width("ttl", self.ttl, 8)
        check_width("gre_protocol", self.gre_protocol, 16)


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """One report, as the collector reads it."""

    #: The egress node that sent it.
    node: int
    sequence: int
    block: Block
    #: The frame that carries the block.
    probe: bytes


class Envelope(NamedTuple):
    """A report whose probe has not been looked at."""

    node: int
    sequence: int
    probe: bytes


def wrap_report(
    frame: bytes,
    route: ReportRoute,
    *,
    node: int,
    sequence: int,
    marker: int = DEFAULT_MARKER,
    payload_bytes: int = DEFAULT_PAYLOAD_BYTES,
) -> bytes:
    """Return the report of a probe, or of an inline packet with `payload_bytes` of its payload."""
    check_payload_bytes(payload_bytes)
    carrier, size = require_block(frame, marker)
    start, end = carrier.payload, carrier.ip.end
    if is_probe(frame, start):
        probe = frame[:end]
    else:
        probe = with_payload(frame, carrier, frame[start : min(end, start + size + payload_bytes)])
    node = check_width("node", node, 32)
    shim = _SHIM.pack(_SIGNATURE, _VERSION, node, sequence % SEQUENCE_MODULUS)
    gre = _GRE.pack(0, route.gre_protocol) + shim + probe
    if IPV4_SIZE + len(gre) > 0xFFFF:
        raise MalformedTelemetry("the probe is too long for a report")
    return _outer_headers(route, len(gre)) + gre


def parse_report(frame: bytes) -> Report | None:
    """Return the report in a frame, or None if it is other traffic. Any marker will do."""
    envelope = open_envelope(frame, find_ip(frame))
    return None if envelope is None else read_probe(envelope)


def open_envelope(frame: bytes, ip: IpPacket | None) -> Envelope | None:
    if ip is None or ip.protocol != IpProtocol.GRE:
        return None
    flags = int.from_bytes(frame[ip.transport : ip.transport + 2])
    shim = ip.transport + _GRE.size + 4 * (flags & _GRE_OPTIONS).bit_count()
    packet = frame[shim : ip.end]
    if flags & ~_GRE_OPTIONS or not packet.startswith(_SIGNATURE):
        return None
    if len(packet) < _SHIM.size:
        raise MalformedTelemetry("the report ends inside the IPT shim")
    _, version, node, sequence = _SHIM.unpack_from(packet)
    if version != _VERSION:
        raise MalformedTelemetry(f"the IPT shim has version {version}, not {_VERSION}")
    return Envelope(node, sequence, packet[_SHIM.size :])


def read_probe(envelope: Envelope) -> Report:
    """Read the probe, which a capture may have cut anywhere after its records."""
    node, sequence, probe = envelope
    carrier = find_carrier(probe)
    if carrier is None:
        raise MalformedTelemetry("the report holds no whole TCP or UDP header")
    size = block_size(probe, carrier.payload, carrier.ip.end)
    block = unpack_block(probe, carrier.payload, size)
    return Report(node=node, sequence=sequence, block=block, probe=probe)


def _outer_headers(route: ReportRoute, size: int) -> bytes:
    src, dst = ip_address(route.src_ip), ip_address(route.dst_ip)
    traffic_class = route.dscp << 2
    if src.version == 4:
        ethertype = EtherType.IPV4
        ipv4 = Ipv4(
            src.packed, dst.packed, IpProtocol.GRE, IPV4_SIZE + size, traffic_class, route.ttl
        )
        ip = ipv4.with_checksum().pack()
    else:
        ethertype = EtherType.IPV6
        ip = Ipv6(src.packed, dst.packed, IpProtocol.GRE, size, traffic_class, route.ttl).pack()
    dst_mac, src_mac = (bytes.fromhex(m.replace(":", "")) for m in (route.dst_mac, route.src_mac))
    vlans = () if route.vlan is None else (route.vlan,)
    return Ethernet(dst_mac, src_mac, ethertype, vlans).pack() + ip
