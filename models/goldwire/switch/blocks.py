"""Takes a telemetry block out of a frame for the pipeline, and puts it into what comes out.

Rules therefore see a probe or an inline packet as they see the original, tunnel included.
"""

from typing import NamedTuple

from goldwire.flow.parser import parse
from goldwire.flow.settings import Settings
from goldwire.telemetry.block import is_escape, is_probe
from goldwire.telemetry.carrier import Carrier, carrier_in, find_carrier, find_ip, with_payload
from goldwire.telemetry.codec import find_block, insert_block, without_block


class Trace(NamedTuple):
    """The telemetry that a frame came in with."""

    frame: bytes
    #: What the pipeline sees.
    bare: bytes
    block: bytes
    is_probe: bool
    #: Whether a copy that equals `bare` goes on as `frame`.
    returns_as_it_came: bool


def take_out(frame: bytes, marker: int, settings: Settings) -> tuple[bytes, Trace | None]:
    """Return the frame for the pipeline, and its trace. A bad block raises MalformedTelemetry."""
    found = find_block(frame, marker)
    if found is None:
        return frame, None
    carrier, size = found
    block = frame[carrier.payload : carrier.payload + size]
    bare = without_block(frame, carrier, size)
    if is_escape(block, 0):
        return bare, None
    has_probe = is_probe(block, 0)
    cut = _with_inner_lengths_cut(bare, settings) if has_probe else bare
    # A checksum of 0xFFFF does not survive the removal, whether or not a rule edits the frame.
    returns_as_it_came = cut is not bare or carrier.is_restorable(frame)
    return cut, Trace(frame, cut, block, has_probe, returns_as_it_came)


def put_back(trace: Trace, copy: bytes) -> bytes | None:
    """Return a copy that the pipeline made with the block in it, or None if it can carry none."""
    if trace.returns_as_it_came and copy == trace.bare:
        return trace.frame
    return insert_block(copy, trace.block)


def _with_inner_lengths_cut(probe: bytes, settings: Settings) -> bytes:
    """Make a tunnel's truncated inner packet whole by its lengths, or no pattern would match it."""
    outer, inner = find_carrier(probe), parse(probe, settings).inner
    packet = find_ip(probe, inner.start) if inner else None
    if not (outer and packet and packet.transport <= outer.ip.end < packet.end):
        return probe
    end = outer.ip.end
    if carrier := carrier_in(probe[:end], packet):
        cut = with_payload(probe, carrier, probe[carrier.payload : end])
    else:
        at = Carrier(packet, packet.transport).length_at
        length = int.from_bytes(probe[at : at + 2]) - (packet.end - end)
        cut = probe[:at] + length.to_bytes(2) + probe[at + 2 : end]
    return with_payload(probe, outer, cut[outer.payload :])
