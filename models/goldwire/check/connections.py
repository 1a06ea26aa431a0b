"""Sorts RC and UC packets into connections, and keeps the memory for them bounded."""

from dataclasses import dataclass

from goldwire.check import reuse
from goldwire.check.cm import Terms
from goldwire.check.exchange import Exchange
from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Hosts, Packet, reverse
from goldwire.check.pairing import BLOCK_BITS, PsnIndex, contenders, likeliest, shares_source_port
from goldwire.check.responses import Responses, is_nak, unseen_psn
from goldwire.check.traffic import Ledger, Traffic
from goldwire.wire import Service

#: Hosts, destination QP and service.
_Key = tuple[Hosts, int, Service]

#: Beyond this many, those that have been silent longest are forgotten.
_MAX_CONNECTIONS = 4096
#: Requests remembered over all connections, and the bounds on the share of one.
_HISTORY_BUDGET = 65_536
_MIN_HISTORY, _MAX_HISTORY = 4, 16_384
_RC = Service.RC


@dataclass(slots=True)
class _Replies:
    """The responses to one QP, and the exchange that they are paired with."""

    responses: Responses
    exchange: Exchange | None = None
    #: Whether they once fitted requests that other responses were paired with.
    is_contested: bool = False
    #: Their totals while they have no exchange.
    traffic: Traffic | None = None


