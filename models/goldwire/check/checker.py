"""Takes frames one at a time and returns what it finds."""

from goldwire.capture import LinkType, Record, ethernet_frame
from goldwire.capture.link import network_layer, stands_in_for_ethernet
from goldwire.check.cm import Handshakes
from goldwire.check.connections import Connections
from goldwire.check.dissector import CM_QP, Dissector
from goldwire.check.findings import Finding, Rule
from goldwire.check.locate import NO_TUNNEL, Site, locate, locate_in_ethernet
from goldwire.check.packet import Packet
from goldwire.check.single import check_shape, cnp_findings, pause_event
from goldwire.check.traffic import Ledger
from goldwire.wire import Framing, Operation, Service
from goldwire.wire.route import LNH_GLOBAL, LNH_LOCAL

_FRAMES_PER_TIDYING = 8192
#: One frame reaches two capture points of one host or switch within this time.
_COPY_WINDOW_NS = 200_000
#: These bytes hold the MAC addresses, or Linux's note of the interface and direction.
_VANTAGE_SIZE = 12
_MAC_SIZE = 6
_NATIVE_FRAMINGS = {LNH_LOCAL: Framing.IB_LOCAL, LNH_GLOBAL: Framing.IB_GLOBAL}
_ETHERNET, _UD, _CNP = LinkType.ETHERNET, Service.UD, Service.CNP


class Checker:
    """Judges the RDMA traffic on one wire or in one capture, with no configuration.

    Some findings have to wait for later frames, so they may come out of order, or from `finish`.
    """

    def __init__(self) -> None:
        self._findings: list[Finding] = []
        self._ledger = Ledger()
        self._dissector = Dissector(self._findings)
        self._handshakes = Handshakes(self._findings)
        self._connections = Connections(self._findings, self._ledger)
        self._unknown_link_types: set[int] = set()
        self._sightings: dict[
            tuple[int, int, int, bytes], tuple[Packet, tuple[int, int, bytes]]
        ] = {}
        #: How many frames were fed.
        self.frames = 0

    @property
    def rdma_packets(self) -> int:
        """How many of the frames held RDMA packets, sound or not."""
        return self._dissector.rdma_packets

    def feed(
        self, frame: bytes, time_ns: int | None = None, *, link_type: int = LinkType.ETHERNET
    ) -> list[Finding]:
        """Judge the next frame, of either direction. Without times, RNR delays go unchecked."""
        return self.feed_record(Record(self.frames + 1, time_ns, frame, len(frame), link_type, 0))

    def feed_record(self, record: Record) -> list[Finding]:
        """Judge the next record of a capture file."""
        self.frames += 1
        try:
            if record.link_type == _ETHERNET:
                site = locate_in_ethernet(record.data)
            else:
                site = self._locate_without_ethernet(record)
        except IndexError:
            site = None
            if len(record.data) < record.wire_length:
                self._dissector.note_cut(record, in_headers=True)
        if site:
            self._judge(record, site)
        if not self.frames % _FRAMES_PER_TIDYING:
            self._connections.tidy(record.number - _FRAMES_PER_TIDYING)
            self._sightings.clear()
        return self._take_findings() if self._findings else []

    def finish(self) -> list[Finding]:
        """End all connections, and return the findings that were waiting for further frames."""
        self._connections.finish()
        self._dissector.finish()
        return self._take_findings()

    def connection_lines(self) -> list[str]:
        """Return a line of totals for each connection. They are complete after `finish`."""
        return self._ledger.lines()

    def _take_findings(self) -> list[Finding]:
        findings = sorted(self._findings, key=lambda finding: finding.frame)
        self._findings.clear()
        return findings

    def _locate_without_ethernet(self, record: Record) -> Site | None:
        link_type = record.link_type
        if link_type == LinkType.INFINIBAND:
            framing = _NATIVE_FRAMINGS.get(record.data[1] & 3)
            return None if framing is None else (framing, 0, NO_TUNNEL)
        if stands_in_for_ethernet(link_type):
            network = network_layer(record.data, link_type)
            return locate(record.data, *network) if network else None
        if link_type != LinkType.NO_FRAME and link_type not in self._unknown_link_types:
            self._unknown_link_types.add(link_type)
            message = f"frames of link type {link_type} cannot be read, and are skipped"
            self._findings.append(Rule.LINK_TYPE.at(record.number, message))
        return None

    def _judge(self, record: Record, site: Site) -> None:
        framing, start, tunnel = site
        if framing is None:
            self._judge_mac_control(record, start)
            return
        packet = self._dissector.dissect(record, framing, start, tunnel)
        if packet is None or self._is_copy(packet, record, start):
            return
        info = packet.info
        if info.service is _CNP:
            self._findings.extend(cnp_findings(packet))
            return
        if finding := check_shape(packet):
            self._findings.append(finding)
        if info.is_response:
            # An ACK that is cut before its syndrome could as well be a NAK.
            if packet.aeth or info.operation is not Operation.ACKNOWLEDGE:
                self._connections.on_response(packet)
        elif info.service is _UD:
            self._judge_datagram(packet)
        else:
            self._connections.on_request(packet)

    def _is_copy(self, packet: Packet, record: Record, start: int) -> bool:
        """Say whether this very packet has just passed another capture point."""
        vantage = record.interface, start, record.data[:_VANTAGE_SIZE]
        identity = packet.qp, packet.psn, packet.digest, packet.headers
        earlier, where = self._sightings.get(identity) or (packet, vantage)
        if (
            where != vantage
            and (earlier.hosts[:2], earlier.info) == (packet.hosts[:2], packet.info)
            and abs((packet.time_ns or 0) - (earlier.time_ns or 0)) <= _COPY_WINDOW_NS
        ):
            return True
        self._sightings[identity] = packet, vantage
        return False

    def _judge_datagram(self, packet: Packet) -> None:
        self._ledger.add_datagram(packet)
        if packet.qp == CM_QP:
            for terms in self._handshakes.observe(packet):
                self._connections.on_connect(terms)

    def _judge_mac_control(self, record: Record, start: int) -> None:
        frame = ethernet_frame(record) or b""
        if event := pause_event(
            record.number, frame[_MAC_SIZE : 2 * _MAC_SIZE], record.data[start:]
        ):
            self._findings.append(event)
