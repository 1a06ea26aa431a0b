"""Compares the frames of one output with the model's, in order."""

from collections import deque
from typing import NamedTuple

from goldwire.wire import first_difference
from goldwire_tb.agents import Frame
from goldwire_tb.scoreboards.report import Report


class _Expected(NamedTuple):
    data: bytes
    user: int | None
    cause: str


class FrameComparer:
    """Pairs expected frames with those seen. Either may come first."""

    def __init__(self, output: str, report: Report) -> None:
        self._output = output
        self._report = report
        self._expected: deque[_Expected] = deque()
        self._seen: deque[Frame] = deque()

    @property
    def outstanding(self) -> int:
        """Frames that the model has sent and the design has not."""
        return len(self._expected)

    def expect(self, data: bytes, *, user: int | None = None, cause: str = "") -> None:
        """`user` is the `tuser` to check, if any. `cause` says in a report why the frame is due."""
        self._expected.append(_Expected(data, user, f" ({cause})" if cause else ""))
        self._compare()

    def observe(self, frame: Frame) -> None:
        self._seen.append(frame)
        self._compare()

    def finish(self) -> None:
        """Fail on a frame that either side has left over."""
        if self._expected:
            data, _, cause = self._expected[0]
            what = f"{self._output} never sent {len(self._expected)} expected frame(s){cause}"
            self._report.fail(what, expected=data)
        if self._seen:
            what = f"{self._output} sent a frame that the model does not"
            self._report.fail(what, actual=self._seen[0])

    def _compare(self) -> None:
        if not (self._expected and self._seen):
            return
        expected, frame = self._expected.popleft(), self._seen.popleft()
        self._report.frames_compared += 1
        if expected.data != frame.data:
            difference = str(first_difference(expected.data, frame.data))
        elif expected.user not in (None, frame.user):
            difference = f"tuser: expected {expected.user:#x}, got {frame.user:#x}"
        else:
            return
        what = f"{self._output} sent a wrong frame{expected.cause}: {difference}"
        self._report.fail(what, actual=frame, expected=expected.data)
