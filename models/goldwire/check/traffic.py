"""The totals that the report shows for each connection."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from goldwire.check.packet import Hosts, Packet, address_text, networks_text, reverse
from goldwire.text import counted, duration_text
from goldwire.wire import OPCODES, Service

_MAX_LISTED = 10_000


@dataclass(slots=True, eq=False)
class Traffic:
    """What one requester asked of one responder. A connection has one for each direction."""

    service: Service
    #: The requester comes first.
    hosts: Hosts
    first_frame: int
    requester_qp: int | None
    responder_qp: int | None
    first_psn: int | None = None
    path_mtu: int = 0
    pairing_is_uncertain: bool = False
    #: By the opcode that ends each. Resends do not count, here or in `payload_bytes`.
    messages: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))
    payload_bytes: int = 0
    responses: int = 0
    retransmissions: int = 0
    naks: int = 0
    latency_count: int = 0
    latency_total_ns: int = 0
    latency_max_ns: int = 0

    def add_latency(self, sent_ns: int | None, answered_ns: int | None) -> None:
        if sent_ns is None or answered_ns is None or answered_ns < sent_ns:
            return
        time_ns = answered_ns - sent_ns
        self.latency_count += 1
        self.latency_total_ns += time_ns
        if time_ns > self.latency_max_ns:
            self.latency_max_ns = time_ns


class Ledger:
    """Collects the totals of all connections, up to as many as anyone would read."""

    def __init__(self) -> None:
        self._listed: dict[Traffic, None] = {}
        self._datagrams: dict[tuple[Hosts, int], Traffic] = {}
        self._is_full = False

    def add(self, traffic: Traffic) -> bool:
        """List the totals, which may go on growing. Return False if there is no room."""
        if len(self._listed) == _MAX_LISTED:
            self._is_full = True
            return False
        self._listed[traffic] = None
        return True

    def merge(self, responses_only: Traffic, *, into: Traffic) -> None:
        """Join the totals of responses to those of the requests that turned out to be theirs."""
        self._listed.pop(responses_only, None)
        into.naks += responses_only.naks

    def add_datagram(self, packet: Packet) -> None:
        traffic = self._datagrams.get((packet.hosts, packet.qp))
        if traffic is None:
            traffic = Traffic(Service.UD, packet.hosts, packet.frame, None, packet.qp)
            if self.add(traffic):
                self._datagrams[packet.hosts, packet.qp] = traffic
        traffic.messages[packet.info.opcode] += 1
        traffic.payload_bytes += packet.size

    def lines(self) -> list[str]:
        """Return one line for each connection, with both its directions."""
        connections: list[list[Traffic]] = []
        incomplete: dict[tuple[Hosts, int | None, int | None], list[Traffic]] = {}
        for traffic in self._listed:
            qps = traffic.requester_qp, traffic.responder_qp
            if sides := incomplete.pop((reverse(traffic.hosts), qps[1], qps[0]), None):
                sides.append(traffic)
                continue
            connections.append([traffic])
            if None not in qps:
                incomplete[traffic.hosts, *qps] = connections[-1]
        lines = [_line(sides) for sides in connections]
        return [*lines, "... and more, judged but not listed"] if self._is_full else lines


def _line(sides: list[Traffic]) -> str:
    first = sides[0]
    doubt = "?" if any(side.pairing_is_uncertain for side in sides) else ""
    requester = _end_text(first.hosts[0], first.requester_qp) + doubt
    responder = _end_text(first.hosts[1], first.responder_qp)
    arrow = ">" if len(sides) == 1 else "<>"
    parts = [_work_text(sides)]
    if first.service is Service.RC:
        parts.append(_recovery_text(sides))
    if path_mtu := max(side.path_mtu for side in sides):
        parts.append(f"MTU {path_mtu}")
    if psns := [str(side.first_psn) for side in sides if side.first_psn is not None]:
        parts.append(f"first PSN {' and '.join(psns)}")
    ends = f"{requester} {arrow} {responder}{networks_text(first.hosts)}"
    return f"{first.service.name} {ends}: {'; '.join(parts)}"


def _end_text(address: bytes, qp: int | None) -> str:
    return address_text(address) + ("" if qp is None else f" QP {qp}")


def _work_text(sides: list[Traffic]) -> str:
    if sides[0].responder_qp is None:
        return f"{counted(sides[0].responses, 'response')}, no requests seen"
    operations: Counter[str] = Counter()
    for side in sides:
        for opcode, count in side.messages.items():
            operations[OPCODES[opcode].operation.name] += count
    totals = [f"{count:,} {name}" for name, count in operations.items()] or ["no whole message"]
    return ", ".join([*totals, counted(sum(side.payload_bytes for side in sides), "byte")])


def _recovery_text(sides: list[Traffic]) -> str:
    text = counted(sum(side.retransmissions for side in sides), "retransmission")
    if naks := sum(side.naks for side in sides):
        text += f", {counted(naks, 'NAK')}"
    if count := sum(side.latency_count for side in sides):
        mean = duration_text(sum(side.latency_total_ns for side in sides) / count)
        longest = duration_text(max(side.latency_max_ns for side in sides))
        return f"{text}; ACK latency mean {mean}, max {longest}"
    return text if any(side.responses for side in sides) else f"{text}; no responses seen"
