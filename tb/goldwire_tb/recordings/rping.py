"""rping over rdma_cm.

In each round the client advertises a source, which the server READs, and then a sink, to which the
server WRITEs it back. The server follows each with a SEND of zeros.
"""

import re
from dataclasses import dataclass, field, replace
from struct import Struct
from typing import NamedTuple

from goldwire.cm import CMEventType
from goldwire.cm.messages import Drep, Dreq, Rej, Rep, Req, unpack_message
from goldwire.driver.hca.capabilities import MTU_OF_CODE
from goldwire.verbs import Access, QPChanges, QpState, QpType, WcOpcode, WrOpcode
from goldwire.verbs.address import gid_address
from goldwire.wire import OPCODES, PSN_MASK, Operation, packet_count
from goldwire_tb.recordings.program import (
    PRIVATE_BASE,
    Program,
    buffer_of,
    message_starts,
    success,
)
from goldwire_tb.recordings.recording import (
    Area,
    Completion,
    Frame,
    Handshake,
    Kind,
    Mismatch,
    Party,
    Recording,
    Region,
    Step,
    Work,
    in_order,
)

_ADVERT = Struct("!QII")
_GO_AHEAD = bytes(_ADVERT.size)
_DEFAULT_PORT = 7174
_LOCAL_EVENTS = {"ADDR_RESOLVED", "ROUTE_RESOLVED", "TIMEWAIT_EXIT"}
_OUTBOX, _INBOX, _ECHO = (PRIVATE_BASE * (1 + area) for area in range(3))
_WC_OPCODES = {
    None: WcOpcode.RECV,
    WrOpcode.SEND: WcOpcode.SEND,
    WrOpcode.RDMA_READ: WcOpcode.RDMA_READ,
    WrOpcode.RDMA_WRITE: WcOpcode.RDMA_WRITE,
}


class _Advert(NamedTuple):
    addr: int
    rkey: int
    length: int

    def is_in(self, line: str) -> bool:
        words = [f"addr {self.addr:x} ", f"rkey {self.rkey:x} ", f"len {self.length} "]
        return all(word in line + " " for word in words)


