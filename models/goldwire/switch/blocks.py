"""Takes a telemetry block out of a frame for the pipeline, and puts it into what comes out.

Rules therefore see a probe or an inline packet as they see the original, tunnel included.
"""

from typing import NamedTuple

from goldwire.flow.parser import parse
from goldwire.flow.settings import Settings
from goldwire.telemetry import read_block, restore
from goldwire.telemetry.carrier import find_carrier, find_ip, headers_after_edit, with_payload
from goldwire.telemetry.codec import require_block


class Trace(NamedTuple):
    """The telemetry that a frame came in with."""

    frame: bytes
    #: What the pipeline sees.
    bare: bytes
    block: bytes
    is_probe: bool
    #: How much follows the block.
    payload_bytes: int


def take_out(frame: bytes, marker: int, settings: Settings) -> tuple[bytes, Trace | None]:
    """Return the frame for the pipeline, and its trace. A bad block raises MalformedTelemetry."""
    block = read_block(frame, marker=marker)
    if block is None:
        return frame, None
    bare = restore(frame, marker=marker)
    if block.is_escape:
        return bare, None
    if block.is_probe:
        bare = _with_whole_inner_packet(bare, settings)
    carrier, size = require_block(frame, marker)
    end = carrier.payload + size
    trace = Trace(frame, bare, frame[carrier.payload : end], block.is_probe, carrier.ip.end - end)
    return bare, trace


def put_back(trace: Trace, copy: bytes) -> bytes | None:
    """Return a copy that the pipeline made with the block in it, or None if it can carry none."""
    if copy == trace.bare:
        return trace.frame
    carrier = find_carrier(copy)
    if carrier is None or not carrier.is_whole(copy):
        return None
    if trace.is_probe:
        payload = copy[carrier.payload : carrier.ip.end][: trace.payload_bytes]
        return with_payload(copy, carrier, trace.block + payload)
    if not (carrier.is_restorable(copy) and carrier.has_room(copy, len(trace.block), None)):
        return None
    headers = headers_after_edit(copy, carrier, len(trace.block), int.from_bytes(trace.block))
    return headers + trace.block + copy[carrier.payload :]


def _with_whole_inner_packet(probe: bytes, settings: Settings) -> bytes:
    """Fill up a tunnel's truncated inner packet, which no pattern would match otherwise."""
    inner = parse(probe, settings).inner
    packet = find_ip(probe, inner.start) if inner else None
    carrier = find_carrier(probe)
    if not (packet and carrier and carrier.ip.end < packet.end <= settings.max_frame):
        return probe
    payload = probe[carrier.payload : carrier.ip.end]
    return with_payload(probe, carrier, payload.ljust(packet.end - carrier.payload, b"\0"))
