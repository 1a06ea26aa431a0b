"""The device's only way to host memory, and its page table."""

from collections.abc import Sequence

from goldwire.driver.bus import DmaMemory
from goldwire.hca.errors import DmaError
from goldwire.hca.protection import Region, Segment
from goldwire.regs.hca import Counter

PAGE_BITS = 12
PAGE_SIZE = 1 << PAGE_BITS
PAGE_OFFSET_MASK = PAGE_SIZE - 1


class Dma:
    """Every method raises `DmaError` if the memory does, or if an address lies beyond it."""

    def __init__(self, memory: DmaMemory, counters: list[int]) -> None:
        self.pages: dict[int, int] = {}
        self._memory = memory
        self._size = memory.size
        self._counters = counters

    def peek(self, address: int, length: int) -> bytes:
        """Read ahead of a step, so that a failure is not counted yet."""
        if address + length > self._size:
            raise DmaError(f"{length} bytes at {address:#x} lie beyond the memory")
        return self._memory.read(address, length)

    def read(self, address: int, length: int) -> bytes:
        try:
            return self.peek(address, length)
        except DmaError:
            self._counters[Counter.DMA_ERROR] += 1
            raise

    def write(self, address: int, data: bytes) -> None:
        try:
            if address + len(data) > self._size:
                raise DmaError(f"{len(data)} bytes at {address:#x} lie beyond the memory")
            self._memory.write(address, data)
        except DmaError:
            self._counters[Counter.DMA_ERROR] += 1
            raise

    def read_region(self, region: Region, address: int, length: int) -> bytes:
        data = b""
        while length:
            start, room = self._translate(region, address)
            if length <= room:
                return data + self.read(start, length)
            data += self.read(start, room)
            address += room
            length -= room
        return data

    def write_region(self, region: Region, address: int, data: bytes) -> None:
        while data:
            start, room = self._translate(region, address)
            self.write(start, data[:room])
            address += room
            data = data[room:]

    def gather(self, segments: Sequence[Segment]) -> bytes:
        data = b""
        for region, address, length in segments:
            data += self.read_region(region, address, length)
        return data

    def scatter(self, segments: Sequence[Segment], data: bytes) -> None:
        for region, address, length in segments:
            self.write_region(region, address, data[:length])
            data = data[length:]

    def _translate(self, region: Region, address: int) -> tuple[int, int]:
        """Return a virtual address's DMA address, and the bytes from there to its page's end."""
        offset = address & PAGE_OFFSET_MASK
        page = self.pages.get(region.page_bias + (address >> PAGE_BITS), 0)
        return page + offset, PAGE_SIZE - offset
