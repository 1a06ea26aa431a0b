"""What the ingress, transit and egress roles do to a frame's bytes. Nothing here keeps state."""

from goldwire.telemetry.block import (
    BASE_SIZE,
    DEFAULT_MARKER,
    FLAGS_AT,
    HOP_LIMIT_EXCEEDED,
    LENGTH_AT,
    MAX_HOPS,
    MTU_EXCEEDED,
    REMAINING_AT,
    WORD,
    Block,
    MalformedTelemetry,
    block_size,
    is_escape,
    marker_bytes,
    new_block,
    unpack_block,
)
from goldwire.telemetry.carrier import Carrier, find_carrier, headers_after_edit, with_payload
from goldwire.telemetry.hop import HOP_SIZE, Hop, pack_hop

DEFAULT_MAX_HOPS = 8
#: Reaches the BTH of tagged RoCEv2 over IPv6 inside VXLAN.
DEFAULT_PAYLOAD_BYTES = 96
#: Bounds what hardware has to sum for a probe's checksum, and the size of a report.
_MAX_PAYLOAD_BYTES = 256
_FULL_BLOCK = BASE_SIZE + MAX_HOPS * HOP_SIZE


def make_probe(
    frame: bytes,
    *,
    marker: int = DEFAULT_MARKER,
    max_hops: int = DEFAULT_MAX_HOPS,
    payload_bytes: int = DEFAULT_PAYLOAD_BYTES,
) -> bytes | None:
    """Return a truncated clone with an empty block, or None if the frame can carry none."""
    block = new_block(marker, _checked_hops(max_hops), is_probe=True)
    check_payload_bytes(payload_bytes)
    carrier = find_carrier(frame)
    if carrier is None or not carrier.is_whole(frame):
        return None
    kept = frame[carrier.payload : min(carrier.ip.end, carrier.payload + payload_bytes)]
    return with_payload(frame, carrier, block + kept)


def insert_inline(
    frame: bytes,
    *,
    marker: int = DEFAULT_MARKER,
    max_hops: int = DEFAULT_MAX_HOPS,
    mtu: int | None = None,
) -> bytes | None:
    """Return the frame with an empty block in it, or None if it can carry none."""
    return insert_block(frame, new_block(marker, _checked_hops(max_hops)), mtu=mtu)


def insert_block(frame: bytes, block: bytes, *, mtu: int | None = None) -> bytes | None:
    """Return the frame with this block in it, or None if it cannot carry it and be restored."""
    carrier = find_carrier(frame)
    if carrier is None or not carrier.is_whole(frame) or not carrier.is_restorable(frame):
        return None
    return _insert(frame, carrier, block) if carrier.has_room(frame, len(block), mtu) else None


def escape(frame: bytes, *, marker: int = DEFAULT_MARKER) -> bytes:
    """Return a frame from outside the domain in a form that no node mistakes for telemetry.

    That is the frame itself, unless its payload starts with the marker.
    """
    carrier = _marked_carrier(frame, marker)
    if carrier is None:
        return frame
    _check_lengths(frame, carrier)
    if not carrier.has_room(frame, BASE_SIZE, None):
        raise MalformedTelemetry("the payload starts with the marker, and is too long to escape")
    return _insert(frame, carrier, new_block(marker, 0, is_escape=True))


def read_block(frame: bytes, *, marker: int = DEFAULT_MARKER) -> Block | None:
    """Return the frame's telemetry, or None if it is plain data."""
    found = find_block(frame, marker)
    if found is None:
        return None
    carrier, size = found
    return unpack_block(frame, carrier.payload, size)


def add_hop(
    frame: bytes, hop: Hop, *, marker: int = DEFAULT_MARKER, mtu: int | None = None
) -> bytes:
    """Return the frame with one more record, or with the flag that says why it has none."""
    carrier, size = require_block(frame, marker)
    start, record = carrier.payload, pack_hop(hop)
    if is_escape(frame, start):
        return frame
    old = frame[start : start + BASE_SIZE]
    new = bytearray(old)
    if not old[REMAINING_AT] or size == _FULL_BLOCK:
        new[FLAGS_AT] |= HOP_LIMIT_EXCEEDED
        record = b""
    elif not carrier.has_room(frame, HOP_SIZE, mtu):
        new[FLAGS_AT] |= MTU_EXCEEDED
        record = b""
    else:
        new[LENGTH_AT] += HOP_SIZE // WORD
        new[REMAINING_AT] -= 1
    added_sum = int.from_bytes(new) - int.from_bytes(old)
    headers = headers_after_edit(frame, carrier, len(record), added_sum)
    return headers + new + record + frame[start + BASE_SIZE :]


def restore(frame: bytes, *, marker: int = DEFAULT_MARKER) -> bytes:
    """Return the frame without its block: an inline packet as it was, or a probe's truncation."""
    carrier, size = require_block(frame, marker)
    return without_block(frame, carrier, size)


def without_block(frame: bytes, carrier: Carrier, size: int) -> bytes:
    start = carrier.payload
    # The records sum to zero, so only what precedes them counts.
    removed_sum = int.from_bytes(frame[start : start + BASE_SIZE])
    return headers_after_edit(frame, carrier, -size, -removed_sum) + frame[start + size :]


def find_block(frame: bytes, marker: int) -> tuple[Carrier, int] | None:
    """Return the packet around the frame's block, and the block's size."""
    carrier = _marked_carrier(frame, marker)
    if carrier is None:
        return None
    _check_lengths(frame, carrier)
    return carrier, block_size(frame, carrier.payload, carrier.ip.end)


def require_block(frame: bytes, marker: int) -> tuple[Carrier, int]:
    found = find_block(frame, marker)
    if found is None:
        raise ValueError(f"the frame has no telemetry block with the marker {marker:#018x}")
    return found


def check_payload_bytes(payload_bytes: int) -> None:
    if not 0 <= payload_bytes <= _MAX_PAYLOAD_BYTES:
        raise ValueError(
            f"payload_bytes is {payload_bytes}, but must be from 0 to {_MAX_PAYLOAD_BYTES}"
        )


def _checked_hops(max_hops: int) -> int:
    if not 1 <= max_hops <= MAX_HOPS:
        raise ValueError(f"max_hops is {max_hops}, but must be from 1 to {MAX_HOPS}")
    return max_hops


def _marked_carrier(frame: bytes, marker: int) -> Carrier | None:
    wanted, carrier = marker_bytes(marker), find_carrier(frame)
    if carrier is None or not frame.startswith(wanted, carrier.payload, carrier.ip.end):
        return None
    return carrier


def _check_lengths(frame: bytes, carrier: Carrier) -> None:
    if carrier.ip.end > len(frame):
        raise MalformedTelemetry("the frame ends before its IP length")
    if not carrier.lengths_agree(frame):
        raise MalformedTelemetry("the UDP length disagrees with the IP length")


def _insert(frame: bytes, carrier: Carrier, block: bytes) -> bytes:
    # Records count as zero, as in the removal, which this then undoes even if one is damaged.
    headers = headers_after_edit(frame, carrier, len(block), int.from_bytes(block[:BASE_SIZE]))
    return headers + block + frame[carrier.payload :]
