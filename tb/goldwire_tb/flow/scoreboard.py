"""Holds every output and counter of the pipeline to the golden model."""

from collections.abc import Mapping
from typing import NamedTuple

from pyuvm import uvm_component, uvm_scoreboard

from goldwire.flow import Channel, Counts, DropReason, Emitted, Outcome, Pipeline, Rule, Settings
from goldwire_tb.agents import CYCLE_NS, Frame
from goldwire_tb.scoreboards.frames import FrameComparer
from goldwire_tb.scoreboards.report import Report

_MARKED = 1 << 8
_QUEUED = 1 << 9
_QUEUE_SHIFT = 16
_QUEUE_MASK = 0xFFFF
_MARK_SHIFT = 32


class Way(NamedTuple):
    """One output stream."""

    channel: Channel
    port: int = 0

    @classmethod
    def of(cls, emitted: Emitted) -> "Way":
        return cls(emitted.channel, emitted.port if emitted.channel is Channel.PORT else 0)

    def __str__(self) -> str:
        return f"port{self.port}" if self.channel is Channel.PORT else self.channel.value


def ways_out(ports: int) -> list[Way]:
    return [*(Way(Channel.PORT, p) for p in range(ports)), Way(Channel.UPCALL), Way(Channel.LACP)]


def tuser_of(emitted: Emitted, in_port: int) -> int:
    user = in_port
    if emitted.mark is not None:
        user |= _MARKED | emitted.mark << _MARK_SHIFT
    if emitted.queue is not None:
        user |= _QUEUED | emitted.queue << _QUEUE_SHIFT
    return user


def queue_of(user: int) -> int | None:
    """Return the queue that a frame's `tuser` names, if any."""
    return user >> _QUEUE_SHIFT & _QUEUE_MASK if user & _QUEUED else None


class FlowScoreboard(uvm_scoreboard):
    """The RTL takes one frame at a time, so the order at its pins is the order for the model."""

    def __init__(self, name: str, parent: uvm_component, ports: int, report: Report) -> None:
        super().__init__(name, parent)
        self.model = Pipeline(Settings(ports=ports))
        self.frames_in = 0
        self._report = report
        self._comparers = {way: FrameComparer(str(way), report) for way in ways_out(ports)}

    @property
    def outstanding(self) -> int:
        return sum(comparer.outstanding for comparer in self._comparers.values())

    def predict(self, port: int, frame: Frame) -> Outcome:
        outcome = self.model.process(
            port, frame.data, time_ns=frame.cycle * CYCLE_NS, mac_error=bool(frame.user)
        )
        self.frames_in += 1
        cause = f"from the frame that entered port {port} in cycle {frame.cycle}"
        for emitted in outcome.emitted:
            comparer = self._comparers[Way.of(emitted)]
            comparer.expect(emitted.data, user=tuser_of(emitted, port), cause=cause)
        return outcome

    def observe(self, way: Way, frame: Frame) -> None:
        self._comparers[way].observe(frame)

    def compare_drops(self, actual: Mapping[DropReason, int]) -> None:
        expected = self.model.drops()
        for reason in DropReason:
            wanted, got = expected.get(reason, 0), actual.get(reason, 0)
            if wanted != got:
                self._report.fail(f"drops counted as {reason.value}: expected {wanted}, got {got}")

    def compare_counts(self, rule: Rule, actual: Counts) -> None:
        expected = self.model.query(rule)
        if expected != actual:
            self._report.fail(f"counter of {rule.name or rule}: expected {expected}, got {actual}")

    def check_drained(self) -> None:
        """Fail on any frame that one side has sent and the other has not."""
        for comparer in self._comparers.values():
            comparer.finish()

    def check_phase(self) -> None:
        self.check_drained()
