"""The rings in host memory, the send queue's aside: completions, events and receive WQEs.

Indices here never wrap. A doorbell carries the low 16 bits of one.
"""

from goldwire.hca.dma import Dma
from goldwire.hca.errors import DmaError
from goldwire.regs.hca import Counter, EventEntry, EventType

INDEX_MASK = 0xFFFF
RECEIVE_WQE_SIZE = 64

# Both kinds of entry end in a byte that holds nothing but the phase bit.
_FIRST_LAP = EventEntry(phase=1).pack()[-1:]

_EVENT_ORDER = (
    EventType.DEVICE_FATAL,
    EventType.SRQ_ERR,
    EventType.PORT_ERR,
    EventType.PORT_ACTIVE,
    EventType.COMM_EST,
    EventType.SRQ_LIMIT_REACHED,
    EventType.CQ_ERR,
    EventType.QP_FATAL,
    EventType.QP_REQ_ERR,
    EventType.QP_ACCESS_ERR,
    EventType.QP_LAST_WQE_REACHED,
    EventType.SQ_DRAINED,
    EventType.COMPLETION,
)


def widen(index: int, current: int) -> int:
    """Return the first index from `current` on that has these low 16 bits."""
    return current + (index - current & INDEX_MASK)


class OutputRing:
    """A ring that the device fills and the host empties."""

    def __init__(self, dma: Dma, counters: list[int], base: int, log_size: int) -> None:
        self._dma = dma
        self._counters = counters
        self._base = base
        self._size = 1 << log_size
        self.producer = 0
        self.consumer = 0

    def append(self, entry: bytes, overflow: Counter) -> bool:
        """Write an entry with its phase. Return false, having counted why, if it is lost."""
        if self.producer - self.consumer == self._size:
            self._counters[overflow] += 1
            return False
        if not self.producer & self._size:
            entry = entry[:-1] + _FIRST_LAP
        try:
            self._dma.write(self._base + self.producer % self._size * len(entry), entry)
        except DmaError:
            return False
        self.producer += 1
        return True

    def consume(self, index: int) -> bool:
        """Apply a consumer doorbell, or return false if its index is impossible."""
        consumer = widen(index, self.consumer)
        if consumer > self.producer:
            return False
        self.consumer = consumer
        return True


class CompletionQueue(OutputRing):
    #: It has lost an entry, and takes no more.
    is_broken = False
    armed_for_any = False
    armed_for_solicited = False

    def arm(self, *, solicited_only: bool) -> None:
        self.armed_for_solicited = True
        self.armed_for_any |= not solicited_only

    def disarm(self) -> None:
        self.armed_for_any = self.armed_for_solicited = False


class Events:
    """Collects the events of one step, and writes them in a fixed order at its end."""

    def __init__(self, counters: list[int], *, present: bool) -> None:
        self.ring: OutputRing | None = None
        self.raised: list[EventEntry] = []
        self._counters = counters
        self._present = present

    def add(self, kind: EventType, source: int) -> None:
        if self._present:
            self.raised.append(EventEntry(source, kind))

    def publish(self) -> None:
        for entry in sorted(self.raised, key=lambda entry: _EVENT_ORDER.index(entry.kind)):
            if self.ring is None:
                self._counters[Counter.EVENT_OVERFLOW] += 1
            else:
                self.ring.append(entry.pack(), Counter.EVENT_OVERFLOW)
        self.raised.clear()


class ReceiveQueue:
    """A QP's own ring of receive WQEs, or a shared one."""

    def __init__(self, base: int, log_size: int, pd: int, limit: int = 0) -> None:
        self._base = base
        self._size = 1 << log_size
        self.pd = pd
        self.limit = limit
        self.producer = 0
        self.consumer = 0

    @property
    def depth(self) -> int:
        return self.producer - self.consumer

    @property
    def oldest_address(self) -> int:
        return self._base + self.consumer % self._size * RECEIVE_WQE_SIZE

    def post(self, index: int, *, held: int = 0) -> bool:
        """Apply a doorbell, or return false. `held` WQEs are taken but still fill their slots."""
        producer = widen(index, self.producer)
        if producer - self.consumer + held > self._size:
            return False
        self.producer = producer
        return True
