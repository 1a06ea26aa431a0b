"""Names the fault of a received packet, from the counters that its step moved, and samples it."""

from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from goldwire.hca.qp import QueuePair
from goldwire.regs.hca import Access, Counter, QpState
from goldwire.wire import (
    OPCODES,
    SERVICE_MASK,
    AckKind,
    Nak,
    OpcodeInfo,
    Operation,
    Packet,
    Service,
    psn_add,
)
from goldwire_tb.coverage.collector import sample
from goldwire_tb.coverage.hca_plan import (
    RC_REQUEST_BY_FAULT,
    RESERVED,
    RESPONSE_BY_FAULT,
    UNRELIABLE_BY_FAULT,
    Fault,
)

#: The first of these that moved names the fault.
_FAULT_OF_COUNTER = {
    Counter.RX_DROP_ADDRESS: Fault.NOT_ADMITTED,
    Counter.RX_DROP_UNKNOWN_QP: Fault.NOT_ADMITTED,
    Counter.RX_DROP_QP_STATE: Fault.NOT_ADMITTED,
    Counter.RX_DROP_SOURCE: Fault.NOT_ADMITTED,
    Counter.BAD_PKEY_CNTR: Fault.NOT_ADMITTED,
    Counter.QKEY_VIOL_CNTR: Fault.BAD_QKEY,
    Counter.OUT_OF_SEQUENCE: Fault.AHEAD,
    Counter.DUPLICATE_REQUEST: Fault.DUPLICATE,
    Counter.OUT_OF_BUFFER: Fault.NO_RECEIVE,
    Counter.RESP_INVALID_REQUEST_ERRORS: Fault.REJECTED,
    Counter.RX_DROP_UNRELIABLE: Fault.REJECTED,
    Counter.RESP_REMOTE_ACCESS_ERRORS: Fault.BAD_RKEY,
    Counter.RESP_OPERATION_ERRORS: Fault.BAD_LKEY,
    Counter.RX_DROP_UNEXPECTED_RESPONSE: Fault.UNEXPECTED,
    Counter.RETRY_EXCEEDED_ERR: Fault.RETRIES_SPENT,
    Counter.RETRY_RNR_EXCEEDED_ERR: Fault.RETRIES_SPENT,
    Counter.IMPLIED_NAK_SEQ_ERR: Fault.IMPLIED_NAK,
}
_RIGHT_NEEDED = {
    Operation.WRITE: Access.REMOTE_WRITE,
    Operation.READ: Access.REMOTE_READ,
    Operation.COMPARE_SWAP: Access.REMOTE_ATOMIC,
    Operation.FETCH_ADD: Access.REMOTE_ATOMIC,
}
_NAKS: Mapping[int, str] = {
    nak: f"NAK_{nak.name}"
    for nak in (Nak.SEQUENCE, Nak.INVALID_REQUEST, Nak.REMOTE_ACCESS, Nak.REMOTE_OPERATIONAL)
}


class Arrival(NamedTuple):
    packet: Packet
    qp: QueuePair | None
    #: The READs and atomics that the QP had yet to answer when the packet came.
    depth: int


class _OpenMessage(NamedTuple):
    operation: Operation
    next_psn: int


class PacketSampler:
    """Several faults share a counter, so it follows each QP's open message to tell them apart."""

    def __init__(self) -> None:
        self._open: WeakKeyDictionary[QueuePair, _OpenMessage] = WeakKeyDictionary()

    def sample(self, arrival: Arrival, counted: set[Counter]) -> Fault:
        packet, qp, _ = arrival
        faults = (fault for counter, fault in _FAULT_OF_COUNTER.items() if counter in counted)
        fault, row = next(faults, Fault.NONE), OPCODES.get(packet.opcode)
        is_reliable = packet.opcode & SERVICE_MASK == Service.RC
        if row is None:
            if is_reliable:
                fault = Fault.NOT_ALLOWED if fault is Fault.REJECTED else fault
                sample(RC_REQUEST_BY_FAULT, RESERVED, fault)
            elif qp and fault is Fault.REJECTED:
                self._open.pop(qp, None)
        elif row.is_response:
            _sample_response(arrival, row, fault)
        else:
            if qp and fault is Fault.REJECTED:
                fault = self._why_rejected(arrival, qp, row, counted)
            sample(RC_REQUEST_BY_FAULT if is_reliable else UNRELIABLE_BY_FAULT, row.name, fault)
            if qp:
                self._follow_message(qp, packet, row, fault)
        return fault

    def _why_rejected(
        self, arrival: Arrival, qp: QueuePair, row: OpcodeInfo, counted: set[Counter]
    ) -> Fault:
        message = self._open.get(qp)
        continues = message == (row.operation, arrival.packet.psn)
        is_in_order = (message is None or not qp.is_reliable) if row.starts else continues
        if not is_in_order:
            return Fault.OUT_OF_ORDER
        has_failed_receive = Counter.RESP_CQE_ERROR in counted
        if not qp.is_reliable:
            return Fault.BAD_LKEY if has_failed_receive else Fault.REJECTED
        if _RIGHT_NEEDED.get(row.operation, 0) & ~qp.attributes.access:
            return Fault.NOT_ALLOWED
        if not row.has_payload and arrival.depth >= qp.attributes.max_dest_rd_atomic:
            return Fault.TOO_MANY_READS
        return Fault.OVERFLOW if has_failed_receive else Fault.BAD_LENGTH

    def _follow_message(self, qp: QueuePair, packet: Packet, row: OpcodeInfo, fault: Fault) -> None:
        is_abandoned = not qp.is_reliable and fault is not Fault.NOT_ADMITTED
        if fault is Fault.NONE and not row.ends:
            self._open[qp] = _OpenMessage(row.operation, psn_add(packet.psn, 1))
        elif fault is Fault.NONE or is_abandoned:
            self._open.pop(qp, None)


def _sample_response(arrival: Arrival, row: OpcodeInfo, fault: Fault) -> None:
    packet, qp, _ = arrival
    name = row.name
    if row.operation is not Operation.ACKNOWLEDGE:
        if fault is Fault.NONE and qp and qp.state is QpState.ERR:
            fault = Fault.WRONG_DATA
    elif packet.aeth and packet.aeth.kind in (AckKind.ACK, AckKind.RNR_NAK):
        name = AckKind(packet.aeth.kind).name
    elif packet.aeth:
        name = _NAKS.get(packet.aeth.syndrome, RESERVED)
    sample(RESPONSE_BY_FAULT, name, fault)
