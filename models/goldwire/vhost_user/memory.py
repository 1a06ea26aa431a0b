"""Host memory that is made of other processes' files, such as a guest's RAM."""

import mmap
from typing import NamedTuple, Protocol, runtime_checkable

from goldwire.driver.bus import DmaMemory
from goldwire.hca.errors import DmaError


@runtime_checkable
class MappableMemory(DmaMemory, Protocol):
    def map_file(self, address: int, length: int, descriptor: int, offset: int) -> None:
        """Share `length` bytes of an open file, from `offset` on, at `address`."""

    def unmap(self, address: int) -> None:
        """Undo the `map_file` that had this address."""


class _Mapping(NamedTuple):
    length: int
    file: mmap.mmap
    offset: int


class SharedMemory:
    """A MappableMemory with nothing between its files: an access there raises DmaError."""

    size = 1 << 48

    def __init__(self) -> None:
        self._mappings: dict[int, _Mapping] = {}

    def map_file(self, address: int, length: int, descriptor: int, offset: int) -> None:
        self._mappings[address] = _Mapping(length, mmap.mmap(descriptor, offset + length), offset)

    def unmap(self, address: int) -> None:
        self._mappings.pop(address).file.close()

    def read(self, address: int, length: int) -> bytes:
        data = b""
        while len(data) < length:
            file, start, room = self._find(address + len(data))
            data += file[start : start + min(room, length - len(data))]
        return data

    def write(self, address: int, data: bytes) -> None:
        while data:
            file, start, room = self._find(address)
            part, data = data[:room], data[room:]
            file[start : start + len(part)] = part
            address += len(part)

    def _find(self, address: int) -> tuple[mmap.mmap, int, int]:
        """The file that holds an address, the offset in it, and the bytes from there on."""
        for start, (length, file, offset) in self._mappings.items():
            if start <= address < start + length:
                return file, offset + address - start, start + length - address
        raise DmaError(f"no file is mapped at {address:#x}")
