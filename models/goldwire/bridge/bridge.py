"""A fabric that waits in real time, so that it can have ports to the outside."""

import os
import select
import time
from collections.abc import Callable
from typing import Protocol

from goldwire.bridge.cables import Cable, QemuStream, TapDevice
from goldwire.bridge.port import BridgePort
from goldwire.fabric import Fabric
from goldwire.verbs.clock import whole_ns

_NS_PER_SECOND = 1e9
_LONGEST_SELECT_S = 24 * 3600


class HasFileno(Protocol):
    def fileno(self) -> int: ...


class Bridge(Fabric):
    """Its time passes only while it waits, and then no faster than real time.

    The time that a device takes to compute does not count, so a slow simulation does not run
    into its own timeouts.
    """

    def __init__(self) -> None:
        super().__init__()
        self._ports: list[BridgePort] = []
        self._watched: dict[HasFileno, Callable[[], object]] = {}
        self._services_due_ns = 0

    def connect_qemu(self, path: str | os.PathLike[str]) -> BridgePort:
        """Connect to the UNIX socket on which a `-netdev stream` of QEMU listens."""
        return self._add_port(QemuStream(path))

    def open_tap(self, name: str) -> BridgePort:
        """Take the far end of a TAP device that exists."""
        return self._add_port(TapDevice(name))

    def watch(self, file: HasFileno, on_readable: Callable[[], object] | None) -> None:
        """While waiting, call `on_readable` whenever the file has data. None ends the watch."""
        if on_readable is None:
            self._watched.pop(file, None)
        else:
            self._watched[file] = on_readable

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        end_ns = self.now_ns + whole_ns("a time to wait", timeout_ns)

        def holds_or_waits() -> bool:
            if condition():
                return True
            if not self._awake:
                self._wait(min(end_ns, self._services_due_ns) if self.services else end_ns)
            return False

        return super().run_until(holds_or_waits, timeout_ns)

    def close(self) -> None:
        super().close()
        for port in self._ports:
            port.close()

    def _add_port(self, cable: Cable) -> BridgePort:
        self._ports.append(BridgePort(self, cable))
        return self._ports[-1]

    def _run_services(self, end_ns: int) -> int:
        self._services_due_ns = super()._run_services(end_ns)
        return self._services_due_ns

    def _wait(self, until_ns: int) -> None:
        if self._events:
            until_ns = min(until_ns, self._events[0][0])
        if until_ns > self.now_ns:
            self._sleep(until_ns - self.now_ns)

    def _sleep(self, duration_ns: int) -> None:
        """A file that is ready sooner ends the sleep, and becomes the next event."""
        cables = [port._cable for port in self._ports if port._cable and port._cable.unsent]
        seconds = min(duration_ns / _NS_PER_SECOND, _LONGEST_SELECT_S)
        started_ns = time.monotonic_ns()
        readable, writable, _ = select.select(list(self._watched), cables, [], seconds)
        slept_ns = min(time.monotonic_ns() - started_ns, duration_ns)
        for cable in writable:
            cable.flush()
        self._schedule(self.now_ns + slept_ns, self._read, readable)

    def _read(self, files: list[HasFileno]) -> None:
        for file in files:
            if on_readable := self._watched.get(file):
                on_readable()
