"""A board's registers, memory and time, in the shapes that the drivers take."""

import time
from collections.abc import Callable

from goldwire.board.bridge import Bridge
from goldwire.regs.board import MICROSECONDS, Window
from goldwire.regs.layout import REGISTER_BYTES, Register
from goldwire.verbs.clock import Service, whole_ns

_WRAP = 1 << 32
_WINDOW_BYTES = 1 << 16
_LONGEST_SLEEP_S = 0.1


class BoardClock:
    """The board's own time, which serves a simulated board as well as a real one."""

    def __init__(self, bridge: Bridge) -> None:
        self.services: list[Service] = []
        self._bridge = bridge
        self._microseconds = 0

    @property
    def now_ns(self) -> int:
        word = self._bridge.read(Window.BOARD + MICROSECONDS.offset, REGISTER_BYTES)
        self._microseconds += (int.from_bytes(word, "little") - self._microseconds) % _WRAP
        return self._microseconds * 1000

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        end_ns = self.now_ns + whole_ns("a time to wait", timeout_ns)
        is_late = False
        while True:
            for service in list(self.services):
                service()
            if condition():
                return True
            if is_late:
                return False
            is_late = self.now_ns >= end_ns

    def sleep(self, duration_ns: int) -> None:
        end_ns = self.now_ns + duration_ns
        while (left_ns := end_ns - self.now_ns) > 0:
            time.sleep(min(left_ns / 1e9, _LONGEST_SLEEP_S))


class RegisterWindow:
    """A `RegisterBus` on one block of registers."""

    def __init__(self, bridge: Bridge, clock: BoardClock, base: int) -> None:
        self._bridge = bridge
        self._clock = clock
        self._base = base

    def read32(self, offset: int) -> int:
        return int.from_bytes(self._bridge.read(self._address(offset), REGISTER_BYTES), "little")

    def write32(self, offset: int, value: int) -> None:
        self._bridge.write(self._address(offset), value.to_bytes(REGISTER_BYTES, "little"))

    def wait(self, duration_ns: int) -> None:
        self._clock.sleep(duration_ns)

    def get(self, register: Register) -> dict[str, int]:
        return register.decode(self.read32(register.offset))

    def set(self, register: Register, **fields: int) -> None:
        self.write32(register.offset, register.encode(**fields))

    def get_all(self, array: Register, count: int | None = None) -> list[int]:
        """Return an array's registers, or its first `count`, in one request."""
        length = (array.count if count is None else count) * REGISTER_BYTES
        data = self._bridge.read(self._address(array.offset), length)
        starts = range(0, length, REGISTER_BYTES)
        return [int.from_bytes(data[at : at + REGISTER_BYTES], "little") for at in starts]

    def _address(self, offset: int) -> int:
        if offset % REGISTER_BYTES or not 0 <= offset < _WINDOW_BYTES:
            raise ValueError(f"{offset:#x} is not the offset of a register")
        return self._base + offset


class MemoryWindow:
    """The on-chip RAM as `DmaMemory`."""

    def __init__(self, bridge: Bridge, size: int) -> None:
        self.size = size
        self._bridge = bridge

    def read(self, address: int, length: int) -> bytes:
        return self._bridge.read(self._address(address, length), length)

    def write(self, address: int, data: bytes) -> None:
        self._bridge.write(self._address(address, len(data)), bytes(data))

    def _address(self, address: int, length: int) -> int:
        if not 0 <= address <= address + length <= self.size:
            raise IndexError(f"{length} bytes at {address:#x} are outside memory of {self.size:#x}")
        return Window.MEMORY + address
