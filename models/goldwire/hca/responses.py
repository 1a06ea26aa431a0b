"""Responder transmit: the ACKs, NAKs, READ responses and atomic results that a QP owes."""

from __future__ import annotations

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


@dataclass(slots=True, eq=False)
class Response:
    """One ACK or NAK, or the whole answer to a READ or atomic."""

    #: Of the next packet to send.
    psn: int
    msn: int
    syndrome: int
    #: The first PSN of the READ or atomic that this answers. None for an ACK or NAK.
    request_psn: int | None = None
    source: Reth | None = None
    original: int | None = None
    bytes_sent: int = 0
    #: The request has never been answered in full, so it counts against max_dest_rd_atomic.
    is_first_answer: bool = False


class Responses:
    __slots__ = ("_core", "_qp", "first_answers", "owed")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        self.owed: deque[Response] = deque()
        self.first_answers = 0

    def add(self, response: Response) -> None:
        self.owed.append(response)
        self._core.agenda.senders[self] = None

    def add_first_answer(self, answer: Response) -> None:
        answer.is_first_answer = True
        self.first_answers += 1
        self.add(answer)

    def add_repeated_answer(self, answer: Response) -> None:
        """Answer a duplicate in PSN order, so that a retry need not wait behind useless data."""
        earlier = next((owed for owed in self.owed if owed.request_psn == answer.request_psn), None)
        if earlier is not None:
            if psn_distance(answer.psn, earlier.psn) > 0:
                return
            answer.is_first_answer = earlier.is_first_answer
            self.owed.remove(earlier)
        later = (i for i, owed in enumerate(self.owed) if psn_distance(owed.psn, answer.psn) >= 0)
        self.owed.insert(next(later, len(self.owed)), answer)
        self._core.agenda.senders[self] = None

    def can_coalesce(self) -> bool:
        owed = self.owed
        return len(owed) > 1 and owed[0].request_psn is None and owed[1].request_psn is None

    def coalesce(self) -> None:
        """Forget whichever of the two oldest acknowledgements says less."""
        older, newer = self.owed[0], self.owed[1]
        is_stale_ack = newer.syndrome == ACK_WITHOUT_CREDITS != older.syndrome
        del self.owed[1 if is_stale_ack and psn_distance(newer.psn, older.psn) < 0 else 0]

    def take_turn(self) -> bytes | None:
        while self.can_coalesce():
            self.coalesce()
        frame = self.respond()
        if self.owed:
            self._core.agenda.senders[self] = None
        return frame

    def respond(self) -> bytes | None:
        """Send one packet of the oldest response. One must be owed."""
        qp, port, response = self._qp, self._core.port, self.owed[0]
        packet = Packet(Opcode.ACKNOWLEDGE, qp.dest_qpn, response.psn, b"", False, False, qp.pkey)
        packet.aeth = Aeth(response.syndrome, response.msn)
        if response.source is not None:
            self._continue_read(response, response.source, packet)
        else:
            if response.original is not None:
                packet.opcode = Opcode.ATOMIC_ACKNOWLEDGE
                packet.atomic_ack = response.original
            self._discharge()
        return port.send(port.encoder(qp.av), packet)

    def _discharge(self) -> None:
        self.first_answers -= self.owed.popleft().is_first_answer

    def _continue_read(self, response: Response, source: Reth, packet: Packet) -> None:
        """Make `packet` the READ's next response, or a NAK if its memory is out of reach."""
        offset = response.bytes_sent
        size = min(self._qp.mtu, source.length - offset)
        try:
            packet.payload = self._read(source.rkey, source.address + offset, size) if size else b""
        except Rejected as rejection:
            packet.aeth = Aeth(rejection.fault.nak, response.msn)
            self._core.counters[rejection.fault.counter] += 1
            self.owed.clear()
            self.first_answers = 0
            self._qp.fail_responder(rejection.fault)
            return
        starts, ends = offset == 0, offset + size == source.length
        packet.opcode = _READ_OPCODES[starts, ends]
        if not (starts or ends):
            packet.aeth = None
        response.bytes_sent += size
        response.psn = psn_add(response.psn, 1)
        if ends:
            self._discharge()

    def _read(self, key: int, address: int, size: int) -> bytes:
        region = self._qp.reach(key, Access.REMOTE_READ, address, size)
        try:
            return self._core.dma.read_region(region, address, size)
        except DmaError:
            raise Rejected(faults.MEMORY_FAILED) from None
