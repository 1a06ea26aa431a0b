"""Virtual time, and who has something to do. No operation here depends on the number of QPs."""

from collections import OrderedDict
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Protocol

from goldwire.driver.hca.dcqcn import TICK_NS


class Sender(Protocol):
    def take_turn(self) -> bytes | None:
        """Send at most one frame, and rejoin the senders if there may be more."""


class Retirer(Protocol):
    def retire_all(self) -> None:
        """Write every completion that is due."""


class Agenda:
    """The ready queues, each an ordered set, and the timers."""

    def __init__(self) -> None:
        self.now_ns = 0
        self.senders: OrderedDict[Sender, None] = OrderedDict()
        self.retirers: OrderedDict[Retirer, None] = OrderedDict()
        self._alarms: list[tuple[int, int, Timer]] = []
        self._tie_breaker = count()

    @property
    def tick(self) -> int:
        return self.now_ns // TICK_NS

    def set_alarm(self, timer: "Timer", time_ns: int) -> None:
        timer.alarm_ns = time_ns
        heappush(self._alarms, (time_ns, next(self._tie_breaker), timer))

    def earliest_timer(self) -> "Timer | None":
        """Return the running timer that expires first.

        Restarting or stopping a timer leaves its alarm in the heap, to be corrected here.
        """
        alarms = self._alarms
        while alarms:
            time_ns, _, timer = alarms[0]
            if time_ns == timer.deadline_ns:
                return timer
            heappop(alarms)
            if time_ns == timer.alarm_ns:
                timer.alarm_ns = None
                if timer.deadline_ns is not None:
                    self.set_alarm(timer, timer.deadline_ns)
        return None

    def due_timer(self) -> "Timer | None":
        if not self._alarms or self._alarms[0][0] > self.now_ns:
            return None
        timer = self.earliest_timer()
        return timer if timer and timer.is_due else None


class Timer:
    """One deadline. While it runs, the agenda holds an alarm for it that is no later."""

    __slots__ = ("_agenda", "alarm_ns", "deadline_ns", "expire")

    def __init__(self, agenda: Agenda, expire: Callable[[], None]) -> None:
        self._agenda = agenda
        self.expire = expire
        self.deadline_ns: int | None = None
        self.alarm_ns: int | None = None

    @property
    def is_due(self) -> bool:
        return self.deadline_ns is not None and self.deadline_ns <= self._agenda.now_ns

    def start(self, duration_ns: int) -> None:
        self.deadline_ns = deadline_ns = self._agenda.now_ns + duration_ns
        if self.alarm_ns is None or deadline_ns < self.alarm_ns:
            self._agenda.set_alarm(self, deadline_ns)

    def stop(self) -> None:
        self.deadline_ns = None
