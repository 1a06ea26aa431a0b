"""A port's queues, and the frames that wait in them."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

from goldwire.flow import Emitted
from goldwire.switch.config import PRIORITIES, Classifier, QueueConfig
from goldwire.switch.counters import Count
from goldwire.switch.marking import Dice
from goldwire.switch.pause import PauseReceiver, PauseSender
from goldwire.switch.utilisation import Utilisation
from goldwire.wire import MIN_FRAME_SIZE

DEFAULT_RATE_GBPS = 100
#: FCS, preamble and gap.
FRAME_OVERHEAD = 24


@dataclass(slots=True)
class Arrival:
    """A frame as it came in. All its copies share the buffer that it takes."""

    port: int
    priority: int
    frame: bytes
    time_ns: int
    #: Whether its bytes count towards a pause, and so not towards an egress queue's limit.
    is_lossless: bool
    #: The pipeline, until the frame has passed it, and then the copies that are queued.
    holders: int = 1


class Departure(NamedTuple):
    """What happens when one copy reaches the head of its queue."""

    #: What goes on the wire. None for a probe that ends here.
    frame: bytes | None
    #: Whether `frame` has a block that takes this hop's record.
    takes_record: bool = False
    #: The frame whose block ends here, and goes to the collector with this hop's record.
    reported: bytes | None = None

    @property
    def size(self) -> int:
        return len(self.frame or self.reported or b"")


class Entry(NamedTuple):
    """A queued copy. The switch's own reports have no arrival."""

    departure: Departure
    arrival: Arrival | None
    bytes_ahead: int

    @property
    def is_lossless(self) -> bool:
        return self.arrival is not None and self.arrival.is_lossless


class Queue:
    """One priority of one port: its egress queue, and PFC in both directions."""

    def __init__(self, port: int, priority: int) -> None:
        self.port = port
        self.priority = priority
        self.config = QueueConfig()
        self.entries: deque[Entry] = deque()
        self.depth_bytes = 0
        self.peak_bytes = 0
        self.counts: Counter[Count] = Counter()
        self.pause_sender = PauseSender()
        self.pause_receiver = PauseReceiver()
        self._lossy_bytes = 0

    def __str__(self) -> str:
        return f"queue {self.priority} of port {self.port}"

    def has_room(self, departure: Departure, arrival: Arrival | None) -> bool:
        is_exempt = arrival is not None and arrival.is_lossless
        return is_exempt or self._lossy_bytes + departure.size <= self.config.limit_bytes

    def put(self, departure: Departure, arrival: Arrival | None, unsent_bytes: int) -> None:
        entry, size = Entry(departure, arrival, self.depth_bytes + unsent_bytes), departure.size
        if not entry.is_lossless:
            self._lossy_bytes += size
        self.entries.append(entry)
        self.depth_bytes += size
        self.peak_bytes = max(self.peak_bytes, self.depth_bytes)

    def take(self) -> Entry:
        entry = self.entries.popleft()
        size = entry.departure.size
        self.depth_bytes -= size
        if not entry.is_lossless:
            self._lossy_bytes -= size
        return entry

    def may_send(self, now_ns: int) -> bool:
        return bool(self.entries) and now_ns >= self.pause_receiver.until_ns


class Offer(NamedTuple):
    """What a queue is asked to take."""

    queue: Queue
    departure: Departure
    arrival: Arrival | None
    copy: Emitted
    #: Whether it is the probe of the offer before it.
    follows: bool = False


class Leaving(NamedTuple):
    """An entry that its queue has given up, with what goes on the wire."""

    entry: Entry
    frame: bytes | None
    is_marked: bool


class Port:
    def __init__(self, node_id: int, number: int) -> None:
        self.number = number
        self.is_up = True
        #: Only in RTL: the port holds up its local sender, and so never sends a pause.
        self.stalls_sender = False
        self.rate_gbps: float = DEFAULT_RATE_GBPS
        self.classifier = Classifier()
        self.queues = [Queue(number, priority) for priority in range(PRIORITIES)]
        #: The queues that have ever had PFC. No other can owe a pause frame or run a timer.
        self.pausing: list[Queue] = []
        self.dice = Dice(node_id, number)
        self.utilisation = Utilisation()
        self._sending: Queue | None = None
        self._sent_at_ns = 0
        self._sent_bytes = 0

    def start_sending(self, now_ns: int, frame: bytes, queue: Queue | None) -> None:
        self._sending, self._sent_at_ns, self._sent_bytes = queue, now_ns, len(frame)

    def occupy_wire(self, now_ns: int, frame: bytes) -> None:
        bits = 8 * (max(len(frame), MIN_FRAME_SIZE) + FRAME_OVERHEAD)
        self.utilisation.occupy(now_ns, bits / self.rate_gbps)

    def unsent_bytes(self, now_ns: int, queue: Queue) -> int:
        """Return what is left of a frame of this queue that is on its way out."""
        if queue is not self._sending:
            return 0
        return max(0, self._sent_bytes - int((now_ns - self._sent_at_ns) * self.rate_gbps / 8))

    def queues_owing_pause(self, now_ns: int) -> list[Queue]:
        if self.stalls_sender or not self.is_up:
            return []
        return [queue for queue in self.pausing if queue.pause_sender.owes_frame(now_ns)]

    def next_deadline_ns(self, now_ns: int) -> int | None:
        """Return when a pause ends or needs renewing, or a watchdog acts."""
        times = (
            time_ns
            for queue in self.pausing
            for time_ns in (
                queue.pause_sender.renew_ns,
                queue.pause_receiver.until_ns,
                queue.pause_receiver.watchdog_due_ns(queue.config.pfc),
            )
        )
        return min((at for at in times if at is not None and at > now_ns), default=None)
