"""The parameters of congestion control, and the register values that they become."""

from dataclasses import dataclass

from goldwire.driver.hca.errors import VerbsError, check_bits, check_range
from goldwire.regs import hca as regs
from goldwire.regs.layout import Register

#: The device's unit of time.
TICK_NS = 4096
#: Its unit of rate is a 64th of a byte a tick.
UNITS_PER_GBPS = 64 * TICK_NS // 8

_LONGEST_PERIOD_NS = 1023 * TICK_NS
_LARGEST_VALUE = (1 << 24) - 1
_SLOWEST_GBPS, _FASTEST_GBPS = 0.001, 500
_GAIN_SHIFTS = {2.0**-shift: shift for shift in range(1, 13)}


@dataclass(frozen=True, kw_only=True)
class Dcqcn:
    """DCQCN for one port. The defaults are the published ones, but for the link's own rate."""

    line_rate_gbps: float = 100
    #: Answer marked packets with CNPs.
    notify: bool = True
    #: Obey CNPs, and send packets as ECN-capable.
    react: bool = True
    cnp_dscp: int = 48
    cnp_priority: int = 6
    cnp_interval_ns: int = 50_000
    gain: float = 1 / 256
    alpha_period_ns: int = 55_000
    increase_period_ns: int = 55_000
    increase_bytes: int = 10_000_000
    fast_recovery_steps: int = 5
    additive_step_gbps: float = 0.04
    hyper_step_gbps: float = 0.2
    min_rate_gbps: float = 0.1

    def __post_init__(self) -> None:
        for name in ("notify", "react"):
            if not isinstance(value := getattr(self, name), bool):
                raise VerbsError(f"{name} must be True or False, not {value!r}")
        check_bits("cnp_dscp", self.cnp_dscp, 6)
        check_bits("cnp_priority", self.cnp_priority, 3)
        check_bits("fast_recovery_steps", self.fast_recovery_steps, 8)
        check_range("increase_bytes", self.increase_bytes, 1, _LARGEST_VALUE)
        for name in ("cnp_interval_ns", "alpha_period_ns", "increase_period_ns"):
            check_range(name, getattr(self, name), 1, _LONGEST_PERIOD_NS)
        _check_rate("line_rate_gbps", self.line_rate_gbps, _SLOWEST_GBPS, _FASTEST_GBPS)
        _check_rate("min_rate_gbps", self.min_rate_gbps, _SLOWEST_GBPS, self.line_rate_gbps)
        _check_rate("additive_step_gbps", self.additive_step_gbps, _SLOWEST_GBPS, _FASTEST_GBPS)
        _check_rate("hyper_step_gbps", self.hyper_step_gbps, 0, _FASTEST_GBPS)
        if not isinstance(self.gain, float) or self.gain not in _GAIN_SHIFTS:
            raise VerbsError(f"gain must be one of 1/2, 1/4 and so on to 1/4096, not {self.gain!r}")


def register_values(dcqcn: Dcqcn) -> list[tuple[Register, int]]:
    """Return what to write, in order: the switches come after the parameters."""
    times = regs.DCQCN_TIMES.encode(
        cnp_interval=_ticks(dcqcn.cnp_interval_ns),
        alpha_period=_ticks(dcqcn.alpha_period_ns),
        increase_period=_ticks(dcqcn.increase_period_ns),
    )
    steps = regs.DCQCN_STEPS.encode(
        gain_shift=_GAIN_SHIFTS[dcqcn.gain], fast_recovery_steps=dcqcn.fast_recovery_steps
    )
    control = regs.DCQCN_CONTROL.encode(
        notify=dcqcn.notify,
        react=dcqcn.react,
        cnp_dscp=dcqcn.cnp_dscp,
        cnp_priority=dcqcn.cnp_priority,
    )
    return [
        (regs.DCQCN_TIMES, times),
        (regs.DCQCN_STEPS, steps),
        (regs.DCQCN_INCREASE_BYTES, dcqcn.increase_bytes),
        (regs.DCQCN_LINE_RATE, _units(dcqcn.line_rate_gbps)),
        (regs.DCQCN_MIN_RATE, _units(dcqcn.min_rate_gbps)),
        (regs.DCQCN_ADDITIVE_STEP, _units(dcqcn.additive_step_gbps)),
        (regs.DCQCN_HYPER_STEP, _units(dcqcn.hyper_step_gbps)),
        (regs.DCQCN_CONTROL, control),
    ]


def _ticks(duration_ns: int) -> int:
    return -(-duration_ns // TICK_NS)


def _units(rate_gbps: float) -> int:
    return round(rate_gbps * UNITS_PER_GBPS)


def _check_rate(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, int | float) or not low <= value <= high:
        raise VerbsError(f"{name} must be a number from {low} to {high}, not {value!r}")
