"""The telemetry roles: which copies start a trace, pass one on, or end one."""

from collections import Counter
from dataclasses import dataclass

from goldwire.flow import Emitted
from goldwire.switch.blocks import Trace, put_back, take_out
from goldwire.switch.config import Domain, Role
from goldwire.switch.counters import Count, Drop
from goldwire.switch.pipeline import SwitchPipeline
from goldwire.switch.port import Arrival, Departure
from goldwire.telemetry import (
    Hop,
    MalformedTelemetry,
    ReportRoute,
    add_hop,
    escape,
    insert_inline,
    make_probe,
    wrap_report,
)
from goldwire.telemetry.carrier import find_ip


class Refused(Exception):
    """Ends the way of a frame inside the switch. It never reaches a caller."""

    def __init__(self, reason: Drop) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(slots=True)
class Assignment:
    """The role of one port or mark."""

    role: Role
    ratio: int = 1
    inline: bool = False
    seen: int = 0
    last_seen: Arrival | None = None

    def samples(self, arrival: Arrival) -> bool:
        """Frames are counted and not their copies, or a mirror could take every sample."""
        if self.role is not Role.INGRESS:
            return False
        if arrival is not self.last_seen:
            self.last_seen = arrival
            self.seen += 1
        return (self.seen - 1) % self.ratio == 0


class Tracer:
    """A block leaves only by a transit port, and is believed only when it comes in by one."""

    def __init__(self, node_id: int, pipeline: SwitchPipeline) -> None:
        self.domain: Domain | None = None
        self.by_port = [Assignment(Role.EGRESS) for _ in range(pipeline.settings.ports)]
        self.by_mark: dict[int, Assignment] = {}
        self.report_route: ReportRoute | None = None
        self.report_port = 0
        self._node_id = node_id
        self._pipeline = pipeline
        self._sequence = 0

    def unwrap(self, port: int, frame: bytes) -> tuple[bytes, Trace | None]:
        """Return the frame for the pipeline, and the telemetry that it came with."""
        settings = self._pipeline.settings
        if self.domain is None or not self._is_inside(port) or len(frame) > settings.max_frame:
            return frame, None
        try:
            return take_out(frame, self.domain.marker, settings)
        except MalformedTelemetry:
            raise Refused(Drop.MALFORMED_TELEMETRY) from None

    def plan(
        self, arrival: Arrival, trace: Trace | None, copy: Emitted, counts: Counter[Count]
    ) -> list[Departure]:
        """Return what to queue for one copy: itself, and perhaps a probe to follow it."""
        domain = self.domain
        if domain is None:
            return [Departure(copy.data)]
        assignment = self.by_port[arrival.port]
        if copy.mark is not None:
            assignment = self.by_mark.get(copy.mark, assignment)
        is_ended_by_rule = assignment.role is Role.EGRESS and copy.mark in self.by_mark
        goes_on = self._is_inside(copy.port) and not is_ended_by_rule
        if trace:
            return [self._pass_on(domain, trace, copy, goes_on)]
        if assignment.samples(arrival):
            start = self._start_inline if assignment.inline else self._start_probe
            departures = start(domain, copy, goes_on)
            counts[Count.SAMPLES if departures else Count.SAMPLES_SKIPPED] += 1
            if departures:
                return departures
        return [Departure(self._as_data(domain, copy))]

    def with_record(self, frame: bytes, hop: Hop) -> bytes:
        assert self.domain
        return add_hop(frame, hop, marker=self.domain.marker, mtu=self._mtu(hop.egress_port, frame))

    def report(self, frame: bytes, hop: Hop) -> bytes:
        """Return the report of a trace that ends with this hop."""
        assert self.domain
        if self.report_route is None:
            raise Refused(Drop.NO_COLLECTOR)
        try:
            report = wrap_report(
                add_hop(frame, hop, marker=self.domain.marker),
                self.report_route,
                node=self._node_id,
                sequence=self._sequence,
                marker=self.domain.marker,
                payload_bytes=self.domain.payload_bytes,
            )
        except MalformedTelemetry:
            raise Refused(Drop.MALFORMED_TELEMETRY) from None
        self._sequence += 1
        return report

    def _pass_on(self, domain: Domain, trace: Trace, copy: Emitted, goes_on: bool) -> Departure:
        carried = put_back(trace, copy.data) if goes_on else None
        if carried and self._fits(copy.port, carried):
            return Departure(carried, takes_record=True)
        # A block that cannot go on ends early, so that telemetry never costs the user a packet.
        data = None if trace.is_probe else self._as_data(domain, copy)
        return Departure(data, reported=trace.frame)

    def _start_probe(self, domain: Domain, copy: Emitted, goes_on: bool) -> list[Departure]:
        probe = make_probe(
            copy.data,
            marker=domain.marker,
            max_hops=domain.max_hops,
            payload_bytes=domain.payload_bytes,
        )
        if probe is None or (goes_on and not self._fits(copy.port, probe)):
            return []
        original = Departure(self._as_data(domain, copy))
        if goes_on:
            return [original, Departure(probe, takes_record=True)]
        return [original, Departure(None, reported=probe)]

    def _start_inline(self, domain: Domain, copy: Emitted, goes_on: bool) -> list[Departure]:
        carried = insert_inline(copy.data, marker=domain.marker, max_hops=domain.max_hops)
        if carried is None or (goes_on and not self._fits(copy.port, carried)):
            return []
        if goes_on:
            return [Departure(carried, takes_record=True)]
        return [Departure(self._as_data(domain, copy), reported=carried)]

    def _as_data(self, domain: Domain, copy: Emitted) -> bytes:
        """Return a copy without a block in a form that the next node takes for plain data."""
        if not self._is_inside(copy.port):
            return copy.data
        try:
            frame = escape(copy.data, marker=domain.marker)
        except MalformedTelemetry:
            raise Refused(Drop.MALFORMED_TELEMETRY) from None
        if len(frame) > len(copy.data) and not self._fits(copy.port, frame):
            raise Refused(Drop.MTU)
        return frame

    def _is_inside(self, port: int) -> bool:
        return self.by_port[port].role is Role.TRANSIT

    def _fits(self, port: int, frame: bytes) -> bool:
        return len(frame) - _network_offset(frame) <= self._mtu(port, frame)

    def _mtu(self, port: int, frame: bytes) -> int:
        """Return the least of the limits of the port, of its bonds and of the pipeline."""
        longest = self._pipeline.settings.max_frame - _network_offset(frame)
        return min(longest, self._pipeline._least_mtus.get(port, longest))


def _network_offset(frame: bytes) -> int:
    packet = find_ip(frame)
    return packet.network if packet else 0
