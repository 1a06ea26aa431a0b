"""The RTL as a device, in the program's own process."""

import os
from collections.abc import Callable
from typing import Any, Self

from goldwire.errors import GoldwireError
from goldwire.virtio import Sent
from goldwire.virtio.device import check_destination, check_time, check_word
from goldwire_tb.launcher.run import default_repeat_command, seed_from_environment
from goldwire_tb.rtl_device.simulator import Service, Simulator
from goldwire_tb.virtio.env import MEMORY_SIZE, virtio_design


class RtlVirtio:
    """A freshly reset gw_virtio in a simulator of its own, with the methods of the model.

    With `check`, the first disagreement with the model raises SimulationFailed from whichever call
    meets it. Turn it off for memory that fails, or that another process writes. `latency` is the
    memory's, in cycles.
    """

    def __init__(self, *, config: str = "small", check: bool = True, latency: int = 8) -> None:
        self.on_wake: Callable[[], None] | None = None
        self.memory = _Memory(self)
        self.now_ns = 0
        service = Service(virtio_design, config, "goldwire_tb.virtio.server")
        self._simulator: Simulator | None = Simulator.take(service)
        self._post("server.open", default_repeat_command(seed_from_environment()), check, latency)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and self._simulator:
            self._simulator.stop()
        self.close()

    def close(self) -> None:
        """Check that the RTL owes nothing."""
        simulator, self._simulator = self._simulator, None
        if simulator and simulator.is_running:
            simulator.call("device.run")
            simulator.give_back()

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

    def _open(self) -> Simulator:
        if self._simulator is None:
            raise GoldwireError("the device is closed")
        return self._simulator


class _Memory:
    """A `goldwire.vhost_user.MappableMemory`."""

    size = MEMORY_SIZE

    def __init__(self, device: RtlVirtio) -> None:
        self._device = device

    def read(self, address: int, length: int) -> bytes:
        self._check(address, length)
        return bytes(self._device._call("memory.read", address, length))

    def write(self, address: int, data: bytes) -> None:
        self._check(address, len(data))
        self._device._post("memory.write", address, bytes(data))

    def add_fault(self, address: int, length: int) -> None:
        """Answer the device's accesses to this range with an AXI error. The host's still work."""
        self._device._post("memory.add_fault", address, length)

    def clear_faults(self) -> None:
        self._device._post("memory.clear_faults")

    def map_file(self, address: int, length: int, descriptor: int, offset: int) -> None:
        self._check(address, length)
        path = f"/proc/{os.getpid()}/fd/{descriptor}"
        self._device._call("server.map_file", address, length, path, offset)

    def unmap(self, address: int) -> None:
        self._device._post("memory.share", address, None)

    def _check(self, address: int, length: int) -> None:
        if not 0 <= address <= address + length <= self.size:
            raise IndexError(f"{length} bytes at {address:#x} are outside host memory")
