"""DCQCN's reaction point: one QP's rate, and the credit that paces it (docs/congestion.md).

The arithmetic is in integers, so that hardware can repeat it to the bit.
"""

from collections.abc import Callable

from goldwire.driver.hca.dcqcn import TICK_NS
from goldwire.hca.agenda import Timer
from goldwire.hca.core import Core

#: Rates and credit count 64ths of a byte.
FRACTION_BITS = 6
#: Ethernet, IPv4, UDP, BTH, ICRC, FCS, preamble and gap: what a packet costs beside its payload.
PACKET_OVERHEAD = 82

_ALPHA_BITS = 23
_ALPHA_ONE = 1 << _ALPHA_BITS
_CUT_BITS = 17  # of alpha's fraction, so many enter the product
_MOST_STEPS = 255
_SLOW_RATE = 1024 << FRACTION_BITS
_LONGEST_REFILL = 16  # ticks
_MOST_TICKS_OWED = 32


class Limiter:
    """`resume` is called when the QP may have come out of debt."""

    def __init__(self, core: Core, resume: Callable[[], None]) -> None:
        self._core = core
        self._resume = resume
        self.timer = Timer(core.agenda, self.pace)
        self.credit = 0
        #: From a CNP until the rate is back at the line's and alpha has decayed.
        self._is_recovering = False
        self._rate = self._target = 0
        self._alpha = _ALPHA_ONE
        self._timer_steps = self._byte_steps = self._bytes = 0
        self._alpha_tick = self._increase_tick = 0
        #: The first tick that has not earned its credit, or None while the credit is full.
        self._refill_tick: int | None = None

    @property
    def is_limiting(self) -> bool:
        settings = self._core.dcqcn
        return self._is_recovering and settings.reacts and self._rate < settings.line_rate

    @property
    def rate(self) -> int:
        return self._rate if self.is_limiting else self._core.dcqcn.line_rate

    @property
    def is_in_debt(self) -> bool:
        return self.credit < 0

    @property
    def is_slow(self) -> bool:
        return self._rate < _SLOW_RATE and self.is_limiting

    def cut(self) -> None:
        """Obey a CNP."""
        settings, now = self._core.dcqcn, self._core.agenda.tick
        self._target = rate = self.rate
        alpha = self._alpha >> (_ALPHA_BITS - _CUT_BITS)
        self._rate = max(rate - (rate * alpha >> (_CUT_BITS + 1)), settings.min_rate)
        self._alpha += (_ALPHA_ONE >> settings.gain_shift) - (self._alpha >> settings.gain_shift)
        self._timer_steps = self._byte_steps = self._bytes = 0
        self._alpha_tick = now + settings.alpha_period
        self._increase_tick = now + settings.increase_period
        self._is_recovering = True
        self._set_timer()

    def charge(self, payload_size: int) -> None:
        """Account for a request or an answer that is sent."""
        if not self.is_limiting:
            return
        cost = payload_size + PACKET_OVERHEAD
        self.credit -= cost << FRACTION_BITS
        if self._refill_tick is None:
            self._refill_tick = self._core.agenda.tick + 1
            self._set_timer()
        self._bytes += cost
        if self._bytes >= self._core.dcqcn.increase_bytes:
            self._bytes = 0
            self._byte_steps = min(self._byte_steps + 1, _MOST_STEPS)
            self._increase()

    def pace(self) -> None:
        """Earn the credit that is due, and end each period that is over. The timer is due."""
        now, was_in_debt = self._core.agenda.tick, self.is_in_debt
        if self._refill_tick is not None and self._refill_tick <= now:
            self._refill_tick = self._refill(self._refill_tick, now)
        if self._is_recovering and min(self._alpha_tick, self._increase_tick) <= now:
            self._recover(now)
        self._set_timer()
        if was_in_debt and not self.is_in_debt:
            self._resume()

    def _refill(self, first: int, now: int) -> int | None:
        """Add credit for the ticks from `first` on. Return the next that will earn any."""
        if not self.is_limiting:
            self.credit = 0
            return None
        if self.credit >= self._rate:
            self.credit = 2 * self._rate
            return None
        owed = now - first + 1
        ticks = min(1 << (owed.bit_length() - 1), _LONGEST_REFILL)
        self.credit += ticks * self._rate
        return first + ticks if owed <= _MOST_TICKS_OWED else now + 1

    def _recover(self, now: int) -> None:
        settings = self._core.dcqcn
        decay = self._alpha >> settings.gain_shift
        self._is_recovering = self.is_limiting or (settings.reacts and decay > 0)
        if self._alpha_tick <= now:
            self._alpha_tick += settings.alpha_period
            self._alpha -= decay
        if self._increase_tick <= now:
            self._increase_tick += settings.increase_period
            if self.is_limiting:
                self._timer_steps = min(self._timer_steps + 1, _MOST_STEPS)
                self._increase()

    def _increase(self) -> None:
        settings = self._core.dcqcn
        fewer, more = sorted((self._timer_steps, self._byte_steps))
        if fewer >= settings.fast_recovery_steps:
            self._target += settings.hyper_step * (fewer - settings.fast_recovery_steps + 1)
        elif more >= settings.fast_recovery_steps:
            self._target += settings.additive_step
        self._target = min(self._target, settings.line_rate)
        self._rate = (self._target + self._rate + 1) // 2  # upwards, or it would never get there

    def _set_timer(self) -> None:
        ticks = [self._alpha_tick, self._increase_tick] if self._is_recovering else []
        if self._refill_tick is not None:
            ticks.append(self._refill_tick)
        if ticks:
            self.timer.start(min(ticks) * TICK_NS - self._core.agenda.now_ns)
        else:
            self.timer.stop()
