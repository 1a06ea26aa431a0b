"""Finds the hops that depart from their baseline: their peers, or their own better times.

A busy hop is not a slow one, so what is compared is the delay that its queue does not explain.
"""

from collections.abc import Iterator
from enum import StrEnum
from statistics import median_low
from typing import NamedTuple

from goldwire.telemetry.collector.delays import SMALLEST_WINDOW, Delays, Window
from goldwire.telemetry.collector.hops import HopHistory
from goldwire.telemetry.collector.tracks import Egress, Reading
from goldwire.telemetry.collector.votes import Votes

MIN_READINGS = 3
#: A departure is at least this many times its baseline, and this far above it.
_RATIO, _MARGIN_NS, _MARGIN_IN_JITTERS = 1.5, 200, 3
#: For a hop with few readings, and against other tiers, which may be other kinds of switch.
_WARY_RATIO = 4.0
#: A steady delay varies by no more than this share of itself, over at least so many readings.
_STEADY_JITTER, _STEADY_READINGS = 0.15, 5


class Against(StrEnum):
    PEERS = "peers"
    HISTORY = "history"


class Departure(NamedTuple):
    egress: Egress
    against: Against
    delay_ns: int
    baseline_ns: int
    #: When the first report of the first slow window was captured.
    since_ns: int

    @property
    def excess_ns(self) -> int:
        return self.delay_ns - self.baseline_ns


class _Baseline(NamedTuple):
    against: Against
    delay_ns: float
    jitter: float
    ratio: float


def find_departures(histories: list[HopHistory]) -> list[Departure]:
    """Return one departure for each hop that has any, the largest first."""
    timed = [history for history in histories if history.timed]
    judge = _Judge(timed)
    departures = [departure for history in timed if (departure := judge.departure(history))]
    return sorted(departures, key=lambda one: (-one.excess_ns, one.egress))


class _Judge:
    def __init__(self, histories: list[HopHistory]) -> None:
        self._delays = Delays(histories)
        usual = [(one, self._windows(one, one.unpaused or one.timed)) for one in histories]
        self._typical = Votes((one, median_low(w.median for w in ws)) for one, ws in usual)
        self._jitters = Votes((one, _jitter(windows)) for one, windows in usual)
        self._idle_jitters = Votes((one, self._idle_jitter(one)) for one in histories)

    def departure(self, history: HopHistory) -> Departure | None:
        found = [
            departure
            for windows, eligible in self._views(history)
            if (departure := self._departure_in(history, windows, eligible))
        ]
        return max(found, key=lambda one: one.excess_ns, default=None)

    def _views(self, history: HopHistory) -> Iterator[tuple[list[Window], list[Window]]]:
        """Yield series of windows, each with those of its windows that may count as slow."""
        # Behind a deep queue, the tolerance of the rate can hide a delay.
        shallow = [reading for reading in history.unpaused if reading.is_shallow]
        for readings in (history.unpaused, shallow):
            if len(readings) >= MIN_READINGS:
                windows = self._windows(history, readings)
                yield windows, windows
        # Pauses do not hold packets equally long for longer than each of them waits.
        if len(history.shallow) >= _STEADY_READINGS:
            windows = self._windows(history, history.shallow)
            yield windows, [window for window in windows if _is_steady(window)]

    def _departure_in(
        self, history: HopHistory, windows: list[Window], eligible: list[Window]
    ) -> Departure | None:
        least_margin = max(_MARGIN_NS, self._delays.frame_ns(history))
        found: Departure | None = None
        for against, delay_ns, jitter, ratio in self._baselines(history, windows):
            margin = max(least_margin, _MARGIN_IN_JITTERS * jitter)
            limit = max(ratio * delay_ns, delay_ns + margin)
            slow = [window for window in eligible if window.level > limit]
            # A hop's own best is no baseline if even that is slow beside its peers.
            if slow and (found is None or found.baseline_ns > limit):
                typical = median_low(window.median for window in slow)
                found = Departure(
                    history.egress, against, round(typical), round(delay_ns), slow[0].time_ns
                )
        return found

    def _baselines(self, history: HopHistory, windows: list[Window]) -> Iterator[_Baseline]:
        idle = self._idle_jitters
        usual = max(idle.of_peers(history) or 0, idle.of_other_nodes(history) or 0)
        ratio = _RATIO if len(history.timed) >= 2 * SMALLEST_WINDOW else _WARY_RATIO
        best = min(window.median for window in windows)
        jitter = max(_jitter(windows), self._idle_jitter(history) or usual)
        yield _Baseline(Against.HISTORY, best, jitter, ratio)
        if (delay_ns := self._typical.of_peers(history)) is not None:
            jitter = max(self._jitters.of_peers(history) or 0, usual)
            yield _Baseline(Against.PEERS, delay_ns, jitter, ratio)
        if self._typical.has_other_node(history):
            return
        if (delay_ns := self._typical.of_other_nodes(history)) is not None:
            jitter = max(self._jitters.of_other_nodes(history) or 0, usual)
            yield _Baseline(Against.PEERS, delay_ns, jitter, _WARY_RATIO)

    def _idle_jitter(self, history: HopHistory) -> float | None:
        """Behind a queue, the tolerance of the rate hides how much the delay varies."""
        idle = [reading for reading in history.timed if not reading.queue_bytes]
        return _jitter(self._windows(history, idle)) if len(idle) >= SMALLEST_WINDOW else None

    def _windows(self, history: HopHistory, readings: list[Reading]) -> list[Window]:
        return list(self._delays.windows(history, readings))


def _jitter(windows: list[Window]) -> float:
    return median_low(window.jitter for window in windows)


def _is_steady(window: Window) -> bool:
    return window.jitter <= _STEADY_JITTER * window.level and window.span_ns > window.median
