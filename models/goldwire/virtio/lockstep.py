"""The model under a commit trace: the RTL chooses when, and this decides what, or refuses."""

from collections import deque
from enum import IntEnum
from typing import NamedTuple, Self

from goldwire.driver.bus import DmaMemory
from goldwire.hca.errors import IllegalStep
from goldwire.regs.virtio import VnicFault
from goldwire.virtio.chains import Role
from goldwire.virtio.queue import Queue
from goldwire.virtio.registers import Registers
from goldwire.virtio.spec import Feature
from goldwire.virtio.vnic import Vnic

CONTROL_QUEUE = 16  # its number in the trace


class Kind(IntEnum):
    ACCESS = 0
    STOP = 1
    POLL = 2
    ARM = 3
    TAKE = 4
    RECEIVE = 5
    EXECUTE = 6
    PUBLISH = 7
    SIGNAL = 8
    BUS_ERROR = 9


class Step(NamedTuple):
    """`value` is what was read from memory that the guest may be changing, or an index."""

    kind: Kind
    vnic: int
    queue: int
    value: int
    ticks: int

    @classmethod
    def unpack(cls, word: int) -> Self:
        return cls(Kind(word & 15), word >> 4 & 15, word >> 8 & 255, word >> 16 & 65535, word >> 32)

    def __str__(self) -> str:
        return f"{self.kind.name} of vNIC {self.vnic}, queue {self.queue}, value {self.value}"


class Effect(NamedTuple):
    """The queue that a step worked on, the frame that it sent, and the names of what it met."""

    queue: Queue | None = None
    frame: bytes | None = None
    outcome: str | None = None
    fault: str | None = None


class Lockstep:
    """Takes every step but ACCESS, for which the caller has `write` and `registers.read`."""

    def __init__(self, memory: DmaMemory, vnics: int, pairs: int) -> None:
        self.registers = Registers(memory, vnics, pairs, self._expect_drained)
        self.vnics = self.registers.vnics
        self.arrivals: deque[tuple[int, bytes, int]] = deque()
        self._most_vnics = vnics
        self._drained: Vnic | None = None

    def arrive(self, vnic: int, frame: bytes, hint: int) -> None:
        if vnic < self._most_vnics:
            self.arrivals.append((vnic, frame, hint))

    def write(self, offset: int, value: int) -> Vnic | None:
        """Return the vNIC that had to finish its work for this write, if one had."""
        self._drained = None
        self.registers.write(offset, value)
        _demand(not any(vnic.stopping for vnic in self.vnics.values()), "it needed no STOP")
        return self._drained

    def step(self, step: Step) -> Effect:
        vnic = self.vnics.get(step.vnic)
        if vnic is None:
            _demand(step.kind is Kind.RECEIVE, "the vNIC is absent")
            self._oldest_arrival(step)
            return Effect()
        old_fault = vnic.settings.fault
        effect = Effect()
        if step.kind is Kind.STOP:
            vnic.stopping = True
        elif step.kind is Kind.BUS_ERROR:
            vnic.fail(VnicFault.BUS)
            _queue_of(step, vnic).unsignalled = None  # it stands for the SIGNAL whose read failed
        elif step.kind is Kind.RECEIVE:
            frame, hint = self._oldest_arrival(step)
            outcome = vnic.receive(frame, hint, step.ticks)
            effect = Effect(vnic.receive_queue(hint), outcome=outcome.name)
        else:
            effect = Effect(queue := _queue_of(step, vnic))
            with vnic.catching_faults():
                effect = _step_queue(step, vnic, queue)
        if vnic.settings.fault != old_fault:
            return effect._replace(fault=VnicFault(vnic.settings.fault).name)
        return effect

    def owed(self) -> list[str]:
        """What a device that has nothing to do must not have left undone."""
        debts = [f"{len(self.arrivals)} received frames are undecided"] if self.arrivals else []
        for number, vnic in self.vnics.items():
            for index, queue in enumerate(vnic.queues):
                if debt := _debt(vnic, queue):
                    debts.append(f"{queue.role.name} queue {index} of vNIC {number} {debt}")
        return debts

    def _oldest_arrival(self, step: Step) -> tuple[bytes, int]:
        _demand(bool(self.arrivals), "no frame has come in")
        number, frame, hint = self.arrivals.popleft()
        _demand(number == step.vnic, f"the oldest frame is for vNIC {number}")
        return frame, hint

    def _expect_drained(self, vnic: Vnic) -> None:
        _demand(vnic.stopping, "no STOP came first")
        _demand(all(queue.is_drained for queue in vnic.queues), "chains are still in flight")
        vnic.stopping = False
        self._drained = vnic


def _queue_of(step: Step, vnic: Vnic) -> Queue:
    if step.kind is Kind.EXECUTE or step.queue == CONTROL_QUEUE:
        return vnic.control_queue
    _demand(step.queue < len(vnic.data_queues), "the vNIC has no such queue")
    return vnic.data_queues[step.queue]


def _step_queue(step: Step, vnic: Vnic, queue: Queue) -> Effect:
    features = vnic.settings.features
    _demand(queue.ready, "the queue is not ready")
    _demand(vnic.is_started and not vnic.suspended, "the vNIC is suspended or not started")
    match step.kind:
        case Kind.POLL:
            is_armed = queue.armed == queue.seen or not features & Feature.EVENT_IDX
            _demand(is_armed, "the event index is not up to date")
            queue.see(step.value, features)
        case Kind.ARM:
            _demand(bool(features & Feature.EVENT_IDX), "EVENT_IDX was not negotiated")
            queue.arm()
        case Kind.TAKE:
            _demand(vnic.is_running, "the vNIC is not running")
            _demand(queue.role is not Role.RECEIVE and queue.waiting > 0, "no chain is waiting")
            if queue.role is Role.TRANSMIT:
                outcome, frame = vnic.transmit(queue, step.ticks)
                return Effect(queue, frame, outcome.name)
            vnic.take_command()
        case Kind.EXECUTE:
            _demand(bool(vnic.commands), "no command has been taken")
            vnic.execute_command()
        case Kind.PUBLISH:
            _demand(queue.unsignalled is None, "the last one has had no SIGNAL")
            _demand(step.value in queue.boundaries, f"frames end at {list(queue.boundaries)}")
            queue.publish(step.value)
        case Kind.SIGNAL:
            _demand(queue.unsignalled is not None, "nothing was published")
            vnic.signal(queue, step.value)
    return Effect(queue)


def _debt(vnic: Vnic, queue: Queue) -> str | None:
    if not queue.is_drained:
        return "has chains that are not published and signalled"
    if not vnic.is_running:
        return None
    if queue.role is Role.RECEIVE:
        # The device need not look for buffers while it knows of some.
        return "owes a poll" if queue.poll_due and not queue.waiting else None
    if queue.waiting:
        return f"has {queue.waiting} chains waiting"
    return "owes a poll" if queue.poll_due else None


def _demand(condition: bool, complaint: str) -> None:
    if not condition:
        raise IllegalStep(complaint)
