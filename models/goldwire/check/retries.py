"""When a requester may resend: not during an RNR delay, and not for ever."""

from typing import NamedTuple

from goldwire.check.findings import Finding, Rule, duration_text
from goldwire.check.packet import Packet

_MAX_RETRIES = 7
_SHORTEST_TIMEOUT_NS = 8192
#: A capture's clock may run this much slower than the requester's, and round to this much.
_CLOCK_RATIO = 0.99
_CLOCK_STEP_NS = 1000
#: Two expiries of one timer differ by no more than this.
_TIMER_SPREAD = 0.8


class _Wait(NamedTuple):
    position: int
    nak: Packet
    delay_ns: int


class Retries:
    """Watches the resends of one requester."""

    __slots__ = (
        "_attempts",
        "_nak_may_be_lost",
        "_rewound_to",
        "_timeout_ns",
        "_wait",
        "was_naked",
    )

    def __init__(self, timeout_ns: int | None) -> None:
        #: The ACK timeout, from connection management or from the shortest one seen to expire.
        self._timeout_ns = timeout_ns
        self._wait: _Wait | None = None
        self._nak_may_be_lost = False
        self._rewound_to: int | None = None
        self._attempts = 0
        #: Whether a NAK came since the last rewind, which is then not the timer's doing.
        self.was_naked = False

    def on_rnr_nak(self, position: int, nak: Packet, delay_ns: int, *, mid_resend: bool) -> None:
        """Start the wait. A second NAK for the same PSN does not restart it."""
        self._attempts = 0
        if not self._wait or self._wait.position != position:
            self._wait = _Wait(position, nak, delay_ns)
            self._nak_may_be_lost = mid_resend

    def on_rewind(self, position: int, packet: Packet, original: Packet | None) -> Finding | None:
        """Count a step back in PSN, and return a warning if there were too many to one place."""
        is_first = position != self._rewound_to
        self._rewound_to, self._attempts = position, 1 if is_first else self._attempts + 1
        if is_first and not self.was_naked and original:
            self._learn_timeout(_elapsed_ns(original, packet))
        self.was_naked = False
        if self._attempts != _MAX_RETRIES + 1:
            return None
        message = (
            f"{packet.name} is retry {self._attempts} with no RNR NAK seen; retry_cnt allows "
            f"{_MAX_RETRIES} at most (Linux rxe takes 7 as no limit)"
        )
        return packet.finding(Rule.RETRY_LIMIT, message)

    def on_resend(self, position: int, packet: Packet, original: Packet | None) -> Finding | None:
        """Return a finding if this is the retry after an RNR NAK, and comes too soon."""
        wait = self._wait
        if wait is None or position > wait.position:
            return None
        if position < wait.position:
            # The NAK acknowledged this message, so a requester that resends it got no NAK.
            self._nak_may_be_lost |= packet.info.ends
            return None
        self._wait = None
        waited = _elapsed_ns(wait.nak, packet)
        since_original = _elapsed_ns(original, packet) if original else None
        if waited is None or since_original == 0:
            return None  # the capture has no times
        if not 0 <= waited < wait.delay_ns * _CLOCK_RATIO - _CLOCK_STEP_NS:
            return None
        message = (
            f"{packet.name} is retried {duration_text(waited)} after the RNR NAK in frame "
            f"{wait.nak.frame}, which asked for {duration_text(wait.delay_ns)}"
        )
        if self._nak_may_be_lost or self._timer_explains(since_original):
            message += "; the requester may not have had that NAK"
            return packet.finding(Rule.RETRY_DURING_RNR, message)
        return packet.finding(Rule.RNR_DELAY, message)

    def _learn_timeout(self, elapsed_ns: int | None) -> None:
        # A copy made by a link or a mirror port follows at once, and shows no timer.
        if elapsed_ns and elapsed_ns >= _SHORTEST_TIMEOUT_NS:
            self._timeout_ns = min(self._timeout_ns or elapsed_ns, elapsed_ns)

    def _timer_explains(self, elapsed_ns: int | None) -> bool:
        if elapsed_ns is None or self._timeout_ns is None:
            return False
        return elapsed_ns >= self._timeout_ns * _TIMER_SPREAD


def _elapsed_ns(earlier: Packet, later: Packet) -> int | None:
    if earlier.time_ns is None or later.time_ns is None:
        return None
    return later.time_ns - earlier.time_ns
