"""Responder transmit: the ACKs, NAKs, READ responses and atomic results that a QP owes."""

from __future__ import annotations

from bisect import insort
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from goldwire.hca import faults
from goldwire.hca.errors import DmaError
from goldwire.hca.faults import Rejected
from goldwire.regs.hca import Access
from goldwire.wire import ACK_WITHOUT_CREDITS, Aeth, Opcode, Packet, Reth, psn_add, psn_distance

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair

#: By whether the packet starts and ends the reply.
_READ_OPCODES = {
    (True, False): Opcode.READ_RESPONSE_FIRST,
    (False, False): Opcode.READ_RESPONSE_MIDDLE,
    (False, True): Opcode.READ_RESPONSE_LAST,
    (True, True): Opcode.READ_RESPONSE_ONLY,
}


@dataclass(slots=True)
class Acknowledgement:
    """An ACK or NAK."""

    psn: int
    syndrome: int
    msn: int
    #: A READ or atomic was accepted next, and its answer will say as much.
    is_covered: bool = False


@dataclass(slots=True)
class Answer:
    """All the responses to a READ or atomic, or to a duplicate of one."""

    #: Counts the QP's READs and atomics. A duplicate has the number of its original.
    serial: int
    #: Of the next packet to send.
    psn: int
    msn: int
    #: What a READ has still to send, or what an atomic found.
    content: Reth | int
    is_for_duplicate: bool
    #: The request has never been answered in full, so it counts against max_dest_rd_atomic.
    holds_depth: bool
    has_started: bool = False


class Responses:
    __slots__ = ("_core", "_qp", "acknowledgements", "answers")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        self.acknowledgements: deque[Acknowledgement] = deque()
        #: By serial number, which is PSN order. A request has at most one.
        self.answers: list[Answer] = []

    @property
    def depth(self) -> int:
        return sum(answer.holds_depth for answer in self.answers)

    def wake(self) -> None:
        if self.acknowledgements or self.answers:
            self._core.agenda.senders[self] = None

    def acknowledge(self, psn: int, syndrome: int, msn: int) -> None:
        self.acknowledgements.append(Acknowledgement(psn, syndrome, msn))
        self._core.agenda.senders[self] = None

    def answer_request(self, serial: int, psn: int, msn: int, content: Reth | int) -> None:
        if self.acknowledgements:
            self.acknowledgements[-1].is_covered = True
        if self.answers and self.answers[0].serial <= serial - self._core.config.max_rd_atomic:
            del self.answers[0]
        self._add(Answer(serial, psn, msn, content, is_for_duplicate=False, holds_depth=True))

    def answer_duplicate(self, serial: int, psn: int, msn: int, content: Reth | int) -> None:
        """Restart the request's answer, so that a retry need not wait behind useless data."""
        earlier = next((answer for answer in self.answers if answer.serial == serial), None)
        if earlier is not None:
            if psn_distance(psn, earlier.psn) > 0:
                return
            self.answers.remove(earlier)
        holds_depth = earlier is not None and earlier.holds_depth
        self._add(Answer(serial, psn, msn, content, is_for_duplicate=True, holds_depth=holds_depth))

    def _add(self, answer: Answer) -> None:
        insort(self.answers, answer, key=lambda answer: answer.serial)
        self._core.agenda.senders[self] = None

    def can_coalesce(self) -> bool:
        owed = self.acknowledgements
        return len(owed) > 1 or (len(owed) == 1 and owed[0].is_covered)

    def coalesce(self) -> None:
        """Forget the oldest acknowledgement, or the next if that says less."""
        owed = self.acknowledgements
        if owed[0].is_covered or not _is_stale_ack_after_nak(owed[1], owed[0]):
            owed.popleft()
        else:
            owed[0].is_covered = owed[1].is_covered
            del owed[1]

    def would_overtake(self) -> bool:
        """Return whether the oldest acknowledgement has to wait for a request's first answer."""
        psn = self.acknowledgements[0].psn
        return any(
            not answer.is_for_duplicate and psn_distance(answer.psn, psn) < 0
            for answer in self.answers
        )

    def take_turn(self) -> bytes | None:
        owed, answers = self.acknowledgements, self.answers
        while self.can_coalesce():
            self.coalesce()
        if answers and (not owed or psn_distance(answers[0].psn, owed[0].psn) < 0):
            if self._qp.limiter and self._qp.limiter.is_in_debt:
                return None
            frame = self.answer()
        else:
            frame = self.respond()
        if owed or answers:
            self._core.agenda.senders[self] = None
        return frame

    def respond(self) -> bytes | None:
        """Send the oldest acknowledgement. One must be owed."""
        owed = self.acknowledgements.popleft()
        return self._send(Opcode.ACKNOWLEDGE, owed.psn, Aeth(owed.syndrome, owed.msn))

    def answer(self) -> bytes | None:
        """Send one packet of the oldest answer. One must be owed."""
        answer = self.answers[0]
        if isinstance(answer.content, int):
            del self.answers[0]
            aeth = Aeth(ACK_WITHOUT_CREDITS, answer.msn)
            return self._send(Opcode.ATOMIC_ACKNOWLEDGE, answer.psn, aeth, original=answer.content)
        try:
            return self._continue_read(answer, answer.content)
        except Rejected as rejection:
            self.answers.clear()
            self.acknowledgements.clear()
            self._core.counters[rejection.fault.counter] += 1
            self._qp.fail_responder(rejection.fault)
            return self._send(Opcode.ACKNOWLEDGE, answer.psn, Aeth(rejection.fault.nak, answer.msn))

    def _continue_read(self, answer: Answer, source: Reth) -> bytes | None:
        payload = self._read(source) if source.length else b""
        starts, ends = not answer.has_started, len(payload) == source.length
        aeth = Aeth(ACK_WITHOUT_CREDITS, answer.msn) if starts or ends else None
        frame = self._send(_READ_OPCODES[starts, ends], answer.psn, aeth, payload)
        if ends:
            del self.answers[0]
        else:
            answer.has_started = True
            answer.psn = psn_add(answer.psn, 1)
            size = len(payload)
            answer.content = Reth(source.address + size, source.rkey, source.length - size)
        return frame

    def _read(self, source: Reth) -> bytes:
        address, key, length = source
        region = self._qp.reach(key, Access.REMOTE_READ, address, length)
        try:
            return self._core.dma.read_region(region, address, min(length, self._qp.mtu))
        except DmaError:
            raise Rejected(faults.MEMORY_FAILED) from None

    def _send(
        self,
        opcode: int,
        psn: int,
        aeth: Aeth | None,
        payload: bytes = b"",
        original: int | None = None,
    ) -> bytes | None:
        qp, port = self._qp, self._core.port
        packet = Packet(opcode, qp.dest_qpn, psn, payload, False, False, qp.pkey)
        packet.aeth, packet.atomic_ack = aeth, original
        if qp.limiter and opcode != Opcode.ACKNOWLEDGE:
            qp.limiter.charge(len(payload))
        return port.send(port.encoder(qp.av), packet)


def _is_stale_ack_after_nak(newer: Acknowledgement, older: Acknowledgement) -> bool:
    is_ack_after_nak = newer.syndrome == ACK_WITHOUT_CREDITS != older.syndrome
    return is_ack_after_nak and psn_distance(newer.psn, older.psn) < 0
