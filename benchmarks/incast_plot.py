"""The incast's rates and queue over time, as one SVG."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

from goldwire.markup import Markup, element
from goldwire_tb.incast import Incast

MS = 1_000_000

_WIDTH, _LEFT, _RIGHT = 860, 56, 150
_PANEL_HEIGHT, _PANEL_PITCH, _TOP = 170, 235, 34
_INTERVAL_NS = MS // 2
_INK, _GRID, _BLUE, _PALE, _RED = "#222", "#e2e2e2", "#1f66b3", "#8fb8e0", "#c0392b"


class _Panel(NamedTuple):
    row: int
    title: str
    levels: range
    end_ns: int

    def x(self, time_ns: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * time_ns / self.end_ns

    def y(self, value: float) -> float:
        return _TOP + self.row * _PANEL_PITCH + _PANEL_HEIGHT * (1 - value / self.levels[-1])

    def frame(self) -> Iterator[Markup]:
        yield element("text", self.title, x=_LEFT, y=self.y(self.levels[-1]) - 12, font_weight=700)
        for level in self.levels:
            yield self.line([(0, level), (self.end_ns, level)], _GRID)
            yield element("text", str(level), x=_LEFT - 8, y=self.y(level) + 4, text_anchor="end")
        for time_ns in range(0, self.end_ns + 1, 10 * MS):
            place = {"x": self.x(time_ns), "y": self.y(0) + 18}
            yield element("text", f"{time_ns // MS} ms", text_anchor="middle", **place)

    def line(self, points: Iterable[tuple[float, float]], colour: str) -> Markup:
        places = " ".join(f"{self.x(at):.1f},{self.y(value):.1f}" for at, value in points)
        return element("polyline", points=places, fill="none", stroke=colour, stroke_width=1.3)

    def label(self, text: str, value: float, colour: str) -> Markup:
        return element("text", text, x=_WIDTH - _RIGHT + 8, y=self.y(value) + 4, fill=colour)


def draw(incast: Incast, end_ns: int, kmax_bytes: int) -> str:
    parts = [*_rates(incast, end_ns), *_queue(incast, end_ns, kmax_bytes)]
    height = 2 * _PANEL_PITCH
    svg = element(
        "svg",
        element("rect", width=_WIDTH, height=height, fill="white"),
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        width=_WIDTH,
        height=height,
        font_family="sans-serif",
        font_size=13,
        fill=_INK,
    )
    return svg + "\n"


def _rates(incast: Incast, end_ns: int) -> Iterator[Markup]:
    line_rate = round(incast.rate_gbps)
    panel = _Panel(0, "Rate on the receiver's link, Gb/s", range(0, line_rate + 1, 10), end_ns)
    starts = range(0, end_ns, _INTERVAL_NS)
    times = [start + _INTERVAL_NS / 2 for start in starts]
    shares = [incast.rates_gbps(start, start + _INTERVAL_NS) for start in starts]
    yield from panel.frame()
    for rates in zip(*shares, strict=True):
        yield panel.line(zip(times, rates, strict=True), _PALE)
    yield panel.line(zip(times, map(sum, shares), strict=True), _BLUE)
    yield panel.label("all senders", line_rate, _BLUE)
    yield panel.label(f"each of the {len(incast.senders)}", line_rate / len(incast.senders), _BLUE)


def _queue(incast: Incast, end_ns: int, kmax_bytes: int) -> Iterator[Markup]:
    depths: dict[float, list[float]] = defaultdict(list)
    for time_ns, depth in incast.queue_depths():
        if time_ns < end_ns:
            depths[time_ns - time_ns % _INTERVAL_NS + _INTERVAL_NS / 2].append(depth / 1000)
    highest = max(map(max, depths.values()))
    panel = _Panel(1, "Queue in the switch, KB", range(0, int(highest) + 200, 200), end_ns)
    kmax = kmax_bytes / 1000
    yield from panel.frame()
    yield panel.line([(0, kmax), (end_ns, kmax)], _RED)
    yield panel.line([(at, max(each)) for at, each in depths.items()], _PALE)
    yield panel.line([(at, median(each)) for at, each in depths.items()], _BLUE)
    yield panel.label("Kmax", kmax * 1.15, _RED)
    yield panel.label("median and peak", kmax * 0.6, _BLUE)
