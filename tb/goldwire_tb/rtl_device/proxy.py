"""The device, in the program's own process."""

from collections.abc import Callable

from goldwire_tb.envs.hca import MEMORY_SIZE, hca_design
from goldwire_tb.launcher.run import default_repeat_command, seed_from_environment
from goldwire_tb.rtl_device.remote import Remote, RemoteMemory
from goldwire_tb.rtl_device.simulator import Service


class RtlDevice(Remote):
    """A freshly reset HCA in a simulator of its own: a `goldwire.fabric.Device`.

    Like the model, it works in no time, but its timers count in ticks of 4,096 ns. The first
    disagreement with the model raises SimulationFailed from whichever call meets it. `close`, or
    the end of a `with` block, makes the final checks.
    """

    def __init__(self, *, config: str = "small") -> None:
        self.on_wake: Callable[[], None] | None = None
        self.memory = RemoteMemory(self, MEMORY_SIZE)
        super().__init__(Service(hca_design, config, "goldwire_tb.rtl_device.server"))
        self._open().post("open", default_repeat_command(seed_from_environment()))

    def _finish(self) -> None:
        self._open().call("close")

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
