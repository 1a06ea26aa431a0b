"""Waits for a device, in its own time."""

from collections.abc import Callable
from typing import TypeVar

from goldwire.driver.bus import RegisterBus
from goldwire.driver.virtio.errors import VirtioError

_FIRST_PAUSE_NS = 200
_LIMIT_NS = 100_000_000

Result = TypeVar("Result")


def poll(bus: RegisterBus, look: Callable[[], Result], what: str) -> Result:
    """Return the first result of `look` that is true."""
    waited_ns = 0
    while not (result := look()):
        if waited_ns >= _LIMIT_NS:
            raise VirtioError(f"the device has not finished {what} after {waited_ns} ns")
        pause_ns = max(_FIRST_PAUSE_NS, waited_ns // 2)
        bus.wait(pause_ns)
        waited_ns += pause_ns
    return result
