"""Learns the terms of connections from the CM messages that set them up."""

from enum import IntEnum
from typing import NamedTuple

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Hosts, Packet, reverse
from goldwire.check.timing import TIMEOUT_UNIT_NS
from goldwire.wire import PATH_MTUS

_MAD_SIZE = 256
_MAD_HEADER_SIZE = 24
_GSI_QKEY = 0x8001_0000
_CM_CLASS = b"\x07"
_MAX_OPEN_REQUESTS = 4096

#: Where the fields lie, after the MAD header.
_LOCAL_ID, _REMOTE_ID = slice(0, 4), slice(4, 8)
_REQ_QPN, _REQ_PSN, _REQ_MTU, _REQ_TIMEOUT = slice(32, 35), slice(44, 47), 50, 95
_REP_QPN, _REP_PSN = slice(12, 15), slice(20, 23)
_REJ_REASON = slice(10, 12)

_REJECT_REASONS = {
    4: "timeout",
    8: "nobody listens on that service ID",
    10: "stale connection",
    28: "refused by the application",
}


class _Message(IntEnum):
    REQ = 0x10
    REJ = 0x12
    REP = 0x13


class Terms(NamedTuple):
    """What was agreed for the requests of one side."""

    #: The requester comes first.
    hosts: Hosts
    requester_qp: int
    responder_qp: int
    first_psn: int
    #: 0 if the request holds no valid code.
    path_mtu: int
    timeout_ns: int | None


class Handshakes:
    """Matches each REP to its REQ."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        #: The bodies of recent REQs, by their sender and its communication ID.
        self._requests: dict[tuple[Hosts, bytes], bytes] = {}
        self._answered: dict[tuple[Hosts, bytes], bytes] = {}

    def observe(self, packet: Packet) -> tuple[Terms, ...]:
        """Take a datagram to QP 1. Return the terms of both sides if it makes a connection."""
        self._check_format(packet)
        mad = packet.mad
        if mad[1:2] != _CM_CLASS:
            return ()
        kind, body = int.from_bytes(mad[16:18]), mad[_MAD_HEADER_SIZE:]
        if kind == _Message.REQ and len(body) > _REQ_TIMEOUT:
            self._remember(packet.hosts, body)
        elif kind == _Message.REP and len(body) >= _REP_PSN.stop:
            return self._connect(reverse(packet.hosts), body)
        elif kind == _Message.REJ and len(body) >= _REJ_REASON.stop:
            reason = int.from_bytes(body[_REJ_REASON])
            meaning = f" ({_REJECT_REASONS[reason]})" if reason in _REJECT_REASONS else ""
            message = f"the connection is rejected with reason {reason}{meaning}"
            self._findings.append(packet.finding(Rule.CM_REJECT, message))
        return ()

    def _check_format(self, packet: Packet) -> None:
        qkey = int.from_bytes(packet.headers[:4])
        if packet.size != _MAD_SIZE:
            message = f"a management datagram has {packet.size} bytes, not {_MAD_SIZE}"
        elif len(packet.headers) >= 4 and qkey != _GSI_QKEY:
            message = f"a management datagram has Q_Key {qkey:#x}, not {_GSI_QKEY:#x}"
        else:
            return
        self._findings.append(packet.finding(Rule.MAD_FORMAT, message))

    def _remember(self, hosts: Hosts, body: bytes) -> None:
        # A resent REQ must not make the resent REP look like a second connection.
        key = hosts, body[_LOCAL_ID]
        if self._answered.get(key) != body:
            self._requests[key] = body
        for table in (self._requests, self._answered):
            if len(table) > _MAX_OPEN_REQUESTS:
                del table[next(iter(table))]

    def _connect(self, hosts: Hosts, reply: bytes) -> tuple[Terms, ...]:
        key = hosts, reply[_REMOTE_ID]
        request = self._requests.pop(key, None)
        if request is None:
            return ()
        self._answered[key] = request
        active, passive = int.from_bytes(request[_REQ_QPN]), int.from_bytes(reply[_REP_QPN])
        path_mtu = dict(enumerate(PATH_MTUS, 1)).get(request[_REQ_MTU] >> 4, 0)
        exponent = request[_REQ_TIMEOUT] >> 3
        timeout_ns = TIMEOUT_UNIT_NS << exponent if exponent else None
        # Each side states the PSN that it expects to receive.
        active_psn, passive_psn = int.from_bytes(reply[_REP_PSN]), int.from_bytes(request[_REQ_PSN])
        return (
            Terms(hosts, active, passive, active_psn, path_mtu, timeout_ns),
            Terms(reverse(hosts), passive, active, passive_psn, path_mtu, timeout_ns),
        )
