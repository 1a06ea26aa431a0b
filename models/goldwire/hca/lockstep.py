"""The steps of docs/lockstep.md, for a caller that chooses their order."""

from collections import deque

from goldwire.hca.directory import RESPONSE_OPCODES, Directory
from goldwire.hca.errors import IllegalStep
from goldwire.hca.qp import QueuePair
from goldwire.hca.registers import Registers
from goldwire.regs.hca import StepKind
from goldwire.wire import Decoded, Packet

#: A command and its mailbox, a doorbell's offset and value, or a packet.
Input = tuple[int, bytes] | tuple[int, int] | Packet

_DEVICE_STEPS = (
    StepKind.COMMAND,
    StepKind.DOORBELL,
    StepKind.RECEIVE_REQUEST,
    StepKind.RECEIVE_RESPONSE,
)
#: Coalescing is allowed, but never owed.
_OWED_QP_STEPS = (
    StepKind.TRANSMIT,
    StepKind.RESPOND,
    StepKind.ANSWER,
    StepKind.TIMEOUT,
    StepKind.COMPLETE,
    StepKind.FLUSH_RECEIVE,
    StepKind.NOTIFY,
    StepKind.PACE,
)
#: A QP in debt owes none of these. It may still take those that were planned before.
_PACED_STEPS = (StepKind.TRANSMIT, StepKind.ANSWER)


class Lockstep:
    """Holds inputs until their steps are taken."""

    def __init__(self, registers: Registers, directory: Directory) -> None:
        self._registers = registers
        self._directory = directory
        self.doorbells: deque[tuple[int, int]] = deque()
        self.requests: deque[Decoded] = deque()
        self._responses: deque[Decoded] = deque()
        #: The QPs that have yet to get their copy of the multicast packet being received.
        self._members: list[QueuePair] = []

    def hold(self, decoded: Decoded) -> None:
        is_response = decoded.packet.opcode in RESPONSE_OPCODES
        (self._responses if is_response else self.requests).append(decoded)

    def owed(self) -> list[tuple[StepKind, int]]:
        steps = [(kind, 0) for kind in _DEVICE_STEPS if self._is_waiting(kind)]
        for slot, qp in self._directory.qps.items():
            steps += [(kind, slot) for kind in _OWED_QP_STEPS if _is_owed(kind, qp)]
        return steps

    def step(self, kind: StepKind, slot: int) -> bytes | None:
        if kind in _DEVICE_STEPS:
            if not self._is_waiting(kind):
                raise IllegalStep(f"{kind.name}: none is waiting")
            self._step_device(kind)
            return None
        qp = self._directory.qps.get(slot)
        if qp is None:
            raise IllegalStep(f"{kind.name} in slot {slot}: it holds no QP")
        if (obstacle := _obstacle(kind, qp)) is not None:
            raise IllegalStep(f"{kind.name} on QP {qp.qpn:#x} in slot {slot}: {obstacle}")
        return _step_qp(kind, qp)

    def next_input(self, kind: StepKind) -> Input | None:
        if kind not in _DEVICE_STEPS or not self._is_waiting(kind):
            return None
        match kind:
            case StepKind.COMMAND:
                return self._registers.command
            case StepKind.DOORBELL:
                return self.doorbells[0]
            case StepKind.RECEIVE_REQUEST:
                return self.requests[0].packet
        return self._responses[0].packet

    def _is_waiting(self, kind: StepKind) -> bool:
        match kind:
            case StepKind.COMMAND:
                return self._registers.command is not None
            case StepKind.DOORBELL:
                return bool(self.doorbells)
            case StepKind.RECEIVE_REQUEST:
                return bool(self.requests)
        return bool(self._responses)

    def _step_device(self, kind: StepKind) -> None:
        match kind:
            case StepKind.COMMAND:
                self._registers.execute_command()
            case StepKind.DOORBELL:
                self._registers.ring(*self.doorbells.popleft())
            case StepKind.RECEIVE_REQUEST:
                self._receive(self.requests)
            case StepKind.RECEIVE_RESPONSE:
                self._receive(self._responses)

    def _receive(self, waiting: deque[Decoded]) -> None:
        """Deliver the oldest packet, or its next copy if it is multicast."""
        self._members = self._members or self._directory.members(waiting[0])
        if self._members:
            self._directory.deliver_copy(self._members.pop(0), waiting[0])
        else:
            self._directory.deliver(waiting[0])
        if not self._members:
            waiting.popleft()


def _is_owed(kind: StepKind, qp: QueuePair) -> bool:
    if qp.limiter and qp.limiter.is_in_debt:
        waits_behind_answer = kind is StepKind.RESPOND and qp.responses.answers
        if kind in _PACED_STEPS or waits_behind_answer:
            return False
    return _obstacle(kind, qp) is None


def _obstacle(kind: StepKind, qp: QueuePair) -> str | None:
    """Return why a step is illegal on a QP, or None if it is legal."""
    match kind:
        case StepKind.TRANSMIT:
            return qp.transmitter.obstacle()
        case StepKind.RESPOND if not qp.responses.acknowledgements:
            return "no ACK or NAK is owed"
        case StepKind.RESPOND if qp.responses.would_overtake():
            return "an earlier READ or atomic is still to be answered"
        case StepKind.ANSWER if not qp.responses.answers:
            return "no answer to a READ or atomic is owed"
        case StepKind.COALESCE if not qp.responses.can_coalesce():
            return "no ACK or NAK is owed that another response covers"
        case StepKind.TIMEOUT if qp.completer.timer.deadline_ns is None:
            return "its timer is stopped"
        case StepKind.TIMEOUT if not qp.completer.timer.is_due:
            deadline_ns, now_ns = qp.completer.timer.deadline_ns, qp.core.agenda.now_ns
            return f"its deadline is {deadline_ns} ns, and the time is {now_ns} ns"
        case StepKind.COMPLETE if not qp.completer.can_complete():
            return "no send WQE is finished, failed or flushed"
        case StepKind.FLUSH_RECEIVE if not qp.receiver.can_flush():
            return "it is not in ERR with a receive WQE"
        case StepKind.NOTIFY if not (qp.notifier and qp.notifier.owes_cnp):
            return "no CNP is owed"
        case StepKind.PACE if not (qp.limiter and qp.limiter.timer.is_due):
            return "neither credit nor a change of its rate is due"
    return None


def _step_qp(kind: StepKind, qp: QueuePair) -> bytes | None:
    match kind:
        case StepKind.TRANSMIT:
            return qp.transmitter.transmit()
        case StepKind.RESPOND:
            return qp.responses.respond()
        case StepKind.ANSWER:
            return qp.responses.answer()
        case StepKind.COALESCE:
            qp.responses.coalesce()
        case StepKind.TIMEOUT:
            qp.completer.time_out()
        case StepKind.COMPLETE:
            qp.completer.complete()
        case StepKind.FLUSH_RECEIVE:
            qp.receiver.flush()
        case StepKind.NOTIFY if qp.notifier:
            return qp.notifier.take_turn()
        case StepKind.PACE if qp.limiter:
            qp.limiter.pace()
    return None
