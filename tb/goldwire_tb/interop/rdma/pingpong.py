"""Our side of ibv_rc_pingpong and its siblings.

They send from the buffer that they receive into, so Linux echoes each of our messages.
"""

import re

from goldwire.verbs import QP, AHAttr, QpType, RecvWR, SendWR, WrOpcode
from goldwire.wire import GRH_SIZE
from goldwire_tb.interop.errors import RowFailed, expect
from goldwire_tb.interop.rdma.meeting import Meeting, expect_bytes

_ADDRESS = re.compile(rb"[0-9a-f]{4}:([0-9a-f]{6}):([0-9a-f]{6}):([0-9a-f]{32})\0")
_DONE = b"done\0"
_FIRST_FILL = b"\x7b"
_QKEY = 0x1111_1111
_CLEAN_ROUNDS, _LOSSY_ROUNDS = 10, 40
_SETTLE_NS = 200_000_000


def play_pingpong(qp_type: QpType, meeting: Meeting) -> int:
    """Return the number of bytes that were compared."""
    mtu = meeting.network.path_mtu
    size = mtu - 1 if qp_type == QpType.UD else 3 * mtu + 1
    rounds = _LOSSY_ROUNDS if meeting.is_lossy else _CLEAN_ROUNDS
    options = f"-d {meeting.network.rdma_device} -g {meeting.gid_index} -e -s {size} -n {rounds}"
    if qp_type != QpType.UD:
        options += f" -m {mtu}"
    meeting.launch_with_tcp(f"ibv_{qp_type.name.lower()}_pingpong {options}")
    player = _Player(meeting, meeting.create_qp(qp_type), size, rounds)
    player.introduce()
    player.play()
    expect(f"\n{rounds} iters in" in meeting.finish(), f"Linux did not report {rounds} rounds")
    return size * rounds


class _Player:
    def __init__(self, meeting: Meeting, qp: QP, size: int, rounds: int) -> None:
        self._meeting, self._qp, self._size, self._rounds = meeting, qp, size, rounds
        self._header = GRH_SIZE if qp.qp_type == QpType.UD else 0
        self._slot = self._header + size
        self._inbox = meeting.host.pd.reg_mr(rounds * self._slot)
        self._outbox = meeting.host.pd.reg_mr(rounds * size)
        self._psn = meeting.random.getrandbits(24)
        self._path: AHAttr | None = None
        self._remote_qpn = 0

    def introduce(self) -> None:
        meeting, qp = self._meeting, self._qp
        gid = meeting.host.query_gid().gid.packed
        own = f"0000:{qp.qp_num:06x}:{self._psn:06x}:{gid.hex()}\0".encode()
        if meeting.we_are_client:
            meeting.tell(own)
            self._connect(meeting.hear(len(own)))
            meeting.tell(_DONE)
        else:
            self._connect(meeting.hear(len(own)))
            meeting.tell(own)
            expect_bytes(meeting.hear(len(_DONE)), _DONE, "the client's last word")

    def play(self) -> None:
        meeting, messages = self._meeting, self._messages()
        if not meeting.we_are_client:
            # Were this message sent again once ours has replaced it, the two sendings would differ.
            with meeting.without_loss():
                self._receive(0, _FIRST_FILL * self._size)
                meeting.host.wait(_SETTLE_NS)
        first_echo = 0 if meeting.we_are_client else 1
        for at, message in enumerate(messages):
            self._send(at, message)
            if first_echo + at < self._rounds:
                self._receive(first_echo + at, message)
        # Linux leaves once it has everything, even if its last ACK was lost.
        sent = meeting.completions(self._qp.send_cq, self._rounds, unless_ended=meeting.is_lossy)
        if not meeting.is_lossy:
            expect([one.wr_id for one in sent] == list(range(self._rounds)), "sends out of order")

    def _messages(self) -> list[bytes]:
        messages = [self._meeting.random.randbytes(self._size) for _ in range(self._rounds)]
        # Linux may have to resend from its one buffer after our next message has landed there.
        return messages[:1] * self._rounds if self._qp.qp_type == QpType.RC else messages

    def _connect(self, address: bytes) -> None:
        if not (match := _ADDRESS.fullmatch(address)):
            raise RowFailed(f"Linux sent {address!r}, which is no address")
        qp, qpn, psn = self._qp, int(match[1], 16), int(match[2], 16)
        gid = bytes.fromhex(match[3].decode())
        if qp.qp_type == QpType.UD:
            qp.to_rts(qkey=_QKEY, sq_psn=self._psn)
            self._path, self._remote_qpn = AHAttr(dgid=gid), qpn
        else:
            qp.to_rts(**self._meeting.connection(qp, qpn=qpn, gid=gid, psn=psn, own_psn=self._psn))
        for at in range(self._rounds):
            qp.post_recv(RecvWR(wr_id=at, sg_list=[self._inbox.sge(self._slot, at * self._slot)]))

    def _send(self, at: int, message: bytes) -> None:
        self._outbox.write(message, at * self._size)
        entry = self._outbox.sge(self._size, at * self._size)
        request = SendWR(opcode=WrOpcode.SEND, wr_id=at, sg_list=[entry])
        if self._path:
            request.ah, request.remote_qpn = self._path, self._remote_qpn
            request.remote_qkey = _QKEY
        self._qp.post_send(request)

    def _receive(self, at: int, expected: bytes) -> None:
        (completion,) = self._meeting.completions(self._qp.recv_cq)
        expect(completion.wr_id == at, f"receive {at} was due, and came {completion}")
        data = self._inbox.read(completion.byte_len, at * self._slot)
        expect_bytes(data[self._header :], expected, f"Linux's message {at}")
