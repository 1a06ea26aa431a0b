"""Bounds how late the RTL's timers fire. That they are never early is the model's business."""

from typing import NamedTuple

from goldwire.driver.hca.dcqcn import TICK_NS as TICK_NS
from goldwire.hca import Hca

_LATE_PERIODS = 3
_LOOKS_PER_LATE_PERIOD = 8


class Timer(NamedTuple):
    slot: int
    deadline_ns: int
    period_ns: int

    @property
    def latest_ns(self) -> int:
        return self.deadline_ns + _LATE_PERIODS * self.period_ns + TICK_NS


class Timers:
    """The model's armed timers, each with the period for which it was armed."""

    def __init__(self, model: Hca) -> None:
        self._model = model
        self._timers: dict[int, Timer] = {}

    def note(self, slot: int) -> None:
        """Call after a step that may have armed this QP's timer."""
        deadline_ns = self._model.deadline_ns(slot)
        known = self._timers.get(slot)
        if deadline_ns is not None and (known is None or known.deadline_ns != deadline_ns):
            self._timers[slot] = Timer(slot, deadline_ns, deadline_ns - self._model.now_ns)

    def armed(self) -> list[Timer]:
        deadline_of = self._model.deadline_ns
        timers = [t for t in self._timers.values() if deadline_of(t.slot) == t.deadline_ns]
        self._timers = {timer.slot: timer for timer in timers}
        return timers

    def next_wait_ns(self) -> int | None:
        """How long until the RTL's timers are worth another look."""
        now_ns = self._model.now_ns
        waits_ns = [
            max(timer.deadline_ns - now_ns, 0) or timer.period_ns // _LOOKS_PER_LATE_PERIOD
            for timer in self.armed()
        ]
        return min(waits_ns, default=None)

    def due(self) -> list[Timer]:
        return [timer for timer in self.armed() if timer.deadline_ns <= self._model.now_ns]
