"""The device, in the program's own process."""

from collections.abc import Callable
from typing import Self

from goldwire.errors import GoldwireError
from goldwire_tb.envs.hca import MEMORY_SIZE, hca_design
from goldwire_tb.launcher.run import default_repeat_command, seed_from_environment
from goldwire_tb.rtl_device.simulator import Service, Simulator


class RtlDevice:
    """A freshly reset HCA in a simulator of its own: a `goldwire.fabric.Device`.

    Like the model, it works in no time, but its timers count in ticks of 4,096 ns. The first
    disagreement with the model raises SimulationFailed from whichever call meets it. `close`, or
    the end of a `with` block, makes the final checks.
    """

    def __init__(self, *, config: str = "small") -> None:
        self.on_wake: Callable[[], None] | None = None
        self.memory = _Memory(self)
        service = Service(hca_design, config, "goldwire_tb.rtl_device.server")
        self._simulator: Simulator | None = Simulator.take(service)
        self._simulator.post("open", default_repeat_command(seed_from_environment()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        elif self._simulator:
            self._simulator.stop()
            self._simulator = None

    def close(self) -> None:
        """Check that the RTL owes nothing and that its counters are the model's."""
        simulator, self._simulator = self._simulator, None
        if simulator and simulator.is_running:
            simulator.call("close")
            simulator.give_back()

    @property
    def interrupt(self) -> bool:
        """The level of `irq_o`."""
        return bool(self._open().call("read_interrupt"))

    def read32(self, offset: int) -> int:
        return int(self._open().call("read32", offset))

    def write32(self, offset: int, value: int) -> None:
        self._open().post("write32", offset, value)
        if self.on_wake:
            self.on_wake()

    def wait(self, duration_ns: int) -> None:
        self._open().post("wait", duration_ns)

    def receive(self, frame: bytes) -> None:
        self._open().post("receive", frame)

    def run(self, max_frames: int | None = None) -> list[bytes]:
        return list(self._open().call("run", max_frames))

    def advance_to(self, now_ns: int, /) -> None:
        self._open().post("advance_to", now_ns)

    def next_deadline_ns(self) -> int | None:
        deadline_ns: int | None = self._open().call("next_deadline_ns")
        return deadline_ns

    def _open(self) -> Simulator:
        if self._simulator is None:
            raise GoldwireError("the device is closed")
        return self._simulator


class _Memory:
    size = MEMORY_SIZE

    def __init__(self, device: RtlDevice) -> None:
        self._device = device

    def read(self, address: int, length: int) -> bytes:
        self._check(address, length)
        return bytes(self._device._open().call("read_memory", address, length))

    def write(self, address: int, data: bytes) -> None:
        self._check(address, len(data))
        self._device._open().post("write_memory", address, bytes(data))

    def add_fault(self, address: int, length: int) -> None:
        """Answer the device's accesses to this range with an AXI error. The host's still work."""
        self._check(address, length)
        self._device._open().post("add_fault", address, length)

    def clear_faults(self) -> None:
        self._device._open().post("clear_faults")

    def _check(self, address: int, length: int) -> None:
        if not 0 <= address <= address + length <= self.size:
            raise IndexError(f"{length} bytes at {address:#x} are outside host memory")
