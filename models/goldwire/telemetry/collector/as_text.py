"""The analysis for a terminal. The verdict comes last, where the eye lands."""

from collections.abc import Iterator, Sequence

from goldwire.telemetry.collector import wording
from goldwire.telemetry.collector.analysis import Analysis, FlowFigures
from goldwire.text import counted


def lines(name: str, analysis: Analysis) -> Iterator[str]:
    yield f"{name}: {wording.totals(analysis)}"
    if analysis.flows:
        yield "\nFlows"
        for flow in analysis.flows:
            yield from _flow_lines(flow)
    if analysis.hops:
        yield "\nHops"
        yield from _hop_table(analysis)
    if troubled := [one for one in analysis.reporters if one.lost or one.restarts]:
        yield "\nEgress nodes"
        for node, reports, lost, _, restarts in troubled:
            yield (
                f"  node {node}: {counted(reports, 'report')}, {lost:,} lost, "
                f"{counted(restarts, 'restart')}"
            )
    if analysis.warnings:
        yield "\nWarnings"
        yield from (f"  {warning}" for warning in analysis.warnings)
    if analysis.reports:
        yield f"\n{wording.verdict(analysis)}"
        yield from (f"  {sentence}" for sentence in wording.evidence(analysis))
    if limit_verdict := wording.limit_verdict(analysis):
        yield limit_verdict


def _flow_lines(flow: FlowFigures) -> Iterator[str]:
    yield f"  {wording.flow_title(flow)}: {wording.flow_totals(flow)}"
    for number, (path, reports, _, hops) in enumerate(flow.paths, 1):
        share = f", {counted(reports, 'report')}" if len(flow.paths) > 1 else ""
        line = f"    path {number}{share}: {wording.path_text(path)}"
        if hops:
            medians = (wording.time_text(h.latency_ns.p50) if h.latency_ns else "-" for h in hops)
            tails = (wording.time_text(h.latency_ns.p99) if h.latency_ns else "-" for h in hops)
            line += f"; p50 {', '.join(medians)}; p99 {', '.join(tails)}"
        yield line
    yield from (f"    {line}" for line in wording.change_lines(flow))


def _hop_table(analysis: Analysis) -> Iterator[str]:
    slow = {departure.egress for departure in analysis.departures}
    rows: list[Sequence[str]] = [wording.HOP_COLUMNS, *map(wording.hop_cells, analysis.hops)]
    notes = ["", *("  slow" if hop.egress in slow else "" for hop in analysis.hops)]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for row, note in zip(rows, notes, strict=True):
        yield "".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) + note
