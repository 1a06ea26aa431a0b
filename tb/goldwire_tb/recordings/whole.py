"""The whole scenario: two devices, the recorded work requests and the recorded link faults."""

from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from goldwire.fabric import Fabric, Fault, Link
from goldwire.verbs import QpState
from goldwire.wire import OPCODES, AckKind, Operation, Packet, decode, psn_distance
from goldwire_tb.recordings.allowances import Used
from goldwire_tb.recordings.compare import mismatch
from goldwire_tb.recordings.handshake import Actor
from goldwire_tb.recordings.outcome import OutcomeCheck
from goldwire_tb.recordings.recording import (
    SIDES,
    Action,
    Frame,
    Kind,
    Mismatch,
    Recording,
    kind_of,
    peer_of,
)
from goldwire_tb.recordings.requester import MAX_RETRIES
from goldwire_tb.recordings.side import LINK_DELAY_NS, SETTLE_NS, DeviceFactory, Side

_HANDSHAKE_FLIGHTS = 3
_MAX_LATE_BURSTS = 200


def run_whole(recording: Recording, make_device: DeviceFactory, used: Used) -> None:
    with ExitStack() as devices:
        fabric = Fabric()
        sides = {
            name: Side(fabric, devices.enter_context(make_device()), recording, name)
            for name in SIDES
        }
        link = fabric.link(*(side.host for side in sides.values()), delay_ns=LINK_DELAY_NS)
        faults = _script_faults(recording, link, sides)
        actors = [Actor(side, recording) for side in sides.values() if side.party.handshake]
        for actor in actors:
            actor.start()
        for _ in range(_HANDSHAKE_FLIGHTS):
            fabric.run(SETTLE_NS)
            for actor in actors:
                actor.react()
        _play_timeline(recording, fabric, link, sides)
        for actor in actors:
            actor.hang_up()
        fabric.run(SETTLE_NS)
        for actor in actors:
            actor.finish()
        for name, side in sides.items():
            OutcomeCheck(recording, name, side.outcome(), used, peer_is_device=True).check()
        for frame, fault in faults:
            if not fault.hits:
                raise mismatch(frame, "the device sent no such packet for the link's fault to hit")


@dataclass
class _Progress:
    """How far one requester has come. Frame numbers cannot say: ACKs are placed differently."""

    first_psn: int
    sent: int = -1
    answered: int = -1
    rnr_naks: int = 0

    def note(self, packet: Packet) -> None:
        position = psn_distance(packet.psn, self.first_psn)
        kind = packet.aeth.kind if packet.aeth else AckKind.ACK
        if kind_of(packet) == Kind.REQUEST:
            self.sent = max(self.sent, position)
        elif kind == AckKind.ACK:
            self.answered = max(self.answered, position)
        elif kind == AckKind.RNR_NAK:
            self.rnr_naks += 1

    def has_reached(self, goal: "_Progress") -> bool:
        return (
            self.sent >= goal.sent
            and self.answered >= goal.answered
            and self.rnr_naks >= goal.rnr_naks
        )


class _Conversation:
    def __init__(self, recording: Recording) -> None:
        parties = recording.parties
        self._progress = {n: _Progress(parties[n].attributes.get("sq_psn", 0)) for n in SIDES}

    def note(self, sender: str, packet: Packet) -> None:
        kind = kind_of(packet)
        if kind != Kind.MANAGEMENT:
            self._progress[sender if kind == Kind.REQUEST else peer_of(sender)].note(packet)

    def has_reached(self, goal: "_Conversation") -> bool:
        return all(self._progress[name].has_reached(goal._progress[name]) for name in SIDES)


def _play_timeline(
    recording: Recording, fabric: Fabric, link: Link, sides: dict[str, Side]
) -> None:
    names: dict[object, str] = {side.host: name for name, side in sides.items()}
    ours, goal = _Conversation(recording), _Conversation(recording)
    link.tap(lambda _, sender, data: ours.note(names[sender], decode(data).packet))
    patience_ns = max(side.patience_ns for side in sides.values())
    frames = deque(frame for frame in recording.frames if frame.decoded)

    def catch_up(last_frame: int) -> None:
        keeps_pace = True
        while frames and frames[0].number <= last_frame:
            frame = frames.popleft()
            goal.note(frame.sender, frame.packet)
            if keeps_pace:
                keeps_pace = fabric.run_until(partial(ours.has_reached, goal), patience_ns)
        fabric.run(SETTLE_NS)

    for after_frame, steps in groupby(recording.timeline, lambda step: step.after_frame):
        catch_up(after_frame)
        for step in steps:
            sides[step.side].perform(step)
    catch_up(len(recording.frames))
    _run_out(fabric, link, patience_ns)


def _run_out(fabric: Fabric, link: Link, quiet_ns: int) -> None:
    """Run until the link has been quiet for longer than any timer. RNR retries may never end."""
    frames: list[bytes] = []
    link.tap(lambda _time, _sender, data: frames.append(data))
    for _ in range(_MAX_LATE_BURSTS):
        frames.clear()
        if not fabric.run_until(lambda: frames, quiet_ns):
            return
    raise Mismatch("the devices go on sending after the recording has ended")


def _identity(packet: Packet) -> tuple[object, ...]:
    """What makes two packets the same one, sent twice or by two implementations."""
    info = OPCODES.get(packet.opcode)
    operation = info.operation if info else None
    if operation == Operation.ACKNOWLEDGE and packet.aeth:
        return operation, packet.psn, packet.aeth.kind
    return operation, packet.psn


def _script_faults(
    recording: Recording, link: Link, sides: dict[str, Side]
) -> list[tuple[Frame, Fault]]:
    """Strike the same sending of the same packet. Return the faults that must find a frame."""
    strike = {
        Action.DROP: link.drop,
        Action.DUPLICATE: link.duplicate,
        Action.CORRUPT: link.corrupt,
        Action.REORDER: link.reorder,
    }
    sendings: Counter[object] = Counter()
    certain = []
    for frame in (frame for frame in recording.frames if frame.decoded):
        identity = _identity(frame.packet)
        earlier = sendings[frame.sender, identity]
        sendings[frame.sender, identity] += 1
        if frame.action == Action.DELIVER or _is_beyond_retries(recording, frame, earlier):
            continue
        is_same = partial(_has_identity, identity)
        fault = strike[frame.action](sender=sides[frame.sender].host, where=is_same, skip=earlier)
        if not earlier and frame.kind == Kind.REQUEST:
            certain.append((frame, fault))
    return certain


def _has_identity(identity: tuple[object, ...], data: bytes) -> bool:
    return _identity(decode(data).packet) == identity


def _is_beyond_retries(recording: Recording, frame: Frame, earlier: int) -> bool:
    """Spare the last attempt that the rules allow, where Soft-RoCE went on to win a later one.

    That the QP fails without this is checked when the side runs alone.
    """
    requester = recording.parties[
        frame.sender if frame.kind == Kind.REQUEST else peer_of(frame.sender)
    ]
    is_unlimited = requester.attributes.get("retry_cnt") == MAX_RETRIES
    return is_unlimited and earlier >= MAX_RETRIES and requester.final_state != QpState.ERR
