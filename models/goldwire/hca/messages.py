"""Executes the packets of SEND and WRITE messages, for RC and UC alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldwire.hca import faults
from goldwire.hca.errors import DmaError
from goldwire.hca.faults import Rejected
from goldwire.hca.work import MAX_MESSAGE_SIZE
from goldwire.regs.hca import Access, Completion, Counter, WcOpcode
from goldwire.wire import OpcodeInfo, Operation, Packet, Reth

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair


class Messages:
    __slots__ = ("_core", "_offset", "_qp", "_target", "open_operation")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        #: What the message does that has started and not ended.
        self.open_operation: Operation | None = None
        self._offset = 0
        self._target = Reth(0, 0, 0)

    def is_in_order(self, row: OpcodeInfo) -> bool:
        return self.open_operation is (None if row.starts else row.operation)

    def execute(self, packet: Packet, row: OpcodeInfo) -> None:
        """Execute a packet that is in order, or raise `Rejected` or `NotReady`."""
        offset = 0 if row.starts else self._offset
        if row.operation is Operation.WRITE:
            self._write(packet, row, offset)
        else:
            self._send(packet, row, offset)
        self._offset = offset + len(packet.payload)
        self.open_operation = None if row.ends else row.operation

    def _write(self, packet: Packet, row: OpcodeInfo, offset: int) -> None:
        qp, size = self._qp, len(packet.payload)
        if not qp.attributes.access & Access.REMOTE_WRITE:
            raise Rejected(faults.INVALID_REQUEST)
        if packet.immediate is not None:
            qp.receiver.require_wqe()
        address, key, length = target = packet.reth or self._target
        left = length - offset
        agrees = size == left if row.ends else size < left
        if not agrees or length > MAX_MESSAGE_SIZE or not _suits_mtu(size, row, qp.mtu):
            raise Rejected(faults.INVALID_REQUEST)
        if length:
            checked = length if row.starts else size
            region = qp.reach(key, Access.REMOTE_WRITE, address + offset, checked)
            try:
                self._core.dma.write_region(region, address + offset, packet.payload)
            except DmaError:
                raise Rejected(faults.MEMORY_FAILED) from None
        self._target = target
        if row.ends:
            self._core.counters[Counter.RX_WRITE_REQUESTS] += 1
            if packet.immediate is not None:
                self._complete(packet, WcOpcode.RECV_RDMA_WITH_IMM, length)

    def _send(self, packet: Packet, row: OpcodeInfo, offset: int) -> None:
        qp, receiver, protection = self._qp, self._qp.receiver, self._core.protection
        receiver.require_wqe()
        if not _suits_mtu(len(packet.payload), row, qp.mtu):
            raise Rejected(faults.INVALID_REQUEST)
        key = packet.invalidate_key
        if key is not None:
            binding = protection.binding(key, qp.pd)
            if binding is None or binding.qpn != qp.qpn:
                raise Rejected(faults.BAD_INVALIDATE_KEY)
        buffer = receiver.buffer()
        receiver.take(buffer)
        length = offset + len(packet.payload)
        if length > buffer.capacity:
            raise Rejected(faults.BUFFER_OVERFLOW)
        receiver.fill(buffer, offset, packet.payload)
        if key is not None:
            protection.invalidate(key, qp.pd)
        if row.ends:
            self._complete(packet, WcOpcode.RECV, length)

    def _complete(self, packet: Packet, opcode: WcOpcode, length: int) -> None:
        qp = self._qp
        entry = Completion(
            opcode=opcode,
            wqe_index=qp.receiver.release(),
            byte_length=length,
            immediate=packet.immediate or packet.invalidate_key or 0,
            qpn=qp.qpn,
            is_receive=1,
            has_immediate=packet.immediate is not None,
            has_invalidate=packet.invalidate_key is not None,
        )
        qp.complete(qp.receive_cq, entry, solicited=packet.solicited)


def _suits_mtu(size: int, row: OpcodeInfo, mtu: int) -> bool:
    if not row.ends:
        return size == mtu
    return size <= mtu and (size > 0 or row.starts)
