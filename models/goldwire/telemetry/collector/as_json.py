"""The analysis as the JSON that docs/collector.md describes. Every key here is public."""

from ipaddress import ip_address

from goldwire.telemetry.collector.analysis import Analysis, FlowFigures, HopFigures, PathFigures
from goldwire.telemetry.collector.baseline import Departure
from goldwire.telemetry.collector.flows import FlowKey
from goldwire.telemetry.collector.statistics import Spread

_Object = dict[str, object]


def document(analysis: Analysis) -> _Object:
    suspect = analysis.suspect
    return {
        "frames": analysis.intake.frames,
        "reports": analysis.reports,
        "lost_reports": analysis.lost,
        "duplicate_reports": analysis.duplicates,
        "malformed_reports": analysis.intake.malformed,
        "suspect": suspect.egress._asdict() if suspect else None,
        "departures": [_departure(departure) for departure in analysis.departures],
        "over_limit": [hop.egress._asdict() for hop in analysis.over_limit],
        "warnings": analysis.warnings,
        "reporters": [
            {
                "node": reporter.node,
                "reports": reporter.reports,
                "lost_reports": reporter.lost,
                "duplicate_reports": reporter.duplicates,
                "restarts": reporter.restarts,
            }
            for reporter in analysis.reporters
        ],
        "hops": [_hop(hop) for hop in analysis.hops],
        "flows": [_flow(flow) for flow in analysis.flows],
    }


def _spread(spread: Spread | None) -> _Object | None:
    return spread._asdict() if spread else None


def _departure(departure: Departure) -> _Object:
    return {
        **departure.egress._asdict(),
        "against": departure.against,
        "delay_ns": departure.delay_ns,
        "baseline_ns": departure.baseline_ns,
        "since_ns": departure.since_ns,
    }


def _hop(hop: HopFigures) -> _Object:
    return {
        **hop.egress._asdict(),
        "reports": hop.reports,
        "latency_ns": _spread(hop.latency_ns),
        "queue_bytes": _spread(hop.queue_bytes),
        "utilisation": hop.utilisation,
    }


def _key(key: FlowKey) -> _Object:
    return key._asdict() | {"src": str(ip_address(key.src)), "dst": str(ip_address(key.dst))}


def _path(figures: PathFigures) -> _Object:
    return {
        "reports": figures.reports,
        "complete": figures.path.is_complete,
        "latency_ns": _spread(figures.latency_ns),
        "hops": [
            _hop(hop) | {"ingress_port": step.ingress_port}
            for step, hop in zip(figures.path.steps, figures.hops, strict=True)
        ],
    }


def _flow(figures: FlowFigures) -> _Object:
    flow = figures.flow
    index_of = {one.path: index for index, one in enumerate(figures.paths)}
    return {
        **_key(flow.key),
        "qps": sorted(flow.qps),
        "vnis": sorted(flow.vnis),
        "inner": [_key(key) for key in sorted(flow.inner)],
        "reports": figures.reports,
        "lost_reports": figures.lost,
        "hop_limit_exceeded": flow.hop_limit_exceeded,
        "mtu_exceeded": flow.mtu_exceeded,
        "paths": [_path(path) for path in figures.paths],
        "path_changes": [
            {"frame": frame, "time_ns": time_ns, "from": index_of[old], "to": index_of[new]}
            for frame, time_ns, old, new in figures.changes
        ],
    }
