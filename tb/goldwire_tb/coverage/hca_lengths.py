"""Samples the length of a message against the alignment of its first byte."""

from goldwire.hca.dma import PAGE_SIZE
from goldwire.hca.qp import QueuePair
from goldwire.wire import OPCODES, Operation, Packet
from goldwire_tb.coverage.collector import sample
from goldwire_tb.coverage.hca_plan import (
    ACROSS_PAGES,
    IN_A_WORD,
    LENGTH_BY_ALIGNMENT,
    NO_ADDRESS,
    ON_A_BEAT,
    Length,
    Path,
)

_PAD_BYTES = 4
_WIDEST_BEAT = 64


def sample_remote_access(packet: Packet, mtu: int) -> None:
    """For a request that the responder executed."""
    if packet.reth:
        is_read = OPCODES[packet.opcode].operation is Operation.READ
        path = Path.READ_SOURCE if is_read else Path.WRITE_TARGET
        address, _, length = packet.reth
        _sample(path, _length_bin(length, mtu), address, length)


def sample_finished_send(qp: QueuePair) -> None:
    """For a QP that is about to retire its oldest send WQE."""
    queue = qp.send_queue
    if queue.retired == queue.finished:
        return
    work = queue.works[queue.retired]
    if work.verb.packets and not (work.verb.is_atomic or work.header.is_inline):
        path = Path.READ_TARGET if work.verb.awaits_data else Path.SEND_SOURCE
        address, size, _ = work.entries[0] if work.entries else (0, 0, 0)
        _sample(path, _length_bin(work.length, qp.mtu), address, size)


def _sample(path: Path, length: Length, address: int, size: int) -> None:
    """`size` bytes of the message lie together at `address`."""
    sample(LENGTH_BY_ALIGNMENT, path, length, _alignment_bin(address) if size else NO_ADDRESS)
    if address % PAGE_SIZE + size > PAGE_SIZE:
        sample(LENGTH_BY_ALIGNMENT, path, length, ACROSS_PAGES)


def _alignment_bin(address: int) -> str:
    return IN_A_WORD[address % len(IN_A_WORD)] if address % _WIDEST_BEAT else ON_A_BEAT


def _length_bin(length: int, mtu: int) -> Length:
    limits = {
        Length.ZERO: 1,
        Length.UNDER_A_WORD: _PAD_BYTES,
        Length.UNDER_A_BEAT: _WIDEST_BEAT,
        Length.UNDER_THE_MTU: mtu,
        Length.MTU: mtu + 1,
    }
    for name, limit in limits.items():
        if length < limit:
            return name
    if length % mtu == 0:
        return Length.WHOLE_PACKETS
    return Length.SHORT_TAIL if length % mtu < _PAD_BYTES else Length.LONG_TAIL
