"""Virtual time: a queue of things that will happen, and the endpoints that they happen to."""

from collections.abc import Callable
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import Protocol

from goldwire.fabric.endpoint import Endpoint
from goldwire.verbs.clock import Service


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
        self._events: list[tuple[int, int, Callable[[], None]]] = []
        self._serial = count()
        self._awake: dict[Attachment, None] = {}

    def run(self, duration_ns: int) -> None:
        """Let this much time pass."""
        self.run_until(lambda: False, duration_ns)

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        """Let time pass until the condition holds (True) or time is up (False)."""
        if timeout_ns < 0:
            raise ValueError(f"time cannot go back, as {timeout_ns} ns would make it")
        end_ns = self.now_ns + timeout_ns
        events = self._events
        while True:
            next_ns = self._settle(end_ns)
            if condition():
                return True
            if self._awake:
                continue
            if events and events[0][0] <= next_ns:
                next_ns = events[0][0]
            elif self.now_ns >= end_ns:
                return False
            self.now_ns = max(next_ns, self.now_ns)
            while events and events[0][0] <= next_ns:
                heappop(events)[2]()

    def call_at(self, time_ns: int, action: Callable[[], None]) -> None:
        """Run `action` when this time has come."""
        heappush(self._events, (time_ns, next(self._serial), action))

    def _settle(self, end_ns: int) -> int:
        """Do all that needs no time. Return how far time may go before a service must run."""
        while True:
            while self._awake:
                awake, self._awake = self._awake, {}
                for attachment in awake:
                    attachment.serve()
            if not self.services:
                return end_ns
            wanted = [service() for service in list(self.services)]
            if not self._awake:
                return min([end_ns, *(max(at, self.now_ns + 1) for at in filter(None, wanted))])


class Attachment:
    """An endpoint's place in the schedule. Until it has a transmitter, its frames are lost."""

    def __init__(self, scheduler: Scheduler, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.transmitter: Transmitter | None = None
        self._scheduler = scheduler
        self._alarm_ns: int | None = None
        endpoint.on_wake = self.wake
        self.wake()

    def wake(self) -> None:
        self._scheduler._awake[self] = None

    def deliver(self, frames: list[bytes]) -> None:
        self.endpoint.advance_to(self._scheduler.now_ns)
        for frame in frames:
            self.endpoint.receive(frame)
        self.wake()

    def serve(self) -> None:
        now_ns = self._scheduler.now_ns
        endpoint, transmitter = self.endpoint, self.transmitter
        endpoint.advance_to(now_ns)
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
        if deadline_ns is not None:
            self._set_alarm(max(deadline_ns, now_ns + 1))

    def _set_alarm(self, time_ns: int) -> None:
        # An alarm that is too early costs one idle call, so only the earliest is worth an event.
        if self._alarm_ns is None or time_ns < self._alarm_ns:
            self._alarm_ns = time_ns
            self._scheduler.call_at(time_ns, partial(self._ring, time_ns))

    def _ring(self, time_ns: int) -> None:
        if time_ns == self._alarm_ns:
            self._alarm_ns = None
            self.wake()
