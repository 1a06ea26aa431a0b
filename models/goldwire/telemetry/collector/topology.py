"""Draws the nodes and links that the reports reveal, with the edge of the domain at the bottom."""

from collections import Counter, defaultdict
from itertools import pairwise

from goldwire.markup import Markup, element
from goldwire.telemetry.collector.analysis import Analysis, p99
from goldwire.telemetry.collector.wording import time_text
from goldwire.text import counted

_MIN_WIDTH = 960
_BOX_WIDTH, _BOX_HEIGHT = 92, 44
_COLUMN, _ROW = 108, 150

_Point = tuple[float, float]


def topology(analysis: Analysis) -> Markup:
    rows = _rows(analysis)
    width = max(_MIN_WIDTH, _COLUMN * max(map(len, rows)))
    height = _ROW * (len(rows) - 1) + 2 * _BOX_HEIGHT + _ROW // 5
    places = {
        node: (width * (column + 0.5) / len(row), height - _BOX_HEIGHT / 1.5 - _ROW * level)
        for level, row in enumerate(rows)
        for column, node in enumerate(row)
    }
    return element(
        "svg",
        *_links(analysis, places),
        *_nodes(analysis, places),
        viewBox=f"0 0 {width} {height}",
        style=f"min-width:{width * 2 // 3}px",
        role="img",
        aria_label="Topology",
    )


def _rows(analysis: Analysis) -> list[list[int]]:
    """Group the nodes by how near they come to either end of a path."""
    levels: dict[int, int] = {}
    for flow in analysis.flows:
        for steps, is_complete in (one.path for one in flow.paths):
            for index, (_, egress) in enumerate(steps):
                level = min(index, len(steps) - 1 - index) if is_complete else index
                levels[egress.node] = min(level, levels.get(egress.node, level))
    rows: defaultdict[int, list[int]] = defaultdict(list)
    for node in sorted(levels):
        rows[levels[node]].append(node)
    return [rows[level] for level in sorted(rows)]


def _links(analysis: Analysis, places: dict[int, _Point]) -> list[Markup]:
    slow_hops = {departure.egress for departure in analysis.departures}
    reports: Counter[tuple[int, int]] = Counter()
    slow = set()
    for flow in analysis.flows:
        # Where a record is missing, neighbours in the stack may be no neighbours on the wire.
        for one in flow.paths:
            if not one.path.is_complete and flow.flow.mtu_exceeded:
                continue
            for (_, here), (_, there) in pairwise(one.path.steps):
                ends = min(here.node, there.node), max(here.node, there.node)
                reports[ends] += one.reports
                if here in slow_hops:
                    slow.add(ends)
    busiest = max(reports.values(), default=1)
    return [
        element(
            "path",
            element("title", f"{ends[0]} and {ends[1]}: {counted(reports[ends], 'report')}"),
            d=_course(places[ends[0]], places[ends[1]]),
            stroke_width=1 + 3 * reports[ends] / busiest,
            class_="link slow" if ends in slow else "link",
        )
        for ends in sorted(reports, key=lambda ends: (ends in slow, ends))
    ]


def _course(start: _Point, end: _Point) -> str:
    """A link within one row arches over the nodes between its ends."""
    (x1, y1), (x2, y2) = start, end
    lift = 2 * _BOX_HEIGHT if y1 == y2 else 0
    return f"M{x1:.0f} {y1:.0f}Q{(x1 + x2) / 2:.0f} {(y1 + y2) / 2 - lift:.0f} {x2:.0f} {y2:.0f}"


def _nodes(analysis: Analysis, places: dict[int, _Point]) -> list[Markup]:
    slow = {departure.egress.node for departure in analysis.departures}
    worst: dict[int, int] = {}
    for hop in analysis.hops:
        if hop.latency_ns:
            worst[hop.egress.node] = max(p99(hop), worst.get(hop.egress.node, 0))
    return [
        element(
            "g",
            element(
                "rect",
                x=x - _BOX_WIDTH / 2,
                y=y - _BOX_HEIGHT / 2,
                width=_BOX_WIDTH,
                height=_BOX_HEIGHT,
                rx=6,
            ),
            element("text", str(node), x=x, y=y - 3, class_="name"),
            element("text", time_text(worst[node]) if node in worst else "", x=x, y=y + 14),
            class_="node slow" if node in slow else "node",
        )
        for node, (x, y) in places.items()
    ]
