"""Rings in DMA memory: those that the host fills with WQEs, and those that the device fills."""

from collections.abc import Sequence

from goldwire.driver.hca.device import HcaDevice
from goldwire.driver.hca.errors import DeviceError, VerbsError
from goldwire.regs.hca import Command, RingArgs
from goldwire.regs.layout import Register

MAX_ENTRIES = 1 << 15
INDEX_MASK = 0xFFFF
_ALIGNMENT = 128
_PHASE_SHIFT = 7  # the phase is the top bit of an entry's last byte

# What a completion needs and the device does not keep: the wr_id and the message's length.
Receipt = tuple[int, int]
Wqe = tuple[bytes, Receipt]


class Ring:
    """A power-of-two number of entries. The index is the low field of its doorbell."""

    def __init__(
        self,
        device: HcaDevice,
        name: str,
        *,
        entries: int,
        entry_size: int,
        doorbell: Register,
        queue: int | None = None,
    ) -> None:
        self.name = name
        self.log_size = (entries - 1).bit_length()
        self.size = 1 << self.log_size
        self.base = device.allocate(self.size * entry_size, _ALIGNMENT, name)
        self._device = device
        self._memory = device.memory
        self._bus = device.bus
        self._entry_size = entry_size
        self._doorbell_offset = doorbell.offset
        self._doorbell_word = 0 if queue is None else doorbell.encode(queue=queue)
        self._index = 0

    def create(self, command: Command, arguments: RingArgs) -> None:
        """Hand the ring to the device. A refusal frees it."""
        self._memory.write(self.base, bytes(self.size * self._entry_size))
        arguments = arguments._replace(base=self.base, log_size=self.log_size)
        try:
            self._device.execute(command, arguments.pack(), self.name)
        except VerbsError:
            self.free()
            raise

    def destroy(self, command: Command, number: int) -> None:
        self._device.execute(command, RingArgs(queue=number).pack(), self.name)
        self.free()

    def free(self) -> None:
        self._device.dma.free(self.base, self.size * self._entry_size)


class EntryRing(Ring):
    """Completions or events, which are new while their phase bit matches the lap."""

    def take(self) -> bytes | None:
        """Return the next entry, if it is there. Its place is the host's until `release`."""
        index = self._index
        entry = self._memory.read(
            self.base + index % self.size * self._entry_size, self._entry_size
        )
        if entry[-1] >> _PHASE_SHIFT == index >> self.log_size & 1:
            return None
        self._index = index + 1 & INDEX_MASK
        return entry

    def release(self) -> None:
        """Give the places of the entries taken back to the device."""
        self._bus.write32(self._doorbell_offset, self._doorbell_word | self._index)


class WorkRing(Ring):
    """WQEs that complete in order. A completion also retires the unsignalled WQEs before it."""

    def reset(self) -> None:
        """Empty the ring. This comes before its first use."""
        self._index = 0
        self._oldest = 0
        self._receipts: list[Receipt] = [(0, 0)] * self.size

    @property
    def outstanding(self) -> int:
        return self._index - self._oldest & INDEX_MASK

    def post(self, work: Sequence[Wqe]) -> None:
        """Post all of the WQEs, or none if they do not fit."""
        index = self._index
        room = self.size - (index - self._oldest & INDEX_MASK)
        if len(work) > room:
            raise VerbsError(f"{self.name} is full: room for {room} work requests, not {len(work)}")
        if not work:
            return
        for wqe, receipt in work:
            position = index % self.size
            self._memory.write(self.base + position * self._entry_size, wqe)
            self._receipts[position] = receipt
            index += 1
        self._index = index & INDEX_MASK
        self._bus.write32(self._doorbell_offset, self._doorbell_word | self._index)

    def retire(self, index: int) -> Receipt:
        if index - self._oldest & INDEX_MASK >= self._index - self._oldest & INDEX_MASK:
            raise self._not_outstanding(index)
        self._oldest = index + 1 & INDEX_MASK
        return self._receipts[index % self.size]

    def _not_outstanding(self, index: int) -> DeviceError:
        return DeviceError(f"a completion names WQE {index} of {self.name}, which is not posted")


class SharedWorkRing(WorkRing):
    """WQEs that several QPs take in order and complete in any order."""

    def reset(self) -> None:
        super().reset()
        self._finished: set[int] = set()

    def retire(self, index: int) -> Receipt:
        if index - self._oldest & INDEX_MASK >= self.outstanding or index in self._finished:
            raise self._not_outstanding(index)
        self._finished.add(index)
        while self._oldest in self._finished:
            self._finished.remove(self._oldest)
            self._oldest = self._oldest + 1 & INDEX_MASK
        return self._receipts[index % self.size]
