"""Compares the frames of one output with the model's, in order."""

from collections import deque
from typing import NamedTuple

from goldwire.wire import first_difference
from goldwire_tb.agents import Frame
from goldwire_tb.scoreboards.report import Report


class _Expected(NamedTuple):
    data: bytes
    user: int | None
    cause: object

    @property
    def reason(self) -> str:
        return f" ({self.cause})" if self.cause else ""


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

    def expect(self, data: bytes, *, user: int | None = None, cause: object = "") -> None:
        """`user` is the `tuser` to check, if any. The text of `cause` says why it is due."""
        self._expected.append(_Expected(data, user, cause))
        if self._seen:
            self._compare()

    def observe(self, frame: Frame) -> None:
        self._seen.append(frame)
        if self._expected:
            self._compare()

    def finish(self) -> None:
        """Fail on a frame that either side has left over."""
        if self._expected:
            first = self._expected[0]
            what = (
                f"{self._output} never sent {len(self._expected)} expected frame(s){first.reason}"
            )
            self._report.fail(what, expected=first.data)
        if self._seen:
            what = f"{self._output} sent a frame that the model does not"
            self._report.fail(what, actual=self._seen[0])

    def _compare(self) -> None:
        expected, frame = self._expected.popleft(), self._seen.popleft()
        self._report.frames_compared += 1
        if expected.data != frame.data:
            difference = str(first_difference(expected.data, frame.data))
        elif expected.user not in (None, frame.user):
            difference = f"tuser: expected {expected.user:#x}, got {frame.user:#x}"
        else:
            return
        what = f"{self._output} sent a wrong frame{expected.reason}: {difference}"
        self._report.fail(what, actual=frame, expected=expected.data)
