"""Takes frames one at a time and returns what it finds."""

from goldwire.capture import LinkType, Record, ethernet_frame
from goldwire.capture.link import network_layer, stands_in_for_ethernet
from goldwire.check.cm import Handshakes
from goldwire.check.connections import Connections
from goldwire.check.copies import Copies
from goldwire.check.cuts import Cuts
from goldwire.check.dissector import CM_QP, Dissector
from goldwire.check.findings import Finding, Rule
from goldwire.check.locate import NO_TUNNEL, Site, locate, locate_in_ethernet
from goldwire.check.packet import Packet
from goldwire.check.single import check_shape, cnp_findings, pause_event
from goldwire.check.telemetry import Telemetry
from goldwire.check.templates import Templates
from goldwire.check.traffic import Ledger
from goldwire.wire import Framing, Operation, Service
from goldwire.wire.route import LNH_GLOBAL, LNH_LOCAL

_FRAMES_PER_TIDYING = 8192
_MAC_SIZE = 6
_NATIVE_FRAMINGS = {LNH_LOCAL: Framing.IB_LOCAL, LNH_GLOBAL: Framing.IB_GLOBAL}
_UD, _CNP = Service.UD, Service.CNP
_ACKNOWLEDGE = Operation.ACKNOWLEDGE


class Checker:
    """Judges the RDMA traffic on one wire or in one capture, with no configuration.

    Some findings have to wait for later frames, so they may come out of order, or from `finish`.
    """

    def __init__(self) -> None:
        self._findings: list[Finding] = []
        self._ledger = Ledger()
        self._cuts = Cuts(self._findings)
        self._dissector = Dissector(self._findings, self._cuts)
        self._telemetry = Telemetry(self._findings, self._cuts)
        self._handshakes = Handshakes(self._findings)
        self._connections = Connections(self._findings, self._ledger)
        self._unknown_link_types: set[int] = set()
        self._templates = Templates()
        self._copies = Copies()
        self._template_matches = 0
        #: How many frames were fed.
        self.frames = 0

    @property
    def rdma_packets(self) -> int:
        """How many of the frames held RDMA packets, sound or not."""
        return self._dissector.rdma_packets + self._template_matches

    def feed(
        self, frame: bytes, time_ns: int | None = None, *, link_type: int = LinkType.ETHERNET
    ) -> list[Finding]:
        """Judge the next frame, of either direction. Without times, RNR delays go unchecked."""
        return self.feed_record(Record(self.frames + 1, time_ns, frame, len(frame), link_type, 0))

    def feed_record(self, record: Record) -> list[Finding]:
        """Judge the next record of a capture file."""
        self.frames += 1
        if packet := self._templates.match(record):
            self._template_matches += 1
        else:
            packet = self._dissect(record)
        if packet is not None:
            self._judge(packet)
        if not self.frames % _FRAMES_PER_TIDYING:
            self._connections.tidy(record.number - _FRAMES_PER_TIDYING)
        return self._take_findings() if self._findings else []

    def finish(self) -> list[Finding]:
        """End all connections, and return the findings that were waiting for further frames."""
        self._connections.finish()
        self._cuts.finish()
        self._telemetry.finish()
        return self._take_findings()

    def connection_lines(self) -> list[str]:
        """Return a line of totals for each connection. They are complete after `finish`."""
        return self._ledger.lines()

    def _take_findings(self) -> list[Finding]:
        findings = sorted(self._findings, key=lambda finding: finding.frame)
        self._findings.clear()
        return findings

    def _dissect(self, record: Record) -> Packet | None:
        """Return the frame's RDMA packet, unless it has none, or a broken one, or a copy."""
        try:
            site = self._locate(record)
        except IndexError:
            site = None
            if len(record.data) < record.wire_length:
                self._cuts.add(record, in_headers=True)
        if site is None:
            return None
        framing, start, tunnel = site
        if framing is None:
            self._judge_mac_control(record, start)
            return None
        if not (original := self._telemetry.unwrap(record, framing, start, tunnel)):
            return None
        record, tunnel = original
        packet = self._dissector.dissect(record, framing, start, tunnel)
        if packet is None:
            return None
        is_copy = self._copies.is_copy(packet, record, start)
        is_sound = not self._findings and len(record.data) == record.wire_length
        if self._copies.are_possible:
            self._templates.forget()  # from now on, every packet must pass here
        elif tunnel is NO_TUNNEL and is_sound and packet.qp != CM_QP:
            self._templates.learn(record, framing, start, packet)
        return None if is_copy else packet

    def _locate(self, record: Record) -> Site | None:
        link_type = record.link_type
        if link_type == LinkType.ETHERNET:
            return locate_in_ethernet(record.data)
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

    def _judge(self, packet: Packet) -> None:
        info = packet.info
        if info.service is _CNP:
            self._findings.extend(cnp_findings(packet))
            return
        if finding := check_shape(packet):
            packet.record(self._findings, finding)
        if info.is_response:
            # An ACK that is cut before its syndrome could as well be a NAK.
            if len(packet.headers) == info.extensions_size or info.operation is not _ACKNOWLEDGE:
                self._connections.on_response(packet)
        elif info.service is _UD:
            self._judge_datagram(packet)
        else:
            self._connections.on_request(packet)

    def _judge_datagram(self, packet: Packet) -> None:
        self._ledger.add_datagram(packet)
        if packet.qp == CM_QP:
            for terms in self._handshakes.observe(packet):
                self._connections.on_connect(terms)

    def _judge_mac_control(self, record: Record, start: int) -> None:
        frame = ethernet_frame(record) or b""
        source_mac = frame[_MAC_SIZE : 2 * _MAC_SIZE]
        if event := pause_event(record.number, source_mac, record.data[start:]):
            self._findings.append(event)
