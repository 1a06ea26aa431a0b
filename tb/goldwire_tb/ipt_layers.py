"""Scapy layers for In-band Path Telemetry. Importing this binds the report's shim to GRE.

Nothing here comes from `goldwire.telemetry`, so that stimulus and model check each other.

    block = IptBlock(discard=1, remaining=7, hops=[IptHop(node=101, latency=600)])
    probe = Ether() / IP() / UDP(dport=4791) / block / b"payload"
    report = Ether() / IP() / GRE() / IptShim(node=101, sequence=0) / probe
"""

# Scapy's way to declare a layer is a list in a class attribute.
# ruff: noqa: RUF012

from scapy.fields import (
    BitField,
    ByteField,
    FieldLenField,
    IntField,
    LongField,
    PacketListField,
    ShortField,
    StrFixedLenField,
    ThreeBytesField,
    XLongField,
    XShortField,
)
from scapy.layers.inet import TCP, UDP
from scapy.layers.l2 import GRE, Ether
from scapy.packet import Packet, bind_layers
from scapy.utils import checksum

__all__ = ["IptBlock", "IptHop", "IptShim", "block_of"]


class IptHop(Packet):
    """One node's record. `complement` is computed unless it is given."""

    name = "IPT hop"
    fields_desc = [
        IntField("node", 0),
        ShortField("ingress_port", 0),
        ShortField("egress_port", 0),
        IntField("latency", 0),
        ByteField("queue", 0),
        ThreeBytesField("depth", 0),
        LongField("ingress_time", 0),
        LongField("egress_time", 0),
        IntField("utilisation", 0),
        ShortField("reserved", 0),
        XShortField("complement", None),
    ]

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        if self.complement is None:
            pkt = pkt[:-2] + checksum(pkt).to_bytes(2)
        return pkt + pay

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes]:
        return b"", s


class IptBlock(Packet):
    """The marker, the INT shim and header, and the records, newest first."""

    name = "IPT block"
    fields_desc = [
        XLongField("marker", int.from_bytes(b"\xe7GWIPT\x00\x01")),
        BitField("shim_type", 1, 4),
        BitField("next_protocol", 0, 2),
        BitField("reserved1", 0, 2),
        FieldLenField("length", None, "hops", "B", adjust=lambda _, size: 3 + size // 4),
        ShortField("reserved2", 0),
        BitField("version", 2, 4),
        BitField("discard", 0, 1),
        BitField("hop_limit_exceeded", 0, 1),
        BitField("mtu_exceeded", 0, 1),
        BitField("reserved3", 0, 12),
        BitField("hop_words", 10, 5),
        ByteField("remaining", 8),
        XShortField("instructions", sum(0x8000 >> bit for bit in (0, 1, 2, 3, 4, 5, 7, 15))),
        ShortField("domain", 0),
        XShortField("domain_instructions", 0),
        BitField("escape", 0, 1),
        BitField("reserved4", 0, 15),
        PacketListField("hops", [], IptHop, length_from=lambda block: 4 * (block.length - 3)),
    ]


class IptShim(Packet):
    """What stands between a report's GRE header and its probe."""

    name = "IPT shim"
    fields_desc = [
        StrFixedLenField("signature", b"IPT", 3),
        ByteField("version", 1),
        IntField("node", 0),
        IntField("sequence", 0),
    ]


bind_layers(GRE, IptShim, proto=0x88B5)
bind_layers(IptShim, Ether)


def block_of(frame: Packet) -> IptBlock:
    """Dissect what follows the first TCP or UDP header, which scapy takes for the port's own."""
    layer = next(layer for layer in frame.iterpayloads() if isinstance(layer, TCP | UDP))
    header_size = 4 * layer.dataofs if isinstance(layer, TCP) else 8
    return IptBlock(bytes(layer)[header_size:])