@dataclass
class _Script:
    """What one side's program does, as far as it has been worked out."""

    program: Program
    buffers: list[tuple[Area, Region]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    completions: list[Completion] = field(default_factory=list)

    def store(self, before: Frame, addr: int, data: bytes) -> None:
        side = self.program.side
        self.steps.append(Step(side=side, after_frame=before.number - 1, store=(addr, data)))

    def post(
        self, before: Frame, opcode: WrOpcode | None, addr: int, length: int, **operands: int
    ) -> None:
        wr_id = len(self.completions)
        work = Work(wr_id=wr_id, addr=addr, length=length, opcode=opcode, operands=operands)
        side = self.program.side
        self.steps.append(Step(side=side, after_frame=before.number - 1, works=(work,)))
        self.completions.append(success(wr_id, _WC_OPCODES[opcode], length))

    def send(self, frame: Frame, receiver: "_Script", message: bytes) -> None:
        receiver.post(frame, None, _INBOX, len(message))
        self.store(frame, _OUTBOX, message)
        self.post(frame, WrOpcode.SEND, _OUTBOX, len(message))


def load_rping(client: Program, server: Program, frames: tuple[Frame, ...]) -> Recording:
    messages = [unpack_message(f.packet.payload) for f in frames if f.kind == Kind.MANAGEMENT]
    request = next((message for message in messages if isinstance(message, Req)), None)
    answer = next((message for message in messages if isinstance(message, Rep | Rej)), None)
    if request is None or answer is None or request.mtu_code not in MTU_OF_CODE:
        raise Mismatch("the capture has no valid REQ with its REP or REJ")
    if client.succeeded != isinstance(answer, Rep):
        raise Mismatch(f"the client's exit status contradicts the server's {type(answer).__name__}")
    active, passive = _Script(client), _Script(server)
    if isinstance(answer, Rep):
        _play(active, passive, frames, MTU_OF_CODE[request.mtu_code])
    parties = {
        client.side: _party(active, server, request, answer, is_active=True),
        server.side: _party(passive, client, request, answer, is_active=False),
    }
    parties = {side: replace(party, vlan=frames[0].vlan) for side, party in parties.items()}
    timeline = in_order(active.steps + passive.steps)
    return Recording(parties=parties, timeline=timeline, frames=_with_teardown_last(frames))


def _with_teardown_last(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """The client hangs up once it has the last SEND, so its DREQ can overtake its ACK of that."""

    def is_teardown(frame: Frame) -> bool:
        is_mad = frame.kind == Kind.MANAGEMENT
        return is_mad and isinstance(unpack_message(frame.packet.payload), Dreq | Drep)

    last_request = max((frame.number for frame in frames if frame.kind == Kind.REQUEST), default=0)
    return tuple(
        sorted(frames, key=lambda frame: frame.number > last_request and is_teardown(frame))
    )


def _play(client: _Script, server: _Script, frames: tuple[Frame, ...], path_mtu: int) -> None:
    rounds, size = client.program.option("-C", 1), client.program.option("-S", 64)
    advertising = message_starts(frames, client.program.side, 2 * rounds)
    serving = message_starts(frames, server.program.side, 4 * rounds)
    source, sink = _adverts(advertising, size, client.program, server.program)
    ping = b""
    for at in range(rounds):
        read, read_done, write, write_done = serving[4 * at : 4 * at + 4]
        ping = _read_data(frames, read, packet_count(size, path_mtu))
        if len(ping) != size or not ping.startswith(f"rdma-ping-{at}: ".encode()):
            raise Mismatch(f"frame {read.number} is not answered with rping's message {at}")
        client.store(advertising[2 * at], source.addr, ping)
        client.send(advertising[2 * at], server, _ADVERT.pack(*source))
        server.post(
            read, WrOpcode.RDMA_READ, _ECHO, size, remote_addr=source.addr, rkey=source.rkey
        )
        server.send(read_done, client, _GO_AHEAD)
        client.send(advertising[2 * at + 1], server, _ADVERT.pack(*sink))
        server.post(write, WrOpcode.RDMA_WRITE, _ECHO, size, remote_addr=sink.addr, rkey=sink.rkey)
        server.send(write_done, client, _GO_AHEAD)
    empty, last_advert = bytes(size), _ADVERT.pack(*sink)
    client.buffers = [
        buffer_of(source.addr, empty, ping, access=Access.REMOTE_READ, key=source.rkey),
        buffer_of(sink.addr, empty, ping, access=Access.REMOTE_WRITE, key=sink.rkey),
        buffer_of(_OUTBOX, _GO_AHEAD, last_advert),
        buffer_of(_INBOX, last_advert, _GO_AHEAD),
    ]
    server.buffers = [
        buffer_of(_ECHO, empty, ping),
        buffer_of(_OUTBOX, _GO_AHEAD, _GO_AHEAD),
        buffer_of(_INBOX, _GO_AHEAD, last_advert),
    ]


def _adverts(frames: list[Frame], size: int, *programs: Program) -> tuple[_Advert, _Advert]:
    """Return the client's source and sink, which must be those that either side printed."""
    payloads = [frame.packet.payload for frame in frames[:2]]
    if len(payloads) < 2 or any(len(payload) != _ADVERT.size for payload in payloads):
        raise Mismatch("the client does not begin by advertising two buffers")
    source, sink = (_Advert(*_ADVERT.unpack(payload)) for payload in payloads)
    for program in programs:
        for line in re.findall(r"((?:RDMA addr|Received rkey) .*)\n", program.output):
            if not (source.is_in(line) or sink.is_in(line)):
                raise Mismatch(f"{program.side} printed {line!r}, which no frame advertises")
    if source.length != size or sink.length != size:
        raise Mismatch(f"the client advertises other buffers than the {size} bytes it was given")
    return source, sink


def _read_data(frames: tuple[Frame, ...], request: Frame, count: int) -> bytes:
    pieces: dict[int, bytes] = {}
    for frame in frames:
        is_answer = frame.sender != request.sender and frame.kind == Kind.RESPONSE
        if is_answer and OPCODES[frame.packet.opcode].operation == Operation.READ_RESPONSE:
            pieces.setdefault(
                frame.packet.psn - request.packet.psn & PSN_MASK, frame.packet.payload
            )
    return b"".join(piece for at, piece in sorted(pieces.items()) if at < count)


def _party(
    script: _Script, peer: Program, request: Req, answer: Rep | Rej, *, is_active: bool
) -> Party:
    program = script.program
    gids = [request.local_gid, request.remote_gid]
    own_ip, peer_ip = (str(gid_address(gid)) for gid in (gids if is_active else gids[::-1]))
    is_running = program.name == "rping"
    port = program.option("-p", _DEFAULT_PORT) if is_running else None
    attributes: QPChanges = {}
    qpn = request.qpn if is_active else None
    if isinstance(answer, Rep):
        own, other = (request, answer) if is_active else (answer, request)
        qpn = own.qpn
        attributes = {
            "sq_psn": other.starting_psn,
            "rq_psn": own.starting_psn,
            "path_mtu": MTU_OF_CODE[request.mtu_code],
            "timeout": request.ack_timeout,
            "retry_cnt": request.retry_count,
        }
    events = _events(program, answer, is_active)
    return Party(
        name=program.side,
        mac=program.mac,
        ip=own_ip,
        peer_mac=peer.mac,
        peer_ip=peer_ip,
        hop_limit=request.hop_limit,
        traffic_class=request.traffic_class,
        flow_label=request.flow_label,
        qp_type=QpType.RC,
        qpn=qpn,
        attributes=attributes,
        handshake=Handshake(is_active=is_active, port=port, events=events),
        areas=tuple(area for area, _ in script.buffers),
        regions=tuple(region for _, region in script.buffers),
        completions=tuple(script.completions),
        final_state=QpState.ERR if events else QpState.RESET,
    )


def _events(
    program: Program, answer: Rep | Rej, is_active: bool
) -> tuple[tuple[CMEventType, int], ...]:
    """Return the events that the handshake calls for. The program prints some or all of them."""
    if isinstance(answer, Rej):
        if not is_active:
            return ()
        (status,) = program.printed(r"RDMA_CM_EVENT_REJECTED, error (\d+)")
        return ((CMEventType.REJECTED, int(status)),)
    kinds = [CMEventType.ESTABLISHED, CMEventType.DISCONNECTED]
    if not is_active:
        kinds.insert(0, CMEventType.CONNECT_REQUEST)
    printed = set(re.findall(r"RDMA_CM_EVENT_(\w+)", program.output))
    if strays := printed - {kind.name for kind in kinds} - _LOCAL_EVENTS:
        raise Mismatch(f"{program.side} printed the event {min(strays)}, which no frame explains")
    return tuple((kind, 0) for kind in kinds)
