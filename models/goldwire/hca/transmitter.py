"""Requester transmit: turns the WQE at the cursor into packets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldwire.hca.errors import DmaError, WorkError
from goldwire.hca.work import SEND_WQE_SIZE, SendWork, clip, parse_send_wqe
from goldwire.regs.hca import (
    Access,
    AddressVector,
    AtomicSegment,
    BindSegment,
    Counter,
    QpState,
    SendHeader,
    WcStatus,
    WrOpcode,
)
from goldwire.wire import (
    PSN_MASK,
    PSN_WINDOW,
    AtomicEth,
    Deth,
    OpcodeInfo,
    Operation,
    Packet,
    Reth,
    packet_count,
)

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair

#: A PSN with all these bits set asks for an ACK, so that a long message sees progress.
_ACK_REQUEST_BITS = 0xF
#: In a work request's Q_Key: use the QP's own.
_CONTROLLED_QKEY = 1 << 31
_ADDRESS_MASK = (1 << 64) - 1
_ONLY = (True, True)


class Transmitter:
    __slots__ = ("_core", "_qp", "_queue", "_verbs")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        self._queue = qp.send_queue
        self._verbs = qp.core.verbs[qp.service]

    def wake(self) -> None:
        if self._queue.cursor < self._queue.producer:
            self._core.agenda.senders[self] = None

    def take_turn(self) -> bytes | None:
        limiter = self._qp.limiter
        if (limiter and limiter.is_in_debt) or self.obstacle():
            return None
        frame = self.transmit()
        self.wake()
        return frame

    def obstacle(self) -> str | None:
        """Return why nothing may be transmitted now, or None if something may."""
        qp, queue = self._qp, self._queue
        if queue.cursor == queue.producer:
            return "no WQE is waiting"
        is_started = queue.cursor < queue.started
        if qp.state is not QpState.RTS and not (qp.state is QpState.SQD and is_started):
            return f"the QP is in {qp.state.name}"
        if qp.completer.in_rnr_wait:
            return "the RNR wait has not ended"
        work = queue.works.get(queue.cursor) or self._fetch()
        if work.fault:
            return "the send queue has stopped at a faulty WQE" if is_started else None
        if queue.awaiting_data and not is_started:
            if work.header.fence:
                return "the WQE is fenced behind a READ or atomic"
            if work.verb.awaits_data and queue.awaiting_data >= qp.attributes.max_rd_atomic:
                return "max_rd_atomic READs and atomics are outstanding"
        psns = packet_count(work.length, qp.mtu) if work.verb.awaits_data else 1
        if queue.next_psn >= queue.end_psn > queue.unacked_psn + PSN_WINDOW - psns:
            return "the PSN window is full"
        return None

    def transmit(self) -> bytes | None:
        """Send a packet, run a local WQE or find a fault. There must be no obstacle."""
        qp, queue = self._qp, self._queue
        work = queue.works[queue.cursor]
        if queue.cursor == queue.started:
            queue.start(work, packet_count(work.length, qp.mtu) if work.verb.packets else 0)
        try:
            if work.fault:
                raise WorkError(work.fault)
            if work.verb.packets:
                return self._send_packet(work)
            self._run_locally(work)
        except WorkError as error:
            work.fault = error.status
            self._core.counters[Counter.DMA_ERROR] += error.status is WcStatus.FATAL_ERR
        self._core.agenda.retirers[qp] = None
        return None

    def _fetch(self) -> SendWork:
        queue = self._queue
        try:
            raw = self._core.dma.peek(queue.cursor_address, SEND_WQE_SIZE)
        except DmaError:
            work = SendWork(b"", SendHeader(), fault=WcStatus.FATAL_ERR)
        else:
            work = parse_send_wqe(raw, self._verbs, self._core.config)
        queue.works[queue.cursor] = work
        return work

    def _run_locally(self, work: SendWork) -> None:
        qp, protection = self._qp, self._core.protection
        if work.header.opcode == WrOpcode.BIND_MW:
            protection.bind(BindSegment.unpack(work.segment), qp.pd, qp.qpn)
        else:
            protection.invalidate(work.header.immediate, qp.pd)
        self._queue.advance(work, 0)
        self._queue.acknowledge(self._queue.unacked_psn)

    def _send_packet(self, work: SendWork) -> bytes | None:
        qp, queue, port = self._qp, self._queue, self._core.port
        encoder = port.encoder(qp.av if qp.is_connected else AddressVector.unpack(work.segment))
        if encoder is None:
            raise WorkError(WcStatus.LOC_QP_OP_ERR)
        if work.verb.awaits_data:
            packet = self._request_for_data(work)
            queue.advance(work, work.end_psn - queue.next_psn)
        else:
            packet = self._packet_with_data(work)
            queue.advance(work, 1)
        qp.completer.note_transmission()
        if qp.limiter:
            # Slow packets are too far apart for the ACK timer to wait for every sixteenth.
            packet.ack_request |= qp.is_reliable and qp.limiter.is_slow
            qp.limiter.charge(len(packet.payload))
        return port.send(encoder, packet)

    def _request_for_data(self, work: SendWork) -> Packet:
        """Return an atomic, or a READ for as much as is still missing."""
        qp = self._qp
        if not qp.attributes.max_rd_atomic:
            raise WorkError(WcStatus.LOC_QP_OP_ERR)
        self._core.protection.check_local(work.entries, qp.pd, Access.LOCAL_WRITE)
        offset = (self._queue.next_psn - work.first_psn) * qp.mtu
        return self._packet(work, work.verb.packets[_ONLY], offset, b"")

    def _packet_with_data(self, work: SendWork) -> Packet:
        qp = self._qp
        offset = (self._queue.next_psn - work.first_psn) * qp.mtu
        position = (offset == 0, work.length - offset <= qp.mtu)
        if position != _ONLY and not qp.is_connected:
            raise WorkError(WcStatus.LOC_LEN_ERR)
        payload = work.inline_data if work.header.is_inline else self._gather(work, offset)
        return self._packet(work, work.verb.packets[position], offset, payload)

    def _gather(self, work: SendWork, offset: int) -> bytes:
        qp, protection = self._qp, self._core.protection
        segments = protection.check_local(work.entries, qp.pd, 0)
        if work.length > qp.mtu:
            segments = protection.check_local(clip(work.entries, offset, qp.mtu), qp.pd, 0)
        try:
            return self._core.dma.gather(segments)
        except DmaError:
            raise WorkError(WcStatus.LOC_PROT_ERR) from None

    def _packet(self, work: SendWork, row: OpcodeInfo, offset: int, payload: bytes) -> Packet:
        qp, header = self._qp, work.header
        psn = self._queue.next_psn & PSN_MASK
        wants_ack = qp.is_reliable and (row.ends or psn & _ACK_REQUEST_BITS == _ACK_REQUEST_BITS)
        packet = Packet(row.opcode, qp.dest_qpn, psn, payload, wants_ack, False, qp.pkey)
        for extension in row.extensions:
            self._extend(packet, extension, work, offset)
        if header.solicited and row.ends:
            packet.solicited = row.operation is Operation.SEND or packet.immediate is not None
        return packet

    def _extend(self, packet: Packet, extension: str, work: SendWork, offset: int) -> None:
        header = work.header
        match extension:
            case "reth":
                address = header.remote_address + offset & _ADDRESS_MASK
                packet.reth = Reth(address, header.remote_key, work.length - offset)
            case "immediate":
                packet.immediate = header.immediate
            case "invalidate_key":
                packet.invalidate_key = header.immediate
            case "atomic_eth":
                swap_add, compare = AtomicSegment.unpack(work.segment)
                packet.atomic_eth = AtomicEth(
                    header.remote_address, header.remote_key, swap_add, compare
                )
            case "deth":
                is_controlled = header.remote_key & _CONTROLLED_QKEY
                qkey = self._qp.attributes.qkey if is_controlled else header.remote_key
                packet.deth = Deth(qkey, self._qp.qpn)
                packet.dest_qp = header.remote_qpn
