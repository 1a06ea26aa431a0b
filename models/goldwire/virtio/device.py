"""The model as a device: registers, DMA memory, frames and time."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from goldwire.driver.bus import DmaMemory
from goldwire.virtio.chains import Role
from goldwire.virtio.limits import MOST_PAIRS, MOST_VNICS, TICK_NS
from goldwire.virtio.mmio import WORD_MASK
from goldwire.virtio.queue import Queue
from goldwire.virtio.registers import Registers
from goldwire.virtio.spec import Feature
from goldwire.virtio.vnic import Vnic


class Sent(NamedTuple):
    vnic: int
    frame: bytes


class Virtio:
    """A deterministic back end in virtual time, with room for `vnics` of up to `pairs` each.

    It is a `RegisterBus`. Register accesses and received frames take effect at once; `run` and
    `wait` serve the transmit and control queues.
    """

    def __init__(self, memory: DmaMemory, *, vnics: int = 4, pairs: int = 4) -> None:
        for name, value, most in (("vnics", vnics, MOST_VNICS), ("pairs", pairs, MOST_PAIRS)):
            if not 1 <= value <= most:
                raise ValueError(f"{name} must be from 1 to {most}, not {value}")
        #: Called when a register write leaves the device with something to do.
        self.on_wake: Callable[[], None] | None = None
        self._memory = memory
        # Each chain is finished in the call that takes it, so there is never anything to drain.
        self._registers = Registers(memory, vnics, pairs, drain=lambda _: None)
        self._now_ns = 0
        self._turns: deque[tuple[int, Vnic, Queue]] = deque()
        self._uncollected: list[Sent] = []

    @property
    def memory(self) -> DmaMemory:
        return self._memory

    @property
    def now_ns(self) -> int:
        return self._now_ns

    @property
    def interrupts(self) -> int:
        """One bit for each vNIC whose interrupt status is not 0."""
        return self._registers.interrupts

    @property
    def present(self) -> int:
        """One bit for each vNIC that has been added."""
        return self._registers.present

    @property
    def busy(self) -> bool:
        """False if `run` would do nothing now."""
        return bool(self._uncollected or self._work())

    def read32(self, offset: int) -> int:
        return self._registers.read(offset, idle=not self._work())

    def write32(self, offset: int, value: int) -> None:
        check_word(value)
        self._registers.write(offset, value)
        if self.on_wake and self.busy:
            self.on_wake()

    def wait(self, duration_ns: int) -> None:
        """Run alone for this long. The next `run` returns what was sent meanwhile."""
        self._uncollected = self.run()
        self.advance_to(self._now_ns + duration_ns)

    def advance_to(self, now_ns: int, /) -> None:
        """Move the clock, which only the bandwidth limits follow."""
        check_time(self._now_ns, now_ns)
        self._now_ns = now_ns

    def receive(self, vnic: int, frame: bytes, hint: int = 0) -> None:
        """Give a vNIC a frame without its FCS, for pair `hint` modulo those that are active."""
        check_destination(vnic, frame, hint)
        if (target := self._registers.vnics.get(vnic)) is None:
            return
        queue = target.receive_queue(hint)
        with target.catching_faults():
            _poll(target, queue)
        target.receive(bytes(frame), hint, self._now_ns // TICK_NS)
        _publish(target, queue)

    def run(self, max_frames: int | None = None) -> list[Sent]:
        """Serve the queues, a chain from each in turn, and return at most `max_frames` frames."""
        sent = self._uncollected[:max_frames]
        del self._uncollected[:max_frames]
        while len(sent) != max_frames:
            if not self._turns:
                self._turns.extend(self._work())
                if not self._turns:
                    break
            number, vnic, queue = self._turns.popleft()
            is_current = self._registers.vnics.get(number) is vnic and queue in vnic.queues
            if is_current and (frame := self._take_turn(vnic, queue)):
                sent.append(Sent(number, frame))
        return sent

    def _work(self) -> list[tuple[int, Vnic, Queue]]:
        return [
            (number, vnic, queue)
            for number, vnic in self._registers.vnics.items()
            if vnic.is_running
            for queue in vnic.queues
            if queue.poll_due or (queue.role is not Role.RECEIVE and queue.waiting)
        ]

    def _take_turn(self, vnic: Vnic, queue: Queue) -> bytes | None:
        frame = None
        with vnic.catching_faults():
            _poll(vnic, queue)
            if not (vnic.is_running and queue.waiting):
                return None
            if queue.role is Role.TRANSMIT:
                _, frame = vnic.transmit(queue, self._now_ns // TICK_NS)
            elif queue.role is Role.CONTROL:
                vnic.take_command()
                vnic.execute_command()
        _publish(vnic, queue)
        return frame


def check_word(value: int) -> None:
    if not 0 <= value <= WORD_MASK:
        raise ValueError(f"{value:#x} does not fit a 32-bit register")


def check_time(now_ns: int, then_ns: int) -> None:
    if then_ns < now_ns:
        raise ValueError(f"time cannot go back from {now_ns} ns to {then_ns} ns")


def check_destination(vnic: int, frame: bytes, hint: int) -> None:
    if not (0 <= vnic < MOST_VNICS and 0 <= hint < MOST_PAIRS):
        limits = f"vnic must be below {MOST_VNICS} and hint below {MOST_PAIRS}"
        raise ValueError(f"{limits}, not {vnic} and {hint}")
    if not frame:
        raise ValueError("a stream cannot carry an empty frame")


def _poll(vnic: Vnic, queue: Queue) -> None:
    features = vnic.settings.features
    while queue.poll_due and vnic.is_running:
        if features & Feature.EVENT_IDX and queue.armed != queue.seen:
            queue.arm()
        queue.see(vnic.window.read16(queue.rings.available_index), features)


def _publish(vnic: Vnic, queue: Queue) -> None:
    if queue.boundaries and vnic.may_publish:
        with vnic.catching_faults():
            queue.publish(queue.used)
            vnic.signal(queue, vnic.window.read16(queue.wish_address(vnic.settings.features)))
