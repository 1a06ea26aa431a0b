"""Plays a side's part in connection management, and holds its MADs against the recorded ones.

Communication and transaction IDs are each side's own choice, so they are translated.
"""

from dataclasses import fields, replace
from typing import TypeVar

from goldwire.cm import CMID, CMEventType, CMState, ConnectionManager, ConnParam, service
from goldwire.cm.messages import Drep, Dreq, Message, Rej, Rep, Reply, Req, Rtu, unpack_message
from goldwire.driver.hca.capabilities import MTU_OF_CODE
from goldwire.wire import Decoded, encode, psn_add
from goldwire_tb.recordings.allowances import Used
from goldwire_tb.recordings.compare import check_packet, check_route, mismatch
from goldwire_tb.recordings.recording import Frame, Kind, Mismatch, Recording
from goldwire_tb.recordings.side import Side

Wanted = TypeVar("Wanted", bound=Message)


def message_of(frame: Frame) -> Message:
    message = unpack_message(frame.packet.payload)
    if message is None or message.pack() != frame.packet.payload:
        raise mismatch(frame, "is no connection management message, or has reserved bits set")
    return message


class Actor:
    """Makes the calls that the side's program made, with the choices that its frames show."""

    def __init__(self, side: Side, recording: Recording) -> None:
        assert side.party.handshake is not None
        self._side = side
        self._role = side.party.handshake
        self._own = list(map(message_of, recording.sent_by(side.party.name, Kind.MANAGEMENT)))
        self._manager = ConnectionManager(side.host)
        self._connection: CMID | None = None
        self._events: list[tuple[CMEventType, int]] = []
        if self._role.port is not None and not self._role.is_active:
            self._manager.listen(self._role.port)

    def start(self) -> None:
        request = self._first(Req)
        if not request or self._role.port is None:
            return
        header = service.IpHeader.unpack(request.private_data)
        self._connection = self._manager.connect(
            self._side.qp,
            self._side.party.peer_ip,
            self._role.port,
            replace(_param(request), retry_count=request.retry_count),
            source_port=header.source_port if header else 0,
            path_mtu=MTU_OF_CODE.get(request.mtu_code),
            ack_timeout=request.ack_timeout,
            traffic_class=request.traffic_class,
        )

    def react(self) -> None:
        """Note the events, and accept a request if the recorded side did."""
        for event in self._manager.poll_events():
            self._events.append((event.event_type, event.status))
            reply = self._first(Rep)
            if event.event_type == CMEventType.CONNECT_REQUEST and reply:
                self._connection = event.id
                event.id.accept(self._side.qp, _param(reply))

    def hang_up(self) -> None:
        """Disconnect, if the recorded side did so itself."""
        connection = self._connection
        if connection and connection.state != CMState.REQ_SENT and self._first(Dreq):
            connection.disconnect()

    def finish(self) -> None:
        self.react()
        if tuple(self._events) != self._role.events:
            theirs, ours = _names(self._role.events), _names(tuple(self._events))
            raise Mismatch(f"{self._side.party.name} had the events {theirs}; the device {ours}")

    def _first(self, kind: type[Wanted]) -> Wanted | None:
        return next((message for message in self._own if isinstance(message, kind)), None)


class HandshakeCheck:
    """Stands between one actor and the recorded frames."""

    def __init__(self, side: Side, used: Used) -> None:
        self._party = side.party
        self._used = used
        self._sent: dict[type[Message], tuple[Message, Decoded]] = {}
        self._matched: set[type[Message]] = set()
        self._ids: dict[int, int] = {}
        self._tids: dict[int, int] = {}
        self._next_psn: int | None = None

    def on_sent(self, sent: Decoded) -> None:
        message = unpack_message(sent.packet.payload)
        if message is None:
            raise Mismatch("the device sends a MAD that is no connection management message")
        self._sent[type(message)] = (message, sent)

    def on_recorded(self, frame: Frame) -> None:
        recorded = message_of(frame)
        if type(recorded) not in self._sent:
            raise mismatch(frame, f"the device sends no {type(recorded).__name__.upper()}")
        ours, sent = self._sent[type(recorded)]
        self._matched.add(type(recorded))
        if isinstance(recorded, Req | Rep):
            self._ids.setdefault(recorded.local_id, ours.local_id)
        if isinstance(recorded, Req | Dreq):
            self._tids[recorded.tid] = ours.tid
        expected = replace(recorded, local_id=self._ids.get(recorded.local_id, recorded.local_id))
        if isinstance(recorded, Req | Dreq | Rtu):
            expected = replace(expected, tid=self._tids.get(recorded.tid, recorded.tid))
        for field in fields(expected):
            theirs, own = getattr(expected, field.name), getattr(ours, field.name)
            if theirs != own:
                raise mismatch(frame, f"{field.name} is {theirs!r}, and {own!r} from the device")
        # QP1 is older than the recording, so only the steps of its PSN can be checked.
        psn = frame.packet.psn if self._next_psn is None else self._next_psn
        self._next_psn = psn_add(psn, 1)
        check_packet(frame, replace(sent.packet, psn=psn, payload=frame.packet.payload))
        check_route(frame, sent, self._party, self._used)

    def translate(self, frame: Frame) -> bytes:
        """Return a peer's frame as it would be had the peer seen the device's IDs."""
        assert frame.decoded is not None
        message = message_of(frame)
        if isinstance(message, Reply):
            message = replace(
                message, remote_id=self._ids.get(message.remote_id, message.remote_id)
            )
        if isinstance(message, Rep | Rej | Drep):
            message = replace(message, tid=self._tids.get(message.tid, message.tid))
        return encode(frame.decoded.route, replace(frame.packet, payload=message.pack()))

    def finish(self) -> None:
        # When two DREQs cross, the recording may end before the second DREP.
        optional = {Drep} if Dreq in self._matched else set()
        for kind in self._sent.keys() - self._matched - optional:
            raise Mismatch(f"the device sends a {kind.__name__.upper()}, which was not recorded")


def _param(message: Req | Rep) -> ConnParam:
    return ConnParam(
        responder_resources=message.responder_resources,
        initiator_depth=message.initiator_depth,
        rnr_retry_count=message.rnr_retry_count,
        starting_psn=message.starting_psn,
    )


def _names(events: tuple[tuple[CMEventType, int], ...]) -> list[str]:
    return [f"{kind.name} ({status})" if status else kind.name for kind, status in events]
