"""The pyuvm environment: agents on every port, the switch's time, its driver and the scoreboard."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TypeVar

from pyuvm import uvm_component, uvm_env

from goldwire.flow import Channel, Console, Pipeline
from goldwire.switch.config import PRIORITIES
from goldwire.switch.pipelined import PipelinedSwitch
from goldwire_tb.agents import (
    BlockingBus,
    Frame,
    Harness,
    Probe,
    RegisterMaster,
    Stalls,
    StreamSink,
    StreamSource,
)
from goldwire_tb.coverage.collector import is_sampling
from goldwire_tb.coverage.switch import SwitchCoverage
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.flow.scoreboard import Way, ways_out
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.switch.mirror import MirroredDriver
from goldwire_tb.switch.scoreboard import SwitchScoreboard

Result = TypeVar("Result")

_QUIET_CYCLES = 2
_POLL_CYCLES = 4
_LONGEST_POLL_CYCLES = 64
# Longer than the longest frame takes at 64 bits under the heaviest backpressure.
_HANG_CYCLES = 50_000


class SwitchEnv(uvm_env):
    """Frames go to `sources`, and settings to `driver` under `run`. `on_output` may listen in.

    The switch's time stands still until `run_time` or `skip`, and no port sends until
    `open_ports` or `pull`.
    """

    driver: MirroredDriver
    _links: int
    _served: int
    _skipped_ns: int

    def __init__(self, name: str, parent: uvm_component, harness: Harness, report: Report) -> None:
        super().__init__(name, parent)
        self.harness = harness
        self.report = report
        self._dut = dut = harness.dut
        self.ports = len(dut.link_up_i)
        self.on_output: Callable[[Way, Frame], None] = lambda way, frame: None
        self.scoreboard = SwitchScoreboard("scoreboard", self, report)
        self._coverage = SwitchCoverage("coverage", self) if is_sampling() else None
        self.registers = RegisterMaster("registers", self, harness, dut.registers)
        self.bus = BlockingBus(self.registers)
        self.trace = Probe("trace", self, harness, dut.trace.probe)
        # Verilator finds a generate block by its whole name, but cannot index it.
        scopes = [dut[f"g_port[{port}]"] for port in range(self.ports)]
        self.sources = [
            StreamSource(f"rx{port}", self, harness, scope.rx) for port, scope in enumerate(scopes)
        ]
        self.sinks: dict[Way, StreamSink] = {}
        for way in ways_out(self.ports):
            is_port = way.channel is Channel.PORT
            instance = scopes[way.port].tx if is_port else getattr(dut, way.channel.value)
            self.sinks[way] = StreamSink(str(way), self, harness, instance)
        self._progress = 0
        self._drive_defaults()

    def connect_phase(self) -> None:
        for port, source in enumerate(self.sources):
            source.subscribe(partial(self._entered, port))
        for way, sink in self.sinks.items():
            sink.subscribe(partial(self._left, way))
        self.trace.subscribe(self.scoreboard.on_trace)

    @property
    def model(self) -> PipelinedSwitch:
        return self.scoreboard.model

    @property
    def now_ns(self) -> int:
        return int(self._dut.now_ns_o.value)

    async def run(self, program: Callable[[], Result]) -> Result:
        """Run synchronous code that uses `driver`."""
        return await self.bus.run(lambda: program())  # cocotb wants a name, which a partial lacks

    async def start(self, node_id: int) -> None:
        self.driver = await self.run(lambda: MirroredDriver(self.bus, node_id, self.scoreboard))

    async def reset(self) -> None:
        """Take a switch that is at rest back to before `start`."""
        self._drive_defaults()
        self.scoreboard.stop()
        await self.harness.reset()

    async def install(self, commands: str) -> None:
        """Create the rules that these testpmd commands do."""
        parsed = Pipeline(self.driver.pipeline.settings)
        Console(parsed).run(commands)
        await self.run(lambda: [self.driver.pipeline.create(rule) for rule in parsed.rules])

    def set_link(self, port: int, *, up: bool) -> None:
        self._links = self._dut.link_up_i.value = self._links & ~(1 << port) | up << port

    def set_stalls(self, *, gaps: Stalls, backpressure: Stalls) -> None:
        for source in self.sources:
            source.stalls = gaps
        for sink in self.sinks.values():
            sink.stalls = backpressure

    def open_ports(self, mask: int = -1) -> None:
        """Hold `tx_request_i` high for these ports, by default all, and low for the others."""
        self._open = self._dut.open_i.value = mask & (1 << self.ports) - 1

    def run_time(self, runs: bool = True) -> None:
        """Let the switch's time pass with its clock, or make it stand."""
        self._time_runs = self._dut.time_runs_i.value = runs

    def skip(self, duration_ns: int) -> None:
        self._skipped_ns = self._dut.skipped_ns_i.value = self._skipped_ns + duration_ns

    async def pull(self, port: int) -> bool:
        """Ask a closed port for one frame, settle, and tell whether it took anything."""
        self._dut.asked_i.value = self._served ^ 1 << port
        await self._until_quiet()
        is_served = int(self._dut.served_o.value) != self._served
        self._served = self._dut.asked_i.value = self._served ^ is_served << port
        unanswered = (not is_served) << port
        self.scoreboard.check_at_rest(self.now_ns, requesting=self._open | unanswered)
        return is_served

    async def take_in(self) -> None:
        """Wait until the RTL has taken every frame that was sent."""
        await self._wait_for(lambda: not self._is_sending(), "takes no frame")

    async def settle(self) -> None:
        """Hold the time until the switch has nothing to do, and check that the model agrees."""
        was_running = self._time_runs
        self.run_time(False)
        await self._until_quiet()
        self.scoreboard.check_at_rest(self.now_ns, requesting=self._open)
        self.run_time(was_running)

    async def drain(self) -> None:
        """Open the ports and let all pauses run out, so that nothing stays inside."""
        self.open_ports()
        await self.take_in()
        await self.settle()
        ports = self.model.steps.ports
        while deadlines := [at for port in ports if (at := port.next_deadline_ns(self.now_ns))]:
            self.skip(min(deadlines) - self.now_ns)
            await self.settle()

    async def check_counters(self, *, everywhere: bool = False) -> None:
        """Compare the counters of the queues that were used, or of all, at a standing time."""
        was_running = self._time_runs
        self.run_time(False)
        await self.settle()
        every_queue = list(product(range(self.ports), range(PRIORITIES)))
        queues = every_queue if everywhere else self.driver.used_queues()
        await self.run(lambda: self.driver.check_counters(queues))
        if self._coverage:
            self._coverage.sample(self.model)
        self.run_time(was_running)

    async def _until_quiet(self) -> None:
        await self.harness.cycles(_POLL_CYCLES)
        await self._wait_for(self._is_quiet, "is busy without a frame in or out")

    def _is_quiet(self) -> bool:
        if int(self._dut.quiet_cycles_o.value) < _QUIET_CYCLES:
            return False
        return not (self.registers.pending or self._is_sending())

    def _is_sending(self) -> bool:
        return any(source.pending for source in self.sources)

    async def _wait_for(self, condition: Callable[[], bool], otherwise: str) -> None:
        """A look costs as much as a few cycles, so it looks less often the longer it waits."""
        seen, waited, silent = self._progress, 0, 0
        while not condition():
            cycles = min(_POLL_CYCLES + waited // 4, _LONGEST_POLL_CYCLES)
            await self.harness.cycles(cycles)
            waited += cycles
            silent = silent + cycles if seen == self._progress else 0
            seen = self._progress
            if silent >= _HANG_CYCLES:
                self.report.fail(f"the switch hangs: for {_HANG_CYCLES} cycles it {otherwise}")

    def _drive_defaults(self) -> None:
        self._links = self._dut.link_up_i.value = (1 << self.ports) - 1
        self._served = self._dut.asked_i.value = 0
        self._skipped_ns = self._dut.skipped_ns_i.value = 0
        self.open_ports(0)
        self.run_time(False)

    def _entered(self, port: int, frame: Frame) -> None:
        self._progress += 1
        self.report.record(frame)
        self.scoreboard.on_frame_in(port, frame)

    def _left(self, way: Way, frame: Frame) -> None:
        self._progress += 1
        self.report.record(frame)
        self.scoreboard.on_frame_out(way, frame)
        self.on_output(way, frame)


class SwitchTest(HarnessTest):
    """A test of the switch in real time, 4 ns to the cycle, that starts with every port open.

    Subclasses write `stimulate`; draining and counters follow it. With the setting "read_all",
    those of unused queues are read too.
    """

    node_id = 7

    def build_phase(self) -> None:
        super().build_phase()
        self.env = SwitchEnv("env", self, self.harness, self.report)

    async def stimulate(self) -> None:
        """Set the switch up and send frames."""

    async def body(self) -> None:
        await self.env.start(self.node_id)
        self.env.open_ports()
        self.env.run_time()
        await self.stimulate()
        await self.env.drain()
        await self.env.check_counters(everywhere=self.settings.get("read_all", False))
