"""The core's registered memory, and what every byte of it should hold."""

from dataclasses import dataclass
from random import Random

from goldwire.errors import InputError
from goldwire.verbs import SGE, Access
from goldwire_tb.conformance.adapter import Region
from goldwire_tb.conformance.core import Core
from goldwire_tb.conformance.failure import require_equal

# So that a core which cannot align its data fails only the tests about that.
_ALIGNMENT = 64
_UNEQUAL_SIZES = (37, 130, 1)


class Memory:
    """One region, filled with random bytes so that a stray write shows."""

    def __init__(self, core: Core, region: Region, length: int) -> None:
        self.core = core
        self.region = region
        self.length = length
        #: None where the rules leave a byte open.
        self.expected: list[int | None] = [None] * length
        self._next_offset = _ALIGNMENT

    @classmethod
    async def register(cls, core: Core, length: int, access: Access, random: Random) -> "Memory":
        region = await core.call(core.adapter.register, length, access)
        if not isinstance(region, Region):
            raise InputError(f"the adapter's register must return a Region, not {region!r}")
        memory = cls(core, region, length)
        await Span(memory, 0, length).fill(random.randbytes(length))
        return memory

    def take(self, length: int, *, misalignment: int = 0) -> "Span":
        """The next span, with a gap on both sides. At the end of the region it starts over."""
        if self._next_offset + misalignment + length >= self.length:
            self._next_offset = _ALIGNMENT
        span = Span(self, self._next_offset + misalignment, length)
        self._next_offset = ((span.offset + length) // _ALIGNMENT + 1) * _ALIGNMENT
        return span

    def take_unequal(self, length: int) -> list["Span"]:
        """As many spans as the core can scatter to, up to four, in falling order of address."""
        sizes = list(_UNEQUAL_SIZES[: self.core.declaration.max_sge - 1])
        return [self.take(size) for size in (length - sum(sizes), *sizes)][::-1]

    async def check(self) -> None:
        await Span(self, 0, self.length).check()


@dataclass(frozen=True)
class Span:
    memory: Memory
    offset: int
    length: int

    @property
    def addr(self) -> int:
        return self.memory.region.addr + self.offset

    @property
    def sge(self) -> SGE:
        return SGE(self.addr, self.length, self.memory.region.lkey)

    def part(self, offset: int, length: int) -> "Span":
        return Span(self.memory, self.offset + offset, length)

    async def read(self) -> bytes:
        if not self.length:
            return b""
        core, region = self.memory.core, self.memory.region
        data = await core.call(core.adapter.read_memory, region, self.offset, self.length)
        if not isinstance(data, bytes | bytearray) or len(data) != self.length:
            raise InputError(f"the adapter's read_memory must return {self.length} bytes")
        return bytes(data)

    async def fill(self, data: bytes) -> None:
        self.expect(data)
        if data:
            core = self.memory.core
            await core.call(core.adapter.write_memory, self.memory.region, self.offset, data)

    def expect(self, data: bytes) -> None:
        self.memory.expected[self.offset : self.offset + self.length] = data

    def leave_open(self) -> None:
        """Accept any contents, as in the buffer of a message that failed half way."""
        self.memory.expected[self.offset : self.offset + self.length] = [None] * self.length

    async def check(self) -> None:
        actual = await self.read()
        known = self.memory.expected[self.offset : self.offset + self.length]
        pairs = zip(actual, known, strict=True)
        expected = bytes(found if wanted is None else wanted for found, wanted in pairs)
        require_equal(f"the memory at {self.addr:#x}", actual, expected)

    async def receives(self, data: bytes, *, after_ns: int = 0) -> None:
        """Wait for the data, since it may land later than its acknowledgement leaves."""
        self.expect(data)
        core = self.memory.core
        deadline = core.deadline(
            f"the right {len(data)} bytes at {self.addr:#x}", after_ns=after_ns
        )
        while await self.read() != data:
            await core.step_until(deadline)


def scatter(data: bytes, spans: list[Span]) -> list[tuple[Span, bytes]]:
    """Each span, cut to what it gets of `data`, with those bytes."""
    pieces = []
    for span in spans:
        piece, data = data[: span.length], data[span.length :]
        pieces.append((span.part(0, len(piece)), piece))
    return pieces
