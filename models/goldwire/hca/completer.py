"""Requester completion: responses, retries, the timer, and retiring WQEs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldwire.hca.agenda import Timer
from goldwire.hca.errors import WorkError
from goldwire.hca.rings import INDEX_MASK
from goldwire.hca.work import ATOMIC_SIZE, SendWork
from goldwire.regs.hca import Completion, Counter, QpState, WcStatus
from goldwire.wire import (
    ACK_WITHOUT_CREDITS,
    OPCODES,
    PSN_MASK,
    RNR_DELAY_NS,
    AckKind,
    Aeth,
    Nak,
    Opcode,
    Packet,
)

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair

_TIMEOUT_UNIT_NS = 4096
_RNR_RETRY_FOR_EVER = 7
_FLUSHING_STATES = (QpState.SQE, QpState.ERR)
_FATAL_NAKS: dict[int, WcStatus] = {
    Nak.INVALID_REQUEST: WcStatus.REM_INV_REQ_ERR,
    Nak.REMOTE_ACCESS: WcStatus.REM_ACCESS_ERR,
    Nak.REMOTE_OPERATIONAL: WcStatus.REM_OP_ERR,
}


class Completer:
    __slots__ = (
        "_core",
        "_error",
        "_has_rewound",
        "_qp",
        "_queue",
        "_retries",
        "_rnr_retries",
        "in_rnr_wait",
        "timer",
    )

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        self._queue = qp.send_queue
        self.timer = Timer(qp.core.agenda, self.time_out)
        self.in_rnr_wait = False
        self._retries = self._rnr_retries = 0
        #: Since the last progress. What was in flight then must not cause another retry.
        self._has_rewound = False
        #: The status for the oldest unfinished WQE, once the QP has failed because of it.
        self._error: WcStatus | None = None

    def reload_retries(self) -> None:
        self._retries = self._qp.attributes.retry_cnt
        self._rnr_retries = self._qp.attributes.rnr_retry

    def note_transmission(self) -> None:
        if not self._qp.is_reliable:
            self._queue.acknowledge(self._queue.next_psn)
            self._core.agenda.retirers[self._qp] = None
        elif self.timer.deadline_ns is None:
            self._restart_timer()

    def receive(self, packet: Packet) -> None:
        """Act on a response."""
        queue = self._queue
        psn = queue.unacked_psn + (packet.psn - queue.unacked_psn & PSN_MASK)
        if psn >= queue.end_psn:
            self._ignore()
        elif packet.opcode != Opcode.ACKNOWLEDGE:
            self._receive_data(psn, packet)
        elif packet.payload or packet.aeth is None:
            self._ignore()
        elif packet.aeth.syndrome > ACK_WITHOUT_CREDITS:
            self._receive_nak(psn, packet.aeth)
        elif not self._acknowledge(psn + 1):
            self._imply_nak()

    def time_out(self) -> None:
        self.timer.stop()
        if self.in_rnr_wait:
            self.in_rnr_wait = False
            self._qp.transmitter.wake()
        else:
            self._core.counters[Counter.LOCAL_ACK_TIMEOUT_ERR] += 1
            self._retry()

    def can_complete(self) -> bool:
        queue = self._queue
        if queue.retired < queue.finished:
            return True
        if queue.retired == queue.producer:
            return False
        is_faulty = queue.retired < queue.started and queue.works[queue.retired].fault is not None
        return is_faulty or self._qp.state in _FLUSHING_STATES

    def complete(self) -> None:
        """Retire the oldest WQE, which `can_complete` must allow."""
        qp, queue = self._qp, self._queue
        index = queue.retired & INDEX_MASK
        if queue.retired == queue.finished:
            status = self._retire_in_error()
            self._core.counters[Counter.REQ_CQE_ERROR] += 1
            qp.complete(qp.send_cq, Completion(status, wqe_index=index, qpn=qp.qpn))
            return
        work = queue.retire_finished()
        if work.header.signaled:
            length = work.length if work.verb.awaits_data else 0
            qp.complete(qp.send_cq, Completion(0, work.verb.completion, index, length, 0, qp.qpn))
        if qp.notify_drained:
            qp.report_if_drained()

    def inject_error(self, status: WcStatus) -> None:
        """Fail the oldest unfinished WQE for no reason, on behalf of a firmware test."""
        self._error = status
        self._qp.fail_send_queue()
        self._core.agenda.retirers[self._qp] = None

    def _retire_in_error(self) -> WcStatus:
        qp, queue = self._qp, self._queue
        if qp.state not in _FLUSHING_STATES:
            self._error = queue.works[queue.retired].fault
            qp.fail_send_queue()
        status, self._error = self._error or WcStatus.WR_FLUSH_ERR, None
        queue.retire_unfinished()
        return status

    def _receive_nak(self, psn: int, aeth: Aeth) -> None:
        if aeth.kind == AckKind.RNR_NAK:
            self._core.counters[Counter.RCVD_RNR_ERR] += 1
            self._acknowledge(psn)
            if not self.in_rnr_wait:
                self._wait_for_receiver(RNR_DELAY_NS[aeth.code])
        elif aeth.syndrome == Nak.SEQUENCE:
            self._core.counters[Counter.PACKET_SEQ_ERR] += 1
            self._acknowledge(psn)
            if not self.in_rnr_wait:
                self._retry()
        elif aeth.syndrome not in _FATAL_NAKS:
            self._ignore()
        elif self._acknowledge(psn):
            self._fail(_FATAL_NAKS[aeth.syndrome])
        else:
            self._imply_nak()

    def _receive_data(self, psn: int, packet: Packet) -> None:
        """Act on a READ or atomic response."""
        queue = self._queue
        is_negative = packet.aeth is not None and packet.aeth.syndrome > ACK_WITHOUT_CREDITS
        has_stray_payload = packet.atomic_ack is not None and packet.payload
        if is_negative or has_stray_payload or not queue.awaiting_data:
            self._ignore()
        elif not self._acknowledge(psn):
            self._imply_nak()
        else:
            try:
                self._store(queue.works[queue.finished], psn, packet)
            except WorkError as error:
                self._fail(error.status)
            else:
                queue.acknowledge_data()
                self._note_progress()

    def _store(self, work: SendWork, psn: int, packet: Packet) -> None:
        qp, row = self._qp, OPCODES[packet.opcode]
        offset = (psn - work.first_psn) * qp.mtu
        is_atomic = packet.atomic_ack is not None
        data = packet.payload
        if packet.atomic_ack is not None:
            data = packet.atomic_ack.to_bytes(ATOMIC_SIZE, "little")
        is_expected = (
            work.verb.awaits_data
            and work.verb.is_atomic == is_atomic
            and len(data) == min(qp.mtu, work.length - offset)
            and row.ends == (psn == work.end_psn - 1)
            and (row.starts or offset > 0)
        )
        if not is_expected:
            raise WorkError(WcStatus.BAD_RESP_ERR)
        self._core.place(work.entries, qp.pd, offset, data)

    def _acknowledge(self, end_psn: int) -> bool:
        """Acknowledge what precedes `end_psn`. Return false if a response is missing before it."""
        queue = self._queue
        oldest = queue.unacked_psn
        queue.acknowledge(end_psn)
        if queue.unacked_psn != oldest:
            self._note_progress()
        return queue.unacked_psn == end_psn

    def _note_progress(self) -> None:
        self.reload_retries()
        self._has_rewound = False
        if not self.in_rnr_wait:
            self._restart_timer()
        self._core.agenda.retirers[self._qp] = None
        self._qp.transmitter.wake()

    def _restart_timer(self) -> None:
        timeout = self._qp.attributes.timeout
        if timeout and self._queue.unacked_psn < self._queue.end_psn:
            self.timer.start(_TIMEOUT_UNIT_NS << timeout)
        else:
            self.timer.stop()

    def _ignore(self) -> None:
        self._core.counters[Counter.RX_DROP_UNEXPECTED_RESPONSE] += 1

    def _imply_nak(self) -> None:
        if self._has_rewound or self.in_rnr_wait:
            self._ignore()
        else:
            self._core.counters[Counter.IMPLIED_NAK_SEQ_ERR] += 1
            self._retry()

    def _retry(self) -> None:
        if not self._retries:
            self._core.counters[Counter.RETRY_EXCEEDED_ERR] += 1
            self._fail(WcStatus.RETRY_EXC_ERR)
            return
        self._retries -= 1
        self._rewind()
        self._qp.transmitter.wake()

    def _wait_for_receiver(self, delay_ns: int) -> None:
        if self._qp.attributes.rnr_retry != _RNR_RETRY_FOR_EVER:
            if not self._rnr_retries:
                self._core.counters[Counter.RETRY_RNR_EXCEEDED_ERR] += 1
                self._fail(WcStatus.RNR_RETRY_EXC_ERR)
                return
            self._rnr_retries -= 1
        self._rewind()
        self.in_rnr_wait = True
        self.timer.start(delay_ns)

    def _rewind(self) -> None:
        self._queue.rewind()
        self._has_rewound = True
        self.timer.stop()

    def _fail(self, status: WcStatus) -> None:
        self._error = status
        self._qp.enter_error()
