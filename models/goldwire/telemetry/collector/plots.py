"""The page's plots, as SVG: latency by hop, and latency and queue depth over time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import floor, log10
from typing import NamedTuple

from goldwire.markup import Markup, element
from goldwire.telemetry.collector.analysis import HopFigures
from goldwire.telemetry.collector.statistics import percentile
from goldwire.telemetry.collector.wording import time_text

_WIDTH, _HEIGHT = 960, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 40, 12, 28
_LABEL_WIDTH, _BAR_PITCH = 220, 22
_TICKS = 5
#: A plot over time has one point for each of so many intervals, however long the capture.
_INTERVALS = 80


class Series(NamedTuple):
    label: str
    #: The CSS class that gives its colour.
    colour: str
    #: Pairs of a time and a value.
    points: list[tuple[int, int]]


class _Axis:
    """Runs from zero to a round number."""

    def __init__(self, highest: float, start: float, end: float) -> None:
        rough = max(highest, _TICKS) / _TICKS
        decade = 10 ** floor(log10(rough))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough)
        self.ticks = [step * index for index in range(-int(-max(highest, 1) // step) + 1)]
        self._start, self._length = start, end - start

    def place(self, value: float) -> float:
        return float(self._start + self._length * value / self.ticks[-1])


def latency_by_hop(hops: Sequence[HopFigures], colour_of: Callable[[HopFigures], str]) -> Markup:
    """A solid bar to each hop's median, a pale one to its 99th percentile."""
    measured = [(hop, hop.latency_ns) for hop in hops if hop.latency_ns]
    bottom = _TOP + _BAR_PITCH * len(measured)
    axis = _Axis(max(latency.p99 for _, latency in measured), _LABEL_WIDTH, _WIDTH - _RIGHT)
    parts = list(_time_ticks(axis, bottom))
    for row, (hop, latency) in enumerate(measured):
        top = _TOP + _BAR_PITCH * row + 4
        bars = (
            element(
                "rect",
                x=_LABEL_WIDTH,
                y=top,
                width=axis.place(value) - _LABEL_WIDTH,
                height=14,
                class_=shade,
            )
            for value, shade in ((latency.p99, "pale"), (latency.p50, "solid"))
        )
        title = element("title", f"p50 {time_text(latency.p50)}, p99 {time_text(latency.p99)}")
        label = element("text", str(hop.egress), x=_LABEL_WIDTH - 8, y=top + 11, class_="end")
        parts.append(element("g", title, label, *bars, class_=colour_of(hop)))
    return _plot("Latency by hop", parts, bottom + _BOTTOM)


def over_time(title: str, series: Sequence[Series], value_text: Callable[[float], str]) -> Markup:
    """A line through each interval's median, and a stroke up to its maximum."""
    points = [point for one in series for point in one.points]
    first, last = min(time for time, _ in points), max(time for time, _ in points)
    x = _Axis(last - first, _LEFT, _WIDTH - _RIGHT)
    y = _Axis(max(value for _, value in points), _HEIGHT - _BOTTOM, _TOP)
    parts = list(_time_ticks(x, _HEIGHT - _BOTTOM))
    for tick in y.ticks:
        level = y.place(tick)
        parts.append(element("path", d=f"M{_LEFT} {level:.1f}H{_WIDTH - _RIGHT}", class_="grid"))
        parts.append(element("text", value_text(tick), x=_LEFT - 8, y=level + 4, class_="end"))
    interval = (last - first) // _INTERVALS + 1
    for label, colour, readings in reversed(series):
        values: defaultdict[int, list[int]] = defaultdict(list)
        for time, value in readings:
            values[(time - first) // interval].append(value)
        line, strokes = [], []
        for index in sorted(values):
            ordered = sorted(values[index])
            corner = f"{x.place(index * interval):.1f} {y.place(percentile(ordered, 50)):.1f}"
            line.append(corner)
            strokes.append(f"M{corner}V{y.place(ordered[-1]):.1f}")
        if line:
            drawn = (
                element("path", d="".join(strokes), class_="peaks"),
                element("path", d=f"M{line[0]}L{' '.join(line)}", class_="line"),
            )
            parts.append(element("g", element("title", label), *drawn, class_=colour))
    return _plot(title, parts, _HEIGHT)


def _time_ticks(axis: _Axis, bottom: int) -> Iterator[Markup]:
    for tick in axis.ticks:
        x = axis.place(tick)
        yield element("path", d=f"M{x:.1f} {_TOP}V{bottom}", class_="grid")
        yield element("text", time_text(tick), x=x, y=bottom + 18)


def _plot(title: str, parts: list[Markup], height: int) -> Markup:
    return element("svg", *parts, viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=title)
