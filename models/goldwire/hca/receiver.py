"""A QP's use of receive WQEs, from its own ring or a shared one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from goldwire.hca import faults
from goldwire.hca.errors import DmaError, WorkError
from goldwire.hca.faults import NotReady, Rejected
from goldwire.hca.rings import INDEX_MASK, RECEIVE_WQE_SIZE, ReceiveQueue
from goldwire.hca.work import MAX_MESSAGE_SIZE, parse_entries
from goldwire.regs.hca import Completion, Counter, EventType, GatherEntry, QpState, WcStatus

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair


class Buffer(NamedTuple):
    entries: Sequence[GatherEntry]
    capacity: int
    pd: int


class Receiver:
    """Holds at most one WQE: that of the open message, or on UC that of an abandoned one."""

    __slots__ = ("_buffer", "_core", "_held", "_own", "_qp", "_srq")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        setup = qp.setup
        self._srq = setup.srq if setup.has_srq else None
        self._own = ReceiveQueue(setup.receive_base, setup.log_receive_size, qp.pd)
        #: The index of the WQE that is held, and its buffer once that has been read.
        self._held: int | None = None
        self._buffer: Buffer | None = None

    def post(self, index: int) -> bool:
        """Apply a doorbell, or return false if it is impossible."""
        return self._srq is None and self._own.post(index, held=self._held is not None)

    def require_wqe(self) -> None:
        if self._held is None:
            self._stocked_queue()

    def buffer(self) -> Buffer:
        """Return the buffer of the WQE that is held, or else of the next, without taking it."""
        if self._buffer is not None:
            return self._buffer
        queue = self._stocked_queue()
        try:
            raw = self._core.dma.read(queue.oldest_address, RECEIVE_WQE_SIZE)
        except DmaError:
            self.take()
            raise Rejected(faults.BAD_BUFFER) from None
        entries, length = parse_entries(raw, 0, self._core.config.max_sge)
        return Buffer(entries, min(length, MAX_MESSAGE_SIZE), queue.pd)

    def take(self, buffer: Buffer | None = None) -> int:
        """Hold the next WQE, unless one is held already, and return its index."""
        if self._held is None:
            queue = self._stocked_queue()
            self._held = queue.consumer & INDEX_MASK
            self._buffer = buffer
            queue.consumer += 1
            if self._srq is not None and queue.depth < queue.limit:
                queue.limit = 0
                self._core.events.add(EventType.SRQ_LIMIT_REACHED, self._srq)
        return self._held

    def fill(self, buffer: Buffer, offset: int, data: bytes) -> None:
        try:
            self._core.place(buffer.entries, buffer.pd, offset, data)
        except WorkError:
            raise Rejected(faults.BAD_BUFFER) from None

    def release(self) -> int:
        """Return the index of the WQE to complete, and hold it no longer."""
        index = self.take()
        self._held = self._buffer = None
        return index

    def fail(self, status: WcStatus) -> None:
        qp = self._qp
        self._core.counters[Counter.RESP_CQE_ERROR] += 1
        entry = Completion(status, wqe_index=self.release(), qpn=qp.qpn, is_receive=1)
        qp.complete(qp.receive_cq, entry)

    def can_flush(self) -> bool:
        return (self._held is not None or self._own.depth > 0) and self._qp.state is QpState.ERR

    def flush(self) -> None:
        self.fail(WcStatus.WR_FLUSH_ERR)
        self.report_if_last()

    def report_if_last(self) -> None:
        """In ERR, tell the host once that the QP will complete no more of its SRQ's WQEs."""
        if self._srq is not None and self._held is None:
            self._core.events.add(EventType.QP_LAST_WQE_REACHED, self._qp.qpn)

    def _stocked_queue(self) -> ReceiveQueue:
        queue = self._own if self._srq is None else self._core.srqs.get(self._srq)
        if queue is None or not queue.depth:
            raise NotReady
        return queue
