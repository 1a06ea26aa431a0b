"""Samples the steps of the HCA's trace that the scoreboard accepted."""

from collections import Counter as Tally
from typing import NamedTuple

from pyuvm import uvm_component

from goldwire.hca.qp import QueuePair
from goldwire.regs.hca import (
    RECEIVE_DOORBELL,
    SEND_DOORBELL,
    Command,
    Counter,
    ModifyQpArgs,
    QpArgs,
    QpState,
    StepKind,
)
from goldwire.wire import OPCODES, Operation, Packet
from goldwire_tb.agents import Sample
from goldwire_tb.coverage.collector import Collector, sample
from goldwire_tb.coverage.hca_lengths import sample_finished_send, sample_remote_access
from goldwire_tb.coverage.hca_packets import Arrival, PacketSampler
from goldwire_tb.coverage.hca_plan import OWN_STEPS, STATE_BY_EVENT, Fault
from goldwire_tb.scoreboards.hca import HcaScoreboard

_POSTS = {SEND_DOORBELL.offset: "post_send", RECEIVE_DOORBELL.offset: "post_recv"}
_STATES = {state.value: state.name for state in QpState}


class _Pending(NamedTuple):
    """A packet whose step is under way, and the counters before it."""

    arrival: Arrival
    counters: Tally[Counter]


class HcaCoverage(Collector):
    """Subscribe `before_step` to the trace ahead of the scoreboard, and `after_step` behind it."""

    def __init__(self, name: str, parent: uvm_component, scoreboard: HcaScoreboard) -> None:
        super().__init__(name, parent)
        self._scoreboard = scoreboard
        self._packets = PacketSampler()
        self._pending: _Pending | None = None

    def before_step(self, step: Sample) -> None:
        if not self._scoreboard.in_lockstep:
            return
        model = self._scoreboard.model
        kind, slot = StepKind(step.word >> 16 & 0xFF), step.word & 0xFFFF
        match model.next_input(kind):
            case Packet() as packet:
                self._receive(kind, packet)
            case (int(command), bytes(mailbox)):
                self._command(command, mailbox)
            case (int(offset), int(value)) if offset in _POSTS:
                _sample_event(model.qp_in(SEND_DOORBELL.decode(value)["queue"]), _POSTS[offset])
            case None if kind.name in OWN_STEPS and (qp := model.qp_in(slot)):
                _sample_event(qp, kind.name)
                if kind is StepKind.COMPLETE:
                    sample_finished_send(qp)

    def after_step(self, _step: Sample) -> None:
        pending, self._pending = self._pending, None
        if pending is None or not self._scoreboard.in_lockstep:
            return
        arrival = pending.arrival
        counted = Tally(self._scoreboard.model.counters) - pending.counters
        fault = self._packets.sample(arrival, set(counted))
        if fault is Fault.NONE and arrival.qp:
            sample_remote_access(arrival.packet, arrival.qp.mtu)

    def _command(self, command: int, mailbox: bytes) -> None:
        model = self._scoreboard.model
        if command == Command.DESTROY_QP:
            _sample_event(model.qp_numbered(QpArgs.unpack(mailbox).qpn), "destroy")
        elif command == Command.MODIFY_QP:
            arguments = ModifyQpArgs.unpack(mailbox)
            if state := _STATES.get(arguments.state):
                _sample_event(model.qp_numbered(arguments.qpn), f"modify to {state}")

    def _receive(self, kind: StepKind, packet: Packet) -> None:
        row, model = OPCODES.get(packet.opcode), self._scoreboard.model
        if row and row.operation is Operation.CNP:
            return
        qp = model.qp_numbered(packet.dest_qp)
        _sample_event(qp, "request" if kind is StepKind.RECEIVE_REQUEST else "response")
        arrival = Arrival(packet, qp, qp.responses.depth if qp else 0)
        self._pending = _Pending(arrival, Tally(model.counters))


def _sample_event(qp: QueuePair | None, event: str) -> None:
    if qp:
        sample(STATE_BY_EVENT, qp.state.name, event)
