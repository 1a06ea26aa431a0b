"""Applies register writes to the model where the trace puts them, and compares every read."""

from goldwire.hca import IllegalStep
from goldwire.regs.virtio import (
    ANSWER,
    COMMAND,
    STATUS,
    VNIC_STATUS,
    VNICS,
    FrameOutcome,
    VnicCommand,
)
from goldwire.virtio.limits import GUEST_PAGES, MOST_VNICS, PAGE_BYTES, guest_page
from goldwire.virtio.lockstep import Lockstep
from goldwire.virtio.registers import element_of
from goldwire.virtio.spec import Mmio
from goldwire.virtio.vnic import Vnic
from goldwire_tb.agents import RegisterAccess
from goldwire_tb.scoreboards.report import Report

_TRACED_GUEST_BYTES = 0x200
#: The guest's registers that the device changes by itself.
_VOLATILE = (
    Mmio.INTERRUPT_STATUS,
    Mmio.STATUS,
    Mmio.CONFIG_GENERATION,
    Mmio.CONFIG,
    Mmio.CONFIG + 4,
)
_TIMING_BITS = {STATUS.offset: STATUS.encode(idle=1), VNICS.offset: VNICS.encode(sending=0xFFFF)}


class RegisterChecks:
    """The master makes one access at a time. It reports a write before its ACCESS, a read after."""

    def __init__(self, model: Lockstep, report: Report) -> None:
        #: The write that waits for its ACCESS.
        self.pending: RegisterAccess | None = None
        #: Transmit counters follow their steps with some delay.
        self.transmit_counters_lag = False
        self._model = model
        self._report = report
        self._sampled: dict[int, int] | None = None
        self._earlier_status: dict[int, int] = {}
        self._answer_may_lag = False

    def on_access_step(self) -> Vnic | None:
        """Return the vNIC whose work a write had to wait for, if any."""
        if self._sampled is not None:
            raise IllegalStep("the last read has not ended")
        write, self.pending = self.pending, None
        if write is None:
            offsets = (guest_page(n) + offset for n in self._model.vnics for offset in _VOLATILE)
            self._sampled = {offset: self._read(offset) for offset in offsets}
            return None
        if write.offset == COMMAND.offset:
            fields = COMMAND.decode(write.value)
            if fields["opcode"] == VnicCommand.READ_COUNTER:
                is_transmit = fields["index"] >= FrameOutcome.TX_SENT
                self._answer_may_lag = is_transmit and self.transmit_counters_lag
            elif fields["opcode"] == VnicCommand.SAVE:
                self._answer_may_lag = False
        return self._model.write(write.offset, write.value)

    def on_register(self, access: RegisterAccess) -> None:
        self.check_nothing_pending()
        access = access._replace(offset=access.offset & ~3)
        sampled, self._sampled = self._sampled, None
        if (sampled is not None) != (_is_traced(access) and not access.is_write):
            what = f"the trace has an ACCESS too many or too few around offset {access.offset:#x}"
            self._report.fail(what, cycle=access.cycle)
        if not access.is_write:
            self._compare(access, sampled or {})
        elif _is_traced(access):
            self.pending = access
        else:
            self._model.registers.write(access.offset, access.value)
        statuses = (VNIC_STATUS.at(number) for number in self._model.vnics)
        self._earlier_status = {offset: self._read(offset) for offset in statuses}

    def check_nothing_pending(self) -> None:
        if write := self.pending:
            what = f"the write of {write.value:#x} at {write.offset:#x} had no ACCESS"
            self._report.fail(what, cycle=write.cycle)

    def _compare(self, read: RegisterAccess, sampled: dict[int, int]) -> None:
        if self._answer_may_lag and element_of(ANSWER, read.offset) is not None:
            return
        expected = sampled.get(read.offset, self._read(read.offset))
        value = read.value & ~_TIMING_BITS.get(read.offset, 0)
        # The trace does not place the host's reads, and a fault may have come during this one.
        is_earlier = self._earlier_status.get(read.offset) == value
        if value != expected and not (is_earlier and _differ_by_a_fault(value, expected)):
            what = f"register {read.offset:#x}: expected {expected:#x}, got {value:#x}"
            self._report.fail(what, cycle=read.cycle)

    def _read(self, offset: int) -> int:
        return self._model.registers.read(offset, idle=False)


def _is_traced(access: RegisterAccess) -> bool:
    number, within = divmod(access.offset - GUEST_PAGES, PAGE_BYTES)
    if 0 <= number < MOST_VNICS:
        return within < _TRACED_GUEST_BYTES
    return access.is_write and access.offset == COMMAND.offset


def _differ_by_a_fault(before: int, after: int) -> bool:
    return not VNIC_STATUS.decode(before)["fault"] and bool(VNIC_STATUS.decode(after)["fault"])
