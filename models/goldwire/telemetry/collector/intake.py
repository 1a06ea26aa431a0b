"""Takes the records of a capture, and sorts the reports among them into flows."""

from collections import Counter, defaultdict
from typing import NamedTuple

from goldwire.capture import Record, ethernet_frame
from goldwire.telemetry.block import BASE_SIZE, MalformedTelemetry
from goldwire.telemetry.carrier import find_carrier, find_ip
from goldwire.telemetry.collector.flows import Flow, FlowKey
from goldwire.telemetry.collector.sequences import Sequences
from goldwire.telemetry.collector.tracks import Egress, Path, Step
from goldwire.telemetry.hop import HOP_SIZE
from goldwire.telemetry.report import Report, open_envelope, read_probe


class Damage(NamedTuple):
    frame: int
    cause: str

    def __str__(self) -> str:
        return f"frame {self.frame}: {self.cause}"


class Intake:
    """Everything that a capture says. With a marker, other domains' reports are other traffic."""

    def __init__(self, marker: int | None = None) -> None:
        self._marker = marker
        self.frames = 0
        self.flows: dict[FlowKey, Flow] = {}
        self.reporters: defaultdict[int, Sequences] = defaultdict(Sequences)
        self.markers: Counter[int] = Counter()
        self.malformed = 0
        self.first_damage: Damage | None = None
        #: All times count from here. A file without times has one nanosecond for each frame.
        self._origin_ns: int | None = None
        self._time_ns = 0

    def feed(self, record: Record) -> None:
        self.frames += 1
        frame = ethernet_frame(record)
        if frame is None:
            return
        envelope = None
        try:
            envelope = open_envelope(frame, find_ip(frame))
            if envelope is not None:
                self._add(record, read_probe(envelope))
        except MalformedTelemetry as error:
            self._add_damage(record, error)
            if envelope is not None:
                self.reporters[envelope.node].add_unreadable(envelope.sequence)

    def _add_damage(self, record: Record, error: MalformedTelemetry) -> None:
        self.malformed += 1
        if self.first_damage is None:
            kept, sent = len(record.data), record.wire_length
            hint = f" (the capture kept {kept} of {sent} bytes)" if kept < sent else ""
            self.first_damage = Damage(record.number, f"{error}{hint}")

    def _add(self, record: Record, report: Report) -> None:
        block, probe = report.block, report.probe
        if self._marker not in (None, block.marker):
            return
        carrier = find_carrier(probe)
        assert carrier is not None
        key = FlowKey.of(probe, carrier)
        position = self.reporters[report.node].add(report.sequence, (key, block.hops))
        if position is None:
            return
        self.markers[block.marker] += 1
        flow = self.flows.get(key) or self.flows.setdefault(key, Flow(key))
        payload_at = carrier.payload + BASE_SIZE + HOP_SIZE * len(block.hops)
        flow.read_payload(probe[payload_at : carrier.ip.end])
        flow.hop_limit_exceeded += block.hop_limit_exceeded
        flow.mtu_exceeded += block.mtu_exceeded
        steps = tuple(
            Step(hop.ingress_port, Egress(hop.node, hop.egress_port, hop.queue))
            for hop in block.hops
        )
        path = Path(steps, not block.hop_limit_exceeded and not block.mtu_exceeded)
        track = flow.track(report.node, path)
        track.add(record.number, self._elapsed_ns(record), position, block.hops)

    def _elapsed_ns(self, record: Record) -> int:
        if record.time_ns is None:
            self._time_ns += 1
        else:
            if self._origin_ns is None:
                self._origin_ns = record.time_ns
            self._time_ns = record.time_ns - self._origin_ns
        return self._time_ns
