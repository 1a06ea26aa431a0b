"""Sends messages, and sends them again until they are answered."""

from collections.abc import Callable
from dataclasses import dataclass

from goldwire.cm.gsi import Gsi
from goldwire.cm.messages import Message
from goldwire.verbs import AHAttr, Clock

_TIMEOUT_UNIT_NS = 4096
_COUNTERS = ["cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates", "cm_rx_dropped"]


@dataclass(frozen=True)
class Patience:
    """How long to wait for an answer, as 4.096 microseconds times 2 to a power, and how often."""

    timeout: int
    retries: int

    @property
    def period_ns(self) -> int:
        return _TIMEOUT_UNIT_NS << self.timeout

    @property
    def total_ns(self) -> int:
        return self.period_ns * (self.retries + 1)


@dataclass
class _Timer:
    deadline_ns: int
    expire: Callable[[], None]


class Exchange:
    """Each owner has at most one timer, and a new one replaces it."""

    def __init__(self, gsi: Gsi, clock: Clock) -> None:
        self.counters = dict.fromkeys(_COUNTERS, 0)
        self._gsi = gsi
        self._clock = clock
        self._timers: dict[object, _Timer] = {}
        self._earliest_ns: int | None = None

    def send(self, message: Message, path: AHAttr, *, again: bool = False) -> None:
        self.counters["cm_tx_retries" if again else "cm_tx_msgs"] += 1
        self._gsi.send(message.pack(), path)

    def ask(
        self,
        owner: object,
        message: Message,
        path: AHAttr,
        patience: Patience,
        give_up: Callable[[], None],
    ) -> None:
        """Send a message, and repeat it until the owner's timer is replaced or patience ends."""

        def attempt(retries_left: int) -> None:
            self.send(message, path, again=retries_left < patience.retries)
            expire = (lambda: attempt(retries_left - 1)) if retries_left else give_up
            self.start_timer(owner, patience.period_ns, expire)

        attempt(patience.retries)

    def start_timer(self, owner: object, duration_ns: int, expire: Callable[[], None]) -> None:
        deadline_ns = self._clock.now_ns + duration_ns
        self._timers[owner] = _Timer(deadline_ns, expire)
        self._earliest_ns = min(deadline_ns, self._earliest_ns or deadline_ns)

    def stop_timer(self, owner: object) -> None:
        self._timers.pop(owner, None)

    def run_timers(self) -> int | None:
        """Expire the timers that are due. Return a time no later than the next deadline."""
        now_ns = self._clock.now_ns
        if self._earliest_ns is not None and self._earliest_ns <= now_ns:
            for owner, timer in list(self._timers.items()):
                if timer.deadline_ns <= now_ns:
                    del self._timers[owner]
                    timer.expire()
            deadlines = (timer.deadline_ns for timer in self._timers.values())
            self._earliest_ns = min(deadlines, default=None)
        return self._earliest_ns
