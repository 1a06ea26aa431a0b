"""Explains a wrong ICRC by trying the mistakes that people make in computing it."""

from collections.abc import Iterator
from zlib import crc32

from goldwire.wire import ICRC_SIZE, IPV4_SIZE, IPV6_SIZE, Framing
from goldwire.wire.crc import (
    BTH_OFFSETS,
    MASKED_LRH,
    VARIANT_FIELDS,
    VariantField,
    icrc_prefix,
    masked,
)

_ALL_ONES = 0xFFFF_FFFF

#: Fields that the ICRC does cover, though they look as if they could change in flight.
_COVERED_FIELDS = {
    Framing.ROCE_V2_IPV4: (
        VariantField("IPv4 identification", 4, b"\xff\xff"),
        VariantField("IPv4 flags", 6, b"\xff\xff"),
        VariantField("UDP source port", IPV4_SIZE, b"\xff\xff"),
    ),
    Framing.ROCE_V2_IPV6: (VariantField("UDP source port", IPV6_SIZE, b"\xff\xff"),),
}


def diagnose(framing: Framing, link_header: bytes, covered: bytes, sent: bytes) -> str | None:
    """Return the mistake that gives the ICRC `sent` for these bytes, or None if none does."""
    as_sent = int.from_bytes(sent, "little")
    swapped = int.from_bytes(sent, "big")
    right = icrc_prefix(framing) + masked(covered, VARIANT_FIELDS[framing])
    if swapped == crc32(right):
        return "wrong byte order: it must be sent least significant byte first"
    for mistake, value in _mistakes(framing, link_header, covered, right):
        if value == as_sent:
            return mistake
        if value == swapped:
            return f"{mistake}, and it is sent in the wrong byte order"
    if sent in (bytes(ICRC_SIZE), b"\xff" * ICRC_SIZE):
        return "it was never filled in"
    return None


def _mistakes(
    framing: Framing, link_header: bytes, covered: bytes, right: bytes
) -> Iterator[tuple[str, int]]:
    crc = crc32(right)
    yield "the result was not inverted", crc ^ _ALL_ONES
    yield "its bits are in reverse order", int(f"{crc:032b}"[::-1], 2)
    yield "the CRC register started at zero instead of all ones", crc32(right, _ALL_ONES)
    if pad := covered[BTH_OFFSETS[framing] + 1] >> 4 & 3:
        yield "the pad bytes were left out", crc32(right[:-pad])
    prefix = icrc_prefix(framing)
    if prefix:
        body = right.removeprefix(prefix)
        yield "the eight leading 0xFF bytes were left out", crc32(body)
        yield "the eight leading bytes were zeros, not 0xFF", crc32(bytes(len(prefix)) + body)
        yield "the Ethernet header was included", crc32(link_header + body)
        yield "the Ethernet header was included", crc32(prefix + link_header + body)
    else:
        yield "the whole LRH was masked, as if a GRH followed", crc32(MASKED_LRH + right[8:])
    for mistake, data in _masking_mistakes(framing, covered):
        yield mistake, crc32(prefix + data)


def _masking_mistakes(framing: Framing, covered: bytes) -> Iterator[tuple[str, bytes]]:
    variant = VARIANT_FIELDS[framing]
    for field in variant:
        others = [other for other in variant if other is not field]
        yield f"the {field.name} was not masked", masked(covered, others)
    yield "the variant fields were not masked", covered
    yield "the variant fields were masked with zeros, not ones", masked(covered, variant, 0)
    right = masked(covered, variant)
    for field in _COVERED_FIELDS.get(framing, ()):
        yield f"the {field.name} was masked, but must be covered", masked(right, [field])
        yield f"the {field.name} was still 0 when it was computed", masked(right, [field], 0)
