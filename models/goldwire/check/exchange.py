"""One direction of a connection: requests, the responses paired with them, and rules for both."""

from goldwire.check.answers import doubtful_nak_code, wrong_kind, wrong_size, wrong_start
from goldwire.check.cm import Terms
from goldwire.check.findings import Finding, Rule, Severity
from goldwire.check.packet import Packet
from goldwire.check.reads import Read
from goldwire.check.requests import Requests
from goldwire.check.responses import Responses, is_nak, nak_event, unseen_psn
from goldwire.check.timing import is_long_silence
from goldwire.wire import PATH_MTUS, PSN_MASK, RNR_DELAY_NS, AckKind, Aeth, Operation

_READ, _READ_RESPONSE = Operation.READ, Operation.READ_RESPONSE
_ACKNOWLEDGE = Operation.ACKNOWLEDGE
_PROBATION_RESPONSES = 64


class Exchange:
    """Packets name only their destination QP, so which responses belong here is inferred.

    A finding that rests on the inference is held back until `release`, and becomes a warning if
    another connection has turned out to fit as well.
    """

    def __init__(self, first: Packet, terms: Terms | None, findings: list[Finding]) -> None:
        self._findings = findings
        self.requests = Requests(first, terms, findings)
        self.traffic = self.requests.traffic
        self.responses: Responses | None = None
        #: Connection management, the UDP ports or the other direction vouch for the pairing.
        self.is_certain = False
        self._is_contested = False
        #: Requests that may be the start of a new connection, until a response shows it.
        self.waiting: list[Packet] = []
        #: The block of PSNs under which the pairing index last listed this exchange.
        self.block = -1

    @property
    def is_doubtful(self) -> bool:
        return self._is_contested and not self.is_certain

    @property
    def is_on_probation(self) -> bool:
        """Whether the pairing is so young that a rival for these requests may still appear."""
        return not self.is_certain and self.traffic.responses <= _PROBATION_RESPONSES

    @property
    def latest_frame(self) -> int:
        response = self.responses.latest if self.responses else None
        return max(self.requests.latest.frame, response.frame if response else 0)

    def contest(self) -> None:
        """Note that these requests fit the responses of more than one connection."""
        self._is_contested = True
        if self.is_doubtful:
            self.requests.responder_mtu = 0

    def pair(self, responses: Responses, requester_qp: int) -> None:
        self.responses = responses
        self.traffic.requester_qp = requester_qp

    def unpair(self) -> None:
        self.conclude()
        self.responses = None

    def observe_jump(self, packet: Packet) -> None:
        """Take a request that may be out of sequence."""
        requests = self.requests
        position = requests.position_of(packet.psn)
        is_ahead = position > requests.next and not requests.follows_read(position)
        is_unvouched = not self.responses and is_long_silence(requests.latest, packet)
        if packet.info.starts and (is_ahead or position < requests.first or is_unvouched):
            self._forget_path_mtu()
        requests.observe(packet)

    def covers(self, psn: int) -> bool:
        """Say whether a request with this PSN was seen."""
        return self.requests.request_at(self.requests.position_of(psn)) is not None

    def awaits(self, psn: int) -> bool:
        """Say whether a request with this PSN was seen, and is not answered yet."""
        requests = self.requests
        position = requests.position_of(psn)
        return position > requests.answered and requests.request_at(position) is not None

    def suits(self, response: Packet) -> bool:
        """Say whether the request at a response's PSN calls for one of this kind and size."""
        requests = self.requests
        position = requests.position_of(response.psn)
        read = requests.reads.covering(position, requests.path_mtu)
        if read and response.info.operation is _READ_RESPONSE:
            return not wrong_size(read, position, response, requests.path_mtu)
        return self.is_of_right_kind(response)

    def is_of_right_kind(self, response: Packet) -> bool:
        """Say whether a response is one that the request at its PSN could draw at all."""
        position = self.requests.position_of(response.psn)
        request = self.requests.request_at(position)
        if request is None or is_nak(response.aeth):
            return request is not None
        return not wrong_kind(self.requests, position, request, response)

    def observe_ordinary(self, packet: Packet) -> bool:
        """Take a response if it is just what is due, and say whether it is.

        This is a short cut for most packets: it does what `observe_response` would do.
        """
        requests, responses, info = self.requests, self.responses, packet.info
        acknowledged = requests.acknowledged
        position = acknowledged + (packet.psn - acknowledged & PSN_MASK)
        if not responses or self.waiting or position == acknowledged or position <= requests.resent:
            return False
        if info.operation is _ACKNOWLEDGE:
            request = requests.history.get(position)
            if request is None or not request.info.has_payload:
                return False
        elif info.operation is _READ_RESPONSE:
            path_mtu = responses.mtu.settled
            read = requests.reads.covering(position, path_mtu)
            if read is None or not read.is_due(position, packet, path_mtu):
                return False
            request = read.request
        else:
            return False
        if not responses.observe_ordinary(packet):
            return False
        self.traffic.responses += 1
        if info.starts:
            self.traffic.add_latency(request.time_ns, packet.time_ns)
        requests.acknowledged = requests.answered = position
        return True

    def observe_response(self, responses: Responses, packet: Packet) -> None:
        """Take any response."""
        requests = self.requests
        position = requests.position_of(packet.psn)
        request, read = requests.history.get(position), None
        if request is None or request.info.operation is _READ:
            read = requests.reads.covering(position, requests.path_mtu)
            request = read.request if read else request
        self.traffic.responses += 1
        aeth = packet.aeth
        if request is None and not self._is_plausible(position, packet, aeth):
            return
        if aeth and is_nak(aeth):
            responses.observe(packet, aeth, may_be_replay=False)
            self._observe_nak(position, packet, aeth)
            return

        if read and packet.info.operation is _READ_RESPONSE:
            self._observe_read_response(read, position, responses, packet, aeth)
        else:
            responses.observe(packet, aeth, may_be_replay=position <= requests.resent)
            if request and (finding := wrong_kind(requests, position, request, packet)):
                requests.pending.append(finding)
        if position > requests.answered:
            if request and packet.info.starts and position > requests.acknowledged:
                self.traffic.add_latency(request.time_ns, packet.time_ns)
            requests.acknowledge(position)
        if requests.pending and not self.is_on_probation:
            self.release()

    def release(self) -> None:
        """Report the findings that were held back."""
        for finding in self.requests.pending:
            if not self.is_doubtful:
                self._findings.append(finding)
            elif finding.severity is Severity.VIOLATION:
                message = (
                    "this may answer another connection that uses the same PSNs; if it does not, "
                    f"it breaks {finding.rule}: {finding.message}"
                )
                warning = Rule.UNCERTAIN_PAIRING.at(finding.frame, message, finding.subject)
                self._findings.append(warning)
        self.requests.pending.clear()

    def conclude(self) -> None:
        """Report all that waited for more packets."""
        self.requests.rnr_waits.conclude()
        ours = self.requests.mtu
        ours.conclude()
        if self.responses:
            self.responses.conclude()
            theirs = self.responses.mtu
            if conflict := theirs.conflict_with(ours) or ours.conflict_with(theirs):
                self.requests.pending.append(conflict)
        self.release()
        self.traffic.path_mtu = self.requests.path_mtu or self.traffic.path_mtu
        self.traffic.pairing_is_uncertain = self.is_doubtful

    def _forget_path_mtu(self) -> None:
        """Start inferring again, after a jump in PSN that could hide a new connection."""
        self.traffic.path_mtu = self.requests.path_mtu or self.traffic.path_mtu
        self.requests.mtu.start_afresh()
        if self.responses:
            self.responses.mtu.start_afresh()
            self.requests.responder_mtu = self.responses.mtu.size

    def _observe_read_response(
        self, read: Read, position: int, responses: Responses, packet: Packet, aeth: Aeth | None
    ) -> None:
        requests = self.requests
        self._hold(wrong_start(read, position, responses, packet))
        responses.observe(packet, aeth, may_be_replay=position <= requests.resent)
        if responses.mtu.size != requests.responder_mtu and not self.is_doubtful:
            requests.learn_responder_mtu(responses.mtu.size)
        path_mtu = requests.mtu.size or responses.mtu.size
        finding = wrong_size(read, position, packet, path_mtu)
        if finding and position < read.end(path_mtu or max(PATH_MTUS)):
            packet.record(requests.pending, finding)

    def _hold(self, finding: Finding | None) -> None:
        if finding:
            self.requests.pending.append(finding)

    def _is_plausible(self, position: int, packet: Packet, aeth: Aeth | None) -> bool:
        """Warn of a response to a PSN never seen. Return False if nothing may be learnt from it."""
        requests = self.requests
        if requests.has_unknown_spans or requests.first - 1 <= position < requests.forgotten:
            return True
        self._hold(unseen_psn(packet))
        if position < requests.next or (position == requests.next and is_nak(aeth)):
            return True
        if aeth and is_nak(aeth):
            self._findings.append(nak_event(packet, aeth))
        return False

    def _observe_nak(self, position: int, packet: Packet, aeth: Aeth) -> None:
        requests = self.requests
        self.traffic.naks += 1
        requests.retries.was_naked = True
        if aeth.kind == AckKind.RNR_NAK and position > requests.acknowledged:
            delay_ns, mid_resend = RNR_DELAY_NS[aeth.code], requests.cursor < position
            requests.rnr_waits.on_nak(position, packet, delay_ns, mid_resend=mid_resend)
        self._hold(doubtful_nak_code(requests.request_at(position), packet, aeth))
        requests.acknowledge(position - 1)
