"""The responses that one QP receives, judged without their requests."""

from typing import NamedTuple

from goldwire.check.findings import Finding, Rule
from goldwire.check.msn import MessageCount
from goldwire.check.mtu import PathMtu
from goldwire.check.packet import Packet
from goldwire.check.timing import is_too_soon_to_reconnect
from goldwire.text import duration_text
from goldwire.wire import (
    PSN_MASK,
    PSN_WINDOW,
    RNR_DELAY_NS,
    AckKind,
    Aeth,
    Nak,
    Operation,
    psn_distance,
)

#: As many as `max_dest_rd_atomic` can be.
_ATOMIC_RESULTS_KEPT = 256
_READ_RESPONSE, _ACKNOWLEDGE = Operation.READ_RESPONSE, Operation.ACKNOWLEDGE
_FIRST_NAK_SYNDROME = AckKind.RNR_NAK

_NAKS: dict[int, tuple[Rule, str]] = {
    Nak.SEQUENCE: (
        Rule.NAK_SEQUENCE,
        "PSN sequence error: a later request arrived first, so this one was lost or dropped",
    ),
    Nak.INVALID_REQUEST: (
        Rule.NAK_INVALID_REQUEST,
        "invalid request: a wrong opcode order, length or alignment, or an operation that the QP "
        "does not allow",
    ),
    Nak.REMOTE_ACCESS: (
        Rule.NAK_REMOTE_ACCESS,
        "remote access error: a wrong R_Key, or a range or permission that it does not grant",
    ),
    Nak.REMOTE_OPERATIONAL: (
        Rule.NAK_REMOTE_OPERATIONAL,
        "remote operational error: the responder could not use its receive buffer",
    ),
}


class _Fall(NamedTuple):
    """An MSN that fell as it would for a new connection, until the next one shows if it did."""

    packet: Packet
    msn: int
    earlier: int


def is_nak(aeth: Aeth | None) -> bool:
    return aeth is not None and aeth.syndrome >= _FIRST_NAK_SYNDROME


def nak_event(packet: Packet, aeth: Aeth) -> Finding:
    """Return what a syndrome other than ACK means."""
    if aeth.kind == AckKind.RNR_NAK:
        delay = duration_text(RNR_DELAY_NS[aeth.code])
        message = f"RNR NAK for PSN {packet.psn}: no receive is posted; retry after {delay}"
        return packet.finding(Rule.RNR_NAK, message)
    if aeth.syndrome in _NAKS:
        rule, meaning = _NAKS[aeth.syndrome]
        return packet.finding(rule, f"NAK {aeth.syndrome:#x} for PSN {packet.psn}, {meaning}")
    message = f"{packet.name} has syndrome {aeth.syndrome:#x}, which is reserved in RC"
    return packet.finding(Rule.RESERVED_SYNDROME, message)


def unseen_psn(response: Packet) -> Finding | None:
    """Return the warning for a response whose request is not in the capture."""
    aeth = response.aeth
    if aeth and aeth.syndrome == Nak.SEQUENCE:
        return None  # it names the very PSN that went missing
    message = f"{response.name} answers a request that is not in the capture"
    return response.finding(Rule.UNSEEN_PSN, message)


