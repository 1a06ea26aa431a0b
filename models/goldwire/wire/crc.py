"""The invariant CRC of every RDMA packet, and the variant CRC of native InfiniBand."""

from collections.abc import Iterable
from functools import cache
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


def masked(covered: bytes, fields: Iterable[VariantField], fill: int = 0xFF) -> bytes:
    """Return the bytes with the bits of some fields taken from `fill`."""
    data = bytearray(covered)
    for field in fields:
        for offset, mask in enumerate(field.mask, field.offset):
            data[offset] = data[offset] & ~mask | fill & mask
    return bytes(data)


def _recipe(framing: Framing) -> tuple[int, int, int]:
    """Return the size of the headers with variant fields, their mask, and the CRC's start."""
    fields = VARIANT_FIELDS[framing]
    size = fields[-1].offset + 1
    return size, int.from_bytes(masked(bytes(size), fields)), crc32(icrc_prefix(framing))


_RECIPES = tuple(_recipe(framing) for framing in Framing)


def icrc(framing: Framing, covered: bytes) -> bytes:
    """Return the ICRC as sent, of the bytes from the IP header, GRH or LRH through the pad."""
    size, mask, start = _RECIPES[framing]
    masked = (int.from_bytes(covered[:size]) | mask).to_bytes(size)
    return crc32(masked + covered[size:], start).to_bytes(ICRC_SIZE, "little")


_VCRC_POLYNOMIAL_REFLECTED = 0xD008
_VCRC_BITS = 16
_VCRC_SIZE_STEP = 384
_VCRC_ALL_ONES = 0xFFFF


@cache
def _vcrc_taps(size: int) -> tuple[int, ...]:
    """For each bit of the VCRC, highest first: the bits of `size` bytes whose parity it is."""
    effects, register = [], 1
    for _ in range(8 * size):
        register = register >> 1 ^ (_VCRC_POLYNOMIAL_REFLECTED if register & 1 else 0)
        effects.append(f"{register:016b}")
    # The effect of the last bit comes first, and so lands in the highest place.
    rows = "".join(effects)
    return tuple(int(rows[bit::_VCRC_BITS], 2) for bit in range(_VCRC_BITS))


def vcrc(covered: bytes) -> bytes:
    """Return the VCRC as sent, of the bytes from the LRH through the ICRC."""
    # Parities of whole numbers are many times faster in Python than a table lookup per byte.
    # Leading zeros do not change a CRC, so a few sizes of taps serve all lengths.
    size = -(-len(covered) // _VCRC_SIZE_STEP) * _VCRC_SIZE_STEP
    message = (int.from_bytes(covered, "little") ^ _VCRC_ALL_ONES) << 8 * (size - len(covered))
    crc = 0
    for taps in _vcrc_taps(size):
        crc = crc << 1 | (message & taps).bit_count() & 1
    return (crc ^ _VCRC_ALL_ONES).to_bytes(VCRC_SIZE, "little")
