"""Holds the RTL's writes to guest memory to the model's."""

from collections import deque
from typing import NamedTuple

from goldwire.driver import DmaMemory
from goldwire.virtio.lockstep import Kind, Step
from goldwire.virtio.queue import Queue
from goldwire.virtio.spec import INDEX_MASK
from goldwire.virtio.vnic import Vnic
from goldwire_tb.agents import MemoryWrite
from goldwire_tb.scoreboards.report import Report

_HALF_THE_INDICES = 1 << 15


class Cause(NamedTuple):
    """A step, its queue, and the used index that covers all which that queue has done so far."""

    step: Step
    cycle: int
    vnic: Vnic
    queue: Queue
    used: int

    def __str__(self) -> str:
        return f"{self.step} in cycle {self.cycle}"


class _Owed(NamedTuple):
    data: bytes
    cause: Cause


class RecordingMemory:
    """The model's DmaMemory. It reads what the RTL reads, and what it writes is only noted."""

    def __init__(self, memory: DmaMemory) -> None:
        self.size = memory.size
        self.read = memory.read
        self.written: list[tuple[int, bytes]] = []

    def write(self, address: int, data: bytes) -> None:
        self.written.append((address, data))


class OwedWrites:
    """Bytes count, not bursts. Each of the model's writes must land from its first byte on."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._by_address: dict[int, deque[_Owed]] = {}

    def expect(self, address: int, data: bytes, cause: Cause) -> None:
        self._by_address.setdefault(address, deque()).append(_Owed(data, cause))

    def causes(self) -> list[Cause]:
        """The steps whose writes have not all landed."""
        return [owed.cause for owing in self._by_address.values() for owed in owing]

    def observe(self, write: MemoryWrite) -> list[Cause]:
        """Return the steps that the write belongs to."""
        address, data = write.address, write.data
        causes = []
        while data:
            if address not in self._by_address:
                what = f"the device wrote {len(data)} bytes at {address:#x}, and the model none"
                self._report.fail(what, cycle=write.cycle)
            expected, cause = self._by_address[address].popleft()
            if not self._by_address[address]:
                del self._by_address[address]
            length = min(len(data), len(expected))
            if data[:length] != expected[:length]:
                at = next(at for at in range(length) if data[at] != expected[at])
                values = f"expected {expected[at]:#04x}, got {data[at]:#04x}"
                what = f"the device wrote a wrong byte at {address + at:#x} ({cause}): {values}"
                self._report.fail(what, cycle=write.cycle)
            address, data = address + length, data[length:]
            if rest := expected[length:]:
                self._by_address.setdefault(address, deque()).appendleft(_Owed(rest, cause))
            if cause.step.kind is Kind.PUBLISH:
                self._check_published(cause, write.cycle)
            causes.append(cause)
        return causes

    def _check_published(self, publication: Cause, cycle: int) -> None:
        for cause in self.causes():
            if cause.queue is not publication.queue or cause.step.kind in (Kind.ARM, Kind.PUBLISH):
                continue
            if (publication.step.value - cause.used) & INDEX_MASK < _HALF_THE_INDICES:
                what = f"the used index of {publication} landed before the writes of {cause}"
                self._report.fail(what, cycle=cycle)
