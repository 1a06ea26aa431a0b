"""All that the scoreboard asks of the AXI port: windows, writes, the dirty log and polled words."""

from dataclasses import dataclass, field

from goldwire.driver import DmaMemory
from goldwire.virtio.limits import PAGE_BYTES
from goldwire.virtio.lockstep import Kind, Step
from goldwire.virtio.queue import Queue
from goldwire.virtio.vnic import Vnic
from goldwire.virtio.window import DIRTY, pages_touched
from goldwire_tb.agents import MemoryRead, MemoryWrite
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.virtio.writes import Cause, OwedWrites


@dataclass
class _Log:
    """Where a vNIC's log was last, the pages that it has written, and those yet to be marked."""

    address: int | None = None
    written: set[int] = field(default_factory=set)
    unmarked: set[int] = field(default_factory=set)


class MemoryChecks:
    """Unless `exclusive`, an access outside every window and log is taken for another master's."""

    def __init__(
        self, memory: DmaMemory, vnics: dict[int, Vnic], report: Report, *, exclusive: bool
    ) -> None:
        self._memory = memory
        self._vnics = vnics
        self._report = report
        self._exclusive = exclusive
        self._owed = OwedWrites(report)
        self._logs: dict[Vnic, _Log] = {}
        #: By bus address, what the reads of a word that the guest may be changing have found.
        self._found: dict[int, set[int]] = {}

    def expect(self, written: list[tuple[int, bytes]], cause: Cause) -> None:
        for address, data in written:
            if _is_in_window(cause.vnic, address):  # the log follows what lands, not the steps
                self._owed.expect(address, data, cause)

    def on_read(self, read: MemoryRead) -> None:
        vnic = self._owner(read.address)
        if vnic is None:
            self._outside("read", read)
            return
        for queue in vnic.queues:
            if queue.ready:
                for kind in (Kind.POLL, Kind.SIGNAL):
                    address = _word_for(kind, vnic, queue)
                    if 0 <= address - read.address < read.length:
                        word = int.from_bytes(self._memory.read(address, 2), "little")
                        self._found.setdefault(address, set()).add(word)

    def on_write(self, write: MemoryWrite) -> None:
        vnic = self._owner(write.address)
        if vnic is None:
            self._on_log_write(write)
            return
        for cause in self._owed.observe(write):
            # Whatever was read before these landed may already be out of date for the guest.
            if cause.step.kind is Kind.ARM:
                self._found.pop(_word_for(Kind.POLL, vnic, cause.queue), None)
            elif cause.step.kind is Kind.PUBLISH:
                self._found.pop(_word_for(Kind.SIGNAL, vnic, cause.queue), None)
        log = self._logs.setdefault(vnic, _Log())
        pages = pages_touched(write.address - vnic.window.host_address, len(write.data))
        log.written.update(pages)
        if vnic.window.log_address is not None:
            log.unmarked.update(pages)

    def check_word(self, step: Step, vnic: Vnic, queue: Queue, cycle: int) -> None:
        """A POLL or SIGNAL must carry what memory held, after the write that it answers landed."""
        before = Kind.ARM if step.kind is Kind.POLL else Kind.PUBLISH
        for cause in self._owed.causes():
            if cause.queue is queue and cause.step.kind is before:
                self._report.fail(f"{step} came before the write of {cause} landed", cycle=cycle)
        found = self._found.pop(_word_for(step.kind, vnic, queue), set())
        if step.value not in found:
            what = f"{step}: the reads since its last {before.name} found {sorted(found)}"
            self._report.fail(what, cycle=cycle)

    def follow_logs(self, *, finished: bool) -> None:
        """Call as a command takes effect, and again once it has `finished`."""
        self._logs = {vnic: self._logs.get(vnic, _Log()) for vnic in self._vnics.values()}
        for vnic, log in self._logs.items():
            if vnic.window.log_address is not None:
                log.address = vnic.window.log_address
            elif finished:
                log.address = None
                log.unmarked.clear()

    def check_landed(self, vnic: Vnic, when: str) -> None:
        for cause in self._owed.causes():
            if cause.vnic is vnic:
                self._report.fail(f"{when}, the writes of {cause} have not landed")
        if unmarked := self._logs.get(vnic, _Log()).unmarked:
            self._report.fail(f"{when}, the dirty log lacks the pages {sorted(unmarked)}")

    def _on_log_write(self, write: MemoryWrite) -> None:
        for vnic, log in self._logs.items():
            if log.address is None:
                continue
            first = write.address - log.address
            if 0 <= first < vnic.window.size // PAGE_BYTES:
                pages = range(first, first + len(write.data))
                if write.data != DIRTY * len(pages):
                    self._report.fail(f"the device logged {write.data.hex()}", cycle=write.cycle)
                if not log.written.issuperset(pages):
                    what = f"the device logged page {first}, to which it has not written"
                    self._report.fail(what, cycle=write.cycle)
                log.unmarked.difference_update(pages)
                return
        self._outside("wrote", write)

    def _owner(self, address: int) -> Vnic | None:
        return next((vnic for vnic in self._vnics.values() if _is_in_window(vnic, address)), None)

    def _outside(self, verb: str, access: MemoryRead | MemoryWrite) -> None:
        if self._exclusive:
            what = f"the device {verb} {access.address:#x}, which is in no vNIC's window"
            self._report.fail(what, cycle=access.cycle)


def _is_in_window(vnic: Vnic, address: int) -> bool:
    return 0 <= address - vnic.window.host_address < vnic.window.size


def _word_for(kind: Kind, vnic: Vnic, queue: Queue) -> int:
    if kind is Kind.POLL:
        return vnic.window.on_bus(queue.rings.available_index)
    return vnic.window.on_bus(queue.wish_address(vnic.settings.features))
