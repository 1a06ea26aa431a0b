"""How a scoreboard fails a test: with all that it takes to see the failure again."""

from collections import deque
from typing import NoReturn

from goldwire.capture import write_pcap
from goldwire_tb.agents import CYCLE_NS, Frame, Harness
from goldwire_tb.launcher import RunContext

_FRAMES_KEPT = 20_000


class Mismatch(AssertionError):
    """The design did what the model does not allow. The message is the whole report."""


class Report:
    """Remembers the latest frames at the pins, counts comparisons, and raises Mismatch."""

    def __init__(self, harness: Harness, test_name: str) -> None:
        self.frames_compared = 0
        self._harness = harness
        self._test_name = test_name
        self._context = RunContext.current()
        self._frames: deque[Frame] = deque(maxlen=_FRAMES_KEPT)
        self._history: deque[object] = deque(maxlen=_FRAMES_KEPT)
        self._repeat_command = self._context.repeat_command

    def restart(self, repeat_command: str) -> None:
        """Forget the frames so far, because the simulator now serves another test."""
        self._frames.clear()
        self._history.clear()
        self._repeat_command = repeat_command

    def record(self, frame: Frame) -> None:
        """Keep a frame for the capture. Subscribe this to a stream before any check."""
        self._frames.append(frame)

    def note(self, event: object) -> None:
        """Keep an event, such as a step of the trace, whose text helps to read a failure."""
        self._history.append(event)

    def fail(
        self,
        what: str,
        *,
        cycle: int | None = None,
        actual: Frame | None = None,
        expected: bytes | None = None,
    ) -> NoReturn:
        """Write the captures and raise. `cycle` defaults to that of `actual`, or else to now."""
        if cycle is None:
            cycle = actual.cycle if actual else self._harness.cycle
        capture = self._context.folder / f"{self._test_name}.pcap"
        write_pcap(capture, [(frame.cycle * CYCLE_NS, frame.data) for frame in self._frames])
        place = ""
        if actual and actual in self._frames:
            place = f", frame {self._frames.index(actual) + 1}"
        lines = [
            what,
            f"cycle:    {cycle} ({cycle * CYCLE_NS} ns)",
            f"seed:     {self._context.seed}",
            f"repeat:   {self._repeat_command}",
            f"capture:  {capture}{place}",
        ]
        if expected is not None:
            wanted = capture.with_suffix(".expected.pcap")
            write_pcap(wanted, [(cycle * CYCLE_NS, expected)])
            lines.append(f"expected: {wanted}")
        if self._history:
            history = capture.with_suffix(".history.txt")
            history.write_text("".join(f"{event}\n" for event in self._history))
            lines.append(f"history:  {history}")
        raise Mismatch("\n  ".join(lines)) from None

    def finish(self) -> None:
        """End the test, which fails if it compared nothing."""
        if self.frames_compared == 0:
            self.fail("the test compared no frame")
        self._context.add_frames_compared(self.frames_compared)
