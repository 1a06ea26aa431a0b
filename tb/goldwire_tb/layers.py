"""Scapy layers for the RoCE headers that scapy lacks. Importing this binds them to their opcodes.

Nothing here comes from `goldwire.wire`, so that stimulus and model check each other. The BTH and
its ICRC are scapy's own.

    underlay = rocev2("02:00:00:00:00:01", "02:00:00:00:00:02", "192.0.2.1", "192.0.2.2")
    reth = RETH(va=0x1000, rkey=0x123, dlen=5)
    frame = bytes(underlay / transport(0x0A, reth, payload=b"hello", dqpn=17, psn=0, ackreq=1))
"""

# Scapy's way to declare a layer is a list in a class attribute.
# ruff: noqa: RUF012

from collections.abc import Sequence
from typing import Any

from scapy.contrib import roce
from scapy.contrib.roce import BTH
from scapy.fields import BitField, ByteField, IntField, XIntField, XLongField
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Packet, Raw, bind_bottom_up, split_bottom_up

__all__ = [
    "AETH",
    "BTH",
    "DETH",
    "HEADERS_BY_OPCODE",
    "IETH",
    "RETH",
    "AtomicAckETH",
    "AtomicETH",
    "ImmDt",
    "payload_of",
    "rocev2",
    "transport",
]

_ROCE_PORT = 4791
_RC_ACKNOWLEDGE = 0x11


class _ExtendedHeader(Packet):
    """A header after the BTH, whose opcode says what comes next."""

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        bth = self.underlayer
        while isinstance(bth, _ExtendedHeader):
            bth = bth.underlayer
        headers = HEADERS_BY_OPCODE.get(bth.opcode, ()) if isinstance(bth, BTH) else ()
        return headers[-1] if type(self) in headers[:-1] else Raw


class RETH(_ExtendedHeader):
    name = "RETH"
    fields_desc = [XLongField("va", 0), XIntField("rkey", 0), IntField("dlen", 0)]


class AETH(_ExtendedHeader):
    """Scapy's AETH, except that an AtomicAckETH can follow it."""

    name = "AETH"
    fields_desc = roce.AETH.fields_desc


class DETH(_ExtendedHeader):
    name = "DETH"
    fields_desc = [XIntField("qkey", 0), ByteField("reserved", 0), BitField("sqpn", 0, 24)]


class ImmDt(_ExtendedHeader):
    name = "ImmDt"
    fields_desc = [XIntField("data", 0)]


class IETH(_ExtendedHeader):
    name = "IETH"
    fields_desc = [XIntField("rkey", 0)]


class AtomicETH(_ExtendedHeader):
    name = "AtomicETH"
    fields_desc = [
        XLongField("va", 0),
        XIntField("rkey", 0),
        XLongField("swap_add", 0),
        XLongField("compare", 0),
    ]


class AtomicAckETH(_ExtendedHeader):
    name = "AtomicAckETH"
    fields_desc = [XLongField("original", 0)]


#: The headers that follow the BTH. An opcode that is not listed has none.
HEADERS_BY_OPCODE: dict[int, tuple[type[Packet], ...]] = {
    # RC
    0x03: (ImmDt,),
    0x05: (ImmDt,),
    0x06: (RETH,),
    0x09: (ImmDt,),
    0x0A: (RETH,),
    0x0B: (RETH, ImmDt),
    0x0C: (RETH,),
    0x0D: (AETH,),
    0x0F: (AETH,),
    0x10: (AETH,),
    0x11: (AETH,),
    0x12: (AETH, AtomicAckETH),
    0x13: (AtomicETH,),
    0x14: (AtomicETH,),
    0x16: (IETH,),
    0x17: (IETH,),
    # UC
    0x23: (ImmDt,),
    0x25: (ImmDt,),
    0x26: (RETH,),
    0x29: (ImmDt,),
    0x2A: (RETH,),
    0x2B: (RETH, ImmDt),
    # UD
    0x64: (DETH,),
    0x65: (DETH, ImmDt),
}

split_bottom_up(BTH, roce.AETH, opcode=_RC_ACKNOWLEDGE)
for _opcode, _headers in HEADERS_BY_OPCODE.items():
    bind_bottom_up(BTH, _headers[0], opcode=_opcode)


def rocev2(
    src_mac: str,
    dst_mac: str,
    src_ip: str,
    dst_ip: str,
    *,
    src_port: int = 0xC000,
    vlans: Sequence[int] = (),
) -> Packet:
    """Return Ethernet, VLAN tags, IPv4 or IPv6, and UDP as an RNIC sends them."""
    layers: Packet = Ether(src=src_mac, dst=dst_mac)
    for vlan in vlans:
        layers /= Dot1Q(vlan=vlan)
    if ":" in src_ip:
        layers /= IPv6(src=src_ip, dst=dst_ip)
    else:
        layers /= IP(src=src_ip, dst=dst_ip, id=0, flags="DF")
    return layers / UDP(sport=src_port, dport=_ROCE_PORT, chksum=0)


def transport(opcode: int, *headers: Packet, payload: bytes = b"", **bth_fields: int) -> Packet:
    """Return a BTH, the given headers, the payload and its pad. Scapy adds the ICRC when it builds.

    To break a rule, give headers that the opcode does not call for, or a `padcount` or `icrc`.
    """
    pad = bytes(-len(payload) % 4)
    fields: dict[str, Any] = {"opcode": opcode, "padcount": len(pad), **bth_fields}
    layers: Packet = BTH(**fields)
    for header in headers:
        layers /= header
    return layers / Raw(payload + pad) if payload else layers


def payload_of(frame: Packet) -> bytes:
    """Return what a RoCE packet carries between its headers and its pad."""
    if Raw not in frame:
        return b""
    padded: bytes = frame[Raw].load
    return padded[: len(padded) - frame[BTH].padcount]