class Responses:
    """One responder's side of an RC connection. Positions count from its own first PSN."""

    def __init__(self, findings: list[Finding], agreed_mtu: int = 0) -> None:
        self._findings = findings
        self.mtu = PathMtu(findings, agreed_mtu)
        self.latest: Packet | None = None
        #: The response with the highest position so far, NAKs aside.
        self._furthest: Packet | None = None
        self._highest = 0
        self.msn = MessageCount()
        #: Whether a NAK has put the QP into its error state.
        self.has_failed = False
        self._last_nak: tuple[int, Packet] | None = None
        self._atomic_results: dict[int, Packet] = {}
        self._fall: _Fall | None = None

    def step_to(self, packet: Packet) -> int:
        """Return how far a response is beyond all before it. Less than 1 means a replay."""
        return psn_distance(packet.psn, self._highest) if self.latest else 1

    def closed_before(self, packet: Packet) -> bool:
        """Say whether a new response comes right after the end of a READ's or an atomic's reply."""
        if self._furthest is None or self.step_to(packet) != 1:
            return False
        # An ACK of a duplicate may name any PSN, so it shows nothing about open replies.
        return self._furthest.info.ends and self._furthest.info.operation is not _ACKNOWLEDGE

    def conclude(self) -> None:
        """Report all that waited for more packets."""
        self.mtu.conclude()
        if self._fall:
            self._blame(self._fall)

    def forget_all_but(self, count: int) -> None:
        """Bound the memory in use: keep only the latest atomic results."""
        for position in list(self._atomic_results)[:-count]:
            del self._atomic_results[position]

    def observe_ordinary(self, packet: Packet) -> bool:
        """Take an ACK or READ response if it is new, in order and no NAK, and say whether it is."""
        info, furthest = packet.info, self._furthest
        step = packet.psn - self._highest & PSN_MASK
        if furthest is None or furthest is not self.latest or not 0 < step < PSN_WINDOW:
            return False
        if info.starts != furthest.info.ends or not (info.starts or step == 1):
            return False
        if info.extensions_size:
            aeth = int.from_bytes(packet.headers)
            if len(packet.headers) < info.extensions_size or aeth >> 24 >= _FIRST_NAK_SYNDROME:
                return False
            self._check_msn(packet, aeth & PSN_MASK, self._highest + step, is_replay=False)
        if info.has_payload and packet.size != self.mtu.settled:
            self.mtu.observe(packet)
        self._highest += step
        self.latest = self._furthest = packet
        return True

    def observe(self, packet: Packet, aeth: Aeth | None, *, may_be_replay: bool) -> None:
        """Take a response. `may_be_replay` says that its request is known to have been resent."""
        if self.latest is None:
            self._highest = packet.psn - 1
        step = psn_distance(packet.psn, self._highest)
        position = self._highest + step
        operation = packet.info.operation
        if aeth:
            is_replay = step < 1 or (may_be_replay and operation is not _ACKNOWLEDGE)
            self._check_msn(packet, aeth.msn, position, is_replay=is_replay)
        self.latest = packet
        if aeth and aeth.syndrome >= _FIRST_NAK_SYNDROME:
            self._observe_nak(position, packet, aeth)
            return
        if operation is _READ_RESPONSE:
            self.mtu.observe(packet)
        elif operation is not _ACKNOWLEDGE:
            self._check_atomic_result(position, packet)
        if step > 0:
            if self._furthest:
                self._check_order(self._furthest, packet, step)
            self._highest, self._furthest = position, packet
        elif operation is not _ACKNOWLEDGE:
            self._report(packet, Rule.RETRANSMISSION, f"{packet.name} is sent again")

    def _check_msn(self, packet: Packet, msn: int, position: int, *, is_replay: bool) -> None:
        if self._fall is not None and not is_replay:
            self._settle_fall(self._fall, packet, msn)
        earlier = self.msn.falls(msn, position, is_replay, packet.info.operation is _ACKNOWLEDGE)
        if earlier is None or self.has_failed:
            return
        self._fall = _Fall(packet, msn, earlier)
        could_be_first = msn <= position - self._highest
        if not could_be_first or is_too_soon_to_reconnect(self.latest or packet, packet):
            self._blame(self._fall)

    def _settle_fall(self, fall: _Fall, following: Packet, msn: int) -> None:
        """One wrong MSN is followed by the old count, and a new connection's first by the new."""
        # A NAK counts no message, so it would repeat the old count's last value.
        highest = fall.earlier - 1 if is_nak(following.aeth) else fall.earlier
        if not fall.msn <= msn <= highest:
            self._blame(fall)
            return
        self._fall, self.msn.peak = None, msn
        message = f"the MSN starts again at {fall.packet.name}: taken as a new connection"
        self._report(fall.packet, Rule.QPN_REUSED, message)

    def _blame(self, fall: _Fall) -> None:
        self._fall = None
        message = f"{fall.packet.name} has MSN {fall.msn} after {fall.earlier}"
        self._findings.append(fall.packet.finding(Rule.MSN_BACKWARDS, message))

    def _observe_nak(self, position: int, packet: Packet, aeth: Aeth) -> None:
        self._findings.append(nak_event(packet, aeth))
        if aeth.syndrome == Nak.SEQUENCE:
            if self._last_nak and self._last_nak[0] == position:
                message = (
                    f"a sequence NAK for PSN {packet.psn} follows the NAK in frame "
                    f"{self._last_nak[1].frame}; a responder should stay silent until that PSN "
                    "arrives (Linux rxe does not, after an RNR NAK)"
                )
                self._report(packet, Rule.REPEATED_NAK, message)
        elif aeth.syndrome in _NAKS:
            self.has_failed = True
        self._last_nak = position, packet

    def _check_atomic_result(self, position: int, packet: Packet) -> None:
        if len(packet.headers) < packet.info.extensions_size:
            return
        original = self._atomic_results.setdefault(position, packet)
        before, after = int.from_bytes(original.headers[4:]), int.from_bytes(packet.headers[4:])
        if before != after:
            message = f"{packet.name} returns {after:#x}, but frame {original.frame} returned"
            self._report(packet, Rule.ATOMIC_REPLAY, f"{message} {before:#x} for the same atomic")
        if len(self._atomic_results) > _ATOMIC_RESULTS_KEPT:
            del self._atomic_results[next(iter(self._atomic_results))]

    def _check_order(self, previous: Packet, packet: Packet, step: int) -> None:
        info, before = packet.info, previous.info
        if step > 1:
            if not (info.starts and before.ends):
                self._report(packet, Rule.LOSS, f"READ responses are missing before {packet.name}")
        elif not info.starts and self.closed_before(packet) and not previous.is_faulty:
            message = f"{packet.name} continues a reply, but {previous.name} ended it"
            self._report(packet, Rule.OPCODE_ORDER, message)

    def _report(self, packet: Packet, rule: Rule, message: str) -> None:
        packet.report(self._findings, rule, message)
