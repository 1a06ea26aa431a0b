"""What the DCQCN registers hold. Times are in ticks, and rates in 64ths of a byte a tick."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from goldwire.regs import hca as regs
from goldwire.regs.layout import Register

DCQCN_REGISTERS = (
    regs.DCQCN_CONTROL,
    regs.DCQCN_TIMES,
    regs.DCQCN_STEPS,
    regs.DCQCN_INCREASE_BYTES,
    regs.DCQCN_LINE_RATE,
    regs.DCQCN_MIN_RATE,
    regs.DCQCN_ADDITIVE_STEP,
    regs.DCQCN_HYPER_STEP,
)


class DcqcnSettings(NamedTuple):
    notifies: bool
    reacts: bool
    cnp_dscp: int
    cnp_priority: int
    cnp_interval: int
    alpha_period: int
    increase_period: int
    gain_shift: int
    fast_recovery_steps: int
    increase_bytes: int
    line_rate: int
    min_rate: int
    additive_step: int
    hyper_step: int

    @classmethod
    def of(cls, values: Mapping[int, int]) -> Self:
        """Decode the registers, given by offset."""

        def fields(register: Register) -> dict[str, int]:
            return register.decode(values[register.offset])

        control = fields(regs.DCQCN_CONTROL)
        return cls(
            notifies=bool(control["notify"]),
            reacts=bool(control["react"]),
            cnp_dscp=control["cnp_dscp"],
            cnp_priority=control["cnp_priority"],
            **{name: max(ticks, 1) for name, ticks in fields(regs.DCQCN_TIMES).items()},
            **fields(regs.DCQCN_STEPS),
            increase_bytes=values[regs.DCQCN_INCREASE_BYTES.offset],
            line_rate=values[regs.DCQCN_LINE_RATE.offset],
            min_rate=values[regs.DCQCN_MIN_RATE.offset],
            additive_step=values[regs.DCQCN_ADDITIVE_STEP.offset],
            hyper_step=values[regs.DCQCN_HYPER_STEP.offset],
        )


RESET_SETTINGS = DcqcnSettings.of({each.offset: each.reset for each in DCQCN_REGISTERS})
