"""What the collector concludes. The text, the JSON and the page each show it their own way."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from goldwire.telemetry.collector.baseline import Departure, find_departures
from goldwire.telemetry.collector.flows import Flow, PathChange
from goldwire.telemetry.collector.hops import hop_histories
from goldwire.telemetry.collector.intake import Intake
from goldwire.telemetry.collector.sequences import Losses
from goldwire.telemetry.collector.statistics import Spread, spread
from goldwire.telemetry.collector.tracks import Egress, Path, Reading, Track
from goldwire.telemetry.hop import FULL_UTILISATION


class HopFigures(NamedTuple):
    egress: Egress
    reports: int
    latency_ns: Spread | None
    queue_bytes: Spread | None
    #: The median, from 0 to 1.
    utilisation: float | None


class PathFigures(NamedTuple):
    path: Path
    reports: int
    #: The sum of the hops' latencies, which leaves out the links.
    latency_ns: Spread | None
    hops: list[HopFigures]


class FlowFigures(NamedTuple):
    flow: Flow
    reports: int
    #: What the flow's egress nodes lost while it ran. Some may have been other flows' reports.
    lost: int
    paths: list[PathFigures]
    changes: list[PathChange]


class ReporterFigures(NamedTuple):
    node: int
    reports: int
    lost: int
    duplicates: int
    restarts: int


@dataclass(frozen=True, slots=True)
class Analysis:
    intake: Intake
    reporters: list[ReporterFigures]
    flows: list[FlowFigures]
    hops: list[HopFigures]
    readings: dict[Egress, list[Reading]]
    departures: list[Departure]
    max_latency_ns: int | None
    #: The hops whose 99th percentile exceeds `max_latency_ns`, the worst first.
    over_limit: list[HopFigures]
    warnings: list[str]

    @property
    def reports(self) -> int:
        return sum(reporter.reports for reporter in self.reporters)

    @property
    def lost(self) -> int:
        return sum(reporter.lost for reporter in self.reporters)

    @property
    def duplicates(self) -> int:
        return sum(reporter.duplicates for reporter in self.reporters)

    @property
    def suspect(self) -> Departure | None:
        return self.departures[0] if self.departures else None


def analyse(
    intake: Intake, *, max_latency_ns: int | None = None, cut_off: str | None = None
) -> Analysis:
    losses = {node: sequences.losses() for node, sequences in intake.reporters.items()}
    reporters = [
        ReporterFigures(
            node, one.reports, losses[node].total, one.duplicates, losses[node].restarts
        )
        for node, one in sorted(intake.reporters.items())
    ]
    flows = [intake.flows[key] for key in sorted(intake.flows)]
    histories = hop_histories([track for flow in flows for track in flow.tracks.values()])
    hops = [_hop_figures(history.egress, history.readings) for history in histories]
    over_limit = [hop for hop in hops if max_latency_ns is not None and p99(hop) > max_latency_ns]
    return Analysis(
        intake=intake,
        reporters=reporters,
        flows=[_flow_figures(flow, losses) for flow in flows],
        hops=hops,
        readings={history.egress: history.readings for history in histories},
        departures=find_departures(histories),
        max_latency_ns=max_latency_ns,
        over_limit=sorted(over_limit, key=p99, reverse=True),
        warnings=_warnings(intake, cut_off),
    )


def p99(hop: HopFigures) -> int:
    return hop.latency_ns.p99 if hop.latency_ns else 0


def _hop_figures(egress: Egress, readings: list[Reading]) -> HopFigures:
    utilisation = spread(reading.utilisation for reading in readings)
    return HopFigures(
        egress,
        len(readings),
        spread(reading.latency_ns for reading in readings),
        spread(reading.queue_bytes for reading in readings),
        round(utilisation.p50 / FULL_UTILISATION, 4) if utilisation else None,
    )


def _flow_figures(flow: Flow, losses: dict[int, Losses]) -> FlowFigures:
    by_path: defaultdict[Path, list[Track]] = defaultdict(list)
    positions: defaultdict[int, list[int]] = defaultdict(list)
    for track in flow.tracks.values():
        by_path[track.path].append(track)
        positions[track.reporter] += min(track.positions), max(track.positions)
    paths = [_path_figures(path, tracks) for path, tracks in by_path.items()]
    paths.sort(key=lambda one: (-one.reports, one.path))
    is_one_count = len(positions) == 1 and not any(losses[node].restarts for node in positions)
    return FlowFigures(
        flow,
        sum(path.reports for path in paths),
        sum(losses[node].between(min(ends), max(ends)) for node, ends in positions.items()),
        paths,
        list(flow.path_changes(by_position=is_one_count)) if len(paths) > 1 else [],
    )


def _path_figures(path: Path, tracks: list[Track]) -> PathFigures:
    columns = [
        [reading for track in tracks for reading in track.readings(index)]
        for index in range(len(path.steps))
    ]
    totals = (_total_latency(report) for report in zip(*columns, strict=True))
    hops = [
        _hop_figures(step.egress, column) for step, column in zip(path.steps, columns, strict=True)
    ]
    return PathFigures(path, sum(len(track) for track in tracks), spread(totals), hops)


def _total_latency(report: tuple[Reading, ...]) -> int | None:
    latencies = [reading.latency_ns for reading in report if reading.latency_ns is not None]
    return sum(latencies) if len(latencies) == len(report) else None


def _warnings(intake: Intake, cut_off: str | None) -> list[str]:
    warnings = [cut_off] if cut_off else []
    if intake.first_damage:
        warnings.append(f"malformed reports are left out; the first is {intake.first_damage}")
    if len(intake.markers) > 1:
        commonest = ", ".join(f"{marker:#018x}" for marker, _ in intake.markers.most_common(4))
        warnings.append(
            f"reports of {len(intake.markers)} domains are mixed ({commonest}); "
            "choose one with --marker"
        )
    return warnings