class Connections:
    """Every connection that is in progress."""

    def __init__(self, findings: list[Finding], ledger: Ledger) -> None:
        self._findings = findings
        self._ledger = ledger
        self._exchanges: dict[_Key, Exchange] = {}
        self._replies: dict[tuple[Hosts, int], _Replies] = {}
        self._terms: dict[tuple[Hosts, int], Terms] = {}
        self._index = PsnIndex()

    def on_connect(self, terms: Terms) -> None:
        """Take the news that connection management has set up a connection."""
        for service in (Service.RC, Service.UC):
            if exchange := self._exchanges.get((terms.hosts, terms.responder_qp, service)):
                self._close(exchange)
        self._close_replies(reverse(terms.hosts), terms.requester_qp)
        self._terms[terms.hosts, terms.responder_qp] = terms

    def on_request(self, packet: Packet) -> None:
        exchange = self._exchanges.get((packet.hosts, packet.qp, packet.info.service))
        if exchange is None:
            exchange = self._open(packet)
        elif exchange.waiting:
            exchange.waiting.append(packet)
        elif not exchange.requests.append(packet):
            exchange = self._on_jump(exchange, packet)
        if packet.psn >> BLOCK_BITS != exchange.block:
            self._index.add(exchange, packet.psn)

    def on_response(self, packet: Packet) -> None:
        replies = self._replies.get((packet.hosts, packet.qp))
        if replies and replies.exchange and replies.exchange.observe_ordinary(packet):
            return
        replies = self._place(packet)
        if replies.exchange:
            replies.exchange.observe_response(replies.responses, packet)
        else:
            self._observe_unpaired(replies, packet)

    def tidy(self, stale_frame: int) -> None:
        """Bound the memory in use. Requests that have waited since `stale_frame` wait no more."""
        for exchange in list(self._exchanges.values()):
            if exchange.waiting and exchange.waiting[0].frame < stale_frame:
                self._resolve(exchange, is_new=reuse.is_new_without_response(exchange))
        if (excess := len(self._exchanges) - _MAX_CONNECTIONS) > 0:
            by_age = sorted(self._exchanges.values(), key=lambda one: one.requests.latest.frame)
            for exchange in by_age[:excess]:
                self._close(exchange)
        for key in list(self._replies)[:-_MAX_CONNECTIONS]:
            if not self._replies[key].exchange:
                self._close_replies(*key)
        for key in list(self._terms)[:-_MAX_CONNECTIONS]:
            del self._terms[key]
        share = _HISTORY_BUDGET // max(len(self._exchanges) + len(self._replies), 1)
        share = min(max(share, _MIN_HISTORY), _MAX_HISTORY)
        for exchange in self._exchanges.values():
            exchange.requests.forget_all_but(share)
            exchange.release()
        for replies in self._replies.values():
            replies.responses.forget_all_but(share)

    def finish(self) -> None:
        """Report all that was waiting for further packets."""
        while self._exchanges:
            self._close(next(reversed(self._exchanges.values())))
        for key in list(self._replies):
            self._close_replies(*key)

    def _open(self, packet: Packet) -> Exchange:
        terms = self._terms.pop((packet.hosts, packet.qp), None)
        exchange = Exchange(packet, terms, self._findings)
        self._exchanges[packet.hosts, packet.qp, packet.info.service] = exchange
        self._ledger.add(exchange.traffic)
        if terms:
            exchange.is_certain = True
            exchange.traffic.requester_qp = terms.requester_qp
            if packet.info.service is _RC:
                key = reverse(packet.hosts), terms.requester_qp
                self._close_replies(*key)
                responses = Responses(self._findings, terms.path_mtu)
                self._replies[key] = _Replies(responses, exchange)
                exchange.pair(responses, terms.requester_qp)
        exchange.requests.observe(packet)
        return exchange

    def _on_jump(self, exchange: Exchange, packet: Packet) -> Exchange:
        match reuse.judge_request(exchange, packet):
            case reuse.Verdict.NEW:
                self._note_reuse(packet)
                self._close(exchange)
                return self._open(packet)
            case reuse.Verdict.UNSURE:
                exchange.waiting.append(packet)
            case reuse.Verdict.SAME:
                exchange.observe_jump(packet)
        return exchange

    def _resolve(self, exchange: Exchange, *, is_new: bool) -> None:
        """Judge the waiting requests, as a part of this connection or of a new one."""
        waiting, exchange.waiting = exchange.waiting, []
        if is_new:
            self._note_reuse(waiting[0])
            self._close(exchange)
            for packet in waiting:
                self.on_request(packet)
            return
        # They may not wait a second time, but may still prove to be a new connection.
        for packet in waiting:
            if reuse.judge_request(exchange, packet) is reuse.Verdict.NEW:
                exchange = self._on_jump(exchange, packet)
            else:
                exchange.observe_jump(packet)
            self._index.add(exchange, packet.psn)

    def _note_reuse(self, packet: Packet) -> None:
        message = f"{packet.name} does not continue what came before: taken as a new connection"
        self._findings.append(packet.finding(Rule.QPN_REUSED, message))

    def _place(self, packet: Packet) -> _Replies:
        """Find the connection of a response that its own exchange, if any, is not waiting for."""
        key = packet.hosts, packet.qp
        replies = self._replies.get(key)
        if replies and (exchange := replies.exchange) and exchange.waiting:
            self._resolve(exchange, is_new=reuse.confirms_new_connection(exchange, packet))
            replies = self._replies.get(key)
        if replies and replies.exchange:
            if replies.exchange.awaits(packet.psn):
                return replies
        elif replies and reuse.starts_new_responses(replies.responses, packet):
            self._note_reuse(packet)
            self._close_replies(*key)
            replies = None
        if replies is None:
            replies = self._replies[key] = _Replies(Responses(self._findings))
            self._restart_under_new_peer(packet)
        return self._pair(replies, packet)

    def _restart_under_new_peer(self, response: Packet) -> None:
        """A first response to another QP shows that waiting requests are a new connection."""
        near = self._index.near(response)
        if not any(not exchange.responses and exchange.awaits(response.psn) for exchange in near):
            for exchange in near:
                if reuse.answers_waiting(exchange, response):
                    self._resolve(exchange, is_new=True)
                    return

    def _pair(self, replies: _Replies, packet: Packet) -> _Replies:
        """Give the responses to the unpaired requests that wait for this one, if there are any."""
        near = [one for one in self._index.near(packet) if one.traffic.service is _RC]
        candidates = [one for one in near if not one.responses and one.awaits(packet.psn)]
        current = replies.exchange
        if current and current.covers(packet.psn) and (latest := replies.responses.latest):
            # It is a duplicate, unless the other requests began after this QP had fallen silent.
            candidates = [one for one in candidates if one.traffic.first_frame > latest.frame]
        same_port = shares_source_port(near, packet)
        vouched = [one for one in candidates if one is same_port or self._is_mirrored(one, packet)]
        if candidates or not current:
            for exchange in contenders(near, candidates, same_port, packet.psn):
                replies.is_contested = True
                exchange.contest()
        if candidates:
            chosen = likeliest(vouched or candidates, packet)
            self._join(replies, chosen, packet, is_certain=bool(vouched))
        return replies

    def _join(
        self, replies: _Replies, exchange: Exchange, packet: Packet, *, is_certain: bool
    ) -> None:
        if replies.exchange:
            # The requester's QPN now serves another responder, or the first guess was wrong.
            replies.exchange.unpair()
            replies.responses = Responses(self._findings)
        replies.exchange = exchange
        exchange.pair(replies.responses, packet.qp)
        exchange.is_certain = is_certain
        if replies.is_contested or not exchange.is_of_right_kind(packet):
            exchange.contest()
        if replies.traffic:
            self._ledger.merge(replies.traffic, into=exchange.traffic)
            replies.traffic = None

    def _is_mirrored(self, exchange: Exchange, response: Packet) -> bool:
        """Say whether the other direction has already joined the same two QPs beyond doubt."""
        other = self._exchanges.get((response.hosts, response.qp, _RC))
        if other is None or other.is_doubtful or other.is_on_probation:
            return False
        return other.traffic.requester_qp == exchange.traffic.responder_qp

    def _observe_unpaired(self, replies: _Replies, packet: Packet) -> None:
        aeth = packet.aeth
        if replies.traffic is None:
            replies.traffic = Traffic(_RC, reverse(packet.hosts), packet.frame, packet.qp, None)
            self._ledger.add(replies.traffic)
            packet.record(self._findings, unseen_psn(packet))
        replies.traffic.responses += 1
        replies.traffic.naks += is_nak(aeth)
        replies.responses.observe(packet, aeth, may_be_replay=False)

    def _close(self, exchange: Exchange) -> None:
        traffic = exchange.traffic
        key = traffic.hosts, exchange.requests.latest.qp, traffic.service
        if exchange.waiting:
            self._resolve(exchange, is_new=reuse.is_new_without_response(exchange))
            self._close(self._exchanges[key])  # which is another one, if they began a connection
            return
        exchange.conclude()
        self._index.remove(exchange)
        del self._exchanges[key]
        if exchange.responses and traffic.requester_qp is not None:
            del self._replies[reverse(traffic.hosts), traffic.requester_qp]

    def _close_replies(self, hosts: Hosts, qp: int) -> None:
        replies = self._replies.get((hosts, qp))
        if replies and replies.exchange:
            self._close(replies.exchange)
        elif replies:
            replies.responses.conclude()
            if replies.traffic:
                replies.traffic.path_mtu = replies.responses.mtu.size
            del self._replies[hosts, qp]
