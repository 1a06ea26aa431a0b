"""The model as a device: registers, DMA memory, frames and time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from goldwire.driver.bus import DmaMemory
from goldwire.hca.config import HcaConfig
from goldwire.hca.core import Core
from goldwire.hca.directory import Directory
from goldwire.hca.errors import IllegalStep
from goldwire.hca.injection import Injector
from goldwire.hca.limiter import Limiter
from goldwire.hca.lockstep import Input, Lockstep
from goldwire.hca.qp import QueuePair
from goldwire.hca.registers import WORD_MASK, Registers
from goldwire.regs.hca import Counter, Feature, StepKind
from goldwire.wire import PSN_MASK, Packet

_DEFAULT_CONFIG = HcaConfig()


class Hca:
    """A deterministic HCA in virtual time. It is a `RegisterBus`, so the driver runs on it.

    Ordinarily commands, doorbells and received frames take effect at once, and `run` takes all
    other steps. With `lockstep`, nothing happens but through `step`.
    """

    def __init__(
        self, memory: DmaMemory, config: HcaConfig = _DEFAULT_CONFIG, *, lockstep: bool = False
    ) -> None:
        if lockstep and config.features & Feature.INFINIBAND:
            raise ValueError("lockstep has no steps for a native InfiniBand port")
        #: Called when a register write gives an idle device something to do.
        self.on_wake: Callable[[], None] | None = None
        self._memory = memory
        self._core = Core(memory, config)
        self._agenda = self._core.agenda
        self._events = self._core.events
        self._directory = Directory(self._core)
        self._registers = Registers(self._core, self._directory)
        self._lockstep = Lockstep(self._registers, self._directory) if lockstep else None
        self._uncollected: list[bytes] = []

    @property
    def memory(self) -> DmaMemory:
        return self._memory

    @property
    def config(self) -> HcaConfig:
        return self._core.config

    @property
    def counters(self) -> dict[Counter, int]:
        """What the counter registers hold."""
        return {counter: self._core.counters[counter] & WORD_MASK for counter in Counter}

    @property
    def interrupt(self) -> bool:
        """High while the event ring holds entries."""
        ring = self._events.ring
        return ring is not None and ring.consumer < ring.producer

    def read32(self, offset: int) -> int:
        return self._registers.read(offset)

    def write32(self, offset: int, value: int) -> None:
        if not 0 <= value <= WORD_MASK:
            raise ValueError(f"{value:#x} does not fit a 32-bit register")
        registers, agenda = self._registers, self._agenda
        was_idle = not (agenda.senders or agenda.retirers)
        if offset not in registers.doorbells:
            registers.write(offset, value)
            if self._lockstep is None and registers.command:
                self._retire()  # what was posted in SQE is flushed before the QP can leave it
                registers.execute_command()
                self._end_step()
        elif self._lockstep is None:
            registers.ring(offset, value)
        else:
            self._lockstep.doorbells.append((offset, value))
        if was_idle and (agenda.senders or agenda.retirers) and self.on_wake:
            self.on_wake()

    def wait(self, duration_ns: int) -> None:
        """Run alone for this long. The next `run` returns what was sent meanwhile."""
        end_ns = self.now_ns + duration_ns
        while self._lockstep is None:
            self._uncollected = self.run()
            deadline_ns = self.next_deadline_ns()
            if deadline_ns is None or deadline_ns > end_ns:
                break
            self.advance_to(deadline_ns)
        self.advance_to(end_ns)

    def receive(self, frame: bytes) -> None:
        """Take a frame from the link, without its FCS. No content makes this raise."""
        decoded = self._core.port.arrive(bytes(frame))
        if decoded is not None:
            if self._lockstep is None:
                self._directory.deliver(decoded)
            else:
                self._lockstep.hold(decoded)
        self._end_step()

    def lose_frame(self, reason: Counter) -> None:
        """Count a frame that was never looked at, for lack of room or for a MAC error."""
        self._core.counters[reason] += 1

    def set_link(self, *, up: bool) -> None:
        """Plug or unplug the cable. The link is up after reset."""
        self._core.port.set_link(up=up)
        self._end_step()

    def inject_send_error(self, qpn: int, status: int) -> None:
        """Complete the QP's oldest unfinished send with this `WcStatus`, and fail the QP."""
        with self._injector() as injector:
            injector.fail_send(qpn, status)

    def inject_receive_error(self, qpn: int, status: int) -> None:
        """Complete the QP's oldest receive with this `WcStatus`, and fail the QP."""
        with self._injector() as injector:
            injector.fail_receive(qpn, status)

    def inject_event(self, event_type: int, source: int) -> None:
        """Raise an `EventType` for a QP, CQ, SRQ or the port, with the effects that it reports."""
        with self._injector() as injector:
            injector.raise_event(event_type, source)

    @property
    def now_ns(self) -> int:
        return self._agenda.now_ns

    def advance_to(self, time_ns: int) -> None:
        """Move the clock, and do nothing else."""
        if time_ns < self._agenda.now_ns:
            raise ValueError(f"time cannot go back from {self._agenda.now_ns} ns to {time_ns} ns")
        self._agenda.now_ns = time_ns

    def next_deadline_ns(self) -> int | None:
        """Return when the first timer expires, or None if none is running."""
        timer = self._agenda.earliest_timer()
        return timer.deadline_ns if timer else None

    def deadline_ns(self, slot: int) -> int | None:
        """Return when the timer of the QP in this slot expires, or None if it is stopped."""
        qp = self._directory.qps.get(slot)
        return qp.completer.timer.deadline_ns if qp else None

    @property
    def busy(self) -> bool:
        """False if `run` would do nothing now."""
        agenda = self._agenda
        return bool(agenda.senders or agenda.retirers or self._uncollected or agenda.due_timer())

    def run(self, max_frames: int | None = None) -> list[bytes]:
        """Take every step that is legal now, and return the frames sent, at most `max_frames`.

        QPs take turns packet by packet, and ACKs are coalesced as far as the rules allow.
        """
        if self._lockstep is not None:
            raise IllegalStep("in lockstep the caller chooses each step")
        agenda = self._agenda
        while timer := agenda.due_timer():
            timer.expire()
        frames = []
        if self._uncollected:
            frames = self._uncollected[:max_frames]
            del self._uncollected[:max_frames]
        while agenda.senders and len(frames) != max_frames:
            sender, _ = agenda.senders.popitem(last=False)
            if (frame := sender.take_turn()) is not None:
                frames.append(frame)
        if agenda.retirers:
            self._retire()
        self._end_step()
        return frames

    def step(self, kind: StepKind, slot: int = 0) -> bytes | None:
        """Take one step in lockstep, and return the frame that it sends, if any.

        An illegal step raises `IllegalStep` and changes nothing.
        """
        frame = self._stepper().step(StepKind(kind), slot)
        self._end_step()
        return frame

    def owed(self) -> list[tuple[StepKind, int]]:
        """Return the steps, with their slots, that a device in lockstep has yet to take."""
        return self._stepper().owed()

    def oldest_request(self) -> Packet | None:
        """Return the packet that the next `RECEIVE_REQUEST` step would take."""
        requests = self._stepper().requests
        return requests[0].packet if requests else None

    def next_input(self, kind: StepKind) -> Input | None:
        """Return what the next step of this kind would take, if it takes anything."""
        return self._stepper().next_input(kind)

    def qp_in(self, slot: int) -> QueuePair | None:
        return self._directory.qps.get(slot)

    def qp_numbered(self, qpn: int) -> QueuePair | None:
        return self._directory.find(qpn)

    def open_wqes(self, slot: int) -> int:
        """Return how many send WQEs the QP in this slot has started and not retired."""
        qp = self._directory.qps.get(slot)
        return qp.send_queue.started - qp.send_queue.retired if qp else 0

    def oldest_wqe_end(self, slot: int) -> int | None:
        """Return the PSN after those of the WQE that `COMPLETE` would retire, if it is finished."""
        qp = self._directory.qps.get(slot)
        if qp is None or qp.send_queue.retired == qp.send_queue.finished:
            return None
        return qp.send_queue.works[qp.send_queue.retired].end_psn & PSN_MASK

    def limiter(self, slot: int) -> Limiter | None:
        """Return the rate limiter of the QP in this slot, if it has had a CNP."""
        qp = self._directory.qps.get(slot)
        return qp.limiter if qp else None

    def _stepper(self) -> Lockstep:
        if self._lockstep is None:
            raise IllegalStep("single steps need a model that was made with lockstep=True")
        return self._lockstep

    @contextmanager
    def _injector(self) -> Iterator[Injector]:
        if self._lockstep is not None:
            raise IllegalStep("a model in lockstep takes no injected faults")
        yield Injector(self._core, self._directory)
        self._retire()
        self._end_step()

    def _retire(self) -> None:
        retirers = self._agenda.retirers
        while retirers:
            retirer, _ = retirers.popitem(last=False)
            retirer.retire_all()

    def _end_step(self) -> None:
        if self._events.raised:
            self._events.publish()
