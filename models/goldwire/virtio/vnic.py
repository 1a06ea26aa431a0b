"""One vNIC: its state, and the small steps in which it moves frames."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from goldwire.driver.bus import DmaMemory
from goldwire.regs.virtio import FrameCount, FrameOutcome, Limit, VnicConfig, VnicFault
from goldwire.virtio import control
from goldwire.virtio.bucket import Bucket
from goldwire.virtio.chains import Chain, Role, TooManyBuffers, gather, scatter, total_bytes
from goldwire.virtio.frames import (
    ETHERNET_BYTES,
    TAG_BYTES,
    finished,
    fits_mtu,
    has_valid_checksum,
)
from goldwire.virtio.limits import LONGEST_COMMAND, MOST_BUFFERS
from goldwire.virtio.queue import Queue
from goldwire.virtio.settings import Settings
from goldwire.virtio.spec import (
    ACK_ERROR,
    ACK_OK,
    DATA_VALID,
    HEADER_BYTES,
    Feature,
    Interrupt,
    NetHeader,
    Status,
    control_queue_number,
)
from goldwire.virtio.window import Fault, Window

_STARTED = Status.FEATURES_OK | Status.DRIVER_OK


class Vnic:
    """Steps raise Fault, so take them inside `catching_faults`."""

    def __init__(self, memory: DmaMemory, config: VnicConfig, limit: Limit) -> None:
        self.window = Window(memory, config)
        self.mtu = config.mtu
        self.pairs = config.pairs
        self.suspended = bool(config.suspended)
        #: It takes no new work, because a register write waits for the old to finish.
        self.stopping = False
        self.counters = dict.fromkeys(FrameOutcome, FrameCount())
        self.follows_default_limit = True
        self.set_limit(limit)
        self._assigned_mac = config.mac
        self.settings = Settings(config.mac)
        self.reset()

    def reset(self) -> None:
        self.settings = Settings(self._assigned_mac, self.settings.generation)
        roles = [Role.RECEIVE, Role.TRANSMIT] * self.pairs
        self.data_queues = [Queue(role, self.window) for role in roles]
        self.control_queue = Queue(Role.CONTROL, self.window)
        self.queues = [*self.data_queues, self.control_queue]
        self.commands: deque[Chain] = deque()  # taken, and yet to be executed
        #: After a bus error, what was used may not have reached memory.
        self.may_publish = True

    def set_limit(self, limit: Limit) -> None:
        self._receive_bucket, self._transmit_bucket = Bucket(limit), Bucket(limit)

    @property
    def is_started(self) -> bool:
        return self.settings.device_status & _STARTED == _STARTED

    @property
    def is_running(self) -> bool:
        failed = self.settings.device_status & Status.NEEDS_RESET
        return self.is_started and not (failed or self.suspended or self.stopping)

    def queue(self, number: int) -> Queue | None:
        """The queue that the guest knows by this number, under the features that it has set."""
        features = self.settings.features
        control_number = control_queue_number(features, self.pairs)
        if number < control_number:
            return self.data_queues[number]
        return (
            self.control_queue if number == control_number and features & Feature.CTRL_VQ else None
        )

    def receive_queue(self, hint: int) -> Queue:
        return self.data_queues[2 * (hint % self.settings.active_pairs)]

    def fail(self, cause: VnicFault) -> None:
        settings = self.settings
        if settings.device_status & Status.NEEDS_RESET:
            return
        settings.device_status |= Status.NEEDS_RESET
        settings.fault = cause
        if settings.device_status & Status.DRIVER_OK:
            settings.interrupt_status |= Interrupt.CONFIGURATION

    @contextmanager
    def catching_faults(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.may_publish &= fault.cause is not VnicFault.BUS
            self.fail(fault.cause)

    def signal(self, queue: Queue, wish: int) -> None:
        if queue.signal(wish, self.settings.features):
            self.settings.interrupt_status |= Interrupt.USED_BUFFER

    def transmit(self, queue: Queue, ticks: int) -> tuple[FrameOutcome, bytes | None]:
        """Use the queue's next chain. There is no frame if it is dropped."""
        chain = queue.chain(self.settings.features)
        queue.take()
        outcome, frame = FrameOutcome.TX_MALFORMED, None
        try:
            length = total_bytes(chain.readable) - HEADER_BYTES
            if ETHERNET_BYTES <= length <= self.mtu + ETHERNET_BYTES + TAG_BYTES:
                if not self._transmit_bucket.admits(length, ticks):
                    outcome = FrameOutcome.TX_OVER_LIMIT
                else:
                    self._transmit_bucket.charge(length)
                    if frame := self._outgoing_frame(chain):
                        outcome = FrameOutcome.TX_SENT
        finally:
            self._count(outcome, frame)
        with self.catching_faults():  # the frame leaves whatever becomes of its used entry
            queue.use((chain.head, 0))
        return outcome, frame

    def receive(self, frame: bytes, hint: int, ticks: int) -> FrameOutcome:
        outcome = FrameOutcome.RX_STOPPED
        if self.is_running:
            with self.catching_faults():
                outcome = self._place(frame, self.receive_queue(hint), ticks)
        self._count(outcome, frame if outcome is FrameOutcome.RX_DELIVERED else None)
        return outcome

    def take_command(self) -> None:
        self.commands.append(self.control_queue.chain(self.settings.features))
        self.control_queue.take()

    def execute_command(self) -> None:
        chain = self.commands.popleft()
        accepted = total_bytes(chain.readable) <= LONGEST_COMMAND and control.execute(
            self.settings, gather(self.window, chain.readable), self.pairs
        )
        scatter(self.window, chain.writable, bytes([ACK_OK if accepted else ACK_ERROR]))
        self.control_queue.use((chain.head, 1))

    def _outgoing_frame(self, chain: Chain) -> bytes | None:
        packet = gather(self.window, chain.readable)
        frame = packet[HEADER_BYTES:]
        if not fits_mtu(frame, self.mtu):
            return None
        return finished(NetHeader.unpack(packet), frame, self.settings.features)

    def _place(self, frame: bytes, queue: Queue, ticks: int) -> FrameOutcome:
        if not fits_mtu(frame, self.mtu):
            return FrameOutcome.RX_LENGTH
        if not self.settings.wants(frame):
            return FrameOutcome.RX_FILTERED
        if not self._receive_bucket.admits(len(frame), ticks):
            return FrameOutcome.RX_OVER_LIMIT
        chains = self._chains_for(queue, HEADER_BYTES + len(frame))
        if chains is None:
            return FrameOutcome.RX_NO_BUFFER
        self._receive_bucket.charge(len(frame))
        queue.take(len(chains))
        is_valid = self.settings.features & Feature.GUEST_CSUM and has_valid_checksum(frame)
        packet = NetHeader(DATA_VALID if is_valid else 0, num_buffers=len(chains)).pack() + frame
        entries = []
        with self.catching_faults():  # from here on the frame counts as accepted
            for chain in chains:
                room = total_bytes(chain.writable)
                part, packet = packet[:room], packet[room:]
                scatter(self.window, chain.writable, part)
                entries.append((chain.head, len(part)))
            queue.use(*entries)
        return FrameOutcome.RX_DELIVERED

    def _chains_for(self, queue: Queue, length: int) -> list[Chain] | None:
        """The next chains that together hold `length` bytes, if there are such."""
        features = self.settings.features
        most_chains = queue.waiting if features & Feature.MRG_RXBUF else min(queue.waiting, 1)
        chains: list[Chain] = []
        room = MOST_BUFFERS
        while length > 0:
            if len(chains) == most_chains or room == 0:
                return None
            try:
                chain = queue.chain(features, len(chains), room)
            except TooManyBuffers:
                return None
            chains.append(chain)
            room -= len(chain.writable)
            length -= total_bytes(chain.writable)
        return chains

    def _count(self, outcome: FrameOutcome, passed: bytes | None) -> None:
        frames, octets = self.counters[outcome]
        self.counters[outcome] = FrameCount(frames + 1, octets + len(passed or b""))
