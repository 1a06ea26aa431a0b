"""The HCA's environment: its agents, its time and the lockstep scoreboard."""

from pathlib import Path
from random import Random

from pyuvm import uvm_component, uvm_env

from goldwire.hca import HcaConfig
from goldwire.regs.hca import COUNTERS, Counter
from goldwire_tb.agents import (
    BlockingBus,
    Harness,
    MemoryAgent,
    Probe,
    RegisterAccess,
    RegisterMaster,
    Stalls,
    StreamSink,
    StreamSource,
    agent_sources,
)
from goldwire_tb.coverage.collector import is_sampling
from goldwire_tb.coverage.hca import HcaCoverage
from goldwire_tb.launcher import Design, configuration, source_list
from goldwire_tb.scoreboards.hca import HcaScoreboard
from goldwire_tb.scoreboards.report import Report

MEMORY_SIZE = 1 << 48  # it is sparse, and scattered pages then use most bits of an address
#: For any harness that has a `gw_hca` in it.
TRACE_WORD_SOURCE = Path(__file__).parent / "hdl" / "gw_tb_hca_word.sv"
_QUIET_CYCLES = 16
_SCAN_CYCLES_PER_QP = 2
_TRACE_CYCLES = 4  # a step reaches the scoreboard so long after the time at which it was decided
_HANG_CYCLES = 20_000
_SHORT_STALLS = [Stalls(), Stalls(0.1), Stalls(0.5)]
_STALLS = [*_SHORT_STALLS, Stalls(0.02, longest=40), Stalls(0.002, longest=400)]
_SHORT_LATENCIES = [(0, 0), (0, 10)]
_LATENCIES = [*_SHORT_LATENCIES, (20, 60), (0, 250), (200, 200)]


def hca_design(config: str) -> Design:
    harness = Path(__file__).parent / "hdl" / "gw_hca_harness.sv"
    sources = [*source_list("hca/hca.f"), *agent_sources(), TRACE_WORD_SOURCE, harness]
    return Design("gw_hca_harness", sources, configuration("gw_hca", config))


class MirroredMemory:
    """The host's side of memory, a DmaMemory. What the host does, the model's copy gets too."""

    size = MEMORY_SIZE

    def __init__(self, agent: MemoryAgent, scoreboard: HcaScoreboard) -> None:
        self._agent = agent
        self._scoreboard = scoreboard

    def read(self, address: int, length: int) -> bytes:
        return self._agent.read(address, length)

    def write(self, address: int, data: bytes) -> None:
        self._agent.write(address, data)
        self._scoreboard.memory.host_write(address, data)

    def add_fault(self, address: int, length: int) -> None:
        """Make the device's accesses to this range fail, and the model's too."""
        self._agent.add_fault(address, length)
        self._scoreboard.memory.faults.append(range(address, address + length))

    def clear_faults(self) -> None:
        self._agent.clear_faults()
        self._scoreboard.memory.faults.clear()


