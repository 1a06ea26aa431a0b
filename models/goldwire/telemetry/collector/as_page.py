"""The analysis as one HTML page, which loads nothing and runs no script."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files

from goldwire.telemetry.collector import wording
from goldwire.telemetry.collector.analysis import Analysis, FlowFigures, HopFigures, p99
from goldwire.telemetry.collector.markup import Markup, element
from goldwire.telemetry.collector.plots import Series, latency_by_hop, over_time
from goldwire.telemetry.collector.topology import topology
from goldwire.telemetry.collector.tracks import Egress, Reading

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_HOPS_AS_BARS = 16
_HOPS_OVER_TIME = 5
_FLOWS_LISTED = 1000


def page(name: str, analysis: Analysis) -> str:
    style = files(__package__).joinpath("page.css").read_text()
    head = element("head", _HEAD, element("title", f"IPT: {name}"), element("style", Markup(style)))
    body = element("body", *_Page(analysis).sections(name))
    return f"<!DOCTYPE html>\n{element('html', head, body, lang='en')}\n"


class _Page:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._slow = {one.egress: rank for rank, one in enumerate(analysis.departures)}
        timed = [hop for hop in analysis.hops if hop.latency_ns]
        #: The slow hops, and then the others from the highest latency down.
        self._ranked = sorted(
            timed, key=lambda hop: (self._slow.get(hop.egress, len(self._slow)), -p99(hop))
        )

    def sections(self, name: str) -> Iterator[Markup]:
        analysis = self._analysis
        yield element("h1", f"In-band Path Telemetry: {name}")
        yield _note(wording.totals(analysis))
        yield from (element("p", f"Warning: {one}", class_="bad") for one in analysis.warnings)
        if not analysis.reports:
            return
        yield _verdict(wording.verdict(analysis), wording.evidence(analysis), not analysis.suspect)
        if limit_verdict := wording.limit_verdict(analysis):
            yield _verdict(limit_verdict, (), not analysis.over_limit)
        if analysis.hops:
            yield from _section(
                "Topology",
                "Each node has its highest p99 latency. Slow nodes, and the links that their slow "
                "hops feed, are red. A thicker link carried more reports.",
                _scrolling(topology(analysis)),
            )
        if self._ranked:
            yield from self._plots()
        yield from _section("Hops", "Over all flows.", self._hop_table(analysis.hops))
        yield from self._flows()
        yield from _section(
            "Egress nodes",
            "A gap in a node's sequence numbers counts as lost reports.",
            _table(
                ("Node", "Reports", "Lost", "Duplicated", "Restarts"),
                (_row([str(n) for n in reporter]) for reporter in analysis.reporters),
            ),
        )

    def _plots(self) -> Iterator[Markup]:
        shown = self._ranked[:_HOPS_AS_BARS]
        yield from _section(
            "Latency by hop",
            f"Solid to the median, pale to p99. The worst {len(shown)} of {len(self._ranked)}.",
            _scrolling(latency_by_hop(shown, lambda hop: self._class(hop.egress) or "plain")),
        )
        yield from self._over_time("Latency", lambda one: one.latency_ns, wording.time_text)
        yield from self._over_time("Queue depth", lambda one: one.queue_bytes, wording.size_text)

    def _over_time(
        self, what: str, value_of: Callable[[Reading], int | None], text: Callable[[float], str]
    ) -> Iterator[Markup]:
        series = []
        for index, egress in enumerate(self._worst_of_each_node()):
            points = [
                (reading.time_ns, value)
                for reading in self._analysis.readings[egress]
                if (value := value_of(reading)) is not None
            ]
            colour = "slow" if self._slow.get(egress) == 0 else f"c{index}"
            if points:
                series.append(Series(str(egress), colour, points))
        if series:
            legend = (element("span", one.label, class_=one.colour) for one in series)
            yield from _section(
                f"{what} over time",
                "The worst hop of the worst nodes: medians, with strokes up to the maxima.",
                element("p", *legend, class_="legend"),
                _scrolling(over_time(f"{what} over time", series, text)),
            )

    def _worst_of_each_node(self) -> list[Egress]:
        worst: dict[int, Egress] = {}
        for hop in self._ranked:
            worst.setdefault(hop.egress.node, hop.egress)
        return list(worst.values())[:_HOPS_OVER_TIME]

    def _flows(self) -> Iterator[Markup]:
        flows = sorted(
            self._analysis.flows, key=lambda flow: (not self._is_delayed(flow), not flow.changes)
        )
        note = "Those through a slow hop come first, in red. Open one for its paths."
        if len(flows) > _FLOWS_LISTED:
            note += f" These are {_FLOWS_LISTED:,} of {len(flows):,}; --json has them all."
        yield from _section("Flows", note, *map(self._flow, flows[:_FLOWS_LISTED]))

    def _flow(self, flow: FlowFigures) -> Markup:
        title = element(
            "span", wording.flow_title(flow), class_="slow" if self._is_delayed(flow) else None
        )
        totals = element("span", f": {wording.flow_totals(flow)}", class_="note")
        parts = [element("summary", title, totals)]
        for number, one in enumerate(flow.paths, 1):
            parts.append(element("p", f"Path {number}: {wording.path_text(one.path)}"))
            parts.append(self._hop_table(one.hops))
        return element("details", *parts, *map(_note, wording.change_lines(flow)))

    def _is_delayed(self, flow: FlowFigures) -> bool:
        return any(hop.egress in self._slow for path in flow.paths for hop in path.hops)

    def _class(self, egress: Egress) -> str | None:
        return "slow" if egress in self._slow else None

    def _hop_table(self, hops: Sequence[HopFigures]) -> Markup:
        rows = (_row(wording.hop_cells(hop), self._class(hop.egress)) for hop in hops)
        return _table(wording.HOP_COLUMNS, rows)


def _section(title: str, note: str, *content: Markup) -> tuple[Markup, ...]:
    return element("h2", title), _note(note), *content


def _note(text: str) -> Markup:
    return element("p", text, class_="note")


def _verdict(headline: str, sentences: Iterable[str], is_good: bool) -> Markup:
    return element(
        "div",
        element("strong", headline),
        *(element("p", sentence) for sentence in sentences),
        class_="verdict good" if is_good else "verdict bad",
    )


def _row(cells: Iterable[str], class_: str | None = None) -> Markup:
    return element("tr", *(element("td", cell) for cell in cells), class_=class_)


def _table(columns: Iterable[str], rows: Iterable[Markup]) -> Markup:
    heading = element("tr", *(element("th", column) for column in columns))
    return _scrolling(element("table", heading, *rows))


def _scrolling(content: Markup) -> Markup:
    return element("div", content, class_="scroll")
