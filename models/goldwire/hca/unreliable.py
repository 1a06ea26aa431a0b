"""The responders of UC and UD, which drop what a reliable one would NAK."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldwire.hca import faults
from goldwire.hca.faults import Fault, NotReady, Rejected
from goldwire.hca.messages import Messages
from goldwire.regs.hca import Completion, Counter, WcOpcode
from goldwire.wire import GRH_SIZE, MULTICAST_QPN, Decoded, Deth, Packet, psn_add

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair

#: The faults that are this host's own. A peer's cannot stop an unreliable QP.
_LOCAL_FAULTS = (faults.BAD_BUFFER, faults.MEMORY_FAILED)


def _drop(qp: QueuePair, fault: Fault) -> None:
    qp.core.counters[Counter.RX_DROP_UNRELIABLE] += 1
    if any(fault is local for local in _LOCAL_FAULTS):
        qp.fail_responder(fault)


class UnreliableResponder:
    __slots__ = ("_expected_psn", "_messages", "_qp")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._messages = Messages(qp)
        self._expected_psn = 0

    def start_at(self, psn: int) -> None:
        self._expected_psn = psn

    def receive(self, decoded: Decoded) -> None:
        try:
            self._execute(decoded.packet)
        except NotReady:
            self._qp.core.counters[Counter.OUT_OF_BUFFER] += 1
        except Rejected as rejection:
            _drop(self._qp, rejection.fault)
        else:
            return
        self._messages.open_operation = None

    def _execute(self, packet: Packet) -> None:
        row = self._qp.core.request_opcodes.get(packet.opcode)
        if row is None:
            raise Rejected(faults.INVALID_REQUEST)
        if not row.starts and (
            packet.psn != self._expected_psn or not self._messages.is_in_order(row)
        ):
            raise Rejected(faults.INVALID_REQUEST)
        self._messages.execute(packet, row)
        self._expected_psn = psn_add(packet.psn, 1)


class DatagramResponder:
    __slots__ = ("_qp",)

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp

    def start_at(self, psn: int) -> None:
        """Datagrams have no sequence."""

    def receive(self, decoded: Decoded) -> None:
        qp, packet = self._qp, decoded.packet
        try:
            if packet.deth is not None and packet.deth.qkey != qp.attributes.qkey:
                qp.core.counters[Counter.QKEY_VIOL_CNTR] += 1
            elif packet.deth is None or packet.opcode not in qp.core.request_opcodes:
                raise Rejected(faults.INVALID_REQUEST)
            else:
                self._store(decoded)
                self._complete(decoded, packet.deth)
        except NotReady:
            qp.core.counters[Counter.OUT_OF_BUFFER] += 1
        except Rejected as rejection:
            _drop(qp, rejection.fault)

    def _store(self, decoded: Decoded) -> None:
        receiver, payload = self._qp.receiver, decoded.packet.payload
        buffer = receiver.buffer()
        if GRH_SIZE + len(payload) > buffer.capacity:
            raise Rejected(faults.BUFFER_OVERFLOW)
        if decoded.network_header:
            receiver.fill(buffer, 0, decoded.network_header.rjust(GRH_SIZE, b"\0") + payload)
        else:
            receiver.fill(buffer, GRH_SIZE, payload)

    def _complete(self, decoded: Decoded, deth: Deth) -> None:
        route, packet, _ = decoded
        qp, port = self._qp, self._qp.core.port
        source_mac, service_level = port.origin(route)
        is_multicast = packet.dest_qp == MULTICAST_QPN
        gid_index = port.multicast_index(route) if is_multicast else port.unicast_index(route)
        entry = Completion(
            opcode=WcOpcode.RECV,
            wqe_index=qp.receiver.release(),
            byte_length=GRH_SIZE + len(packet.payload),
            immediate=packet.immediate or 0,
            qpn=qp.qpn,
            is_receive=1,
            has_immediate=packet.immediate is not None,
            has_grh=bool(decoded.network_header),
            source_qpn=deth.src_qp,
            gid_index=gid_index or 0,
            source_mac=source_mac,
            pkey_index=qp.matching_pkey_index(packet.pkey) or 0,
            sl=service_level,
        )
        qp.complete(qp.receive_cq, entry, solicited=packet.solicited)
