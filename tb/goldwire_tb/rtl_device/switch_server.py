"""The cocotb test that carries out the calls of one RtlSwitch after another."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyuvm

from goldwire.flow import Channel, Emitted, FlowError, Rule, Settings
from goldwire.switch.port import Port
from goldwire_tb.agents import Frame
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.flow.scoreboard import Way
from goldwire_tb.rtl_device.simulator import requests
from goldwire_tb.rtl_device.switch_calls import Refusal, Reply
from goldwire_tb.switch.env import SwitchEnv

# The most that the switch's time may jump in one cycle.
_LONGEST_SKIP_NS = 1 << 38


@pyuvm.test()
class Node(HarnessTest):
    """The time stands while the RTL works, and every call ends with the switch at rest."""

    def build_phase(self) -> None:
        super().build_phase()
        self.env = SwitchEnv("env", self, self.harness, self.report)
        self.env.on_output = self._keep
        self._upcalls: list[Emitted] = []
        self.env.scoreboard.on_upcall = self._upcalls.append

    async def body(self) -> None:
        # Only the driver's calls go to a thread, which costs more than most frames do.
        batches = requests(self.settings["address"])
        for [(operation, (now_ns, latency_ns, *arguments))], answer in batches:
            self._latency_ns = latency_ns
            result = await self._perform(operation, now_ns, *arguments)
            ready = [port.number for port in self.env.model.steps.ports if self._is_ready(port)]
            answer(Reply(result, ready, min(self._deadlines(), default=None)))

    def report_phase(self) -> None:
        """A program need not send a frame."""

    async def _perform(self, operation: str, now_ns: int, *arguments: Any) -> object:
        env = self.env
        result: object = None
        if operation == "open":
            await self._open(*arguments)
        await self._advance_to(now_ns)
        match operation, arguments:
            case "open" | "look", _:
                return None
            case "transmit", (port,):
                return await self._transmit(env.model.steps.ports[port])
            case "receive", (port, frame):
                env.sources[port].send(frame)
            case "set_link", (port, up):
                env.set_link(port, up=up)
            case "counters", (port, priority) if arguments not in env.driver.used_queues():
                return env.model.counters(port=port, priority=priority)
            case "close", ():
                await env.check_counters()
            case _:
                result = await env.run(lambda: self._drive_or_refuse(operation, *arguments))
        await env.settle()
        return result

    async def _open(self, node_id: int, repeat_command: str) -> None:
        self.report.restart(repeat_command)
        self._now_ns = 0
        self._rules: dict[int, Rule] = {}
        self._sent: list[bytes] = []
        self._upcalls.clear()
        await self.env.reset()
        await self.env.start(node_id)

    async def _transmit(self, port: Port) -> bytes | None:
        while not self._sent:
            # The RTL is asked even if the model has nothing, so that a frame too many shows.
            is_held_back = list(self._waiting_until(port)) and not self._is_ready(port)
            if is_held_back or not await self.env.pull(port.number):
                return None
        return self._sent.pop()

    def _drive_or_refuse(self, operation: str, *arguments: Any) -> object:
        try:
            return self._drive(operation, *arguments)
        except (FlowError, ValueError) as error:
            return Refusal.of(error)

    def _drive(self, operation: str, *arguments: Any) -> object:
        driver = self.env.driver
        pipeline = driver.pipeline
        match operation, arguments:
            case "control", (name, positional, options):
                return getattr(driver, name)(*positional, **options)
            case "counters", (port, priority):
                return driver.checked_counters(port, priority)
            case "drops", ():
                return driver.checked_drops(driver.used_queues())
            case "pipeline_drops", ():
                return pipeline.drops()
            case "take_upcalls", ():
                upcalls = self._upcalls.copy()
                self._upcalls.clear()
                return upcalls
            case "configure", (Settings() as settings,):
                pipeline.configure(replace(settings, ports=self.env.ports))
            case "create", (handle, rule):
                self._rules[handle] = pipeline.create(rule)
            case "destroy", (handle,):
                pipeline.destroy(self._rules.pop(handle))
            case "query", (handle, reset):
                return pipeline.query(self._rules[handle], reset=reset)
            case _:
                getattr(pipeline, operation)(*arguments)
        return None

    async def _advance_to(self, now_ns: int) -> None:
        """Stop at each timer on the way, as the model's own schedule does."""
        while self._now_ns < now_ns:
            timers = list(self._timers())
            stop_ns = min(now_ns, self._now_ns + _LONGEST_SKIP_NS, *timers)
            self.env.skip(stop_ns - self._now_ns)
            self._now_ns = self.env.model.steps.now_ns = stop_ns
            if stop_ns < now_ns or stop_ns in timers:
                await self.env.settle()

    def _timers(self) -> Iterator[int]:
        ports = self.env.model.steps.ports
        return (at for port in ports if (at := port.next_deadline_ns(self._now_ns)))

    def _deadlines(self) -> Iterator[int]:
        yield from self._timers()
        for port in self.env.model.steps.ports:
            yield from (at for at in self._waiting_until(port) if at > self._now_ns)

    def _waiting_until(self, port: Port) -> Iterator[int]:
        """Yield when the head of each queue that may send has been inside for the latency."""
        for queue in port.queues:
            if queue.entries and queue.may_send(self._now_ns):
                arrival = queue.entries[0].arrival
                yield arrival.time_ns + self._latency_ns if arrival else self._now_ns

    def _is_ready(self, port: Port) -> bool:
        has_waited = any(at <= self._now_ns for at in self._waiting_until(port))
        return has_waited or bool(port.queues_owing_pause(self._now_ns))

    def _keep(self, way: Way, frame: Frame) -> None:
        if way.channel is Channel.PORT:
            self._sent.append(frame.data)
