"""The simulated back end with the model's methods, for synchronous code under `env.bus.run`."""

from goldwire.virtio import Sent
from goldwire.virtio.limits import TICK_NS
from goldwire_tb.agents import CYCLE_NS
from goldwire_tb.virtio.env import VirtioEnv
from goldwire_tb.virtio.scoreboard import HINT_BITS

_MOST_CYCLES_OF_A_WAIT = 2000


class SimulatedVirtio:
    """It works whenever the clock runs, so a register access may find frames in flight."""

    def __init__(self, env: VirtioEnv) -> None:
        self.memory = env.memory
        self.now_ns = 0
        self._env = env

    def read32(self, offset: int) -> int:
        return self._env.bus.read32(offset)

    def write32(self, offset: int, value: int) -> None:
        self._env.bus.write32(offset, value)

    def wait(self, duration_ns: int) -> None:
        cycles = min(max(duration_ns // CYCLE_NS, 1), _MOST_CYCLES_OF_A_WAIT)
        self._pass(self.now_ns + duration_ns, cycles)

    def advance_to(self, now_ns: int, /) -> None:
        """As in the model, the work in hand takes no time."""
        self._env.bus.block_on(self._env.settle)
        self._pass(now_ns, 1)

    def receive(self, vnic: int, frame: bytes, hint: int = 0) -> None:
        env = self._env
        if env.registers.pending:  # a frame must find the buffers that were notified before it
            env.bus.block_on(env.registers.flush)
        env.rx.send(frame, user=vnic << HINT_BITS | hint)

    def run(self, max_frames: int | None = None) -> list[Sent]:
        env = self._env
        env.bus.block_on(env.settle, max_frames)
        sent = env.sent[:max_frames]
        del env.sent[:max_frames]
        return sent

    def read_pins(self, name: str) -> int:
        self._env.bus.block_on(self._env.settle)
        return int(getattr(self._env.harness.dut, name).value)

    def _pass(self, now_ns: int, cycles: int) -> None:
        ticks = now_ns // TICK_NS - self.now_ns // TICK_NS
        self.now_ns = now_ns
        self._env.bus.block_on(self._env.pass_ticks, ticks, cycles)
