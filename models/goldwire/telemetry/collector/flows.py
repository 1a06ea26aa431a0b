"""A flow: what names it, what its payloads reveal, and when its path changes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import repeat
from typing import NamedTuple

from goldwire.telemetry.carrier import Carrier, carrier_in, find_ip
from goldwire.telemetry.collector.tracks import Path, Track, by_clock
from goldwire.wire import GENEVE_PORT, ROCE_V2_PORT, VXLAN_PORT, VXLAN_SIZE

#: So many QPs, VNIs and inner flows are listed for a flow.
_MAX_LISTED = 16
#: Offsets of 24-bit fields: in the BTH, and in a VXLAN or Geneve header.
_QP_AT, _VNI_AT = 5, 4


class FlowKey(NamedTuple):
    """The five fields by which switches choose a path."""

    src: bytes
    dst: bytes
    protocol: str
    src_port: int
    dst_port: int

    @classmethod
    def of(cls, frame: bytes, carrier: Carrier) -> "FlowKey":
        at = carrier.ip.transport
        ports = int.from_bytes(frame[at : at + 2]), int.from_bytes(frame[at + 2 : at + 4])
        return cls(*carrier.ip.addresses(frame), "udp" if carrier.is_udp else "tcp", *ports)

    def __str__(self) -> str:
        src, dst = _endpoint(self.src, self.src_port), _endpoint(self.dst, self.dst_port)
        return f"{self.protocol.upper()} {src} > {dst}"


def _endpoint(packed: bytes, port: int) -> str:
    address = ip_address(packed)
    return f"{address}:{port}" if address.version == 4 else f"[{address}]:{port}"


class PathChange(NamedTuple):
    #: Of the first report on the new path.
    frame: int
    time_ns: int
    old: Path
    new: Path


class _Sighting(NamedTuple):
    rank: tuple[float, int]
    clock_ns: int | None
    track: Track
    number: int


@dataclass(slots=True)
class Flow:
    key: FlowKey
    tracks: dict[tuple[int, Path], Track] = field(default_factory=dict)
    qps: set[int] = field(default_factory=set)
    vnis: set[int] = field(default_factory=set)
    inner: set[FlowKey] = field(default_factory=set)
    hop_limit_exceeded: int = 0
    mtu_exceeded: int = 0

    def track(self, reporter: int, path: Path) -> Track:
        if (reporter, path) not in self.tracks:
            self.tracks[reporter, path] = Track(reporter, path)
        return self.tracks[reporter, path]

    def read_payload(self, payload: bytes) -> None:
        """Note the QP, or the VNI and inner flow, as far as the truncated payload shows them."""
        key = self.key
        if key.protocol == "udp" and key.dst_port in (VXLAN_PORT, GENEVE_PORT):
            _note_number(self.vnis, payload, _VNI_AT)
            has_options = key.dst_port == GENEVE_PORT and payload
            start = VXLAN_SIZE + (4 * (payload[0] & 0x3F) if has_options else 0)
            inner = carrier_in(payload, find_ip(payload, start))
            if inner is None:
                return
            key, payload = FlowKey.of(payload, inner), payload[inner.payload :]
            if len(self.inner) < _MAX_LISTED:
                self.inner.add(key)
        if key.protocol == "udp" and key.dst_port == ROCE_V2_PORT:
            _note_number(self.qps, payload, _QP_AT)

    def path_changes(self, *, by_position: bool) -> Iterator[PathChange]:
        """Follow the flow in the order in which it entered the domain.

        Packets on a new, faster path overtake those on the old one, so the order of the reports
        would show changes that never were.
        """
        sightings = [
            sighting
            for track in self.tracks.values()
            for sighting in _sightings(track, by_position)
        ]
        sightings.sort(key=lambda sighting: sighting.rank)
        has_one_clock = len({_ingress_node(track) for track in self.tracks.values()}) == 1
        if has_one_clock:
            sightings = by_clock((sighting.clock_ns, sighting) for sighting in sightings)
        current = sightings[0].track.path
        for _, _, track, number in sightings:
            if track.path == current or _may_be_part(track.path, current):
                continue
            if not _may_be_part(current, track.path):
                time_ns = int(track.times[number])
                yield PathChange(track.frames[number], time_ns, current, track.path)
            current = track.path


def _note_number(numbers: set[int], payload: bytes, at: int) -> None:
    if len(payload) >= at + 3 and len(numbers) < _MAX_LISTED:
        numbers.add(int.from_bytes(payload[at : at + 3]))


def _ingress_node(track: Track) -> int | None:
    return track.path.steps[0].egress.node if track.path.steps else None


def _sightings(track: Track, by_position: bool) -> Iterator[_Sighting]:
    clocks = (one.clock_ns for one in track.readings(0)) if track.path.steps else repeat(None)
    for number, clock_ns in zip(range(len(track)), clocks, strict=False):
        order = track.positions[number] if by_position else track.times[number]
        yield _Sighting((order, track.frames[number]), clock_ns, track, number)


def _may_be_part(part: Path, whole: Path) -> bool:
    """Say whether one path is the other with records missing."""
    remaining = iter(whole.steps)
    return not part.is_complete and all(step in remaining for step in part.steps)
