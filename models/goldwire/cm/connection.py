"""One end of a connection, from its request to its teardown."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING

from goldwire.cm import negotiation
from goldwire.cm.events import CMEvent, CMEventType, ConnParam, check_param, check_private_data
from goldwire.cm.exchange import Patience
from goldwire.cm.listener import Listener
from goldwire.cm.messages import Drep, Dreq, Rej, Rejected, RejectReason, Rep, Reply, Req, Rtu
from goldwire.cm.service import IP_HEADER_SIZE, PORT_MASK, IpHeader
from goldwire.verbs import QP, AHAttr, QpState, VerbsError
from goldwire.verbs.address import gid_address

if TYPE_CHECKING:
    from goldwire.cm.manager import ConnectionManager

_GUID_BYTES = 8


class CMState(Enum):
    REQ_SENT = auto()
    REQ_RECEIVED = auto()
    REP_SENT = auto()
    ESTABLISHED = auto()
    DREQ_SENT = auto()
    CLOSED = auto()


class CMID:
    """`rdma_cm_id`, from `ConnectionManager.connect` or from a CONNECT_REQUEST event.

    `local_address` and `peer_address` are pairs of an IP address and a port.
    """

    def __init__(
        self,
        manager: ConnectionManager,
        local_id: int,
        request: Req,
        header: IpHeader,
        path: AHAttr,
        listener: Listener | None,
    ) -> None:
        self.qp: QP | None = None
        self.state = CMState.REQ_RECEIVED if listener else CMState.REQ_SENT
        ends = [
            (gid_address(header.source), header.source_port),
            (gid_address(header.destination), request.service_id & PORT_MASK),
        ]
        self.local_address, self.peer_address = reversed(ends) if listener else ends
        self._manager = manager
        self._exchange = manager._exchange
        self._request = request
        self._path = path
        self._listener = listener
        self._local_id = local_id
        self._remote_id = request.local_id if listener else 0
        self._remote_qpn = request.qpn if listener else 0
        timeout = request.local_cm_timeout if listener else request.remote_cm_timeout
        self._patience = Patience(timeout, request.max_cm_retries)
        self._answer: Reply | None = None  # what a repeated REQ or REP draws again

    def __repr__(self) -> str:
        address, port = self.peer_address
        return f"the connection with {address} port {port}"

    def accept(self, qp: QP, param: ConnParam | None = None) -> None:
        """Take `qp`, which is in RESET or INIT, to RTS and answer the request."""
        self._expect("accept", CMState.REQ_RECEIVED)
        self._manager._check_qp(qp)
        param = check_param(param)
        reply = negotiation.reply_to(
            self._request, qp, param, self._local_id, self._manager._starting_psn(param)
        )
        qp.to_rts(**negotiation.passive_attributes(self._request, reply, self._path, qp))
        self.qp = qp
        self._answer = reply
        self._enter(CMState.REP_SENT)
        self._exchange.ask(self, reply, self._path, self._patience, self._unreachable)

    def reject(self, private_data: bytes = b"") -> None:
        self._expect("reject", CMState.REQ_RECEIVED)
        private_data = check_private_data(private_data, Rej.private_size())
        self._refuse(Rejected.REQ, RejectReason.CONSUMER, private_data)

    def disconnect(self) -> None:
        """Move the QP to ERR and tell the peer. If that has happened, this does nothing."""
        if self.state in (CMState.DREQ_SENT, CMState.CLOSED):
            return
        self._expect("disconnect", CMState.ESTABLISHED, CMState.REP_SENT)
        self._stop_qp()
        self._enter(CMState.DREQ_SENT)
        request = Dreq(
            tid=self._manager._next_tid(),
            local_id=self._local_id,
            remote_id=self._remote_id,
            remote_qpn=self._remote_qpn,
        )
        self._exchange.ask(self, request, self._path, self._patience, self._disconnected)

    def close(self) -> None:
        """`rdma_destroy_id`: withdraw, reject or disconnect, whichever the state calls for."""
        if self.state == CMState.REQ_SENT:
            self._refuse(Rejected.OTHER, RejectReason.TIMEOUT)
        elif self.state == CMState.REQ_RECEIVED:
            self.reject()
        else:
            self.disconnect()

    def _connect(self, qp: QP) -> None:
        self.qp = qp
        self._exchange.ask(self, self._request, self._path, self._patience, self._unreachable)

    def _announce(self) -> None:
        request = self._request
        param = negotiation.as_seen_by_peer(request, request.private_data[IP_HEADER_SIZE:])
        self._report(CMEventType.CONNECT_REQUEST, param)

    def _repeat_answer(self) -> None:
        self._exchange.counters["cm_rx_duplicates"] += 1
        if self._answer:
            self._exchange.send(self._answer, self._path, again=True)

    def _receive(self, message: Reply) -> bool:
        """Act on a message from the peer. Return False if it makes no sense here."""
        if self._remote_id and message.local_id != self._remote_id:
            return False
        match message, self.state:
            case Rep() as reply, CMState.REQ_SENT:
                self._on_reply(reply)
            case Rep(), _ if not self._listener:
                self._repeat_answer()
            case Rtu(), CMState.REP_SENT:
                self._enter(CMState.ESTABLISHED)
                self._report(CMEventType.ESTABLISHED)
            case Rej() as refusal, state if state != CMState.CLOSED:
                self._close()
                param = ConnParam(private_data=refusal.private_data)
                self._report(CMEventType.REJECTED, param, refusal.reason)
            case Dreq() as request, _:
                return self._on_disconnect_request(request)
            case Drep(), CMState.DREQ_SENT:
                self._disconnected()
            case _:
                return False
        return True

    def _on_reply(self, reply: Rep) -> None:
        assert self.qp is not None
        self._remote_id = reply.local_id
        self._remote_qpn = reply.qpn
        try:
            self.qp.to_rts(**negotiation.active_attributes(self._request, reply, self._path))
        except VerbsError:
            # The peer asks for more than the device has, or the program has moved or closed the QP.
            self._refuse(Rejected.REP, RejectReason.NO_RESOURCES)
            self._report(CMEventType.CONNECT_ERROR)
            return
        self._answer = Rtu(tid=reply.tid, local_id=self._local_id, remote_id=self._remote_id)
        self._exchange.send(self._answer, self._path)
        self._enter(CMState.ESTABLISHED)
        self._report(
            CMEventType.ESTABLISHED, negotiation.as_seen_by_peer(reply, reply.private_data)
        )

    def _on_disconnect_request(self, request: Dreq) -> bool:
        if self.state == CMState.REQ_SENT or not self.qp or request.remote_qpn != self.qp.qp_num:
            return False
        reply = Drep(tid=request.tid, local_id=self._local_id, remote_id=self._remote_id)
        is_repeated = self.state == CMState.CLOSED
        self._exchange.counters["cm_rx_duplicates"] += is_repeated
        self._exchange.send(reply, self._path, again=is_repeated)
        if not is_repeated:
            self._disconnected()
        return True

    def _refuse(self, rejected: Rejected, reason: RejectReason, private_data: bytes = b"") -> None:
        # A withdrawal may not know the peer's ID yet, so it says whose request it was.
        info = self._request.guid.to_bytes(_GUID_BYTES) if reason == RejectReason.TIMEOUT else b""
        refusal = Rej(
            tid=self._request.tid,
            local_id=self._local_id,
            remote_id=self._remote_id,
            rejected=rejected,
            reason=reason,
            info=info,
            info_length=len(info),
            private_data=private_data,
        )
        self._exchange.send(refusal, self._path)
        self._close()
        self._answer = refusal

    def _unreachable(self) -> None:
        self._refuse(Rejected.OTHER, RejectReason.TIMEOUT)
        self._report(CMEventType.UNREACHABLE)

    def _disconnected(self) -> None:
        self._close()
        self._report(CMEventType.DISCONNECTED)

    def _close(self) -> None:
        """The manager remembers a closed connection for as long as the peer may repeat itself."""
        if self.state != CMState.DREQ_SENT:
            self._stop_qp()
        self._answer = None
        self._enter(CMState.CLOSED)
        self._exchange.start_timer(
            self, self._patience.total_ns, lambda: self._manager._forget(self)
        )

    def _stop_qp(self) -> None:
        if self.qp and not self.qp._closed and self.qp.state not in (QpState.RESET, QpState.ERR):
            self.qp.modify(qp_state=QpState.ERR)

    def _enter(self, state: CMState) -> None:
        if self._listener and self.state == CMState.REQ_RECEIVED:
            self._listener._undecided -= 1
        self.state = state
        self._exchange.stop_timer(self)

    def _expect(self, call: str, *states: CMState) -> None:
        self._manager._check_open()
        if self.state not in states:
            raise VerbsError(f"{self} takes no {call} in state {self.state.name}")

    def _report(self, kind: CMEventType, param: ConnParam | None = None, status: int = 0) -> None:
        listener = self._listener if kind == CMEventType.CONNECT_REQUEST else None
        self._manager._events.append(
            CMEvent(
                event_type=kind,
                id=self,
                param=param or ConnParam(),
                status=status,
                listener=listener,
            )
        )
