"""What every stand-in for RTL in another process has: a simulator to borrow, and its memory."""

from abc import ABC, abstractmethod
from typing import Any, Self

from goldwire.errors import GoldwireError
from goldwire_tb.rtl_device.simulator import Service, Simulator


class Remote(ABC):
    """Holds a simulator until `close`, or the end of a `with` block."""

    def __init__(self, service: Service) -> None:
        self._simulator: Simulator | None = Simulator.take(service)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and self._simulator:
            self._simulator.stop()
        self.close()

    def close(self) -> None:
        """Make the final checks, unless the simulation has failed already."""
        try:
            if self._simulator and self._simulator.is_running:
                self._finish()
                self._simulator.give_back()
        finally:
            self._simulator = None

    @abstractmethod
    def _finish(self) -> None:
        """Check that the RTL owes nothing."""

    def _open(self) -> Simulator:
        if self._simulator is None:
            raise GoldwireError("the device is closed")
        return self._simulator


class RemoteMemory:
    """A `DmaMemory` in the simulator, whose server has the operations "memory.read" and so on."""

    def __init__(self, device: Remote, size: int) -> None:
        self.size = size
        self._device = device

    def read(self, address: int, length: int) -> bytes:
        self._check(address, length)
        return bytes(self._call("memory.read", address, length))

    def write(self, address: int, data: bytes) -> None:
        self._check(address, len(data))
        self._post("memory.write", address, bytes(data))

    def add_fault(self, address: int, length: int) -> None:
        """Answer the device's accesses to this range with an AXI error. The host's still work."""
        self._check(address, length)
        self._post("memory.add_fault", address, length)

    def clear_faults(self) -> None:
        self._post("memory.clear_faults")

    def _post(self, operation: str, *arguments: object) -> None:
        self._device._open().post(operation, *arguments)

    def _call(self, operation: str, *arguments: object) -> Any:
        return self._device._open().call(operation, *arguments)

    def _check(self, address: int, length: int) -> None:
        if not 0 <= address <= address + length <= self.size:
            raise IndexError(f"{length} bytes at {address:#x} are outside host memory")
