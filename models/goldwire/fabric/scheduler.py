"""Virtual time: a queue of things that will happen, and the endpoints that they happen to."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from operator import call
from typing import Any, Protocol, TypeVar

from goldwire.fabric.endpoint import Endpoint
from goldwire.verbs.clock import Service, whole_ns

Argument = TypeVar("Argument")


class Transmitter(Protocol):
    """One direction of a link, as its sender sees it."""

    #: How many frames to ask for at a time, or None for all.
    burst: int | None
    #: When the last frame will have left.
    free_at_ns: int

    def send(self, frames: list[bytes]) -> None: ...


class Scheduler:
    """Runs events in order of time, and those of one time in the order that they were made."""

    def __init__(self) -> None:
        self.now_ns = 0
        self.services: list[Service] = []
        self._events: list[tuple[int, int, Callable[[Any], object], Any]] = []
        self._serial = count()
        self._awake: deque[Attachment] = deque()

    def run(self, duration_ns: int) -> None:
        """Let this much time pass."""
        self.run_until(lambda: False, duration_ns)

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        """Let time pass until the condition holds (True) or time is up (False)."""
        end_ns = self.now_ns + whole_ns("a time to wait", timeout_ns)
        events, awake = self._events, self._awake
        while True:
            while awake:
                awake.popleft().serve()
            next_ns = self._run_services(end_ns) if self.services else end_ns
            if not awake and condition():
                return True
            if awake:
                continue
            if events and events[0][0] <= next_ns:
                next_ns = events[0][0]
            elif self.now_ns >= end_ns:
                return False
            self.now_ns = next_ns
            while events and events[0][0] <= next_ns:
                _, _, action, argument = heappop(events)
                action(argument)

    def call_at(self, time_ns: int, action: Callable[[], None]) -> None:
        """Run `action` when this time has come."""
        self._schedule(max(whole_ns("time_ns", time_ns), self.now_ns), call, action)

    def _schedule(
        self, time_ns: int, action: Callable[[Argument], object], argument: Argument
    ) -> None:
        heappush(self._events, (time_ns, next(self._serial), action, argument))

    def _run_services(self, end_ns: int) -> int:
        """Return how far time may go before one of them must run again."""
        wanted = [service() for service in list(self.services)]
        return min([end_ns, *(max(at, self.now_ns + 1) for at in wanted if at is not None)])


class Attachment:
    """An endpoint's place in the schedule. Until it has a transmitter, its frames are lost."""

    def __init__(self, scheduler: Scheduler, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.transmitter: Transmitter | None = None
        self._scheduler = scheduler
        self._alarm_ns: int | None = None
        self._is_awake = False
        self._arrived: deque[bytes] = deque()
        endpoint.on_wake = self.wake
        self.wake()

    def wake(self) -> None:
        if not self._is_awake:
            self._is_awake = True
            self._scheduler._awake.append(self)

    def deliver(self, frames: list[bytes]) -> None:
        self._arrived += frames
        self.wake()

    def serve(self) -> None:
        self._is_awake = False
        now_ns = self._scheduler.now_ns
        endpoint, transmitter = self.endpoint, self.transmitter
        endpoint.advance_to(now_ns)
        while self._arrived:
            endpoint.receive(self._arrived.popleft())
        if transmitter is None:
            endpoint.run()
        elif transmitter.free_at_ns > now_ns:
            self._set_alarm(transmitter.free_at_ns)
            return
        elif frames := endpoint.run(transmitter.burst):
            transmitter.send(frames)
            if transmitter.burst:
                self._set_alarm(transmitter.free_at_ns)
        deadline_ns = endpoint.next_deadline_ns()
        if deadline_ns is not None and (self._alarm_ns is None or deadline_ns < self._alarm_ns):
            self._set_alarm(max(deadline_ns, now_ns + 1))

    def _set_alarm(self, time_ns: int) -> None:
        # An alarm that is too early costs one idle call, so only the earliest is worth an event.
        if self._alarm_ns is None or time_ns < self._alarm_ns:
            self._alarm_ns = time_ns
            self._scheduler._schedule(time_ns, self._ring, time_ns)

    def _ring(self, time_ns: int) -> None:
        if time_ns == self._alarm_ns:
            self._alarm_ns = None
            self.wake()
