"""The pyuvm environment: agents on every port, the real driver, and the scoreboard."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pyuvm import uvm_component, uvm_env

from goldwire.driver.flow import FlowDriver
from goldwire.flow import Channel, Counts, DropReason, Outcome, Pipeline, Rule
from goldwire_tb.agents import (
    CYCLE_NS,
    BlockingBus,
    Frame,
    Harness,
    RegisterMaster,
    Stalls,
    StreamSink,
    StreamSource,
)
from goldwire_tb.coverage.collector import is_sampling
from goldwire_tb.coverage.flow import FlowCoverage
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.flow.scoreboard import FlowScoreboard, Way, ways_out
from goldwire_tb.scoreboards.report import Report

Result = TypeVar("Result")

# Longer than the longest frame takes at 64 bits under the heaviest backpressure.
_SILENCE_CYCLES = 50_000
_POLL_CYCLES = 32


class FlowEnv(uvm_env):
    """Frames go to `sources`. Change rules and settings only while no frame is inside.

    `on_outcome` and `on_output` let a test listen in, and `checking = False` lets it judge alone.
    """

    driver: FlowDriver

    def __init__(self, name: str, parent: uvm_component, harness: Harness, report: Report) -> None:
        super().__init__(name, parent)
        self.harness = harness
        self.ports = len(harness.dut.link_up_i)
        self.checking = True
        self.on_outcome: Callable[[Frame, Outcome], None] = lambda frame, outcome: None
        self.on_output: Callable[[Way, Frame], None] = lambda way, frame: None
        self._report = report

    @property
    def model(self) -> Pipeline:
        return self.scoreboard.model

    def build_phase(self) -> None:
        harness, dut = self.harness, self.harness.dut
        self.scoreboard = FlowScoreboard("scoreboard", self, self.ports, self._report)
        self._coverage = FlowCoverage("coverage", self) if is_sampling() else None
        self.registers = RegisterMaster("registers", self, harness, dut.registers)
        self.bus = BlockingBus(self.registers)
        # Verilator finds a generate block by its whole name, but cannot index it.
        port_scopes = [dut[f"g_port[{port}]"] for port in range(self.ports)]
        self.sources = [
            StreamSource(f"rx{port}", self, harness, port_scopes[port].rx)
            for port in range(self.ports)
        ]
        self.sinks: dict[Way, StreamSink] = {}
        for way in ways_out(self.ports):
            is_port = way.channel is Channel.PORT
            instance = port_scopes[way.port].tx if is_port else getattr(dut, way.channel.value)
            self.sinks[way] = StreamSink(str(way), self, harness, instance)
        self._drive_links()

    def connect_phase(self) -> None:
        for port, source in enumerate(self.sources):
            source.subscribe(partial(self._entered, port))
        for way, sink in self.sinks.items():
            sink.subscribe(partial(self._left, way))

    def _entered(self, port: int, frame: Frame) -> None:
        self._report.record(frame)
        if self.checking:
            self.on_outcome(frame, self._predict(port, frame))

    def _predict(self, port: int, frame: Frame) -> Outcome:
        if self._coverage is None:
            return self.scoreboard.predict(port, frame)
        self._coverage.before_frame(self.model)
        outcome = self.scoreboard.predict(port, frame)
        self._coverage.after_frame(self.model, frame.data, outcome)
        return outcome

    def _left(self, way: Way, frame: Frame) -> None:
        self._report.record(frame)
        if self.checking:
            self.scoreboard.observe(way, frame)
        self.on_output(way, frame)

    async def run(self, program: Callable[[], Result]) -> Result:
        """Run synchronous code that uses `driver`."""
        return await self.bus.run(lambda: program())  # cocotb wants a name, which a partial lacks

    async def probe(self) -> None:
        """Attach the driver, and give the model the sizes that the hardware reports."""
        self.driver = await self.run(lambda: FlowDriver(self.bus, tick_ns=CYCLE_NS))
        # The model has no queues, so it can predict every frame only if none is shed.
        self.model.configure(replace(self.driver.settings, shed_upcalls=False))
        await self.run(lambda: self.driver.configure(self.model.settings))

    async def copy_settings(self) -> None:
        """Give the RTL the model's settings, ports, links and meters."""

        def program() -> None:
            self.driver.configure(self.model.settings)
            for port in range(self.ports):
                self.driver.configure_port(port, self.model.port_config(port))
            for meter, rate in self.model.meters.items():
                self.driver.set_meter(meter, rate)

        self._drive_links()
        await self.run(program)

    async def install(self, rules: Iterable[Rule]) -> None:
        """Give the RTL rules that the model already has."""
        await self.run(lambda: [self.driver.create(rule) for rule in rules])

    async def clear(self) -> None:
        """Flush every port's rules on both sides."""
        for port in range(self.ports):
            self.model.flush(port)
            await self.run(partial(self.driver.flush, port))

    def set_stalls(self, *, gaps: Stalls, backpressure: Stalls) -> None:
        for source in self.sources:
            source.stalls = gaps
        for sink in self.sinks.values():
            sink.stalls = backpressure

    async def take_in(self, *, every: int = _POLL_CYCLES) -> None:
        """Wait until the RTL has taken every frame that was sent."""
        await self._wait_for(lambda: not any(source.pending for source in self.sources), every)
        if any(source.pending for source in self.sources):
            self._report.fail(
                f"the pipeline is stuck: it took no frame for {_SILENCE_CYCLES} cycles"
            )

    async def drain(self) -> None:
        """Wait until the RTL has nothing left inside, and check that it sent all it should."""
        await self.take_in()
        await self._wait_for(lambda: not self.scoreboard.outstanding, _POLL_CYCLES)
        deadline = self.harness.cycle + _SILENCE_CYCLES
        while not await self.run(self.driver.idle) and self.harness.cycle < deadline:
            await self.harness.cycles(_POLL_CYCLES)
        await self.harness.cycles(_POLL_CYCLES)
        self.scoreboard.check_drained()
        if self.harness.cycle >= deadline:
            self._report.fail(f"the pipeline is stuck: not idle after {_SILENCE_CYCLES} cycles")

    async def _wait_for(self, condition: Callable[[], bool], every: int) -> None:
        """Run until the condition holds or the streams fall silent."""
        agents = [*self.sources, *self.sinks.values()]
        seen, deadline = 0, self.harness.cycle + _SILENCE_CYCLES
        while not condition() and self.harness.cycle < deadline:
            await self.harness.cycles(every)
            total = sum(agent.frames_seen for agent in agents)
            if total > seen:
                seen, deadline = total, self.harness.cycle + _SILENCE_CYCLES

    async def check_counters(self) -> tuple[list[Counts], dict[DropReason, int]]:
        """Compare every rule's counter and every drop counter, and return the RTL's."""
        rules = self.model.rules
        counts = await self.run(lambda: [self.driver.query(rule) for rule in rules])
        drops = await self.run(self.driver.drops)
        for rule, actual in zip(rules, counts, strict=True):
            self.scoreboard.compare_counts(rule, actual)
        self.scoreboard.compare_drops(drops)
        return counts, drops

    def _drive_links(self) -> None:
        links = [self.model.link_is_up(port) << port for port in range(self.ports)]
        self.harness.dut.link_up_i.value = sum(links)


class FlowTest(HarnessTest):
    """A test of the pipeline. Subclasses write `stimulate`; draining and counters follow it."""

    def build_phase(self) -> None:
        super().build_phase()
        self.env = FlowEnv("env", self, self.harness, self.report)

    async def stimulate(self) -> None:
        """Create rules and send frames."""

    async def body(self) -> None:
        await self.env.probe()
        await self.stimulate()
        await self.env.drain()
        if self.env.checking:
            await self.env.check_counters()
