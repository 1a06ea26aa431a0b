"""Every time that a test waits or sets, derived from the core's declared latency."""

from collections.abc import Collection, Iterable

from goldwire.wire import RNR_DELAY_NS

TIMEOUT_CODES = range(32)
#: A timer may expire this many periods after its start.
LATEST_EXPIRY = 4

_TIMEOUT_UNIT_NS = 4096
_STEPS_PER_LATENCY = 8
_QUIET_LATENCIES = 2
_PATIENCE_LATENCIES = 10
_TIMEOUT_LATENCIES = 16
_LONG_TIMEOUT_FACTOR = 256


def timeout_ns(code: int) -> int:
    return _TIMEOUT_UNIT_NS << code


def least_timeout_ns(latency_ns: int) -> int:
    """With a shorter ACK timeout, a resend could not be told from an answer to a NAK."""
    return _TIMEOUT_LATENCIES * latency_ns


def timeout_code(least_ns: int, codes: Iterable[int] = TIMEOUT_CODES) -> int:
    """The shortest of `codes` that lasts so long, or else the longest."""
    running = sorted(code for code in codes if code)
    return next((code for code in running if timeout_ns(code) >= least_ns), running[-1])


def rnr_code(least_ns: int) -> int:
    """The shortest RNR delay that lasts so long, or else the longest."""
    codes = sorted(range(len(RNR_DELAY_NS)), key=RNR_DELAY_NS.__getitem__)
    return next((code for code in codes if RNR_DELAY_NS[code] >= least_ns), codes[-1])


class Timing:
    def __init__(self, latency_ns: int, timeouts: Collection[int]) -> None:
        self.latency_ns = latency_ns
        #: How often the kit looks at the core.
        self.step_ns = max(1, latency_ns // _STEPS_PER_LATENCY)
        #: How long nothing must happen to count as silence.
        self.quiet_ns = _QUIET_LATENCIES * latency_ns
        #: How long the kit waits for something that is due.
        self.patience_ns = _PATIENCE_LATENCIES * latency_ns
        #: For tests in which the ACK timer must expire. In the others it must not.
        self.short_timeout = timeout_code(least_timeout_ns(latency_ns), timeouts)
        self.period_ns = timeout_ns(self.short_timeout)
        self.long_timeout = timeout_code(_LONG_TIMEOUT_FACTOR * self.period_ns, timeouts)
        self.latest_expiry_ns = LATEST_EXPIRY * self.period_ns
