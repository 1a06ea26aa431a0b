"""How a program lets time pass while it waits for a device."""

from collections.abc import Callable
from math import ceil, inf
from typing import Protocol

from goldwire.driver.bus import RegisterBus

# Host software that works in the background. It returns the time at which it must run again.
Service = Callable[[], int | None]

_NUMBERS = (int, float)
_SHORTEST_PAUSE_NS = 200
_PAUSE_DIVISOR = 4  # a wait overshoots its condition by at most a quarter


def whole_ns(name: str, time_ns: float, *, least: int = 0) -> int:
    """Return a time as an integer, so that 1e6 is as good as 1_000_000."""
    if not isinstance(time_ns, _NUMBERS) or not least <= time_ns < inf:
        raise ValueError(f"{name} must be a finite number of at least {least}, not {time_ns!r}")
    return ceil(time_ns)


class Clock(Protocol):
    """Virtual or real time. A fabric is the clock of all its hosts."""

    services: list[Service]

    @property
    def now_ns(self) -> int: ...

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        """Run devices and services until the condition holds (True) or time is up (False)."""


class BusClock:
    """The clock of a lone device, which is polled between ever longer pauses."""

    def __init__(self, bus: RegisterBus) -> None:
        self.services: list[Service] = []
        self.now_ns = 0
        self._bus = bus

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        start_ns = self.now_ns
        end_ns = start_ns + whole_ns("a time to wait", timeout_ns)
        while True:
            wanted = [service() for service in list(self.services)]
            if condition():
                return True
            if self.now_ns >= end_ns:
                return False
            pause_ns = max(_SHORTEST_PAUSE_NS, (self.now_ns - start_ns) // _PAUSE_DIVISOR)
            next_ns = min(end_ns, self.now_ns + pause_ns, *filter(None, wanted))
            pause_ns = max(1, next_ns - self.now_ns)
            self._bus.wait(pause_ns)
            self.now_ns += pause_ns
