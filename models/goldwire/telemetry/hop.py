"""The record that each node adds."""

from dataclasses import dataclass
from struct import Struct

from goldwire.wire import internet_checksum

HOP_SIZE = 40
#: The value of `Hop.utilisation` on a link that never idles.
FULL_UTILISATION = 1 << 16

_FIELDS = Struct("!IHHIIQQI")
_DEPTH_BITS = 24


@dataclass(frozen=True, slots=True, kw_only=True)
class Hop:
    """What one node measured. None is a value that the node does not have."""

    node: int
    ingress_port: int
    egress_port: int
    queue: int
    latency_ns: int | None = None
    queue_bytes: int | None = None
    ingress_ns: int | None = None
    egress_ns: int | None = None
    utilisation: int | None = None


def check_width(name: str, value: int, bits: int) -> int:
    if not 0 <= value < 1 << bits:
        raise ValueError(f"{name} is {value}, but must be from 0 to {(1 << bits) - 1}")
    return value


def pack_hop(hop: Hop) -> bytes:
    """Return the record. Its last word makes it add nothing to an Internet checksum."""
    depth = _saturated("queue_bytes", hop.queue_bytes, _DEPTH_BITS)
    fields = _FIELDS.pack(
        check_width("node", hop.node, 32),
        check_width("ingress_port", hop.ingress_port, 16),
        check_width("egress_port", hop.egress_port, 16),
        _saturated("latency_ns", hop.latency_ns, 32),
        check_width("queue", hop.queue, 8) << _DEPTH_BITS | depth,
        _wrapped(hop.ingress_ns),
        _wrapped(hop.egress_ns),
        _saturated("utilisation", hop.utilisation, 32),
    )
    return fields + internet_checksum(fields).to_bytes(4)


def unpack_hop(data: bytes, offset: int) -> Hop:
    node, ingress, egress, latency, queue, came, left, use = _FIELDS.unpack_from(data, offset)
    return Hop(
        node=node,
        ingress_port=ingress,
        egress_port=egress,
        queue=queue >> _DEPTH_BITS,
        latency_ns=_available(latency, 32),
        queue_bytes=_available(queue & _all_ones(_DEPTH_BITS), _DEPTH_BITS),
        ingress_ns=_available(came, 64),
        egress_ns=_available(left, 64),
        utilisation=_available(use, 32),
    )


def _all_ones(bits: int) -> int:
    return (1 << bits) - 1


def _available(value: int, bits: int) -> int | None:
    return None if value == _all_ones(bits) else value


def _saturated(name: str, value: int | None, bits: int) -> int:
    if value is None:
        return _all_ones(bits)
    if value < 0:
        raise ValueError(f"{name} is {value}, but cannot be negative")
    return min(value, _all_ones(bits) - 1)


def _wrapped(time_ns: int | None) -> int:
    return _all_ones(64) if time_ns is None else time_ns & _all_ones(64)
