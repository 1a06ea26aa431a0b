"""The lockstep scoreboard: the RTL chooses when, and the model decides what (docs/lockstep.md)."""

from collections import deque

from pyuvm import uvm_component, uvm_scoreboard

from goldwire.hca import Hca, HcaConfig, IllegalStep
from goldwire.regs.hca import COMMAND_ARGS, COMMAND_START, Counter, StepKind
from goldwire.regs.layout import REGISTER_BYTES
from goldwire.verbs.qp import GSI_QPN
from goldwire.wire import AckKind, Opcode, Packet, decode, psn_distance
from goldwire_tb.agents import Frame, MemoryRead, MemoryWrite, RegisterAccess, Sample
from goldwire_tb.scoreboards.frames import FrameComparer
from goldwire_tb.scoreboards.hca_memory import Cause, ShadowMemory
from goldwire_tb.scoreboards.hca_pace import PaceWatch
from goldwire_tb.scoreboards.hca_registers import read_difference
from goldwire_tb.scoreboards.hca_timers import TICK_NS, Timers
from goldwire_tb.scoreboards.hca_wire import WireWatch
from goldwire_tb.scoreboards.report import Report

_BLIND_WAIT_NS = 256 * TICK_NS
_STEP_KINDS = {kind.value: kind for kind in StepKind}  # calling an enum is slow
_RECEIVING = (StepKind.RECEIVE_REQUEST, StepKind.RECEIVE_RESPONSE)
_RESPONDING = (StepKind.RESPOND, StepKind.ANSWER)
_ATOMICS = (Opcode.COMPARE_SWAP, Opcode.FETCH_ADD)
_MOST_OPEN_WQES = 64  # with so many unacknowledged on a QP, the RTL may hold back the next