class HcaEnv(uvm_env):
    """Call `start` after each reset and `finish` at the end. The HCA's time stands still between
    calls of `pass_ticks`, however many cycles go by."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, report: Report) -> None:
        super().__init__(name, parent)
        self.harness = harness
        self.report = report
        self._dut = dut = harness.dut
        self.rx = StreamSource("rx", self, harness, dut.rx)
        self.tx = StreamSink("tx", self, harness, dut.tx)
        self.registers = RegisterMaster("registers", self, harness, dut.registers)
        self.dma = MemoryAgent("dma", self, harness, dut.memory, size=MEMORY_SIZE)
        self.trace = Probe("trace", self, harness, dut.trace)
        self.scoreboard = HcaScoreboard("scoreboard", self, report)
        self._coverage = HcaCoverage("coverage", self, self.scoreboard) if is_sampling() else None
        self.bus = BlockingBus(self.registers)
        self.memory = MirroredMemory(self.dma, self.scoreboard)
        self._ticks = dut.tick_limit_i.value = 0
        self._progressed = False
        self._steps = 0
        self._outbox: list[bytes] = []

    def connect_phase(self) -> None:
        self.rx.subscribe(self.report.record)
        self.tx.subscribe(self.report.record)
        self._connect_scoreboard()
        self.tx.subscribe(lambda frame: self._outbox.append(frame.data))
        if self._coverage:
            self.trace.subscribe(self._coverage.before_step)
        self.trace.subscribe(self.scoreboard.on_step)
        if self._coverage:
            self.trace.subscribe(self._coverage.after_step)
        self.trace.subscribe(self._count_step)
        for agent in (self.rx, self.tx, self.dma, self.trace):
            agent.subscribe(self._note_progress)
        self.registers.subscribe(self._note_register)

    def _connect_scoreboard(self) -> None:
        self.rx.subscribe(self.scoreboard.on_frame_in)
        self.tx.subscribe(self.scoreboard.on_frame_out)
        self.registers.subscribe(self.scoreboard.on_register)
        self.dma.subscribe(self.scoreboard.on_memory_write)
        self.dma.subscribe(self.scoreboard.on_memory_read, port=self.dma.read_ap)

    @property
    def is_quiet(self) -> bool:
        if self.rx.pending or self.registers.pending:
            return False
        return int(self._dut.quiet_cycles_o.value) >= _QUIET_CYCLES

    async def start(self) -> None:
        """Make a model with the features and sizes that the RTL says it has."""
        config = await self.bus.run(lambda: HcaConfig.of(self.bus))
        self._scan_cycles = _SCAN_CYCLES_PER_QP * config.qps + _QUIET_CYCLES
        await self._until_quiet()
        self.scoreboard.start(config, MEMORY_SIZE)

    async def restart(self) -> None:
        """After `finish`: reset the HCA, erase its memory and start again."""
        self.scoreboard.in_lockstep = False
        self._ticks = self._dut.tick_limit_i.value = 0
        self._outbox.clear()
        self.dma.erase()
        self.dma.clear_faults()
        await self.harness.reset()
        await self.start()

    def take_frames(self) -> list[bytes]:
        """The frames that the HCA has sent since the last call."""
        frames, self._outbox = self._outbox, []
        return frames

    def shuffle_pressure(self, random: Random, *, may_be_long: bool) -> None:
        """Draw new gaps, backpressure and memory latency for every port."""
        for agent in (self.rx, self.tx, self.dma):
            agent.stalls = random.choice(_STALLS if may_be_long else _SHORT_STALLS)
        self.registers.stalls = random.choice(_SHORT_STALLS)  # long ones would only slow set-up
        self.dma.set_latency(*random.choice(_LATENCIES if may_be_long else _SHORT_LATENCIES))

    async def pass_ticks(self, ticks: int, cycles: int) -> None:
        """Run for `cycles`, the first `ticks` of which each carry a tick."""
        self._ticks = self._dut.tick_limit_i.value = self._ticks + ticks
        await self.harness.cycles(max(ticks + _TRACE_CYCLES, cycles))
        self.scoreboard.set_time(self._ticks)

    async def settle(self) -> None:
        """Run until the HCA has nothing to do, and check that the model agrees."""
        await self._until_quiet()
        self._progressed = True
        if self.scoreboard.timers.due():
            await self.harness.cycles(self._scan_cycles)
            await self._until_quiet()
        await self._until_paced()
        self.scoreboard.check_at_rest(interrupt=bool(self._dut.irq_o.value))

    async def compare_counters(self) -> None:
        await self.settle()
        for counter in Counter:
            await self.registers.read32(COUNTERS.at(counter))  # which the scoreboard compares

    async def finish(self) -> None:
        await self.compare_counters()
        self.scoreboard.wire.finish()

    async def _until_quiet(self) -> None:
        while not self.is_quiet:
            await self.harness.cycles(2 * _QUIET_CYCLES)

    async def _until_paced(self) -> None:
        """Give the HCA one scan of its QPs, after each step, to find the next `PACE` it owes."""
        waited_cycles = 0
        while self.scoreboard.pace_wait_ns() == 0 and waited_cycles < self._scan_cycles:
            steps_before = self._steps
            await self.harness.cycles(2 * _QUIET_CYCLES)
            await self._until_quiet()
            waited_cycles = waited_cycles + 2 * _QUIET_CYCLES if self._steps == steps_before else 0

    async def run_phase(self) -> None:
        """Fail an HCA that is busy for long without a step, a frame or a write."""
        while True:
            await self.harness.cycles(_HANG_CYCLES)
            if self._progressed or self.is_quiet:
                self._progressed = False
            else:
                self.report.fail(f"the HCA hangs. {self.scoreboard.debts()}")

    def _count_step(self, _sample: object) -> None:
        self._steps += 1

    def _note_register(self, access: RegisterAccess) -> None:
        self._progressed |= access.is_write  # not a read, which a driver repeats on a hung HCA

    def _note_progress(self, _event: object) -> None:
        self._progressed = True
