"""Both ends of the exchange that Linux's `rping` makes, on any device. Each yields its progress.

In a round the client advertises a source, which the server READs, and then a sink, to which the
server WRITEs the data back. The server follows each with a SEND to say so.
"""

from collections.abc import Iterator
from itertools import count, cycle, islice
from random import randrange
from struct import Struct

from goldwire.board.errors import CheckFailed
from goldwire.cm import CMID, CMEventType, CMState, ConnectionManager, ConnParam, RejectReason
from goldwire.verbs import (
    QP,
    WC,
    Access,
    Context,
    RecvWR,
    SendWR,
    WaitTimeout,
    WcStatus,
    WrOpcode,
)
from goldwire.verbs.address import Gid
from goldwire.verbs.cq import CQ

DEFAULT_PORT = 7174

_ADVERT = Struct("!QII")
_QUEUE_DEPTH = 2
_ONE_READ = ConnParam(responder_resources=1, initiator_depth=1)
_ACK_TIMEOUT = 18  # about a second
_LETTERS = range(ord("A"), ord("z") + 1)
_QP_NUMBERS = (0x100, 0x10000)


class _HungUp(CheckFailed):
    """The connection ended while work was outstanding."""


def complete(qp: QP, request: SendWR, timeout_ns: int) -> None:
    """Post a request, and wait for it to succeed."""
    qp.post_send(request)
    _await_success(qp.send_cq, f"the {request.opcode.name}", timeout_ns)


class _End:
    """A QP with its connection manager, and one posted receive for the peer's next message."""

    def __init__(self, context: Context, timeout_ns: int) -> None:
        # Linux remembers a closed connection's IDs and QPN, and takes their return for an echo.
        self.manager = ConnectionManager(context, seed=randrange(1 << 32))
        self.qp = context.pd.create_qp(
            max_send_wr=_QUEUE_DEPTH, max_recv_wr=_QUEUE_DEPTH, qp_num=randrange(*_QP_NUMBERS)
        )
        self.qp.to_init(qp_access_flags=Access.REMOTE_READ | Access.REMOTE_WRITE)
        self.timeout_ns = timeout_ns
        self._inbox = context.pd.reg_mr(_ADVERT.size)
        self._post_receive()

    def send(self, message: bytes) -> None:
        complete(self.qp, SendWR(inline_data=message), self.timeout_ns)

    def receive(self) -> bytes:
        completion = _await_success(self.qp.recv_cq, "the peer's next message", self.timeout_ns)
        if completion.byte_len != _ADVERT.size:
            raise CheckFailed(f"the peer sent {completion.byte_len} bytes, so it is not rping")
        message = self._inbox.read()
        self._post_receive()
        return message

    def await_event(self, kind: CMEventType, silence: str) -> CMID:
        try:
            event = self.manager.get_event(timeout_ns=self.timeout_ns)
        except WaitTimeout:
            raise CheckFailed(f"{silence} in {self.timeout_ns / 1e9:g} s") from None
        if event.event_type == kind:
            return event.id
        if event.status == RejectReason.INVALID_SERVICE_ID:
            raise CheckFailed("the host is there, but nothing listens: start `rping -s` on it")
        raise CheckFailed(f"{event.id} ended in {event.event_type.name}, status {event.status}")

    def _post_receive(self) -> None:
        self.qp.post_recv(RecvWR(sg_list=[self._inbox.sge()]))


def run_client(
    context: Context, host: Gid, port: int, *, rounds: int, size: int, timeout_ns: int
) -> Iterator[str]:
    end = _End(context, timeout_ns)
    source = context.pd.reg_mr(size, Access.REMOTE_READ)
    sink = context.pd.reg_mr(size, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
    connection = end.manager.connect(end.qp, host, port, _ONE_READ, ack_timeout=_ACK_TIMEOUT)
    try:
        end.await_event(CMEventType.ESTABLISHED, f"no connection manager at {host!s} answered")
        yield _connected(connection)
        for number in range(rounds):
            ping = _ping(number, size)
            source.write(ping)
            for region in (source, sink):
                end.send(_ADVERT.pack(region.addr, region.rkey, size))
                end.receive()
            if sink.read() != ping:
                raise CheckFailed(f"round {number}: the host wrote other bytes than it read")
            yield f"round {number}: the host READ {size:,} bytes, and a WRITE brought them back"
    finally:
        connection.close()
    end.await_event(CMEventType.DISCONNECTED, "the host did not confirm the disconnection")
    yield "disconnected"


def run_server(context: Context, port: int, *, timeout_ns: int) -> Iterator[str]:
    """Serve one client until it disconnects."""
    end = _End(context, timeout_ns)
    end.manager.listen(port, backlog=1)
    yield f"listening on port {port}"
    connection = end.await_event(CMEventType.CONNECT_REQUEST, "no host asked for a connection")
    try:
        connection.accept(end.qp, _ONE_READ)
        end.await_event(CMEventType.ESTABLISHED, "the host did not confirm the connection")
        yield _connected(connection)
        yield from _serve_rounds(context, end, connection)
    finally:
        connection.close()
    yield "disconnected"


def _serve_rounds(context: Context, end: _End, connection: CMID) -> Iterator[str]:
    go_ahead = bytes(_ADVERT.size)
    for number in count():
        in_round = False
        try:
            address, key, size = _ADVERT.unpack(end.receive())
            in_round = True
            with context.pd.reg_mr(size) as echo:
                read = SendWR(opcode=WrOpcode.RDMA_READ, remote_addr=address, rkey=key)
                read.sg_list = [echo.sge()]
                complete(end.qp, read, end.timeout_ns)
                end.send(go_ahead)
                address, key, room = _ADVERT.unpack(end.receive())
                write = SendWR(opcode=WrOpcode.RDMA_WRITE, remote_addr=address, rkey=key)
                write.sg_list = [echo.sge(min(size, room))]
                complete(end.qp, write, end.timeout_ns)
            yield f"round {number}: READ {size:,} bytes from the host, and a WRITE took them back"
            in_round = False  # the client's goodbye may overtake its ACK of the last SEND
            end.send(go_ahead)
        except _HungUp:
            if in_round or connection.state != CMState.CLOSED:
                raise
            return


def _await_success(cq: CQ, subject: str, timeout_ns: int) -> WC:
    try:
        (completion,) = cq.wait(timeout_ns=timeout_ns)
    except WaitTimeout:
        raise CheckFailed(f"{subject} did not complete in {timeout_ns / 1e9:g} s") from None
    if completion.status == WcStatus.WR_FLUSH_ERR:
        raise _HungUp(f"the connection ended before {subject}")
    if completion.status != WcStatus.SUCCESS:
        raise CheckFailed(f"{subject} ended in {completion.status.name}")
    return completion


def _connected(connection: CMID) -> str:
    assert connection.qp is not None
    own, peer = connection.qp.qp_num, connection.qp.query().dest_qp_num
    return f"QP {own:#x} is connected to QP {peer:#x} of {connection.peer_address[0]}"


def _ping(number: int, size: int) -> bytes:
    """Return text with one zero at its end, which is how the server learns its length."""
    text = f"rdma-ping-{number}: ".encode() + bytes(islice(cycle(_LETTERS), size))
    return text[: size - 1] + b"\0"
