"""The model's copy of host memory, and the comparison of the RTL's writes with the model's."""

from typing import NamedTuple

from cocotbext.axi.sparse_memory import SparseMemory

from goldwire.hca import DmaError
from goldwire.regs.hca import (
    COMPLETION_SIZE,
    EVENT_ENTRY_SIZE,
    RING_ARGS_SIZE,
    Command,
    Completion,
    EventEntry,
    RingArgs,
    StepKind,
)
from goldwire.wire import psn_distance
from goldwire_tb.agents import MemoryRead, MemoryWrite
from goldwire_tb.scoreboards.report import Report

_PAGE = 4096


class Cause(NamedTuple):
    """A step of the trace. `psn` is that of its packet, or the one after a finished WQE's."""

    kind: StepKind
    slot: int
    psn: int | None
    cycle: int

    def __str__(self) -> str:
        psn = "" if self.psn is None else f", PSN {self.psn:#x}"
        return f"{self.kind.name} of slot {self.slot}{psn} in cycle {self.cycle}"

    def waits_for(self, data: "Cause") -> bool:
        """Whether this step's completion must land after the payload of that step."""
        if data.queue != self.queue or data.cycle > self.cycle:
            return False
        if self.kind != StepKind.COMPLETE or self.psn is None or data.psn is None:
            return True
        return psn_distance(data.psn, self.psn) < 0  # else it answers a later WQE

    @property
    def queue(self) -> tuple[int, bool]:
        """A QP's requester and responder do not wait for each other's writes."""
        return self.slot, self.kind in (StepKind.RECEIVE_REQUEST, StepKind.FLUSH_RECEIVE)


class Ring(NamedTuple):
    """A completion or event ring."""

    addresses: range
    record: type[Completion] | type[EventEntry]
    entry_size: int


_RING_ENTRIES: dict[int, tuple[type[Completion] | type[EventEntry], int]] = {
    Command.CREATE_CQ: (Completion, COMPLETION_SIZE),
    Command.CREATE_EQ: (EventEntry, EVENT_ENTRY_SIZE),
}


class _Owed(NamedTuple):
    """Bytes that the model has written and the RTL has not."""

    address: int
    data: bytes
    cause: Cause
    ring: Ring | None