class HcaScoreboard(uvm_scoreboard):
    """Steps the model in the order of the RTL's trace, with the inputs seen at the pins.

    A failed write or atomic ends `in_lockstep`: the model fails that very step, and the RTL hears
    of it some steps later. Only the wire checker and the check of DMA addresses then remain.
    """

    def __init__(self, name: str, parent: uvm_component, report: Report) -> None:
        super().__init__(name, parent)
        self.in_lockstep = False
        self._report = report

    def start(self, config: HcaConfig, memory_size: int) -> None:
        """Begin with a model that mirrors a freshly reset RTL."""
        self.in_lockstep = True
        self.memory = ShadowMemory(memory_size, self._report)
        self.model = Hca(self.memory, config, lockstep=True)
        self.timers = Timers(self.model)
        self.pace = PaceWatch(self.model)
        self.wire = WireWatch(self._report)
        self._qp_slots = config.qps
        self._frames = FrameComparer("the HCA", self._report)
        self._mailbox = bytearray(COMMAND_ARGS.count * REGISTER_BYTES)
        self._responses: deque[Cause | None] = deque()
        self._at_rest = False

    def on_register(self, access: RegisterAccess) -> None:
        if not self.in_lockstep:
            return
        if not access.is_write:
            if difference := read_difference(self.model, access, at_rest=self._at_rest):
                self._report.fail(f"a register reads wrong: {difference}", cycle=access.cycle)
            return
        self._at_rest = False
        self.model.write32(access.offset, access.value)
        self.pace.note_new_settings()
        position = access.offset - COMMAND_ARGS.offset
        if 0 <= position < len(self._mailbox):
            word = access.value.to_bytes(REGISTER_BYTES, "little")
            self._mailbox[position : position + REGISTER_BYTES] = word
        elif access.offset == COMMAND_START.offset:
            command = COMMAND_START.decode(access.value)["opcode"]
            self._report.note(f"command {command} starts, with {self._mailbox[:16].hex(' ', -4)}")
            self.memory.note_command(command, self._mailbox)

    def on_frame_in(self, frame: Frame) -> None:
        self._at_rest = False
        if not frame.user:
            self.wire.feed(frame, self.model.now_ns, from_hca=False)
        if not self.in_lockstep:
            return
        if frame.user:
            self.model.lose_frame(Counter.RX_DROP_MALFORMED)
        else:
            self.model.receive(frame.data)

    def on_step(self, sample: Sample) -> None:
        if not self.in_lockstep:
            return
        self._at_rest = False
        ticks, kind, slot = sample.word >> 24, sample.word >> 16 & 0xFF, sample.word & 0xFFFF
        self.set_time(ticks)
        packet = self._packet_for(_STEP_KINDS[kind])
        is_atomic = packet is not None and packet.opcode in _ATOMICS
        reads_failed = self.memory.reads_failed
        cause = self.memory.cause = self._cause(_STEP_KINDS[kind], slot, packet, sample.cycle)
        self._report.note(cause)
        if objection := self.pace.objection(cause.kind, cause.slot):
            self._report.fail(f"the HCA sent too fast, {cause}: {objection}", cycle=cause.cycle)
        try:
            frame = self.model.step(cause.kind, cause.slot)
        except IllegalStep as refusal:
            self._report.fail(
                f"the HCA took an illegal step, {cause}: {refusal}", cycle=cause.cycle
            )
        if self.memory.writes_failed or (is_atomic and self.memory.reads_failed > reads_failed):
            self._report.note("its access fails, which ends the lockstep")
            self.in_lockstep = False
        self.timers.note(cause.slot)
        self.pace.note(cause.slot)
        if frame is not None:
            self._responses.append(cause if cause.kind in _RESPONDING else None)
            self._frames.expect(frame, cause=cause)

    def on_frame_out(self, frame: Frame) -> None:
        if self.in_lockstep:
            self._compare(frame)
        self.wire.feed(frame, self.model.now_ns, from_hca=True)

    def on_memory_write(self, write: MemoryWrite) -> None:
        if self.in_lockstep:
            self.memory.observe_write(write)
        self.memory.check_page(write)

    def on_memory_read(self, read: MemoryRead) -> None:
        self.memory.check_page(read)

    def set_time(self, ticks: int) -> None:
        self.model.advance_to(max(ticks * TICK_NS, self.model.now_ns))

    def next_wait_ns(self) -> int | None:
        """How long an idle RTL may be left alone, or None if no timer runs."""
        if not self.in_lockstep:
            return _BLIND_WAIT_NS
        waits_ns = (self.timers.next_wait_ns(), self.pace.next_wait_ns())
        return min((each for each in waits_ns if each is not None), default=None)

    def pace_wait_ns(self) -> int | None:
        """How long until the RTL owes a `PACE` step, or None if it will owe none."""
        return self.pace.next_wait_ns() if self.in_lockstep else None

    def check_at_rest(self, *, interrupt: bool) -> None:
        """The RTL is idle and has scanned its timers, so it must owe nothing."""
        if not self.in_lockstep:
            return
        self._frames.finish()
        self.memory.finish()
        for kind, slot in self.model.owed():
            is_full = kind == StepKind.TRANSMIT and self.model.open_wqes(slot) >= _MOST_OPEN_WQES
            if kind != StepKind.TIMEOUT and not is_full:
                self._report.fail(f"the HCA is idle, but owes {kind.name} of slot {slot}")
        for timer in self.timers.due():
            if self.model.now_ns > timer.latest_ns:
                late_ns = self.model.now_ns - timer.deadline_ns
                self._report.fail(f"the timer of slot {timer.slot} is {late_ns} ns overdue")
        if interrupt != self.model.interrupt:
            self._report.fail(f"irq_o: expected {self.model.interrupt:d}, got {interrupt:d}")
        self.pace.note_rest()
        self._at_rest = True

    def debts(self) -> str:
        """What the model is waiting for, for the report of a hang."""
        if not self.in_lockstep:
            return "No model is in lockstep with it."
        steps = ", ".join(f"{kind.name} of slot {slot}" for kind, slot in self.model.owed()[:8])
        frames, writes = self._frames.outstanding, len(self.memory.data_in_flight())
        return f"It owes {frames} frames, {writes} writes and these steps: {steps or 'none'}."

    def _packet_for(self, kind: StepKind) -> Packet | None:
        """The packet that a step of this kind is about to take."""
        taken = self.model.next_input(kind) if kind in _RECEIVING else None
        return taken if isinstance(taken, Packet) else None

    def _cause(self, kind: StepKind, slot: int, packet: Packet | None, cycle: int) -> Cause:
        if kind == StepKind.COMPLETE:
            return Cause(kind, slot, self.model.oldest_wqe_end(slot), cycle)
        if packet is None:
            return Cause(kind, slot, None, cycle)
        slot = self._qp_slots if packet.dest_qp == GSI_QPN else packet.dest_qp % self._qp_slots
        return Cause(kind, slot, packet.psn, cycle)

    def _compare(self, frame: Frame) -> None:
        if not self._frames.outstanding:
            self._report.fail("the HCA sent a frame for which it took no step", actual=frame)
        self._frames.observe(frame)
        if response := self._responses.popleft():
            self._check_data_landed(frame, response)

    def _check_data_landed(self, frame: Frame, response: Cause) -> None:
        """A response vouches for every request before it, and an ACK for its own PSN too."""
        queue = (response.slot, True)
        in_flight = self.memory.data_in_flight(queue)
        if not in_flight:
            return
        packet = decode(frame.data).packet
        is_nak = packet.aeth and packet.aeth.kind != AckKind.ACK
        first_unvouched = 0 if is_nak else 1
        for cause in in_flight:
            assert cause.psn is not None
            if (
                cause.cycle < response.cycle
                and psn_distance(cause.psn, packet.psn) < first_unvouched
            ):
                self._report.fail(f"a response left before the data of {cause}", actual=frame)
