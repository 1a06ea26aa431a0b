"""The guest's side of a split virtqueue."""

from dataclasses import dataclass, field

from goldwire.driver.virtio.errors import VirtioError
from goldwire.driver.virtio.layout import Layout
from goldwire.driver.virtio.machine import Machine
from goldwire.virtio.spec import (
    AREA_ALIGNMENTS,
    DESCRIPTOR,
    INDEX_MASK,
    INDIRECT,
    NEXT,
    NO_INTERRUPT,
    NO_NOTIFY,
    USED_ENTRY,
    WRITE,
    Feature,
    Mmio,
    Rings,
    crosses,
    le16,
)

_LINE_BYTES = 64

_Piece = tuple[int, int, int]  # address, length, flags


@dataclass
class _Buffer:
    """What one available chain holds until the device has used it."""

    descriptors: list[int] = field(default_factory=list)
    blocks: list[tuple[int, int]] = field(default_factory=list)
    writable: list[_Piece] = field(default_factory=list)


class Virtqueue:
    def __init__(
        self, machine: Machine, number: int, size: int, features: Feature, layout: Layout
    ) -> None:
        self.number = number
        self.offered = 0  # the available index
        self.taken = 0  # the next used entry to look at
        self._machine = machine
        self._layout = layout
        self._has_event_index = Feature.EVENT_IDX in features
        self._has_indirect = Feature.INDIRECT_DESC in features
        self._free = list(range(size))
        self._buffers: dict[int, _Buffer] = {}
        self._published = 0
        areas = []
        for length, alignment in zip(Rings(size).area_lengths, AREA_ALIGNMENTS, strict=True):
            shift = layout.misalignment() // alignment * alignment
            areas.append(machine.allocate(shift + length, _LINE_BYTES) + shift)
            machine.memory.write(areas[-1], bytes(length))
        self.rings = Rings(size, *areas)

    @property
    def outstanding(self) -> int:
        """Buffers that were added and have not been taken back."""
        return len(self._buffers)

    def enable(self) -> None:
        """Tell the device where the rings are."""
        machine, rings = self._machine, self.rings
        machine.registers.write32(Mmio.QUEUE_SELECT, self.number)
        machine.registers.write32(Mmio.QUEUE_SIZE, rings.size)
        machine.write_register64(Mmio.QUEUE_DESCRIPTORS, rings.descriptors)
        machine.write_register64(Mmio.QUEUE_AVAILABLE, rings.available)
        machine.write_register64(Mmio.QUEUE_USED, rings.used)
        machine.registers.write32(Mmio.QUEUE_READY, 1)

    def add(self, readable: bytes = b"", writable_bytes: int = 0) -> bool:
        """Make a buffer ready for `publish`. Return False if too few descriptors are free."""
        shape = [(length, 0) for length in self._cut(len(readable))]
        shape += [(length, WRITE) for length in self._cut(writable_bytes)]
        direct = self._layout.direct_descriptors(len(shape)) if self._has_indirect else len(shape)
        needed = min(direct + 1, len(shape))
        if needed > len(self._free):
            return False
        buffer = _Buffer()
        pieces = [(self._place(buffer, length), length, flags) for length, flags in shape]
        for address, length, flags in pieces:
            if flags:
                buffer.writable.append((address, length, flags))
            else:
                self._machine.memory.write(address, readable[:length])
                readable = readable[length:]
        if pieces[direct:]:
            pieces[direct:] = [self._indirect_table(buffer, pieces[direct:])]
        buffer.descriptors = self._pick(self._free, needed)
        self._link(self.rings.descriptors, buffer.descriptors, pieces)
        self._buffers[buffer.descriptors[0]] = buffer
        self.offer(buffer.descriptors[0])
        return True

    def offer(self, head: int) -> None:
        self._machine.memory.write(self.rings.available_entry(self.offered), le16(head))
        self.offered = (self.offered + 1) & INDEX_MASK

    def publish(self) -> bool:
        """Show the device what was added, and notify it if it asks for that. Return whether so."""
        old, self._published = self._published, self.offered
        if old == self.offered:
            return False
        machine = self._machine
        machine.memory.write(self.rings.available_index, le16(self.offered))
        if self._has_event_index:
            wanted = crosses(machine.read16(self.rings.available_event), old, self.offered)
        else:
            wanted = not machine.read16(self.rings.used) & NO_NOTIFY
        if wanted:
            machine.registers.write32(Mmio.QUEUE_NOTIFY, self.number)
        return wanted

    def take_used(self) -> list[bytes]:
        """Free the buffers that the device has used, and return what it wrote to each."""
        count = (self._machine.read16(self.rings.used_index) - self.taken) & INDEX_MASK
        return [self._take_one() for _ in range(count)]

    def interrupt_after(self, count: int | None) -> None:
        """Ask for an interrupt once `count` more buffers are used, or with None for none.

        Without the event index, every count is 1.
        """
        machine = self._machine
        if self._has_event_index:
            used = machine.read16(self.rings.used_index)
            machine.memory.write(self.rings.used_event, le16(used + (count or 0) - 1))
        else:
            machine.memory.write(self.rings.available, le16(0 if count else NO_INTERRUPT))

    def _take_one(self) -> bytes:
        memory = self._machine.memory
        entry = memory.read(self.rings.used_entry(self.taken), USED_ENTRY.size)
        head, written = USED_ENTRY.unpack(entry)
        self.taken = (self.taken + 1) & INDEX_MASK
        buffer = self._buffers.pop(head, None)
        if buffer is None:
            raise VirtioError(f"queue {self.number}: the device used {head}, which it never had")
        data = b""
        for address, length, _ in buffer.writable:
            if len(data) < written:
                data += memory.read(address, min(length, written - len(data)))
        if len(data) < written:
            raise VirtioError(f"queue {self.number}: {written} bytes used of {len(data)}")
        self._free += buffer.descriptors
        for block in buffer.blocks:
            self._machine.heap.free(*block)
        return data

    def _cut(self, length: int) -> list[int]:
        if not length:
            return []
        lengths = self._layout.cut(length)
        most = max(self.rings.size // 2, 1)  # no chain may be longer than the queue
        return lengths if len(lengths) <= most else [length]

    def _place(self, buffer: _Buffer, length: int, alignment: int = 1) -> int:
        shift = self._layout.misalignment() // alignment * alignment
        # Whole lines, so that no slivers pile up for the allocator to step over.
        extent = shift + length + -(shift + length) % _LINE_BYTES
        start = self._machine.allocate(extent, _LINE_BYTES)
        buffer.blocks.append((start, extent))
        return start + shift

    def _indirect_table(self, buffer: _Buffer, pieces: list[_Piece]) -> _Piece:
        length = DESCRIPTOR.size * len(pieces)
        table = self._place(buffer, length, DESCRIPTOR.size)
        others = list(range(1, len(pieces)))
        self._link(table, [0, *self._pick(others, len(others))], pieces)
        return table, length, INDIRECT

    def _pick(self, free: list[int], count: int) -> list[int]:
        return [free.pop(self._layout.pick(len(free))) for _ in range(count)]

    def _link(self, table: int, slots: list[int], pieces: list[_Piece]) -> None:
        for slot, following, piece in zip(slots, [*slots[1:], None], pieces, strict=True):
            address, length, flags = piece
            if following is not None:
                flags |= NEXT
            descriptor = DESCRIPTOR.pack(address, length, flags, following or 0)
            self._machine.memory.write(table + DESCRIPTOR.size * slot, descriptor)
