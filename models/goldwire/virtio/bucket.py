"""A bandwidth limit in one direction."""

from goldwire.regs.virtio import Limit
from goldwire.virtio.limits import RATE_SCALE


class Bucket:
    """A token bucket, kept as the debt that ticks pay off. It starts full."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._debt = 0
        self._ticks = 0

    def admits(self, length: int, ticks: int) -> bool:
        rate, burst = self._limit
        self._debt = max(self._debt - rate * (ticks - self._ticks), 0)
        self._ticks = ticks
        return not rate or self._debt + length * RATE_SCALE <= burst * RATE_SCALE

    def charge(self, length: int) -> None:
        """Follows `admits`, in the same tick."""
        if self._limit.rate:
            self._debt += length * RATE_SCALE
