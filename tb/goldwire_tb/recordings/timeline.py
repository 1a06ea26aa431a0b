"""When a recorded action really took effect. A recording only knows roughly."""

from dataclasses import replace
from operator import attrgetter

from goldwire.wire import OPCODES, RNR_DELAY_NS, AckKind, Operation, Packet, psn_distance
from goldwire_tb.recordings.recording import Frame, Kind, Recording, Step, peer_of

# How long a post may take, after the recorder has noted it.
_POSTING_NS = 20_000_000


def with_late_receives(recording: Recording) -> Recording:
    """Move each post of receives behind the RNR NAKs that were sent while it was under way."""
    posted = dict.fromkeys(recording.parties, 0)
    steps = []
    for step in recording.timeline:
        if not step.posts_receives:
            steps.append(step)
            continue
        steps.append(replace(step, after_frame=_last_refusal(recording, step, posted[step.side])))
        posted[step.side] += len(step.works)
    return replace(recording, timeline=tuple(sorted(steps, key=attrgetter("after_frame"))))


def earliest_moment(recording: Recording, step: Step) -> int:
    """A receive may have overtaken requests in flight, unless they drew an RNR NAK."""
    frames, moment = recording.frames, step.after_frame
    answer = next((frame for frame in frames[moment:] if frame.sender == step.side), None)
    if not answer or answer.kind != Kind.RESPONSE or _is_rnr_nak(answer):
        return moment
    while moment and frames[moment - 1].sender != step.side:
        moment -= 1
    return moment


def _last_refusal(recording: Recording, step: Step, posted_before: int) -> int:
    """Return the last frame that shows the step's receives to be absent, if that is plausible."""
    requests = recording.sent_by(peer_of(step.side), Kind.REQUEST)
    takers = {frame.packet.psn for frame in requests if _takes_receive(frame.packet)}
    refusals = [
        frame
        for frame in recording.sent_by(step.side, Kind.RESPONSE)
        if frame.number > step.after_frame and _is_rnr_nak(frame)
        if sum(psn_distance(psn, frame.packet.psn) < 0 for psn in takers) <= posted_before
    ]
    timer = recording.parties[step.side].attributes.get("min_rnr_timer", 0)
    # One may have been on its way, and another falls into the posting however short that is.
    plausible = 2 + _POSTING_NS // RNR_DELAY_NS[timer]
    return refusals[-1].number if 0 < len(refusals) <= plausible else step.after_frame


def _takes_receive(packet: Packet) -> bool:
    info = OPCODES.get(packet.opcode)
    if info and info.operation == Operation.SEND:
        return info.starts
    return packet.immediate is not None


def _is_rnr_nak(frame: Frame) -> bool:
    return frame.packet.aeth is not None and frame.packet.aeth.kind == AckKind.RNR_NAK
