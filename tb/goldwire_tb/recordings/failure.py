"""Works out from a recording why a responder sent a fatal NAK."""

from dataclasses import dataclass

from goldwire.verbs import Access, WcStatus
from goldwire.wire import OPCODES, AckKind, Nak, Operation, psn_add
from goldwire_tb.recordings.recording import Frame, Kind, Party, Recording, Work, peer_of


@dataclass(frozen=True)
class Failure:
    """`receive` is the work request that was next to complete, if one was posted."""

    nak: Frame
    syndrome: int
    receive: Work | None
    overflows: bool
    has_bad_buffer: bool

    @property
    def is_misnamed_overflow(self) -> bool:
        return self.overflows and self.syndrome == Nak.REMOTE_OPERATIONAL


def find_failure(recording: Recording, side: str) -> Failure | None:
    for nak in recording.sent_by(side, Kind.RESPONSE):
        aeth = nak.packet.aeth
        if aeth and aeth.kind == AckKind.NAK and aeth.syndrome != Nak.SEQUENCE:
            party = recording.parties[side]
            receive = _next_receive(recording, party)
            length = _send_length(recording, peer_of(side), nak.packet.psn)
            overflows = receive is not None and length > receive.length
            has_bad_buffer = receive is not None and not _is_writable(party, receive)
            return Failure(nak, aeth.syndrome, receive, overflows, has_bad_buffer)
    return None


def _next_receive(recording: Recording, party: Party) -> Work | None:
    done = {each["wr_id"] for each in party.completions if each["status"] == WcStatus.SUCCESS.name}
    receives = recording.works(party.name, receives=True)
    return next((work for work in receives if work.wr_id not in done), None)


def _send_length(recording: Recording, sender: str, psn: int) -> int:
    """Return the bytes of a SEND from its start through this PSN, or 0 for anything else."""
    packets = {frame.packet.psn: frame.packet for frame in recording.sent_by(sender, Kind.REQUEST)}
    length = 0
    while packet := packets.pop(psn, None):
        info = OPCODES.get(packet.opcode)
        if not info or info.operation != Operation.SEND:
            break
        length += len(packet.payload)
        if info.starts:
            return length
        psn = psn_add(psn, -1)
    return 0


def _is_writable(party: Party, receive: Work) -> bool:
    return any(
        receive.lkey in (region.key, None)
        and region.access & Access.LOCAL_WRITE
        and region.addr <= receive.addr <= region.addr + region.length - receive.length
        for region in party.regions
    )
