"""Compares a resent request with its original."""

from goldwire.check.packet import Packet
from goldwire.wire import Operation
from goldwire.wire.opcodes import EXTENSION_SIZES

_PARTITION_MASK = 0x7FFF
#: The same in a RETH and in an AtomicETH.
_ADDRESS, _RKEY = slice(0, 8), slice(8, 12)
#: A FetchAdd ignores its Compare field, which Linux's Soft-RoCE leaves uninitialised.
_COMPARE_OFFSET = 20
_HEADER_NAMES = {
    "reth": "another RETH",
    "atomic_eth": "other atomic operands or another target",
    "immediate": "other immediate data",
    "invalidate_key": "another key to invalidate",
}


def same_partition(one: Packet, other: Packet) -> bool:
    """If not, the responder dropped one of the two, and their PSNs have nothing in common."""
    return not (one.pkey ^ other.pkey) & _PARTITION_MASK


def difference(original: Packet, resent: Packet) -> str | None:
    """Return what a resent SEND, WRITE or atomic changes, as far as both were captured."""
    if resent.info is not original.info:
        return f"another opcode than {original.info.name}"
    if original.info.operation is Operation.READ:
        return None  # it may ask for less, which `Read` judges
    offset, captured = 0, min(len(original.headers), len(resent.headers))
    if original.info.operation is Operation.FETCH_ADD:
        captured = min(captured, _COMPARE_OFFSET)
    for name in original.info.extensions:
        end = min(offset + EXTENSION_SIZES[name], captured)
        before, after = original.headers[offset:end], resent.headers[offset:end]
        if before != after:
            return f"{_HEADER_NAMES[name]} ({after.hex()} instead of {before.hex()})"
        offset = end
    if resent.size != original.size:
        return f"{resent.size} bytes of payload instead of {original.size}"
    return "another payload" if _payloads_differ(original, resent) else None


def are_unrelated(original: Packet, packet: Packet) -> bool:
    """Say whether two packets differ in more ways than one fault in a resend would make them."""
    if packet.info is not original.info:
        return True
    before, after = original.reth, packet.reth
    if packet.info.operation is Operation.READ and before and after:
        is_inside = 0 <= after.address - before.address <= before.length
        return before.rkey != after.rkey and not is_inside
    differences = [original.headers[part] != packet.headers[part] for part in (_ADDRESS, _RKEY)]
    return sum(differences) + _payloads_differ(original, packet) > 1


def _payloads_differ(one: Packet, other: Packet) -> bool:
    return one.size != other.size or (
        one.captured == other.captured and one.payload_digest != other.payload_digest
    )