class ShadowMemory:
    """A DmaMemory for the model. Whatever the model writes, the RTL must write too.

    Bytes count, not bursts. The only order required is that of writes to one byte, and that a
    queue's data lands before any later completion of that queue.

    An access that touches one of `faults` fails, as the RTL's does.
    """

    def __init__(self, size: int, report: Report) -> None:
        self.size = size
        self._bytes = SparseMemory(size)
        self.cause = Cause(StepKind.COMMAND, 0, None, 0)
        self.faults: list[range] = []
        self.reads_failed = self.writes_failed = 0
        self._report = report
        self._host_pages: set[int] = set()
        self._owed: list[_Owed] = []
        self._rings: dict[tuple[int, int], Ring] = {}

    def read(self, address: int, length: int) -> bytes:
        if self._is_faulty(address, length):
            self.reads_failed += 1
            raise DmaError(f"the read at {address:#x} meets a fault")
        return bytes(self._bytes.read(address, length))

    def write(self, address: int, data: bytes) -> None:
        if self._is_faulty(address, len(data)):
            self.writes_failed += 1
            raise DmaError(f"the write at {address:#x} meets a fault")
        self._bytes.write(address, data)
        if data:
            self._owed.append(_Owed(address, bytes(data), self.cause, self._ring_at(address)))

    def host_write(self, address: int, data: bytes) -> None:
        self._bytes.write(address, data)
        self._host_pages.update(range(address // _PAGE, (address + len(data) - 1) // _PAGE + 1))

    def check_page(self, access: MemoryRead | MemoryWrite) -> None:
        """The RTL may read ahead, but only where a ring or a buffer is: the driver zeroes each."""
        if access.address // _PAGE not in self._host_pages:
            what = f"the HCA reached {access.address:#x}, in a page that the host never gave it"
            self._report.fail(what, cycle=access.cycle)

    def note_command(self, command: int, mailbox: bytearray) -> None:
        """Learn where the rings are, to tell their entries from payload."""
        arguments = RingArgs.unpack(bytes(mailbox[:RING_ARGS_SIZE]))
        if command == Command.DESTROY_CQ:
            self._rings.pop((Command.CREATE_CQ, arguments.queue), None)
        elif command in _RING_ENTRIES:
            record, size = _RING_ENTRIES[command]
            addresses = range(arguments.base, arguments.base + (size << arguments.log_size))
            self._rings[command, arguments.queue] = Ring(addresses, record, size)

    def observe_write(self, write: MemoryWrite) -> None:
        address, data = write.address, write.data
        while data:
            match = self._match(address, data)
            if match is None:
                what = f"the HCA wrote {len(data)} bytes at {address:#x}, and the model none"
                self._report.fail(what, cycle=write.cycle)
            index, part = match
            self._settle(index, address, part, write.cycle)
            address, data = address + len(part), data[len(part) :]

    def data_in_flight(self, queue: tuple[int, bool] | None = None) -> list[Cause]:
        """The steps, of one queue or of all, whose payload has not all landed."""
        causes = [owed.cause for owed in self._owed if owed.ring is None]
        return causes if queue is None else [cause for cause in causes if cause.queue == queue]

    def finish(self) -> None:
        if self._owed:
            owed = self._owed[0]
            what = f"{len(owed.data)} bytes at {owed.address:#x}"
            self._report.fail(f"the HCA never wrote {what} ({owed.cause})")

    def _ring_at(self, address: int) -> Ring | None:
        for ring in self._rings.values():
            if address in ring.addresses:
                return ring
        return None

    def _is_faulty(self, address: int, length: int) -> bool:
        if not self.faults:
            return False
        return any(address < each.stop and each.start < address + length for each in self.faults)

    def _match(self, address: int, data: bytes) -> tuple[int, bytes] | None:
        """Find the oldest write owed at `address`, and the start of `data` that belongs to it."""
        for index, owed in enumerate(self._owed):
            offset = address - owed.address
            if offset < 0:
                data = data[:-offset]  # what lies further on is owed to this older write first
            elif offset < len(owed.data):
                return index, data[: len(owed.data) - offset]
        return None

    def _settle(self, index: int, address: int, data: bytes, cycle: int) -> None:
        owed = self._owed[index]
        start = address - owed.address
        end = start + len(data)
        self._compare(owed, start, data, cycle)
        parts = ((owed.address, owed.data[:start]), (owed.address + end, owed.data[end:]))
        left = [_Owed(at, rest, owed.cause, owed.ring) for at, rest in parts if rest]
        self._owed[index : index + 1] = left

    def _compare(self, owed: _Owed, offset: int, data: bytes, cycle: int) -> None:
        expected = owed.data[offset : offset + len(data)]
        if data != expected:
            difference = _difference(owed.address + offset, expected, data, owed.ring)
            what = f"the HCA wrote wrong bytes ({owed.cause}): {difference}"
            self._report.fail(what, cycle=cycle)
        if owed.ring is None or owed.ring.record is not Completion:
            return
        for cause in self.data_in_flight():
            if owed.cause.waits_for(cause):
                what = f"the completion of {owed.cause} landed before the data of {cause}"
                self._report.fail(what, cycle=cycle)


def _difference(address: int, expected: bytes, actual: bytes, ring: Ring | None) -> str:
    if ring:
        # A part of an entry is decoded in its place among zeros.
        lead = bytes((address - ring.addresses.start) % ring.entry_size)
        wanted, found = (
            ring.record.unpack((lead + data).ljust(ring.entry_size, b"\0"))
            for data in (expected, actual)
        )
        for name, value, other in zip(wanted._fields, wanted, found, strict=True):
            if value != other:
                return f"{ring.record.__name__}.{name}: expected {value!r}, got {other!r}"
    index = next(index for index, byte in enumerate(actual) if byte != expected[index])
    return f"at {address + index:#x}: expected {expected[index]:#04x}, got {actual[index]:#04x}"
