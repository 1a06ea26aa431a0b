"""Holds a requester to the delay in an RNR NAK.

A request that shows up again too soon has two innocent causes: the NAK was lost after the capture
point and the ACK timer expired, or a link or a mirror port copied the request.
"""

from dataclasses import dataclass

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Packet
from goldwire.check.retries import Retries
from goldwire.check.timing import elapsed_ns
from goldwire.text import duration_text

#: A capture's clock may run this much slower than the requester's, and round to this much.
_CLOCK_RATIO = 0.99
_CLOCK_STEP_NS = 1000
#: A copy follows its packet within this time.
_COPY_WINDOW_NS = 1_000_000

_NAK_WAS_LOST = "the requester may not have had that NAK"
_IS_A_COPY = "this may be a copy that a link or a mirror port made"


@dataclass(slots=True)
class _Wait:
    position: int
    nak: Packet
    delay_ns: int
    nak_may_be_lost: bool
    #: An early repeat that has yet to prove a copy or a retry, and whether it came at once.
    suspect: Packet | None = None
    suspect_is_prompt: bool = False

    def is_cut_short_by(self, packet: Packet) -> bool:
        waited = elapsed_ns(self.nak, packet)
        return waited is not None and 0 <= waited < self.delay_ns * _CLOCK_RATIO - _CLOCK_STEP_NS

    def finding(self, packet: Packet, excuse: str | None) -> Finding:
        waited = duration_text(elapsed_ns(self.nak, packet) or 0)
        message = (
            f"{packet.name} is retried {waited} after the RNR NAK in frame {self.nak.frame}, "
            f"which asked for {duration_text(self.delay_ns)}"
        )
        if excuse:
            return packet.finding(Rule.RETRY_DURING_RNR, f"{message}; {excuse}")
        return packet.finding(Rule.RNR_DELAY, message)


class RnrWaits:
    """The RNR delays of one requester."""

    __slots__ = ("_findings", "_retries", "_sees_copies", "_wait")

    def __init__(self, findings: list[Finding], retries: Retries) -> None:
        self._findings = findings
        self._retries = retries
        self._wait: _Wait | None = None
        self._sees_copies = False

    def on_nak(self, position: int, nak: Packet, delay_ns: int, *, mid_resend: bool) -> None:
        """Start the wait. A second NAK for the same PSN does not restart it."""
        self._retries.on_rnr_nak()
        if not self._wait or self._wait.position != position:
            self.conclude()
            self._wait = _Wait(position, nak, delay_ns, nak_may_be_lost=mid_resend)

    def on_resend(self, position: int, packet: Packet, previous: Packet | None) -> None:
        """Take a resent request. `previous` is its last appearance."""
        wait = self._wait
        if wait is None or position > wait.position:
            return
        if position < wait.position:
            # The NAK acknowledged this message, so a requester that resends it got no NAK.
            wait.nak_may_be_lost |= packet.info.ends
            return
        if wait.suspect:
            self._settle_suspect(wait, wait.suspect, packet)
        since = elapsed_ns(previous, packet) if previous else None
        if not wait.is_cut_short_by(packet) or since == 0:  # 0 in a capture without times
            self._wait = None
        elif wait.nak_may_be_lost or (since and self._retries.timer_explains(since)):
            self._end_early(wait, packet, _NAK_WAS_LOST)
        elif since and previous and previous.ip_id == packet.ip_id:
            self._suspect_a_copy(wait, packet, is_prompt=since <= _COPY_WINDOW_NS)
        else:
            self._end_early(wait, packet, excuse=None)

    def conclude(self) -> None:
        """Blame an early repeat that nothing has shown to be a copy."""
        if self._wait and self._wait.suspect:
            self._end_early(self._wait, self._wait.suspect, excuse=None)

    def _end_early(self, wait: _Wait, packet: Packet, excuse: str | None) -> None:
        self._findings.append(wait.finding(packet, excuse))
        self._wait = None

    def _suspect_a_copy(self, wait: _Wait, packet: Packet, *, is_prompt: bool) -> None:
        if self._sees_copies and is_prompt:
            self._findings.append(wait.finding(packet, _IS_A_COPY))
        else:
            wait.suspect, wait.suspect_is_prompt = packet, is_prompt

    def _settle_suspect(self, wait: _Wait, suspect: Packet, retry: Packet) -> None:
        """It was a copy if the sender numbers its packets, or the real retry comes on time."""
        is_on_time = not wait.is_cut_short_by(retry)
        is_copy = retry.ip_id != suspect.ip_id or (wait.suspect_is_prompt and is_on_time)
        self._findings.append(wait.finding(suspect, _IS_A_COPY if is_copy else None))
        self._sees_copies |= is_copy
        wait.suspect = None
