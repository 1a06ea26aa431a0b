"""The sentences and table cells that the text report and the page share."""

from collections.abc import Iterator

from goldwire.telemetry.collector.analysis import Analysis, FlowFigures, HopFigures, p99
from goldwire.telemetry.collector.baseline import MIN_READINGS, Against, Departure
from goldwire.telemetry.collector.tracks import Path
from goldwire.text import counted, duration_text

HOP_COLUMNS = (
    *("Node", "Port", "Queue", "Reports"),
    *("Latency p50", "p90", "p99", "max"),
    *("Depth p50", "p99", "max", "Link use"),
)
_UNAVAILABLE = "-"
_CHANGES_LISTED = 5


def time_text(time_ns: float) -> str:
    """Return a time to three digits, which is all that a table has room for."""
    return duration_text(float(f"{time_ns:.3g}"))


def size_text(size: float) -> str:
    rounded = float(f"{size:.3g}")
    for unit, scale in (("MB", 1e6), ("kB", 1e3)):
        if rounded >= scale:
            return f"{rounded / scale:g} {unit}"
    return f"{size:.0f} B"


def hop_cells(hop: HopFigures) -> list[str]:
    latency, depth = hop.latency_ns, hop.queue_bytes
    cells = [*map(str, hop.egress), f"{hop.reports:,}"]
    if latency:
        cells += map(time_text, (latency.p50, latency.p90, latency.p99, latency.max))
    else:
        cells += 4 * [_UNAVAILABLE]
    cells += map(size_text, (depth.p50, depth.p99, depth.max)) if depth else 3 * [_UNAVAILABLE]
    return [*cells, _UNAVAILABLE if hop.utilisation is None else f"{hop.utilisation:.0%}"]


def totals(analysis: Analysis) -> str:
    frames = counted(analysis.intake.frames, "frame")
    if not analysis.reports:
        return f"no IPT reports in {frames}"
    return (
        f"{frames}, {counted(analysis.reports, 'report')} of {counted(len(analysis.flows), 'flow')}"
        f"; {analysis.lost:,} lost, {analysis.duplicates:,} duplicated, "
        f"{analysis.intake.malformed:,} malformed"
    )


def verdict(analysis: Analysis) -> str:
    if suspect := analysis.suspect:
        return f"Suspect: {suspect.egress}"
    if all(hop.reports < MIN_READINGS or not hop.latency_ns for hop in analysis.hops):
        return f"No suspect: no hop has the {MIN_READINGS} latencies that it takes to judge it"
    return "No suspect: no hop departs from its baseline"


def evidence(analysis: Analysis) -> Iterator[str]:
    """Yield the sentences that go with the verdict."""
    if suspect := analysis.suspect:
        yield _departure_text(suspect)
        others = [departure.egress for departure in analysis.departures[1:]]
        if same := sum(egress.node == suspect.egress.node for egress in others):
            yield f"Node {suspect.egress.node} is also slow at {counted(same, 'other hop')}."
        if nodes := sorted({egress.node for egress in others} - {suspect.egress.node}):
            yield f"Other nodes with a slow hop: {', '.join(map(str, nodes))}."
    worst = max(analysis.hops, key=p99, default=None)
    if worst and worst.latency_ns:
        depth = f" (p99 depth {size_text(worst.queue_bytes.p99)})" if worst.queue_bytes else ""
        yield f"The highest p99 latency is {time_text(p99(worst))}, at {worst.egress}{depth}."


def limit_verdict(analysis: Analysis) -> str | None:
    if analysis.max_latency_ns is None:
        return None
    limit = duration_text(analysis.max_latency_ns)
    if not analysis.over_limit:
        return f"PASS: no hop's p99 latency exceeds {limit}"
    worst = analysis.over_limit[0]
    return (
        f"FAIL: p99 latency exceeds {limit} at {counted(len(analysis.over_limit), 'hop')}; "
        f"the worst is {worst.egress}, with {duration_text(p99(worst))}"
    )


def flow_title(figures: FlowFigures) -> str:
    flow = figures.flow
    parts = [str(flow.key)]
    if flow.vnis:
        parts.append(f"VNI {', '.join(map(str, sorted(flow.vnis)))}")
    if flow.inner:
        more = f" and {len(flow.inner) - 1} more" if len(flow.inner) > 1 else ""
        parts.append(f"({min(flow.inner)}{more})")
    if flow.qps:
        parts.append(f"QP {', '.join(map(str, sorted(flow.qps)))}")
    return " ".join(parts)


def flow_totals(figures: FlowFigures) -> str:
    flow = figures.flow
    parts = [counted(figures.reports, "report")]
    if figures.lost:
        parts.append(f"up to {figures.lost:,} lost")
    if figures.changes:
        parts.append(counted(len(figures.changes), "path change"))
    if flow.hop_limit_exceeded:
        parts.append(f"{flow.hop_limit_exceeded:,} over the hop limit")
    if flow.mtu_exceeded:
        parts.append(f"{flow.mtu_exceeded:,} over an MTU")
    return ", ".join(parts)


def path_text(path: Path) -> str:
    """Return the nodes, each with its egress port."""
    text = " > ".join(f"{egress.node}:{egress.port}" for _, egress in path.steps) or "no records"
    return text if path.is_complete else f"{text} (incomplete)"


def change_lines(figures: FlowFigures) -> Iterator[str]:
    number_of = {one.path: number for number, one in enumerate(figures.paths, 1)}
    for frame, _, old, new in figures.changes[:_CHANGES_LISTED]:
        yield f"frame {frame}: from path {number_of[old]} to path {number_of[new]}"
    if len(figures.changes) > _CHANGES_LISTED:
        yield f"and {counted(len(figures.changes) - _CHANGES_LISTED, 'more change')}"


def _departure_text(departure: Departure) -> str:
    delay = f"Queueing aside, it delays packets by {time_text(departure.delay_ns)}"
    baseline = time_text(departure.baseline_ns)
    if departure.against is Against.PEERS:
        return f"{delay}, where its peers take {baseline}."
    since = time_text(max(departure.since_ns, 0))
    return f"{delay} from {since} after the first report, and by {baseline} at its best."
