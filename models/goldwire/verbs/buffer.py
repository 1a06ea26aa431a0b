"""Virtually contiguous memory over scattered DMA pages."""

from collections.abc import Iterator, Sequence

from goldwire.driver.hca.device import PAGE_SIZE, HcaDevice
from goldwire.driver.hca.errors import VerbsError, check_bytes, check_range
from goldwire.verbs.resource import Resource

_ADDRESS_SPACE = 1 << 64
_VIRTUAL_BASE = 0x7F00_0000_0000


def pages_spanned(address: int, length: int) -> int:
    return -(-(address % PAGE_SIZE + length) // PAGE_SIZE)


class Buffer(Resource):
    """`length` zeroed bytes at the virtual address `addr`. `pages` has each page's DMA address."""

    def __init__(
        self, device: HcaDevice, length: int, addr: int | None, pages: Sequence[int] | None
    ) -> None:
        check_range("length", length, 0, device.memory.size)
        if addr is not None:
            check_range("addr", addr, 0, _ADDRESS_SPACE - max(length, 1))
        self._device = device
        count = max(1, pages_spanned(addr or 0, length))
        self.pages = self._allocate(count) if pages is None else self._reserve(pages, count)
        self.addr = _VIRTUAL_BASE + min(self.pages) if addr is None else addr
        self.length = length
        super().__init__(f"the buffer at {self.addr:#x}")
        for address, size in self._pieces(0, length):
            device.memory.write(address, bytes(size))

    def read(self, length: int | None = None, offset: int = 0) -> bytes:
        """Return `length` bytes from `offset` on; by default all the rest."""
        self._check_open()
        length = check_span(self, self.length, offset, length)
        return b"".join([self._device.memory.read(*at) for at in self._pieces(offset, length)])

    def write(self, data: bytes, offset: int = 0) -> None:
        self._check_open()
        data = check_bytes("data", data)
        check_span(self, self.length, offset, len(data))
        done = 0
        for address, size in self._pieces(offset, len(data)):
            self._device.memory.write(address, data[done : done + size])
            done += size

    def _pieces(self, offset: int, length: int) -> Iterator[tuple[int, int]]:
        position = self.addr % PAGE_SIZE + offset
        end = position + length
        while position < end:
            page, within = divmod(position, PAGE_SIZE)
            size = min(PAGE_SIZE - within, end - position)
            yield self.pages[page] + within, size
            position += size

    def _allocate(self, count: int) -> tuple[int, ...]:
        # In falling order no page follows its neighbour, so a missed translation shows at once.
        base = self._device.allocate(count * PAGE_SIZE, PAGE_SIZE, "a buffer")
        return tuple(base + page * PAGE_SIZE for page in reversed(range(count)))

    def _reserve(self, pages: Sequence[int], count: int) -> tuple[int, ...]:
        if not isinstance(pages, Sequence) or not all(isinstance(page, int) for page in pages):
            raise VerbsError(f"pages must be a list of DMA addresses, not {pages!r}")
        if len(pages) != count:
            raise VerbsError(f"pages has {len(pages)} entries, but the buffer spans {count} pages")
        for position, page in enumerate(pages):
            if page % PAGE_SIZE or not self._device.dma.reserve(page, PAGE_SIZE):
                self._free(pages[:position])
                raise VerbsError(f"pages[{position}] = {page:#x} is not a free page of DMA memory")
        return tuple(pages)

    def _free(self, pages: Sequence[int]) -> None:
        for page in pages:
            self._device.dma.free(page, PAGE_SIZE)

    def _destroy(self) -> None:
        self._free(self.pages)


def check_span(owner: Resource, size: int, offset: int, length: int | None) -> int:
    """Refuse a range that leaves `size` bytes. Return its length, which None makes all the rest."""
    if not isinstance(offset, int) or not isinstance(length, int | None):
        raise VerbsError(f"offset and length must be integers, not {offset!r} and {length!r}")
    if length is None:
        length = max(0, size - offset)
    if offset < 0 or length < 0 or offset + length > size:
        raise VerbsError(f"offset {offset} and length {length} leave the {size} bytes of {owner}")
    return length
