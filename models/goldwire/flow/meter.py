"""Single-rate token buckets (RFC 2697 with no excess bucket), in exact integer arithmetic."""

from dataclasses import dataclass

from goldwire.flow.errors import ErrorType, FlowError

# Tokens are nanobits, so that bits per second times nanoseconds needs no division.
_TOKENS_PER_BYTE = 8 * 1_000_000_000


@dataclass(frozen=True, slots=True)
class Rate:
    """A limit on frame bytes, counted without FCS or preamble."""

    bits_per_second: int
    burst_bytes: int = 32_768

    def __post_init__(self) -> None:
        if self.bits_per_second < 0 or self.burst_bytes <= 0:
            message = "a rate cannot be negative, and its burst must be at least 1 byte"
            raise FlowError(ErrorType.UNSPECIFIED, message)


class Bucket:
    """Starts full. Without a rate it admits everything."""

    def __init__(self) -> None:
        self.rate: Rate | None = None
        self._tokens = 0
        self._filled_ns = 0

    def set_rate(self, rate: Rate | None, now_ns: int) -> None:
        """Change the rate at once, keeping no more tokens than the new burst."""
        if self.rate is not None:
            self._refill(self.rate, now_ns)
        elif rate is not None:
            self._tokens = rate.burst_bytes * _TOKENS_PER_BYTE
        self.rate = rate
        self._filled_ns = now_ns

    def admits(self, length: int, now_ns: int) -> bool:
        if self.rate is None:
            return True
        self._refill(self.rate, now_ns)
        cost = length * _TOKENS_PER_BYTE
        if self._tokens < cost:
            return False
        self._tokens -= cost
        return True

    def _refill(self, rate: Rate, now_ns: int) -> None:
        earned = (now_ns - self._filled_ns) * rate.bits_per_second
        self._tokens = min(self._tokens + earned, rate.burst_bytes * _TOKENS_PER_BYTE)
        self._filled_ns = now_ns
