"""Counts the retries of one requester, and learns its ACK timeout from them."""

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Packet
from goldwire.check.timing import TIMEOUT_UNIT_NS, elapsed_ns, looks_like_timeout

_MAX_RETRIES = 7
_SHORTEST_TIMEOUT_NS = 2 * TIMEOUT_UNIT_NS
#: Two expiries of one timer differ by no more than this.
_TIMER_SPREAD = 0.8


class Retries:
    """Watches the steps back in PSN of one requester."""

    __slots__ = ("_attempts", "_rewound_to", "_timeout_ns", "was_naked")

    def __init__(self, timeout_ns: int | None) -> None:
        #: The ACK timeout, from connection management or from the shortest one seen to expire.
        self._timeout_ns = timeout_ns
        self._rewound_to: int | None = None
        self._attempts = 0
        #: Whether a NAK came since the last rewind, which is then not the timer's doing.
        self.was_naked = False

    def on_rnr_nak(self) -> None:
        """Start counting again, since RNR retries have a limit of their own."""
        self._attempts = 0

    def on_rewind(self, position: int, packet: Packet, original: Packet | None) -> Finding | None:
        """Count a step back in PSN, and return a warning if there were too many to one place."""
        is_first = position != self._rewound_to
        self._rewound_to = position
        self._attempts = 1 if is_first else self._attempts + 1
        if is_first and not self.was_naked and original:
            self._learn_timeout(elapsed_ns(original, packet))
        self.was_naked = False
        if self._attempts != _MAX_RETRIES + 1:
            return None
        message = (
            f"{packet.name} is retry {self._attempts} with no RNR NAK seen; retry_cnt allows "
            f"{_MAX_RETRIES} at most (Linux rxe takes 7 as no limit)"
        )
        return packet.finding(Rule.RETRY_LIMIT, message)

    def timer_explains(self, time_ns: int) -> bool:
        """Say whether the ACK timer may have expired so long after a request was sent."""
        if self._timeout_ns is None:
            return looks_like_timeout(time_ns)
        return time_ns >= self._timeout_ns * _TIMER_SPREAD

    def _learn_timeout(self, time_ns: int | None) -> None:
        # A copy made by a link or a mirror port follows at once, and shows no timer.
        if time_ns and time_ns >= _SHORTEST_TIMEOUT_NS:
            self._timeout_ns = min(self._timeout_ns or time_ns, time_ns)
