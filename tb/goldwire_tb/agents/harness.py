"""What the agents of one test share: the clock, the reset, their kind and their randomness."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.handle import Immediate
from cocotb.simtime import get_sim_time
from cocotb.triggers import Event, Timer
from pyuvm import uvm_agent, uvm_analysis_port, uvm_component, uvm_subscriber

from goldwire_tb.agents.native import Listener, Native
from goldwire_tb.launcher import source_list

CYCLE_NS = 4
#: For a harness without agents, which bring their own.
HANDSHAKE_CHECK_SOURCE = Path(__file__).parent / "hdl" / "gw_tb_handshake_check.sv"
_PS_PER_CYCLE = CYCLE_NS * 1000
_RESET_CYCLES = 4
_BATCH_CYCLES = 256


def agent_sources() -> list[Path]:
    """The SystemVerilog and C++ that a harness needs for its agents."""
    return source_list(Path(__file__).parent / "hdl" / "agents.f")


class AgentKind(StrEnum):
    PINS = "pins"  # Python works the pins in every cycle
    BATCHED = "batched"  # C++ works them, and Python wakes once for many cycles


@dataclass(frozen=True)
class Stalls:
    """Gaps or backpressure: with `probability`, a cycle starts a stall of 1 to `longest` cycles."""

    probability: float = 0.0
    longest: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.probability <= 1 or self.longest < 1:
            raise ValueError(f"{self}: the probability is 0 to 1, and `longest` at least 1")


class Harness:
    """A top module with `clk_i` and `rst_i`, for the length of one test.

    Wait only through `cycles` and `until`: batched agents report what they saw when those wake.
    """

    def __init__(self, dut: Any, kind: AgentKind | str) -> None:
        self.dut = dut
        self.kind = AgentKind(kind)
        self._seed = cocotb.RANDOM_SEED
        self._native = Native() if self.batched else None
        # At once: from random start values, the first evaluation may see a clock edge.
        dut.rst_i.value = Immediate(1)

    @property
    def batched(self) -> bool:
        return self.kind is AgentKind.BATCHED

    @property
    def native(self) -> Native:
        assert self._native is not None, "pin-level agents have no C++"
        return self._native

    @property
    def cycle(self) -> int:
        """Cycles since the simulator started: the time in the waves, divided by `CYCLE_NS`."""
        return int(get_sim_time("ps")) // _PS_PER_CYCLE

    def random(self, purpose: str) -> random.Random:
        """A generator that depends only on the run's seed, the test's name and `purpose`."""
        return random.Random(f"{self._seed} {purpose}")

    async def start(self) -> None:
        """Start the clock, and take the design through its reset."""
        # Every later wait then ends on a falling edge, when nothing in the design moves.
        await Timer(_PS_PER_CYCLE - int(get_sim_time("ps")) % _PS_PER_CYCLE, "ps")
        Clock(self.dut.clk_i, CYCLE_NS, "ns", impl="gpi").start(start_high=False)
        await self.reset()

    async def reset(self) -> None:
        """Reset the design, but not the agents: let them finish their work first."""
        self.dut.rst_i.value = 1
        await self.cycles(_RESET_CYCLES)
        self.dut.rst_i.value = 0

    async def cycles(self, count: int) -> None:
        for done in range(0, count, _BATCH_CYCLES):
            await Timer(min(count - done, _BATCH_CYCLES) * CYCLE_NS, "ns")
            if self._native:
                self._native.drain()

    async def until(
        self, condition: Callable[[], object], what: str, *, within: int = 100_000, every: int = 32
    ) -> None:
        """Run until `condition()` holds, and fail if that takes more than `within` cycles."""
        deadline = self.cycle + within
        while not condition():
            if self.cycle >= deadline:
                raise TimeoutError(f"cycle {self.cycle}: waited {within} cycles for {what}")
            await self.cycles(every)


class Agent(uvm_agent):
    """An agent on one `gw_tb_*` instance of the harness. It writes what it sees to `ap`."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, instance: Any) -> None:
        super().__init__(name, parent)
        self.harness = harness
        self.instance = instance
        self.ap = uvm_analysis_port("ap", self)
        self.random = harness.random(self.get_full_name())
        self.handle = 0
        self._stalls = Stalls()
        self._stalls_changed = Event()
        if hasattr(instance, "handle"):
            instance.handle.value = 0

    @property
    def stalls(self) -> Stalls:
        """The gaps or backpressure on each of the agent's channels. Set it at any time."""
        return self._stalls

    @stalls.setter
    def stalls(self, stalls: Stalls) -> None:
        self._stalls = stalls
        self._stalls_changed.set()
        self._stalls_changed.clear()
        if self.handle:
            library = self.harness.native.library
            library.gw_tb_set_stalls(self.handle, stalls.probability, stalls.longest)

    async def until_stalling(self, stalling: bool = True) -> None:
        """Wait until the agent has stalls, or has none. A free channel needs no work per cycle."""
        while (self._stalls.probability > 0) != stalling:
            await self._stalls_changed.wait()

    def subscribe(self, write: Callable[[Any], None], *, port: uvm_analysis_port = None) -> None:
        """Connect `ap`, or another analysis port of the agent, to a plain function."""
        name = f"subscriber{self.get_num_children()}"
        subscriber = uvm_subscriber.uvm_AnalysisImp(name, self, write)
        subscriber.write = write  # which saves a call for every item
        (port or self.ap).connect(subscriber)

    def attach(self, handle: int, listener: Listener) -> None:
        """Give the instance's pins to the C++ agent with this handle."""
        self.handle = self.instance.handle.value = handle
        self.harness.native.listeners[handle] = listener

    def pauses(self) -> Iterator[bool]:
        """Whether one pin-level channel stalls, cycle by cycle."""
        left = 0
        while True:
            stalls = self._stalls
            if left == 0 and self.random.random() < stalls.probability:
                left = self.random.randint(1, stalls.longest)
            yield left > 0
            left = max(min(left, stalls.longest) - 1, 0)
