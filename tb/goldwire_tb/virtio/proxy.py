"""The RTL as a device, in the program's own process."""

import os
from collections.abc import Callable
from typing import Any

from goldwire.virtio import Sent
from goldwire.virtio.device import check_destination, check_time, check_word
from goldwire_tb.launcher.run import default_repeat_command, seed_from_environment
from goldwire_tb.rtl_device.remote import Remote, RemoteMemory
from goldwire_tb.rtl_device.simulator import Service
from goldwire_tb.virtio.env import MEMORY_SIZE, virtio_design


class RtlVirtio(Remote):
    """A freshly reset gw_virtio in a simulator of its own, with the methods of the model.

    With `check`, the first disagreement with the model raises SimulationFailed from whichever call
    meets it. Turn it off for memory that fails, or that another process writes. `latency` is the
    memory's, in cycles.
    """

    def __init__(self, *, config: str = "small", check: bool = True, latency: int = 8) -> None:
        self.on_wake: Callable[[], None] | None = None
        self.memory = _Memory(self, MEMORY_SIZE)
        self.now_ns = 0
        super().__init__(Service(virtio_design, config, "goldwire_tb.virtio.server"))
        self._post("server.open", default_repeat_command(seed_from_environment()), check, latency)

    def _finish(self) -> None:
        self._call("device.run")

    @property
    def interrupts(self) -> int:
        """`irq_o`, once the device is idle."""
        return int(self._call("device.read_pins", "irq_o"))

    @property
    def present(self) -> int:
        return int(self._call("device.read_pins", "present_o"))

    def read32(self, offset: int) -> int:
        return int(self._call("device.read32", offset))

    def write32(self, offset: int, value: int) -> None:
        check_word(value)
        self._post("device.write32", offset, value)
        if self.on_wake:
            self.on_wake()

    def wait(self, duration_ns: int) -> None:
        check_time(self.now_ns, self.now_ns + duration_ns)
        self.now_ns += duration_ns
        self._post("device.wait", duration_ns)

    def advance_to(self, now_ns: int, /) -> None:
        check_time(self.now_ns, now_ns)
        self.now_ns = now_ns
        self._post("device.advance_to", now_ns)

    def receive(self, vnic: int, frame: bytes, hint: int = 0) -> None:
        check_destination(vnic, frame, hint)
        self._post("device.receive", vnic, bytes(frame), hint)

    def run(self, max_frames: int | None = None) -> list[Sent]:
        return list(self._call("device.run", max_frames))

    def _post(self, operation: str, *arguments: object) -> None:
        self._open().post(operation, *arguments)

    def _call(self, operation: str, *arguments: object) -> Any:
        return self._open().call(operation, *arguments)


class _Memory(RemoteMemory):
    """A `goldwire.vhost_user.MappableMemory`."""

    def map_file(self, address: int, length: int, descriptor: int, offset: int) -> None:
        self._check(address, length)
        path = f"/proc/{os.getpid()}/fd/{descriptor}"
        self._call("server.map_file", address, length, path, offset)

    def unmap(self, address: int) -> None:
        self._post("memory.share", address, None)
