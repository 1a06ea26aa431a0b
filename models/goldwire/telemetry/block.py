"""The telemetry block: the domain's marker, INT-MD's shim and header, and the hop records."""

from dataclasses import dataclass
from struct import Struct

from goldwire.errors import GoldwireError
from goldwire.telemetry.hop import HOP_SIZE, Hop, check_width, unpack_hop

#: Its first byte is no standard RoCE opcode, and starts no valid VXLAN or Geneve header.
DEFAULT_MARKER = 0xE747_5749_5054_0001
MARKER_SIZE = 8
#: A block without records.
BASE_SIZE = 24
#: As many records as the shim's length can count.
MAX_HOPS = 25

#: Offsets in the block.
LENGTH_AT, FLAGS_AT, REMAINING_AT = 9, 12, 15
#: Bits of the byte at `FLAGS_AT`.
_DISCARD, HOP_LIMIT_EXCEEDED, MTU_EXCEEDED = 0x08, 0x04, 0x02
WORD = 4

_BASE = Struct("!QBB2xBxBBH2xHH")
_SHIM_TYPE = 0x10
_SHIM_TYPE_MASK = 0xFC
_VERSION = 2
_HEADER_WORDS = 3
_HOP_WORDS = HOP_SIZE // WORD
_HOP_WORDS_MASK = 0x1F
#: Node, ports, latency, queue, both times, utilisation and the checksum complement.
_INSTRUCTIONS = 0xFD01
_ESCAPE = 0x8000


class MalformedTelemetry(GoldwireError):
    """A frame that has the domain's marker or a report's signature, and breaks the format."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Block:
    """The telemetry in one frame."""

    marker: int
    #: A clone that the egress node discards, and not a user's packet.
    is_probe: bool
    #: It only hides a payload that starts like a block, and draws neither records nor a report.
    is_escape: bool
    #: In the order of the path, which is the reverse of the wire's.
    hops: tuple[Hop, ...]
    remaining_hops: int
    hop_limit_exceeded: bool
    mtu_exceeded: bool


def marker_bytes(marker: int) -> bytes:
    return check_width("marker", marker, 8 * MARKER_SIZE).to_bytes(MARKER_SIZE)


def new_block(marker: int, hops: int, *, is_probe: bool = False, is_escape: bool = False) -> bytes:
    """Return a block that has no records yet, and allows `hops` of them."""
    return _BASE.pack(
        check_width("marker", marker, 8 * MARKER_SIZE),
        _SHIM_TYPE,
        _HEADER_WORDS,
        _VERSION << 4 | (_DISCARD if is_probe else 0),
        _HOP_WORDS,
        hops,
        _INSTRUCTIONS,
        0,
        _ESCAPE if is_escape else 0,
    )


def has_block_layout(data: bytes, start: int = 0) -> bool:
    """Say whether the shim's type, the version and the instructions are ours, under any marker."""
    if len(data) < start + BASE_SIZE or data[start + MARKER_SIZE] & _SHIM_TYPE_MASK != _SHIM_TYPE:
        return False
    _, _, _, flags, _, _, instructions, _, _ = _BASE.unpack_from(data, start)
    return bool(flags >> 4 == _VERSION and instructions == _INSTRUCTIONS)


def block_size(data: bytes, start: int, end: int) -> int:
    """Check the block at `start` in a packet that ends at `end`, and return its size.

    The records need not have been captured.
    """
    if start + BASE_SIZE > min(end, len(data)):
        raise MalformedTelemetry("the packet ends inside the telemetry header")
    _, shim, words, flags, hop_words, _, instructions, extra, _ = _BASE.unpack_from(data, start)
    if shim & _SHIM_TYPE_MASK != _SHIM_TYPE:
        raise MalformedTelemetry(f"the INT shim starts with {shim:#04x}, not {_SHIM_TYPE:#04x}")
    if flags >> 4 != _VERSION:
        raise MalformedTelemetry(f"the INT header has version {flags >> 4}, not {_VERSION}")
    if instructions != _INSTRUCTIONS or extra:
        raise MalformedTelemetry(
            f"the instruction bitmaps are {instructions:#06x} and {extra:#06x}, "
            f"not {_INSTRUCTIONS:#06x} and 0"
        )
    if hop_words & _HOP_WORDS_MASK != _HOP_WORDS:
        raise MalformedTelemetry(
            f"the hop length is {hop_words & _HOP_WORDS_MASK} words, "
            f"but the instruction bitmap makes {_HOP_WORDS}"
        )
    if words % _HOP_WORDS != _HEADER_WORDS:
        raise MalformedTelemetry(f"the shim's length, {words} words, holds no whole records")
    size: int = BASE_SIZE + WORD * (words - _HEADER_WORDS)
    if start + size > end:
        raise MalformedTelemetry(f"the shim's length, {words} words, runs past the packet's end")
    return size


def is_probe(data: bytes, start: int) -> bool:
    return bool(data[start + FLAGS_AT] & _DISCARD)


def is_escape(data: bytes, start: int) -> bool:
    return bool(_BASE.unpack_from(data, start)[-1] & _ESCAPE)


def unpack_block(data: bytes, start: int, size: int) -> Block:
    """Read a block that `block_size` has checked."""
    if start + size > len(data):
        raise MalformedTelemetry("the frame ends inside the hop records")
    flags = data[start + FLAGS_AT]
    oldest_first = reversed(range(start + BASE_SIZE, start + size, HOP_SIZE))
    return Block(
        marker=int.from_bytes(data[start : start + MARKER_SIZE]),
        is_probe=is_probe(data, start),
        is_escape=is_escape(data, start),
        hops=tuple(unpack_hop(data, offset) for offset in oldest_first),
        remaining_hops=data[start + REMAINING_AT],
        hop_limit_exceeded=bool(flags & HOP_LIMIT_EXCEEDED),
        mtu_exceeded=bool(flags & MTU_EXCEEDED),
    )
