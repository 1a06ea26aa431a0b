"""The simulated HCA as a device of a fabric, for synchronous code under `env.bus.run`."""

from collections.abc import Callable

from goldwire.regs.hca import SEND_DOORBELL
from goldwire_tb.envs.hca import HcaEnv
from goldwire_tb.scoreboards.hca_timers import TICK_NS

_BUSY_CYCLES_PER_TICK = 64
BUSY_CYCLE_NS = TICK_NS // _BUSY_CYCLES_PER_TICK
_IDLE_TICKS = 4  # of any stretch in which no timer runs, only so many are simulated


class SimulatedHca:
    """A `goldwire.fabric.Device` whose work takes time: 64 cycles for each tick of 4,096 ns.

    While it only waits for a timer a tick takes one cycle, and with no timer time is skipped.
    """

    def __init__(self, env: HcaEnv) -> None:
        self.on_wake: Callable[[], None] | None = None
        self.memory = env.memory
        self.now_ns = 0
        self._env = env
        self._busy = False

    def read32(self, offset: int) -> int:
        self._wake()  # the cycles that the read takes may bring frames
        return self._env.bus.read32(offset)

    def write32(self, offset: int, value: int) -> None:
        self._env.bus.write32(offset, value)
        self._wake()

    def wait(self, duration_ns: int) -> None:
        self._env.bus.wait(duration_ns)

    def receive(self, frame: bytes) -> None:
        self._env.rx.send(frame)
        self._busy = True

    def run(self, max_frames: int | None = None) -> list[bytes]:
        return self._env.take_frames()

    def advance_to(self, now_ns: int, /) -> None:
        if now_ns <= self.now_ns:
            return
        ticks = now_ns // TICK_NS - self.now_ns // TICK_NS
        self.now_ns = now_ns
        if ticks:
            self._env.bus.block_on(self._pass, ticks)

    def next_deadline_ns(self) -> int | None:
        this_tick_ns = self.now_ns - self.now_ns % TICK_NS
        if self._busy:
            return this_tick_ns + TICK_NS
        wait_ns = self._env.scoreboard.next_wait_ns()
        if wait_ns is None:
            return None
        return this_tick_ns + max(-(-wait_ns // TICK_NS), 1) * TICK_NS

    def _wake(self) -> None:
        self._busy = True
        if self.on_wake:
            self.on_wake()

    async def _pass(self, ticks: int) -> None:
        env = self._env
        while ticks and self._busy:
            ticks -= 1
            await env.pass_ticks(1, _BUSY_CYCLES_PER_TICK)
            if env.is_quiet:
                await self._settle()
        while ticks:
            if env.scoreboard.next_wait_ns() is None:
                ticks = min(ticks, _IDLE_TICKS)
            # A tick a cycle would outrun the steps that a rate limiter takes.
            pace_wait_ns = env.scoreboard.pace_wait_ns()
            stretch = min(ticks, pace_wait_ns // TICK_NS) if pace_wait_ns else ticks
            ticks -= stretch
            await env.pass_ticks(stretch, _BUSY_CYCLES_PER_TICK)
            await self._settle()

    async def _settle(self) -> None:
        await self._env.settle()
        self._busy = False


class UntimedHca(SimulatedHca):
    """Like the model, it finishes its work in no time: the clock runs, but no tick passes.

    A fabric tells an idle device the time only after a doorbell has woken it. So a send doorbell
    waits for the next call, or its packets would leave in the past, and start their timers there.
    """

    def __init__(self, env: HcaEnv) -> None:
        super().__init__(env)
        self._send_doorbells: list[int] = []

    def write32(self, offset: int, value: int) -> None:
        if offset == SEND_DOORBELL.offset:
            self._send_doorbells.append(value)
        else:
            self._ring()
            super().write32(offset, value)

    def receive(self, frame: bytes) -> None:
        self._ring()
        super().receive(frame)

    def next_deadline_ns(self) -> int | None:
        self._ring()
        return super().next_deadline_ns()

    def read32(self, offset: int) -> int:
        self._finish_work()
        return self._env.bus.read32(offset)

    def wait(self, duration_ns: int) -> None:
        self._ring()
        self.advance_to(self.now_ns + duration_ns)

    def run(self, max_frames: int | None = None) -> list[bytes]:
        self._finish_work()
        return super().run()

    def advance_to(self, now_ns: int, /) -> None:
        self._finish_what_is_rung()
        super().advance_to(now_ns)
        self._finish_work()

    def read_interrupt(self) -> bool:
        self._finish_work()
        return bool(self._env.harness.dut.irq_o.value)

    def _ring(self) -> None:
        values, self._send_doorbells = self._send_doorbells, []
        for value in values:
            super().write32(SEND_DOORBELL.offset, value)

    def _finish_work(self) -> None:
        self._ring()
        self._finish_what_is_rung()

    def _finish_what_is_rung(self) -> None:
        if self._busy:
            self._env.bus.block_on(self._settle)
