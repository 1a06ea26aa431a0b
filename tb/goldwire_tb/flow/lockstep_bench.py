"""Simulated tests that hold the RTL to the model, and both to Open vSwitch."""

import errno
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyuvm

from goldwire.flow import Channel, Console, DropReason, FlowError, PortConfig, Rule
from goldwire_tb.agents import Frame, FrameSequence, Stalls
from goldwire_tb.flow.env import FlowTest
from goldwire_tb.flow.ovs import OvsCase, case_names
from goldwire_tb.flow.random_rules import RandomRules
from goldwire_tb.flow.scoreboard import Way
from goldwire_tb.flow.traffic import Traffic

_STALLS = (Stalls(), Stalls(0.1), Stalls(0.4, longest=3), Stalls(0.02, longest=100))
_MAC_ERROR = 1
_MOST_EXTRA_ROUNDS = 200
# These two depend on timing, and have tests of their own.
_RANDOM_DROPS = set(DropReason) - {DropReason.METER, DropReason.UPCALL_OVERFLOW}


@pyuvm.test()
class OpenVswitchCases(FlowTest):
    """Settings: "folder" holds the cases, and "cases", if given, picks some."""

    async def stimulate(self) -> None:
        folder = Path(self.settings["folder"])
        self._sent: list[tuple[int, bytes]] = []
        self.env.on_output = self._keep
        self.env.set_stalls(gaps=Stalls(0.2), backpressure=Stalls(0.2))
        for name in self.settings.get("cases") or case_names(folder):
            await self.env.clear()
            await self._run_case(OvsCase.load(folder, name))
            await self.env.check_counters()

    async def _run_case(self, case: OvsCase) -> None:
        env = self.env
        Console(env.model).run(case.rules, source=case.name)
        await env.install(env.model.rules)
        for number, step in enumerate(case.steps, start=1):
            self._sent.clear()
            env.sources[step.port].send(step.frame)
            await env.drain()
            if difference := case.difference(step, self._sent):
                self.report.fail(f"{case.name}, step {number}: {difference}")

    def _keep(self, way: Way, frame: Frame) -> None:
        if way.channel is Channel.PORT:
            self._sent.append((way.port, frame.data))


@pyuvm.test()
class RandomRulesAndTraffic(FlowTest):
    """Each of "rounds" changes the rules, ports and stalls, then sends "frames" on all ports.

    With "cover_drops", more rounds follow until frames have been dropped for every reason.
    """

    async def stimulate(self) -> None:
        self._random = self.harness.random("stimulus")
        self._maker = RandomRules(self.harness.random("rules"), self.env.ports)
        self._refusals: Counter[str] = Counter()
        traffic, count = Traffic(self.harness.random("traffic")), self.settings["frames"]
        pool = traffic.frames(2 * count)  # scapy is slow, so the rounds share their frames
        for _ in range(self.settings["rounds"]):
            await self._round(self._random.sample(pool, count))
        for _ in range(_MOST_EXTRA_ROUNDS):
            if not self._missing_drops():
                break
            pool += traffic.frames(count // 4)
            await self._round(pool[-count:])
        self.logger.info("rules that the driver refused: %s", dict(self._refusals))
        if missing := self._missing_drops():
            self.report.fail(f"no frame was dropped as {', '.join(missing)}")

    async def _round(self, frames: list[bytes]) -> None:
        env = self.env
        await self._change_ports()
        await env.run(self._change_rules)
        env.set_stalls(gaps=self._random.choice(_STALLS), backpressure=self._random.choice(_STALLS))
        await self._send(frames)
        await env.drain()
        await env.check_counters()

    async def _change_ports(self) -> None:
        model, random = self.env.model, self._random
        is_plain = random.random() < 0.6
        for port in range(self.env.ports):
            is_special = not is_plain and random.random() < 0.5
            model.configure_port(port, self._maker.port_config() if is_special else PortConfig())
            model.set_link(port, up=is_plain or random.random() < 0.8)
        model.configure(replace(model.settings, verify_checksums=random.random() < 0.8))
        await self.env.copy_settings()

    def _change_rules(self) -> None:
        model, driver = self.env.model, self.env.driver
        for rule in model.rules:
            if self._random.random() < 0.8:
                driver.destroy(rule)
                model.destroy(rule)
        for _ in range(self._random.randint(10, 40)):
            self._create_on_both(self._maker.rule())

    def _create_on_both(self, rule: Rule) -> None:
        try:
            self.env.driver.create(rule)
        except FlowError as error:
            if error.code not in (errno.ENOTSUP, errno.ENOMEM, errno.EEXIST):
                raise
            self._refusals[str(error)] += 1
        else:
            self.env.model.create(rule)

    async def _send(self, frames: list[bytes]) -> None:
        sources = self.env.sources
        for port, source in enumerate(sources):
            first, *rest = frames[port :: len(sources)]
            await FrameSequence(rest).start(source.sequencer)
            await FrameSequence([first], user=_MAC_ERROR).start(source.sequencer)

    def _missing_drops(self) -> list[str]:
        wanted = _RANDOM_DROPS if self.settings.get("cover_drops") else set()
        return sorted(reason.value for reason in wanted - set(self.env.model.drops()))
