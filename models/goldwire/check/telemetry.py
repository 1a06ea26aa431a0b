"""Tells IPT probes and inline records from broken RoCE, without knowing the domain's marker.

A block is known by its layout. Packets with a template never come here, so they pay nothing.
"""

from collections import Counter

from goldwire.capture import Record
from goldwire.check.cuts import Cuts
from goldwire.check.dissector import is_cut_short_by_sender
from goldwire.check.findings import Finding, Rule
from goldwire.check.locate import Tunnel
from goldwire.check.packet import subject_text
from goldwire.telemetry.block import (
    BASE_SIZE,
    DEFAULT_MARKER,
    MARKER_SIZE,
    MalformedTelemetry,
    block_size,
    has_block_layout,
    is_probe,
    marker_bytes,
    new_block,
)
from goldwire.telemetry.carrier import Carrier, carrier_in, read_ipv4, read_ipv6
from goldwire.telemetry.codec import without_block
from goldwire.text import counted
from goldwire.wire import ICRC_SIZE, Framing, icrc, internet_checksum
from goldwire.wire.crc import BTH_OFFSETS
from goldwire.wire.transport import BTH_SIZE

_IP_READERS = {Framing.ROCE_V2_IPV4: read_ipv4, Framing.ROCE_V2_IPV6: read_ipv6}
_MAX_MARKERS = 64
#: Stands in for the part of a block's header that a capture left out.
_SOUND_HEADER = new_block(DEFAULT_MARKER, 0)
_PROBE, _INLINE = "probe", "inline packet"


class Telemetry:
    """Takes the blocks out of RoCEv2 packets, and says once how many there were."""

    def __init__(self, findings: list[Finding], cuts: Cuts) -> None:
        self._findings = findings
        self._cuts = cuts
        self._markers = {marker_bytes(DEFAULT_MARKER)}
        self._counts: Counter[str] = Counter()
        self._first_frame = 0

    def unwrap(
        self, record: Record, framing: Framing, start: int, tunnel: Tunnel
    ) -> tuple[Record, Tunnel] | None:
        """Return the packet as its sender made it, or None if there is no packet to judge."""
        if tunnel.block_at:
            if is_probe(record.data, tunnel.block_at):
                self._count(record, _PROBE)
                return None
            self._count(record, _INLINE)
        carrier = self._carrier_of_block(record, framing, start, tunnel)
        if carrier is None:
            return record, tunnel
        data, at, end = record.data, carrier.payload, carrier.ip.end
        subject = subject_text((*carrier.ip.addresses(data), tunnel.networks), None)
        if len(data) < at + BASE_SIZE <= end:
            self._cuts.add(record, in_headers=True)
            return None
        try:
            size = block_size(data, at, end)
        except MalformedTelemetry as error:
            self._findings.append(Rule.IPT_FORMAT.at(record.number, str(error), subject))
            return None
        if len(self._markers) < _MAX_MARKERS:
            self._markers.add(data[at : at + MARKER_SIZE])
        if is_probe(data, at):
            self._count(record, _PROBE)
            if not carrier.ip.is_ipv6 and internet_checksum(data[start : carrier.ip.transport]):
                message = "the probe's IPv4 header checksum is wrong"
                self._findings.append(Rule.IP_CHECKSUM.at(record.number, message, subject))
            return None
        if not tunnel.block_at:
            self._count(record, _INLINE)
        restored = record._replace(
            data=without_block(data, carrier, size),
            wire_length=max(record.wire_length, end) - size,
        )
        return restored, tunnel._replace(end=tunnel.end - size)

    def finish(self) -> None:
        outcomes = {_PROBE: "judged by format alone", _INLINE: "judged without the records"}
        parts = [f"{counted(n, kind)}, {outcomes[kind]}" for kind, n in self._counts.items()]
        if parts:
            message = f"In-band Path Telemetry: {'; '.join(parts)}"
            self._findings.append(Rule.IPT.at(self._first_frame, message))
        self._counts.clear()

    def _count(self, record: Record, kind: str) -> None:
        if not self._counts:
            self._first_frame = record.number
        self._counts[kind] += 1

    def _carrier_of_block(
        self, record: Record, framing: Framing, start: int, tunnel: Tunnel
    ) -> Carrier | None:
        """Return the UDP packet if a block stands where its BTH should, and its lengths hold."""
        data, at = record.data, start + BTH_OFFSETS[framing]
        if not self._starts_like_block(data[at : at + BASE_SIZE]) or framing not in _IP_READERS:
            return None
        carrier = carrier_in(data, _IP_READERS[framing](data, start))
        if carrier is None or carrier.payload != at or not carrier.lengths_agree(data):
            return None
        end = carrier.ip.end
        if is_cut_short_by_sender(record, tunnel, end):
            return None
        crc_at = end - ICRC_SIZE
        has_icrc = at + BTH_SIZE <= crc_at and end <= len(data)
        if has_icrc and icrc(framing, data[start:crc_at]) == data[crc_at:end]:
            return None  # RoCE that only looks like a block
        return carrier

    def _starts_like_block(self, header: bytes) -> bool:
        if header[:MARKER_SIZE] in self._markers:
            return True
        return len(header) >= BTH_SIZE and has_block_layout(header + _SOUND_HEADER[len(header) :])
