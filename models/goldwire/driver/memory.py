"""Plain host memory."""

import mmap

DEFAULT_SIZE = 1 << 30


class HostMemory:
    """Zero-filled memory at addresses 0 to `size - 1`. Only the pages in use take real memory."""

    def __init__(self, size: int = DEFAULT_SIZE) -> None:
        if size <= 0:
            raise ValueError(f"size must be positive, not {size}")
        self.size = size
        self._bytes = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)

    def read(self, address: int, length: int) -> bytes:
        end = address + length
        if not 0 <= address <= end <= self.size:
            raise self._outside(address, length)
        return self._bytes[address:end]

    def write(self, address: int, data: bytes) -> None:
        end = address + len(data)
        if address < 0 or end > self.size:
            raise self._outside(address, len(data))
        self._bytes[address:end] = data

    def _outside(self, address: int, length: int) -> IndexError:
        return IndexError(f"{length} bytes at {address:#x} are outside memory of {self.size:#x}")
