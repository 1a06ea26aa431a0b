"""The analysis as one HTML page, which loads nothing and runs no script."""

from collections.abc import Callable, Iterator, Sequence

from goldwire import markup
from goldwire.markup import Markup, element
from goldwire.telemetry.collector import wording
from goldwire.telemetry.collector.analysis import Analysis, FlowFigures, HopFigures, p99
from goldwire.telemetry.collector.plots import Series, latency_by_hop, over_time
from goldwire.telemetry.collector.topology import topology
from goldwire.telemetry.collector.tracks import Egress, Reading

_HOPS_AS_BARS = 16
_HOPS_OVER_TIME = 5
_FLOWS_LISTED = 1000


def page(name: str, analysis: Analysis) -> str:
    return markup.page(f"IPT: {name}", _Page(analysis).sections(name))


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
        yield markup.note(wording.totals(analysis))
        yield from (element("p", f"Warning: {one}", class_="bad") for one in analysis.warnings)
        if not analysis.reports:
            return
        yield markup.verdict(
            wording.verdict(analysis), wording.evidence(analysis), not analysis.suspect
        )
        if limit_verdict := wording.limit_verdict(analysis):
            yield markup.verdict(limit_verdict, (), not analysis.over_limit)
        if analysis.hops:
            yield from markup.section(
                "Topology",
                "Each node has its highest p99 latency. Slow nodes, and the links that their slow "
                "hops feed, are red. A thicker link carried more reports.",
                markup.scrolling(topology(analysis)),
            )
        if self._ranked:
            yield from self._plots()
        yield from markup.section("Hops", "Over all flows.", self._hop_table(analysis.hops))
        yield from self._flows()
        yield from markup.section(
            "Egress nodes",
            "A gap in a node's sequence numbers counts as lost reports.",
            markup.table(
                ("Node", "Reports", "Lost", "Duplicated", "Restarts"),
                (markup.row([str(n) for n in reporter]) for reporter in analysis.reporters),
            ),
        )

    def _plots(self) -> Iterator[Markup]:
        shown = self._ranked[:_HOPS_AS_BARS]
        yield from markup.section(
            "Latency by hop",
            f"Solid to the median, pale to p99. The worst {len(shown)} of {len(self._ranked)}.",
            markup.scrolling(latency_by_hop(shown, lambda hop: self._class(hop.egress) or "plain")),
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
            yield from markup.section(
                f"{what} over time",
                "The worst hop of the worst nodes: medians, with strokes up to the maxima.",
                element("p", *legend, class_="legend"),
                markup.scrolling(over_time(f"{what} over time", series, text)),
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
        yield from markup.section("Flows", note, *map(self._flow, flows[:_FLOWS_LISTED]))

    def _flow(self, flow: FlowFigures) -> Markup:
        title = element(
            "span", wording.flow_title(flow), class_="slow" if self._is_delayed(flow) else None
        )
        totals = element("span", f": {wording.flow_totals(flow)}", class_="note")
        parts = [element("summary", title, totals)]
        for number, one in enumerate(flow.paths, 1):
            parts.append(element("p", f"Path {number}: {wording.path_text(one.path)}"))
            parts.append(self._hop_table(one.hops))
        return element("details", *parts, *map(markup.note, wording.change_lines(flow)))

    def _is_delayed(self, flow: FlowFigures) -> bool:
        return any(hop.egress in self._slow for path in flow.paths for hop in path.hops)

    def _class(self, egress: Egress) -> str | None:
        return "slow" if egress in self._slow else None

    def _hop_table(self, hops: Sequence[HopFigures]) -> Markup:
        rows = (markup.row(wording.hop_cells(hop), self._class(hop.egress)) for hop in hops)
        return markup.table(wording.HOP_COLUMNS, rows)
