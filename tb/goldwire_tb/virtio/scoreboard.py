"""Steps the model in the order of the RTL's commit trace, and compares all that the two do."""

from collections import Counter, deque

from pyuvm import uvm_component, uvm_scoreboard

from goldwire.driver import DmaMemory
from goldwire.hca import IllegalStep
from goldwire.regs.virtio import COMMAND, VNICS, FrameOutcome, VnicCommand, VnicFault
from goldwire.virtio.lockstep import Kind, Lockstep, Step
from goldwire_tb.agents import Frame, MemoryRead, MemoryWrite, RegisterAccess, Sample
from goldwire_tb.scoreboards.frames import FrameComparer
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.virtio.memory_checks import MemoryChecks
from goldwire_tb.virtio.register_checks import RegisterChecks
from goldwire_tb.virtio.writes import Cause, RecordingMemory

HINT_BITS = 3


class VirtioScoreboard(uvm_scoreboard):
    """It knows nothing of the harness, so it serves a gw_virtio inside any top.

    Call `start` after each reset, and subscribe the `on_*` methods to batched agents. It learns
    the vNICs from the register accesses, whose offsets are those of gw_virtio's own port.
    """

    def __init__(self, name: str, parent: uvm_component, report: Report) -> None:
        super().__init__(name, parent)
        self.is_checking = False
        #: How often each kind of step, outcome and fault has been seen.
        self.seen: Counter[str] = Counter()
        self._report = report

    def start(self, memory: DmaMemory, *, vnics: int, pairs: int, exclusive: bool = True) -> None:
        """`memory` is the RTL's own. Clear `exclusive` if it has other masters too."""
        self._recorder = RecordingMemory(memory)
        self._model = Lockstep(self._recorder, vnics, pairs)
        self._memory = MemoryChecks(memory, self._model.vnics, self._report, exclusive=exclusive)
        self._registers = RegisterChecks(self._model, self._report)
        self._frames = FrameComparer("the virtio back end", self._report)
        self._senders: deque[int] = deque()
        self._undecided_at_command = 0
        self.is_checking = True

    def on_frame_in(self, frame: Frame) -> None:
        """Its `user` is {tdest, tuser}."""
        if self.is_checking:
            vnic, hint = divmod(frame.user, 1 << HINT_BITS)
            self._model.arrive(vnic, frame.data, hint)

    def on_frame_out(self, frame: Frame) -> None:
        """Its `user` is tid."""
        if self.is_checking:
            if not self._senders:
                self._report.fail("the device sent a frame that the model did not", actual=frame)
            self._senders.popleft()
            self._frames.observe(frame)

    def on_memory_read(self, read: MemoryRead) -> None:
        if self.is_checking:
            self._memory.on_read(read)

    def on_memory_write(self, write: MemoryWrite) -> None:
        if self.is_checking:
            self._memory.on_write(write)

    def on_register(self, access: RegisterAccess) -> None:
        if not self.is_checking:
            return
        verb = "write" if access.is_write else "read"
        self._report.note(f"{access.cycle}: {verb} {access.value:#x} at {access.offset:#x}")
        self._memory.follow_logs(finished=True)
        self._registers.on_register(access)
        self._undecided_at_command = len(self._model.arrivals)
        if access.offset == VNICS.offset and not access.is_write:
            self._check_sending(access)

    def on_step(self, sample: Sample) -> None:
        """Its `word` is gw_virtio's `trace`."""
        if not self.is_checking:
            return
        step = Step.unpack(sample.word)
        self.seen[step.kind.name] += 1
        try:
            if step.kind is Kind.ACCESS:
                self._access()
            else:
                self._step(step, sample.cycle)
        except IllegalStep as error:
            self._report.fail(f"{step} is illegal: {error}", cycle=sample.cycle)

    def debts(self) -> str:
        """What the model still expects, for the report of a hang."""
        return "; ".join(self._model.owed()) if self.is_checking else ""

    def check_at_rest(self, *, interrupts: int, present: int) -> None:
        """Call when gw_virtio has been `idle` for some cycles, with its `irq_o` and `present_o`."""
        if not self.is_checking:
            return
        self._registers.check_nothing_pending()
        self._registers.transmit_counters_lag = False
        if debts := self.debts():
            self._report.fail(f"the device is idle, but {debts}")
        self._frames.finish()
        for vnic in self._model.vnics.values():
            self._memory.check_landed(vnic, "with the device idle")
        registers = self._model.registers
        for pin, actual, expected in (
            ("irq_o", interrupts, registers.interrupts),
            ("present_o", present, registers.present),
        ):
            if actual != expected:
                self._report.fail(f"{pin}: expected {expected:#b}, got {actual:#b}")

    def _access(self) -> None:
        sound = [vnic for vnic in self._model.vnics.values() if not vnic.settings.fault]
        drained = self._registers.on_access_step()
        if any(vnic.settings.fault == VnicFault.RING for vnic in sound):
            self.seen[VnicFault.RING.name] += 1
        if drained:
            self._memory.check_landed(drained, "as a write that stops the vNIC takes effect")
        self._memory.follow_logs(finished=False)

    def _step(self, step: Step, cycle: int) -> None:
        effect = self._model.step(step)
        self._report.note(f"{cycle}: {step} {effect.outcome or ''} {effect.fault or ''}")
        self.seen.update(name for name in (effect.outcome, effect.fault) if name)
        self._report.frames_compared += effect.outcome == FrameOutcome.RX_DELIVERED.name
        if step.kind is Kind.STOP:
            self._check_stop()
        elif step.kind is Kind.RECEIVE:
            self._undecided_at_command -= 1
        elif step.kind is Kind.TAKE:
            self._registers.transmit_counters_lag = True
        if effect.queue is None:
            return
        cause = Cause(step, cycle, self._model.vnics[step.vnic], effect.queue, effect.queue.used)
        if step.kind in (Kind.POLL, Kind.SIGNAL):
            self._memory.check_word(step, cause.vnic, cause.queue, cycle)
        self._memory.expect(self._recorder.written, cause)
        self._recorder.written.clear()
        if effect.frame:
            self._senders.append(step.vnic)
            self._frames.expect(effect.frame, user=step.vnic, cause=str(cause))

    def _check_stop(self) -> None:
        write = self._registers.pending
        if write is None:
            raise IllegalStep("no register write is under way")
        is_command = write.offset == COMMAND.offset
        is_suspend = is_command and COMMAND.decode(write.value)["opcode"] == VnicCommand.SUSPEND
        if is_suspend and self._undecided_at_command > 0:
            raise IllegalStep("frames that came in before the SUSPEND are undecided")

    def _check_sending(self, read: RegisterAccess) -> None:
        sending = VNICS.decode(read.value)["sending"]
        for number in set(self._senders):
            vnic = self._model.vnics.get(number)
            if not sending >> number & 1 and (vnic is None or vnic.suspended):
                what = f"vNIC {number} has frames yet to leave, but its `sending` bit is clear"
                self._report.fail(what, cycle=read.cycle)
