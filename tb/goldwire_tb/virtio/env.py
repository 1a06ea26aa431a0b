"""The virtio back end's environment: its agents, its time and the scoreboard."""

from pathlib import Path
from random import Random

from pyuvm import uvm_component, uvm_env

from goldwire.regs.virtio import LIMITS
from goldwire.virtio import Sent
from goldwire_tb.agents import (
    BlockingBus,
    Harness,
    MemoryAgent,
    Probe,
    RegisterMaster,
    Stalls,
    StreamSink,
    StreamSource,
    agent_sources,
)
from goldwire_tb.coverage.collector import is_sampling
from goldwire_tb.coverage.virtio import VirtioCoverage
from goldwire_tb.launcher import Design, configuration, source_list
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.virtio.scoreboard import VirtioScoreboard

MEMORY_SIZE = 1 << 48
_QUIET_CYCLES = 16
_HANG_CYCLES = 20_000
_STALLS = [Stalls(), Stalls(), Stalls(0.1), Stalls(0.5), Stalls(0.02, 40), Stalls(0.002, 400)]
_LATENCIES = [(0, 0), (0, 10), (0, 10), (20, 60), (0, 250), (200, 200)]


def virtio_design(config: str) -> Design:
    harness = Path(__file__).parent / "hdl" / "gw_virtio_harness.sv"
    sources = [*source_list("virtio/virtio.f"), *agent_sources(), harness]
    return Design("gw_virtio_harness", sources, configuration("gw_virtio", config))


class VirtioEnv(uvm_env):
    """Call `start` after each reset. The design's time stands still but for `pass_ticks`."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, report: Report) -> None:
        super().__init__(name, parent)
        dut = harness.dut
        self.harness = harness
        self.report = report
        self.rx = StreamSource("rx", self, harness, dut.rx)
        self.tx = StreamSink("tx", self, harness, dut.tx)
        self.registers = RegisterMaster("registers", self, harness, dut.registers)
        self.memory = MemoryAgent("memory", self, harness, dut.memory, size=MEMORY_SIZE)
        self.trace = Probe("trace", self, harness, dut.trace)
        self.scoreboard = VirtioScoreboard("scoreboard", self, report)
        if is_sampling():
            VirtioCoverage("coverage", self, self.scoreboard.seen)
        self.bus = BlockingBus(self.registers)
        #: The frames that have left, until their reader removes them.
        self.sent: list[Sent] = []
        self._ticks = dut.tick_limit_i.value = 0
        self._events = 0

    def connect_phase(self) -> None:
        scoreboard = self.scoreboard
        for agent, check in (
            (self.rx, scoreboard.on_frame_in),
            (self.tx, scoreboard.on_frame_out),
            (self.memory, scoreboard.on_memory_write),
            (self.registers, scoreboard.on_register),
            (self.trace, scoreboard.on_step),
        ):
            if agent in (self.rx, self.tx):
                agent.subscribe(self.report.record)
            if agent is not self.trace:  # a device that only polls is going round in circles
                agent.subscribe(self._count_event)
            agent.subscribe(check)
        self.memory.subscribe(scoreboard.on_memory_read, port=self.memory.read_ap)
        self.tx.subscribe(lambda frame: self.sent.append(Sent(frame.user, frame.data)))

    @property
    def is_quiet(self) -> bool:
        busy = self.rx.pending or self.registers.pending
        return not busy and int(self.harness.dut.quiet_cycles_o.value) >= _QUIET_CYCLES

    async def start(self, check: bool = True) -> None:
        """Make a model of the size that the RTL says it has, unless nothing is to be checked."""
        limits = LIMITS.decode(await self.registers.read32(LIMITS.offset))
        await self.settle()
        if check:
            self.scoreboard.start(self.memory, vnics=limits["vnics"], pairs=limits["pairs"])

    async def restart(self, check: bool) -> None:
        """After `settle`: reset the design, erase its memory and start again."""
        self.scoreboard.is_checking = False
        self._ticks = self.harness.dut.tick_limit_i.value = 0
        self.sent.clear()
        self.memory.erase()
        self.memory.clear_faults()
        await self.harness.reset()
        await self.start(check)

    def shuffle_pressure(self, random: Random) -> None:
        """Draw new gaps, backpressure and memory latency."""
        for agent in (self.rx, self.tx, self.memory):
            agent.stalls = random.choice(_STALLS)
        self.registers.stalls = random.choice(_STALLS[:4])  # long ones would only slow set-up
        self.memory.set_latency(*random.choice(_LATENCIES))

    async def pass_ticks(self, ticks: int, cycles: int) -> None:
        """Run for at least `cycles`, the first `ticks` of which each carry a tick."""
        self._ticks = self.harness.dut.tick_limit_i.value = self._ticks + ticks
        await self.harness.cycles(max(ticks, cycles))

    async def settle(self, enough_frames: int | None = None) -> None:
        """Run until the design is idle, which the model must agree with, or has sent enough."""
        while not self.is_quiet:
            if enough_frames is not None and len(self.sent) >= enough_frames:
                return
            await self.harness.cycles(2 * _QUIET_CYCLES)
        dut = self.harness.dut
        pins = {"interrupts": int(dut.irq_o.value), "present": int(dut.present_o.value)}
        self.scoreboard.check_at_rest(**pins)

    async def run_phase(self) -> None:
        """Fail a design that is busy for long without a frame, a write or a register access."""
        while True:
            events = self._events
            await self.harness.cycles(_HANG_CYCLES)
            if self._events == events and not self.is_quiet:
                self.report.fail(f"the device hangs. {self.scoreboard.debts()}")

    def _count_event(self, _event: object) -> None:
        self._events += 1
