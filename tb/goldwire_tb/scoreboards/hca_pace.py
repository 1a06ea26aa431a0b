"""Bounds how far the RTL sends ahead of a QP's credit. The credit itself is the model's business.

The RTL plans packets before it sends them, so a packet may leave after the credit that allowed it
is gone. Nothing is planned while the RTL is at rest, and the bound starts there.
"""

from goldwire.hca import Hca
from goldwire.hca.limiter import FRACTION_BITS, PACKET_OVERHEAD, Limiter
from goldwire.regs.hca import StepKind

_PACED_STEPS = (StepKind.TRANSMIT, StepKind.ANSWER)


class PaceWatch:
    def __init__(self, model: Hca) -> None:
        self._model = model
        self._largest_packet = (model.config.max_mtu + PACKET_OVERHEAD) << FRACTION_BITS
        self._limiters: dict[int, Limiter] = {}
        #: The most credit that each has had since a rest, if it has been limiting all that time.
        self._peaks: dict[Limiter, int] = {}

    def objection(self, kind: StepKind, slot: int) -> str | None:
        """Call before a step. Say why it comes too early, if it does."""
        limiter = self._limiters.get(slot)
        if limiter is None or kind not in _PACED_STEPS or limiter not in self._peaks:
            return None
        peak = self._peaks[limiter]
        # Requests and answers may each plan on the whole credit, and overdraw it by two packets.
        if peak >= 0 and limiter.credit >= -2 * (peak + 2 * self._largest_packet):
            return None
        now, most = limiter.credit >> FRACTION_BITS, peak >> FRACTION_BITS
        return f"its credit is {now} bytes, and was at most {most} since the HCA was last idle"

    def note(self, slot: int) -> None:
        """Call after a step on this QP."""
        limiter = self._model.limiter(slot)
        if limiter is None:
            return
        self._limiters[slot] = limiter
        if not limiter.is_limiting:
            self._peaks.pop(limiter, None)
        elif limiter in self._peaks:
            self._peaks[limiter] = max(self._peaks[limiter], limiter.credit)

    def note_new_settings(self) -> None:
        self._peaks = {each: peak for each, peak in self._peaks.items() if each.is_limiting}

    def note_rest(self) -> None:
        self._peaks = {each: each.credit for each in self._limiters.values() if each.is_limiting}

    def next_wait_ns(self) -> int | None:
        """How long until a `PACE` step is due, or None if none is to come."""
        deadlines_ns = (limiter.timer.deadline_ns for limiter in self._limiters.values())
        first_ns = min((each for each in deadlines_ns if each is not None), default=None)
        return None if first_ns is None else max(first_ns - self._model.now_ns, 0)
