"""What a driver needs from a device. The model, a simulation and a board each provide it."""

from typing import Protocol


class RegisterBus(Protocol):
    """Aligned 32-bit accesses to one block of registers, which take effect in order."""

    def read32(self, offset: int) -> int: ...

    def write32(self, offset: int, value: int) -> None: ...

    def wait(self, duration_ns: int) -> None:
        """Let the device run for about this long in its own time."""


class DmaMemory(Protocol):
    """The host memory that a device reaches, at the addresses that the device uses."""

    @property
    def size(self) -> int:
        """Addresses run from 0 to `size - 1`."""

    def read(self, address: int, length: int) -> bytes: ...

    def write(self, address: int, data: bytes) -> None: ...
