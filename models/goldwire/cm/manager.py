"""The connection manager of one device."""

from collections import deque
from dataclasses import replace
from itertools import count
from random import Random

from goldwire.cm import negotiation, service
from goldwire.cm.connection import CMID, CMState
from goldwire.cm.events import CMEvent, ConnParam, check_param, check_private_data
from goldwire.cm.exchange import Exchange, Patience
from goldwire.cm.gsi import Gsi
from goldwire.cm.listener import Listener
from goldwire.cm.messages import (
    NO_LID,
    Drep,
    Dreq,
    Rej,
    Rejected,
    RejectReason,
    Reply,
    Req,
    Transport,
    unpack_message,
)
from goldwire.driver.hca.capabilities import MTU_CODES, MTU_OF_CODE
from goldwire.driver.hca.errors import check_bits, check_range
from goldwire.verbs import QP, AHAttr, Context, QpState, VerbsError, WaitTimeout
from goldwire.verbs.address import Gid, gid_address, gid_bytes, is_ipv4
from goldwire.verbs.attributes import check_path_mtu
from goldwire.verbs.resource import Resource
from goldwire.verbs.transitions import usual_path_mtu

_EPHEMERAL_PORTS = range(32768, 61000)


class ConnectionManager(Resource):
    """Owns QP1, and works in the background whenever time passes. It is also the event channel.

    An unanswered message is repeated `max_retries` times, every 4.096 microseconds times 2 to the
    power `response_timeout`. The seed decides IDs, PSNs and source ports.
    """

    def __init__(
        self, context: Context, *, response_timeout: int = 20, max_retries: int = 15, seed: int = 0
    ) -> None:
        check_bits("response_timeout", response_timeout, 5)
        check_bits("max_retries", max_retries, 4)
        if context._port.native:
            raise VerbsError("connecting by IP address needs an Ethernet port")
        self.context = context
        self._patience = Patience(response_timeout, max_retries)
        self._random = Random(f"{seed}/{context.mac.hex()}")
        self._tids = count(self._random.getrandbits(63))
        self._gsi = Gsi(context)
        self._exchange = Exchange(self._gsi, context.clock)
        self._listeners: list[Listener] = []
        self._connections: dict[int, CMID] = {}
        self._by_requester: dict[tuple[object, int], CMID] = {}  # by the peer's GID and its ID
        self._events: deque[CMEvent] = deque()
        context.clock.services.append(self._serve)
        super().__init__("the connection manager")

    def listen(self, port: int, *, address: Gid | None = None, backlog: int = 1024) -> Listener:
        """Take requests for a port, on one address or on all. Port 0 picks a free one."""
        self._check_open()
        check_bits("port", port, 16)
        check_range("backlog", backlog, 1, 1 << 16)
        gid = None if address is None else gid_bytes(address, "address")
        if gid is not None:
            self._gid_index(gid, "address")
        if port == 0:
            taken = {listener.port for listener in self._listeners}
            port = self._random.choice([free for free in _EPHEMERAL_PORTS if free not in taken])
        if self._listener_for(port, gid):
            raise VerbsError(f"port {port} already has a listener")
        listener = Listener(port, gid, backlog, self._listeners.remove)
        self._listeners.append(listener)
        return listener

    def connect(
        self,
        qp: QP,
        address: Gid,
        port: int,
        param: ConnParam | None = None,
        *,
        source_address: Gid | None = None,
        source_port: int | None = None,
        path_mtu: int | None = None,
        ack_timeout: int = 14,
        traffic_class: int = 0,
    ) -> CMID:
        """Ask for a connection for `qp`, which is in RESET or INIT. An event tells the outcome."""
        self._check_open()
        self._check_qp(qp)
        check_range("port", port, 1, service.PORT_MASK)
        check_bits("ack_timeout", ack_timeout, 5)
        if path_mtu is None:
            path_mtu = usual_path_mtu(self.context.query_device())
        check_path_mtu(path_mtu, self.context.query_device())
        if source_port is None:
            source_port = self._random.choice(_EPHEMERAL_PORTS)
        check_bits("source_port", source_port, 16)
        destination = gid_bytes(address, "address")
        path = self._resolve(destination, source_address, traffic_class)
        source = self.context.query_gid(path.sgid_index).gid.packed
        header = service.IpHeader(source_port, source, destination)
        request = replace(
            self._request(qp, header, check_param(param)),
            service_id=service.service_id(port),
            flow_label=service.flow_label(source_port, port),
            mtu_code=MTU_CODES[path_mtu],
            ack_timeout=ack_timeout,
            traffic_class=path.traffic_class,
            hop_limit=path.hop_limit,
        )
        if qp.state == QpState.RESET:
            qp.to_init()
        connection = CMID(self, request.local_id, request, header, path, None)
        self._connections[request.local_id] = connection
        connection._connect(qp)
        return connection

    def get_event(self, *, timeout_ns: int | None = None) -> CMEvent:
        """Let time pass until there is an event: by default, longer than any retries take."""
        self._check_open()
        if timeout_ns is None:
            timeout_ns = 2 * self._patience.total_ns
        if not self.context.clock.run_until(lambda: self._events, timeout_ns):
            raise WaitTimeout(f"{self} has no event after {timeout_ns} ns")
        return self._events.popleft()

    def poll_events(self) -> list[CMEvent]:
        """Take the events that there are. No time passes."""
        events = list(self._events)
        self._events.clear()
        return events

    def query_counters(self) -> dict[str, int]:
        return dict(self._exchange.counters)

    def _request(self, qp: QP, header: service.IpHeader, param: ConnParam) -> Req:
        room = Req.private_size() - service.IP_HEADER_SIZE
        return Req(
            private_data=header.pack() + check_private_data(param.private_data, room),
            responder_resources=negotiation.depth(
                "responder_resources", param.responder_resources, qp
            ),
            initiator_depth=negotiation.depth("initiator_depth", param.initiator_depth, qp),
            tid=self._next_tid(),
            local_id=self._next_id(),
            guid=negotiation.node_guid(self.context),
            qpn=qp.qp_num,
            remote_cm_timeout=self._patience.timeout,
            local_cm_timeout=self._patience.timeout,
            max_cm_retries=self._patience.retries,
            transport=negotiation.TRANSPORTS[qp.qp_type],
            starting_psn=self._starting_psn(param),
            retry_count=param.retry_count,
            rnr_retry_count=param.rnr_retry_count,
            pkey=self.context.query_pkey(qp.query().pkey_index),
            srq=qp.srq is not None,
            local_lid=NO_LID,
            remote_lid=NO_LID,
            local_gid=header.source,
            remote_gid=header.destination,
        )

    def _resolve(self, destination: bytes, source: Gid | None, traffic_class: int) -> AHAttr:
        if source is None:
            gids = self.context._port.gids
            fitting = [at for at in gids if is_ipv4(gids[at].gid.packed) == is_ipv4(destination)]
            if not fitting:
                raise VerbsError(f"the port has no address that reaches {gid_address(destination)}")
            index = min(fitting)
        else:
            index = self._gid_index(gid_bytes(source, "source_address"), "source_address")
        path = AHAttr(dgid=destination, sgid_index=index, traffic_class=traffic_class)
        self.context._port.address_vector(path, 0, 0)  # refuses an unknown neighbour now
        return path

    def _gid_index(self, gid: bytes, name: str) -> int:
        for index, entry in self.context._port.gids.items():
            if entry.gid.packed == gid:
                return index
        raise VerbsError(f"{name} {gid_address(gid)} is not an address of this port")

    def _check_qp(self, qp: QP) -> None:
        if not isinstance(qp, QP) or qp.context is not self.context:
            raise VerbsError(f"qp must be a QP of this device, not {qp!r}")
        if qp.qp_type not in negotiation.TRANSPORTS:
            raise VerbsError(f"qp_type must be RC or UC, and {qp} is {qp.qp_type.name}")
        if (state := qp.state) not in (QpState.RESET, QpState.INIT):
            raise VerbsError(f"{qp} must be in RESET or INIT, not {state.name}")
        for other in self._connections.values():
            if other.qp is qp and other.state not in (CMState.DREQ_SENT, CMState.CLOSED):
                raise VerbsError(f"{qp} belongs to {other}")

    def _serve(self) -> int | None:
        counters = self._exchange.counters
        for mad, path in self._gsi.receive():
            message = unpack_message(mad)
            counters["cm_rx_msgs"] += 1
            if isinstance(message, Req):
                self._on_request(message, path)
            elif not (isinstance(message, Reply) and self._on_reply(message, path)):
                counters["cm_rx_dropped"] += 1
        return self._exchange.run_timers()

    def _on_request(self, request: Req, path: AHAttr) -> None:
        if known := self._by_requester.get((path.dgid, request.local_id)):
            known._repeat_answer()
            return
        header = service.IpHeader.unpack(request.private_data)
        listener = header and self._listener_for(
            service.port_of(request.service_id), header.destination
        )
        if not header or not listener:
            self._refuse(request, path, RejectReason.INVALID_SERVICE_ID)
        elif reason := self._objection(request, path):
            self._refuse(request, path, reason)
        elif listener._undecided >= listener._backlog:
            self._exchange.counters["cm_rx_dropped"] += 1  # the peer asks again later
        else:
            listener._undecided += 1
            connection = CMID(self, self._next_id(), request, header, path, listener)
            self._connections[connection._local_id] = connection
            self._by_requester[path.dgid, request.local_id] = connection
            connection._announce()

    def _objection(self, request: Req, path: AHAttr) -> RejectReason | None:
        if request.transport not in list(Transport):
            return RejectReason.INVALID_TRANSPORT_TYPE
        mtu = MTU_OF_CODE.get(request.mtu_code)
        if mtu is None or mtu > self.context.query_device().max_mtu:
            return RejectReason.INVALID_MTU
        for other in self._connections.values():
            is_live = other.state in (CMState.REP_SENT, CMState.ESTABLISHED)
            if is_live and other._remote_qpn == request.qpn and other._path.dgid == path.dgid:
                other.disconnect()  # the peer has reused its QP, so it has forgotten this one
                return RejectReason.STALE_CONNECTION
        return None

    def _refuse(self, request: Req, path: AHAttr, reason: RejectReason) -> None:
        refusal = Rej(
            tid=request.tid, remote_id=request.local_id, rejected=Rejected.REQ, reason=reason
        )
        self._exchange.send(refusal, path)

    def _on_reply(self, message: Reply, path: AHAttr) -> bool:
        connection = self._connections.get(message.remote_id)
        if isinstance(message, Rej) and not message.remote_id:
            connection = self._by_requester.get((path.dgid, message.local_id))
        if connection and connection._path.dgid == path.dgid:
            return connection._receive(message)
        if isinstance(message, Dreq):
            # The connection is long forgotten, and the peer need not go on asking.
            reply = Drep(tid=message.tid, local_id=message.remote_id, remote_id=message.local_id)
            self._exchange.send(reply, path)
            return True
        return False

    def _listener_for(self, port: int | None, gid: bytes | None) -> Listener | None:
        return next((each for each in self._listeners if each._serves(port, gid)), None)

    def _next_id(self) -> int:
        while not (local_id := self._random.getrandbits(32)) or local_id in self._connections:
            pass
        return local_id

    def _next_tid(self) -> int:
        return next(self._tids)

    def _starting_psn(self, param: ConnParam) -> int:
        return self._random.getrandbits(24) if param.starting_psn is None else param.starting_psn

    def _forget(self, connection: CMID) -> None:
        del self._connections[connection._local_id]
        if connection._listener:
            del self._by_requester[connection._path.dgid, connection._remote_id]

    def _destroy(self) -> None:
        for connection in self._connections.values():
            if connection.state != CMState.CLOSED:
                raise VerbsError(f"{self} still has {connection}, in state {connection.state.name}")
        for listener in list(self._listeners):
            listener.close()
        self.context.clock.services.remove(self._serve)
        self._gsi.close()
