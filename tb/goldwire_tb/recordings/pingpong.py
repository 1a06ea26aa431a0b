"""ibv_rc_pingpong and its siblings: each side sends a buffer of 0x7B so many times."""

from typing import NamedTuple

from goldwire.verbs import QPChanges, QpState, QpType, WcOpcode, WrOpcode
from goldwire.wire import GRH_SIZE
from goldwire_tb.recordings.program import (
    PRIVATE_BASE,
    Program,
    buffer_of,
    message_starts,
    success,
)
from goldwire_tb.recordings.recording import Frame, Mismatch, Party, Recording, Step, Work, in_order

_FILL = b"\x7b"
_QKEY = 0x1111_1111
_TYPES = {f"ibv_{qp_type.name.lower()}_pingpong": qp_type for qp_type in QpType}
_DEFAULT_SIZES = {QpType.RC: 4096, QpType.UC: 4096, QpType.UD: 1024}
_RELIABLE: QPChanges = {
    "timeout": 14,
    "retry_cnt": 7,
    "rnr_retry": 7,
    "min_rnr_timer": 12,
    "max_rd_atomic": 1,
    "max_dest_rd_atomic": 1,
}


class _Address(NamedTuple):
    qpn: int
    psn: int
    gid: str


class _Player:
    """One side. Its sends count from 0 and its receives follow them."""

    def __init__(self, program: Program, frames: tuple[Frame, ...]) -> None:
        if program.name not in _TYPES:
            raise Mismatch(f"{program.side} ran {program.name!r}, which is no ping-pong program")
        self.program = program
        self.qp_type = _TYPES[program.name]
        self.size = program.option("-s", _DEFAULT_SIZES[self.qp_type])
        self.rounds = program.option("-n", 1000)
        self.local, self.remote = self._address("local"), self._address("remote")
        self.starts = message_starts(frames, program.side, self.rounds)
        self._slot = self.size + (GRH_SIZE if self.qp_type == QpType.UD else 0)
        printed = program.printed(r"(\d+) bytes in[^\n]*\n(\d+) iters in")
        expected = (str(2 * self.size * self.rounds), str(self.rounds))
        if printed != expected or not program.succeeded or not self.starts:
            raise Mismatch(f"the output of {program.side} does not show its command's whole run")
        if self.size > sum(len(frame.data) for frame in frames):
            raise Mismatch(f"the capture is too short for a message of {self.size} bytes")

    def party(self, peer: "_Player") -> Party:
        if self.remote != peer.local:
            raise Mismatch(f"{self.program.side} printed another remote address than its peer has")
        received = [self._received(frame) for frame in peer.starts]
        outgoing = _FILL * self.size
        initial = outgoing + bytes(self._slot * self.rounds)
        area, region = buffer_of(PRIVATE_BASE, initial, outgoing + b"".join(received))
        source = {"src_qp": self.remote.qpn, "grh": True} if self.qp_type == QpType.UD else {}
        rounds = range(self.rounds)
        first = self.starts[0].decoded
        assert first is not None
        return Party(
            name=self.program.side,
            mac=self.program.mac,
            ip=self.local.gid,
            peer_mac=peer.program.mac,
            peer_ip=self.remote.gid,
            vlan=self.starts[0].vlan,
            hop_limit=first.route.hop_limit,  # the kernel's choice, not the program's
            qp_type=self.qp_type,
            qpn=self.local.qpn,
            attributes=self._attributes(),
            areas=(area,),
            regions=(region,),
            completions=(
                *(success(at, WcOpcode.SEND, self.size) for at in rounds),
                *(success(self.rounds + at, WcOpcode.RECV, self._slot) | source for at in rounds),
            ),
            final_state=QpState.RTS,
        )

    def steps(self) -> list[Step]:
        side = self.program.side
        receives = tuple(
            Work(
                wr_id=self.rounds + at,
                addr=PRIVATE_BASE + self.size + at * self._slot,
                length=self._slot,
            )
            for at in range(self.rounds)
        )
        steps = [Step(side=side, after_frame=0, works=receives)]
        datagram = {"remote_qpn": self.remote.qpn, "remote_qkey": _QKEY}
        for at, frame in enumerate(self.starts):
            send = Work(
                wr_id=at,
                addr=PRIVATE_BASE,
                length=self.size,
                opcode=WrOpcode.SEND,
                operands=datagram if self.qp_type == QpType.UD else {},
            )
            steps.append(Step(side=side, after_frame=frame.number - 1, works=(send,)))
        return steps

    def _address(self, which: str) -> _Address:
        pattern = which + r" address:.*QPN 0x([0-9a-f]+), PSN 0x([0-9a-f]+)[,:] GID (\S+)"
        qpn, psn, gid = self.program.printed(pattern)
        return _Address(int(qpn, 16), int(psn, 16), gid)

    def _attributes(self) -> QPChanges:
        if self.qp_type == QpType.UD:
            return {"sq_psn": self.local.psn, "qkey": _QKEY}
        connected: QPChanges = {
            "sq_psn": self.local.psn,
            "rq_psn": self.remote.psn,
            "dest_qp_num": self.remote.qpn,
            "path_mtu": self.program.option("-m", 1024),
            "qp_access_flags": 0,
        }
        return connected | _RELIABLE if self.qp_type == QpType.RC else connected

    def _received(self, first_frame: Frame) -> bytes:
        assert first_frame.decoded is not None
        header = first_frame.decoded.network_header.rjust(GRH_SIZE, b"\0")
        return (header if self.qp_type == QpType.UD else b"") + _FILL * self.size


def load_pingpong(client: Program, server: Program, frames: tuple[Frame, ...]) -> Recording:
    first, second = _Player(client, frames), _Player(server, frames)
    parties = {client.side: first.party(second), server.side: second.party(first)}
    timeline = in_order(first.steps() + second.steps())
    return Recording(parties=parties, timeline=timeline, frames=frames)
