"""Responder receive on a reliable connection: sequence, duplicates, READs and atomics."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from goldwire.hca import faults
from goldwire.hca.errors import DmaError
from goldwire.hca.faults import Fault, NotReady, Rejected
from goldwire.hca.messages import Messages
from goldwire.hca.work import ATOMIC_SIZE, MAX_MESSAGE_SIZE
from goldwire.regs.hca import Access, Counter
from goldwire.wire import (
    ACK_WITHOUT_CREDITS,
    PSN_MASK,
    PSN_WINDOW,
    AckKind,
    AtomicEth,
    Decoded,
    Nak,
    OpcodeInfo,
    Operation,
    Packet,
    Reth,
    packet_count,
    psn_add,
)

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair

_ATOMIC_MASK = (1 << 8 * ATOMIC_SIZE) - 1


class _Served(NamedTuple):
    """A READ or atomic, as remembered for its duplicates."""

    serial: int
    first_psn: int
    psns: int
    #: What a READ asked for, or what an atomic found.
    content: Reth | int


class ReliableResponder:
    __slots__ = (
        "_core",
        "_expected_psn",
        "_has_naked",
        "_last_data_psn",
        "_messages",
        "_msn",
        "_qp",
        "_served",
    )

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        self._messages = Messages(qp)
        self._expected_psn = self._msn = 0
        #: The PSN of the latest SEND or WRITE packet, which is what a duplicate's ACK names.
        self._last_data_psn = 0
        self._has_naked = False
        #: Newest first.
        self._served: list[_Served] = []

    def start_at(self, psn: int) -> None:
        self._expected_psn = psn
        self._last_data_psn = psn_add(psn, -1)

    def receive(self, decoded: Decoded) -> None:
        packet, counters = decoded.packet, self._core.counters
        ahead = packet.psn - self._expected_psn & PSN_MASK
        if ahead == 0:
            self._has_naked = False
            try:
                self._execute(packet)
            except NotReady:
                counters[Counter.OUT_OF_BUFFER] += 1
                self._nak(AckKind.RNR_NAK | self._qp.attributes.min_rnr_timer)
            except Rejected as rejection:
                self._reject(rejection.fault)
        elif ahead < PSN_WINDOW:
            counters[Counter.OUT_OF_SEQUENCE] += 1
            if not self._has_naked:
                self._nak(Nak.SEQUENCE)
        else:
            counters[Counter.DUPLICATE_REQUEST] += 1
            self._answer_duplicate(packet)

    def _nak(self, syndrome: int) -> None:
        self._has_naked = True
        self._qp.responses.acknowledge(self._expected_psn, syndrome, self._msn)

    def _reject(self, fault: Fault) -> None:
        self._core.counters[fault.counter] += 1
        self._nak(fault.nak)
        self._qp.fail_responder(fault)

    def _execute(self, packet: Packet) -> None:
        row = self._core.request_opcodes.get(packet.opcode)
        if row is None or not self._messages.is_in_order(row):
            raise Rejected(faults.INVALID_REQUEST)
        if row.has_payload:
            self._messages.execute(packet, row)
            self._last_data_psn = packet.psn
            self._advance(1, row.ends)
            if packet.ack_request:
                self._qp.responses.acknowledge(packet.psn, ACK_WITHOUT_CREDITS, self._msn)
        elif packet.reth is not None:
            self._read(packet, packet.reth)
        elif packet.atomic_eth is not None:
            self._atomic(packet, row, packet.atomic_eth)

    def _advance(self, psns: int, messages: int) -> None:
        self._expected_psn = self._expected_psn + psns & PSN_MASK
        self._msn = self._msn + messages & PSN_MASK

    def _read(self, packet: Packet, source: Reth) -> None:
        self._admit(packet, Access.REMOTE_READ, source.length <= MAX_MESSAGE_SIZE)
        if source.length:
            self._qp.reach(source.rkey, Access.REMOTE_READ, source.address, source.length)
        self._core.counters[Counter.RX_READ_REQUESTS] += 1
        self._serve(packet.psn, packet_count(source.length, self._qp.mtu), source)

    def _atomic(self, packet: Packet, row: OpcodeInfo, request: AtomicEth) -> None:
        address, key, operand, compare = request
        self._admit(packet, Access.REMOTE_ATOMIC, address % ATOMIC_SIZE == 0)
        region = self._qp.reach(key, Access.REMOTE_ATOMIC, address, ATOMIC_SIZE)
        dma = self._core.dma
        try:
            original = int.from_bytes(dma.read_region(region, address, ATOMIC_SIZE), "little")
            is_add = row.operation is Operation.FETCH_ADD
            if is_add or original == compare:
                result = original + operand & _ATOMIC_MASK if is_add else operand
                dma.write_region(region, address, result.to_bytes(ATOMIC_SIZE, "little"))
        except DmaError:
            raise Rejected(faults.MEMORY_FAILED) from None
        self._core.counters[Counter.RX_ATOMIC_REQUESTS] += 1
        self._serve(packet.psn, 1, original)

    def _admit(self, packet: Packet, access: Access, is_well_formed: bool) -> None:
        attributes = self._qp.attributes
        has_room = self._qp.responses.depth < attributes.max_dest_rd_atomic
        if packet.payload or not (attributes.access & access and has_room and is_well_formed):
            raise Rejected(faults.INVALID_REQUEST)

    def _serve(self, psn: int, psns: int, content: Reth | int) -> None:
        serial = self._served[0].serial + 1 if self._served else 0
        self._served.insert(0, _Served(serial, psn, psns, content))
        del self._served[self._core.config.max_rd_atomic :]
        self._advance(psns, 1)
        self._qp.responses.answer_request(serial, psn, self._msn, content)

    def _answer_duplicate(self, packet: Packet) -> None:
        row = self._core.request_opcodes.get(packet.opcode)
        responses = self._qp.responses
        if row is None:
            return
        if row.has_payload:
            if packet.ack_request:
                responses.acknowledge(self._last_data_psn, ACK_WITHOUT_CREDITS, self._msn)
        elif (served := self._find_served(packet)) is not None:
            content = packet.reth or served.content
            responses.answer_duplicate(served.serial, packet.psn, self._msn, content)

    def _find_served(self, packet: Packet) -> _Served | None:
        is_read = packet.reth is not None
        if is_read and not self._qp.attributes.access & Access.REMOTE_READ:
            return None
        psns = packet_count(packet.reth.length, self._qp.mtu) if packet.reth else 1
        for served in self._served[: self._qp.attributes.max_dest_rd_atomic]:
            lies_within = (packet.psn - served.first_psn & PSN_MASK) + psns <= served.psns
            if lies_within and is_read == isinstance(served.content, Reth):
                return served
        return None
