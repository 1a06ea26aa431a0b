"""The QP table and the multicast groups: finds the QPs that a packet is for, and admits it."""

from goldwire.hca.core import Core
from goldwire.hca.notifier import is_marked
from goldwire.hca.qp import GSI_QPN, RECEIVING_STATES, QueuePair
from goldwire.regs.hca import Counter, EventType
from goldwire.wire import (
    CNP_OPCODE,
    MULTICAST_QPN,
    OPCODES,
    SERVICE_MASK,
    Decoded,
    address_to_gid,
)

#: The opcodes of the packets that concern a requester.
RESPONSE_OPCODES = frozenset({CNP_OPCODE} | {op for op, row in OPCODES.items() if row.is_response})


class Directory:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._slots = core.config.qps
        self.qps: dict[int, QueuePair] = {}
        self._by_number: dict[int, QueuePair] = {}
        #: The QPNs attached to each multicast GID, oldest first.
        self.groups: dict[bytes, list[int]] = {}

    def slot(self, qpn: int) -> int:
        return self._slots if qpn == GSI_QPN else qpn % self._slots

    def find(self, qpn: int) -> QueuePair | None:
        return self._by_number.get(qpn)

    def install(self, qp: QueuePair) -> None:
        self.qps[self.slot(qp.qpn)] = self._by_number[qp.qpn] = qp

    def detach(self, qpn: int, gid: bytes) -> None:
        self.groups[gid].remove(qpn)
        if not self.groups[gid]:
            del self.groups[gid]

    def remove(self, qp: QueuePair) -> None:
        qp.close()
        del self.qps[self.slot(qp.qpn)], self._by_number[qp.qpn]
        for gid in [gid for gid, members in self.groups.items() if qp.qpn in members]:
            self.detach(qp.qpn, gid)

    def deliver(self, decoded: Decoded) -> None:
        """Take a packet that has passed the checks on arrival through to its end."""
        packet = decoded.packet
        port, qp = self._core.port, self._by_number.get(packet.dest_qp)
        # Nothing else in a packet decides its admission, and a connection keeps repeating these.
        credentials = (decoded.route, packet.opcode & SERVICE_MASK, packet.pkey, port.revision)
        if qp is not None and qp.admitted == credentials:
            self._hand_over(qp, decoded)
            return
        for qp in self._addressees(decoded):
            if self._admits(qp, decoded):
                if qp.is_connected and packet.opcode != CNP_OPCODE:
                    qp.admitted = credentials
                self._hand_over(qp, decoded)

    def deliver_copy(self, member: QueuePair, decoded: Decoded) -> None:
        """Take one copy of a multicast packet through to its end."""
        if self._admits(member, decoded):
            self._hand_over(member, decoded)

    def members(self, decoded: Decoded) -> list[QueuePair]:
        """Return the QPs that get a copy of a multicast packet."""
        route, packet, _ = decoded
        if packet.dest_qp != MULTICAST_QPN or self._core.port.multicast_index(route) is None:
            return []
        return [self._by_number[qpn] for qpn in self.groups.get(address_to_gid(route.dst), ())]

    def _addressees(self, decoded: Decoded) -> list[QueuePair]:
        """Return the QPs that a packet names. If there are none, count why."""
        route, packet, _ = decoded
        port = self._core.port
        if members := self.members(decoded):
            return members
        if port.unicast_index(route) is None:
            self._core.counters[Counter.RX_DROP_ADDRESS] += 1
        elif (qp := self.find(packet.dest_qp)) is None:
            self._core.counters[Counter.RX_DROP_UNKNOWN_QP] += 1
        else:
            return [qp]
        return []

    def _admits(self, qp: QueuePair, decoded: Decoded) -> bool:
        if (refusal := self._refusal(qp, decoded)) is not None:
            self._core.counters[refusal] += 1
        return refusal is None

    def _hand_over(self, qp: QueuePair, decoded: Decoded) -> None:
        opcode = decoded.packet.opcode
        if self._core.dcqcn.notifies and qp.is_connected and is_marked(decoded):
            qp.take_mark()
        if opcode not in RESPONSE_OPCODES:
            if qp.awaits_first_request:
                qp.awaits_first_request = False
                self._core.events.add(EventType.COMM_EST, qp.qpn)
            qp.responder.receive(decoded)
        elif opcode != CNP_OPCODE:
            qp.completer.receive(decoded.packet)
        elif self._core.dcqcn.reacts:
            self._core.counters[Counter.RP_CNP_HANDLED] += 1
            qp.take_cnp()
        else:
            self._core.counters[Counter.RP_CNP_IGNORED] += 1

    def _refusal(self, qp: QueuePair, decoded: Decoded) -> Counter | None:
        route, packet, _ = decoded
        suits_service = packet.opcode & SERVICE_MASK == qp.service or packet.opcode == CNP_OPCODE
        if not suits_service or qp.state not in RECEIVING_STATES:
            return Counter.RX_DROP_QP_STATE
        if qp.is_connected:
            port = self._core.port
            encoder = port.encoder(qp.av)
            if encoder is None:
                return Counter.RX_DROP_ADDRESS
            if (mismatch := port.path_mismatch(route, encoder.route)) is not None:
                return mismatch
        return Counter.BAD_PKEY_CNTR if qp.matching_pkey_index(packet.pkey) is None else None
