"""The invariant CRC of every RDMA packet, and the variant CRC of native InfiniBand."""

from typing import NamedTuple
from zlib import crc32

from goldwire.wire.network import IPV4_SIZE, IPV6_SIZE, UDP_SIZE
from goldwire.wire.route import GRH_SIZE, LRH_SIZE, Framing

ICRC_SIZE = 4
VCRC_SIZE = 2

#: Stands in for the LRH, which RoCE lacks and a router rewrites.
MASKED_LRH = b"\xff" * LRH_SIZE


class VariantField(NamedTuple):
    """Bits that may change in flight, which the ICRC therefore reads as ones."""

    name: str
    #: From the start of the IP header, or of the GRH in RoCEv1, or of the LRH.
    offset: int
    mask: bytes


#: Where the BTH starts, measured like `VariantField.offset`.
BTH_OFFSETS = {
    Framing.ROCE_V2_IPV4: IPV4_SIZE + UDP_SIZE,
    Framing.ROCE_V2_IPV6: IPV6_SIZE + UDP_SIZE,
    Framing.ROCE_V1: GRH_SIZE,
    Framing.IB_LOCAL: LRH_SIZE,
    Framing.IB_GLOBAL: LRH_SIZE + GRH_SIZE,
}


def _global_fields(start: int) -> list[VariantField]:
    return [
        VariantField("traffic class", start, b"\x0f\xf0"),
        VariantField("flow label", start + 1, b"\x0f\xff\xff"),
        VariantField("hop limit", start + 7, b"\xff"),
    ]


_VARIANT_BEFORE_BTH = {
    Framing.ROCE_V2_IPV4: [
        VariantField("IPv4 TOS", 1, b"\xff"),
        VariantField("IPv4 TTL", 8, b"\xff"),
        VariantField("IPv4 checksum", 10, b"\xff\xff"),
        VariantField("UDP checksum", IPV4_SIZE + 6, b"\xff\xff"),
    ],
    Framing.ROCE_V2_IPV6: [
        *_global_fields(0),
        VariantField("UDP checksum", IPV6_SIZE + 6, b"\xff\xff"),
    ],
    Framing.ROCE_V1: _global_fields(0),
    Framing.IB_LOCAL: [VariantField("virtual lane", 0, b"\xf0")],
    Framing.IB_GLOBAL: [VariantField("LRH", 0, MASKED_LRH), *_global_fields(LRH_SIZE)],
}

VARIANT_FIELDS = {
    framing: (*fields, VariantField("BTH byte 4", BTH_OFFSETS[framing] + 4, b"\xff"))
    for framing, fields in _VARIANT_BEFORE_BTH.items()
}


def icrc_prefix(framing: Framing) -> bytes:
    """Return what the ICRC covers before the packet's own bytes."""
    return b"" if framing in (Framing.IB_LOCAL, Framing.IB_GLOBAL) else MASKED_LRH


def _recipe(framing: Framing) -> tuple[int, int, int]:
    """Return the size of the headers with variant fields, their mask, and the CRC's start."""
    fields = VARIANT_FIELDS[framing]
    size = fields[-1].offset + 1
    mask = 0
    for field in fields:
        mask |= int.from_bytes(field.mask) << 8 * (size - field.offset - len(field.mask))
    return size, mask, crc32(icrc_prefix(framing))


_RECIPES = tuple(_recipe(framing) for framing in Framing)


def icrc(framing: Framing, covered: bytes) -> bytes:
    """Return the ICRC as sent, of the bytes from the IP header, GRH or LRH through the pad."""
    size, mask, start = _RECIPES[framing]
    masked = (int.from_bytes(covered[:size]) | mask).to_bytes(size)
    return crc32(masked + covered[size:], start).to_bytes(ICRC_SIZE, "little")


_VCRC_POLYNOMIAL_REFLECTED = 0xD008


def _vcrc_of_byte(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ (_VCRC_POLYNOMIAL_REFLECTED if value & 1 else 0)
    return value


_VCRC_TABLE = tuple(_vcrc_of_byte(value) for value in range(256))


def vcrc(covered: bytes) -> bytes:
    """Return the VCRC as sent, of the bytes from the LRH through the ICRC."""
    crc = 0xFFFF
    for byte in covered:
        crc = crc >> 8 ^ _VCRC_TABLE[(crc ^ byte) & 0xFF]
    return (crc ^ 0xFFFF).to_bytes(VCRC_SIZE, "little")
