"""Our side of rping, which connects through rdma_cm.

In each round the client advertises a source, which the server READs, and then a sink, to which the
server WRITEs it back. The server follows each with a SEND.
"""

from struct import Struct

from goldwire.cm import CMEvent, CMEventType, ConnectionManager
from goldwire.verbs import MR, Access, RecvWR, SendWR, WcStatus, WrOpcode
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.rdma.meeting import Meeting, expect_bytes

_ADVERT = Struct("!QII")
_PORT = 7174
_SIZE = 9001
_CLEAN_ROUNDS, _LOSSY_ROUNDS = 4, 20
_CM_TIMEOUT = 19  # 2.1 s
_UNTIL_LISTENING = f"until rdma resource show cm_id | grep -q 'LISTEN.*:{_PORT}'; do sleep .1; done"
_GOOD_EVENTS = (CMEventType.CONNECT_REQUEST, CMEventType.ESTABLISHED, CMEventType.DISCONNECTED)
_LETTERS = bytes(range(ord("A"), ord("z") + 1))


def play_rping(meeting: Meeting) -> int:
    """Return the number of bytes that were compared."""
    rounds = _LOSSY_ROUNDS if meeting.is_lossy else _CLEAN_ROUNDS
    player = _Player(meeting, rounds)
    options = f"-p {_PORT} -S {_SIZE} -C {rounds}"
    if meeting.we_are_client:
        meeting.launch(f"rping -s -a {meeting.network.linux} {options}")
        meeting.run(_UNTIL_LISTENING)
        player.ping()
    else:
        player.manager.listen(_PORT)
        # With -V it compares what we wrote back with what it offered.
        meeting.launch(f"rping -c -a {meeting.network.ours} {options} -V")
        player.serve()
    output = meeting.finish()
    expect("mismatch" not in output and "failed" not in output, f"rping complained:\n{output}")
    # Linux does not stay to repeat the last message of a teardown.
    if not meeting.is_lossy:
        player.event(CMEventType.DISCONNECTED)
    return rounds * _SIZE


def _ping_text(number: int) -> bytes:
    """Return what rping's client offers: letters that start one later in each round."""
    letters = _LETTERS * (2 + _SIZE // len(_LETTERS))
    text = f"rdma-ping-{number}: ".encode() + letters[number % len(_LETTERS) :]
    return text[: _SIZE - 1] + b"\0"


class _Player:
    def __init__(self, meeting: Meeting, rounds: int) -> None:
        self._meeting, self._rounds = meeting, rounds
        seed = meeting.random.getrandbits(32)
        self.manager = ConnectionManager(meeting.host, response_timeout=_CM_TIMEOUT, seed=seed)
        self._events: dict[CMEventType, CMEvent] = {}
        self._qp = meeting.create_qp()
        self._qp.to_init()
        self._inbox = meeting.host.pd.reg_mr(2 * rounds * _ADVERT.size)
        for offset in range(0, self._inbox.length, _ADVERT.size):
            entry = self._inbox.sge(_ADVERT.size, offset)
            self._qp.post_recv(RecvWR(wr_id=offset, sg_list=[entry]))

    def ping(self) -> None:
        meeting, pd = self._meeting, self._meeting.host.pd
        source = pd.reg_mr(_SIZE, Access.REMOTE_READ)
        sink = pd.reg_mr(_SIZE, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        connection = self.manager.connect(
            self._qp,
            meeting.network.linux,
            _PORT,
            path_mtu=meeting.network.path_mtu,
            ack_timeout=meeting.ack_timeout,
        )
        self.event(CMEventType.ESTABLISHED)
        for number in range(self._rounds):
            # The server writes back as far as the first zero.
            ping = bytes(meeting.random.choices(range(1, 256), k=_SIZE - 1)) + b"\0"
            source.write(ping)
            sink.write(b"\xff" * _SIZE)
            for region in (source, sink):
                self._send(_ADVERT.pack(region.addr, region.rkey, _SIZE))
                self._receive()
                meeting.completions(self._qp.send_cq)
            expect_bytes(sink.read(), ping, f"Linux's echo of ping {number}")
        connection.disconnect()

    def serve(self) -> None:
        meeting = self._meeting
        echo = meeting.host.pd.reg_mr(_SIZE)
        self.event(CMEventType.CONNECT_REQUEST).id.accept(self._qp)
        for number in range(self._rounds):
            self._transfer(WrOpcode.RDMA_READ, echo)
            expect_bytes(echo.read(), _ping_text(number), f"Linux's ping {number}")
            self._transfer(WrOpcode.RDMA_WRITE, echo)
        # The client hangs up on getting our last SEND, so that its DREQ may overtake its ACK.
        meeting.finish()
        for last in self._qp.send_cq.poll():
            is_fine = last.status in (WcStatus.SUCCESS, WcStatus.WR_FLUSH_ERR)
            expect(is_fine, f"the last SEND failed: {last}")

    def event(self, kind: CMEventType) -> CMEvent:
        """Wait for an event of this kind. A lost RTU may put ESTABLISHED anywhere."""

        def has_come() -> bool:
            for event in self.manager.poll_events():
                name = f"{event.event_type.name} with status {event.status}"
                expect(event.event_type in _GOOD_EVENTS, f"{kind.name} was due, and came {name}")
                self._events[event.event_type] = event
            return kind in self._events

        self._meeting.wait_for(has_come, kind.name)
        return self._events[kind]

    def _transfer(self, opcode: WrOpcode, local: MR) -> None:
        address, rkey, length = _ADVERT.unpack(self._receive())
        expect(length == _SIZE, f"Linux advertised {length} bytes, not {_SIZE}")
        self._qp.post_send(
            SendWR(opcode=opcode, sg_list=[local.sge()], remote_addr=address, rkey=rkey)
        )
        while self._meeting.completions(self._qp.send_cq)[0].wr_id:
            continue  # that was the SEND before it
        self._send(bytes(_ADVERT.size))

    def _send(self, message: bytes) -> None:
        self._qp.post_send(SendWR(opcode=WrOpcode.SEND, wr_id=1, inline_data=message))

    def _receive(self) -> bytes:
        (completion,) = self._meeting.completions(self._qp.recv_cq)
        expect(completion.byte_len == _ADVERT.size, f"Linux sent no advert: {completion}")
        return self._inbox.read(_ADVERT.size, completion.wr_id)
