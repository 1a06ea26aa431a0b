"""The driver on the RTL: full tables, meters, ageing and the counters of ports."""

import errno
from dataclasses import replace
from functools import partial

import pytest
import pyuvm

from goldwire.driver.flow import FlowDriver, PortCounts
from goldwire.flow import (
    Age,
    Counts,
    DropReason,
    Encap,
    Field,
    FlowError,
    Jump,
    Meter,
    Output,
    PopVlan,
    PortConfig,
    PushVlan,
    Queue,
    Rate,
    Sample,
    SetField,
    Tunnel,
    TunnelType,
    Upcall,
)
from goldwire.regs import flow as regs
from goldwire_tb.agents import Stalls
from goldwire_tb.flow.env import FlowTest
from tests.flow_driver.rules import flow_frame, flow_rule, transfer


class DeviceTest(FlowTest):
    async def attach(self, tick_ns):
        """The harness ticks in every cycle, so `tick_ns` says how long a cycle is taken to be."""
        self.env.driver = await self.env.run(lambda: FlowDriver(self.env.bus, tick_ns=tick_ns))

    async def create(self, *rules):
        for rule in rules:
            self.env.model.create(rule)
        await self.env.install(rules)

    def send(self, frames, port=0):
        for frame in frames:
            self.env.sources[port].send(frame)


@pyuvm.test()
class NoFlowIsLostWhileTheTableFillsUnderTraffic(DeviceTest):
    """The later rules move the earlier ones from way to way. Setting: "flows", at most."""

    async def stimulate(self):
        env, bits = self.env, self.harness.random("flows").getrandbits
        flows = [bits(48) for _ in range(self.settings["flows"])]
        standing = []
        for flow in flows:
            if standing and env.sources[0].pending < 200:
                self.send(map(flow_frame, (standing * 400)[:400] + standing))
            rule = flow_rule(flow, [Output(flow % env.ports)])
            try:
                await env.install([rule])
            except FlowError as error:
                assert error.code == errno.ENOMEM
                break
            env.model.create(rule)
            standing.append(flow)
        assert len(standing) >= 0.9 * len(flows)
        self.send(map(flow_frame, flows))


@pyuvm.test()
class ADestroyedRulesRoomWaitsForItsFrames(DeviceTest):
    async def stimulate(self):
        env = self.env
        for meter in range(self.settings["meters"]):
            env.model.set_meter(meter, None)
            await env.run(partial(env.driver.set_meter, meter, None))
            await self.create(flow_rule(meter, [Meter(meter), Output(1)]))
        await env.run(lambda: env.driver.set_meter(1000, None))
        env.model.set_meter(1000, None)
        successor = flow_rule(1000, [Meter(1000), Output(2)])

        env.set_stalls(gaps=Stalls(), backpressure=Stalls(1.0))
        self.send([flow_frame(0, 9000)] * 3)
        await self.harness.cycles(5000)
        victim = env.model.rules[-1]
        env.model.destroy(victim)
        await env.run(lambda: env.driver.destroy(victim))
        with pytest.raises(FlowError, match="cannot leave") as caught:
            await env.install([successor])
        assert caught.value.code == errno.EBUSY

        env.set_stalls(gaps=Stalls(), backpressure=Stalls())
        await self.create(successor)
        self.send([flow_frame(1000)])


@pyuvm.test()
class MetersHoldTheirRatesThroughAChange(DeviceTest):
    BURST = 256

    async def stimulate(self):
        env = self.env
        env.checking = False
        env.on_output = self._keep
        env.set_stalls(gaps=Stalls(0.5, longest=4), backpressure=Stalls())
        self._passed = []
        await self.attach(tick_ns=1000)
        await env.run(lambda: env.driver.set_meter(9, None))
        # A metered rule that jumps, which the first stage of `fast` must leave to the second.
        rules = [transfer([], [Meter(9), Jump(1)]), transfer([], [Output(1)], group=1)]
        await env.install(rules)
        limits = {
            "rule": partial(env.driver.set_meter, 9),
            "port": lambda rate: env.driver.configure_port(0, PortConfig(rate=rate)),
            "default": lambda rate: env.driver.configure(
                replace(env.driver.settings, default_rate=rate)
            ),
        }
        for name, set_rate in limits.items():
            for bits_per_second in (10**6, 3 * 10**6):
                await env.run(partial(set_rate, Rate(bits_per_second, self.BURST)))
                measured = await self._measured_rate()
                assert measured == pytest.approx(bits_per_second, rel=0.05), name
            await env.run(partial(set_rate, None))
        await env.drain()
        for share in (0.9, 0.99, 1):
            await self._check_near_line_rate(share)
        entered = env.sources[0].frames_seen
        assert await env.run(env.driver.drops) == {DropReason.METER: entered - len(self._passed)}

    async def _check_near_line_rate(self, share):
        env, length = self.env, 1024
        bytes_per_cycle = share * env.sources[0].lanes
        rate = Rate(round(bytes_per_cycle * 8 * 10**6), 2 * length)
        env.set_stalls(gaps=Stalls(), backpressure=Stalls())
        await env.run(lambda: env.driver.configure_port(0, PortConfig(rate=rate)))
        self.send([flow_frame(0, length)] * round(135 / share))
        await env.drain()
        cycles = self._passed[-1] - self._passed[-101]
        assert 100 * length / cycles == pytest.approx(bytes_per_cycle, rel=0.05)

    async def _measured_rate(self):
        """In bits per second, over the last 30 of 40 frames that pass. Traffic goes on after it."""
        wanted = len(self._passed) + 40
        while len(self._passed) < wanted:
            self.send([flow_frame(0)] * (40 - self.env.sources[0].pending))
            await self.harness.cycles(200)
        microseconds = self._passed[-1] - self._passed[-31]
        return 30 * 8 * len(flow_frame(0)) * 10**6 / microseconds

    def _keep(self, _, frame):
        self._passed.append(frame.cycle)
        self.report.frames_compared += 1


@pyuvm.test()
class SamplesTakeTheFirstFrameAndEveryNth(DeviceTest):
    async def stimulate(self):
        env = self.env
        # The second round gets the first one's meters back, part used.
        for ratio in (7, 2):
            await env.clear()
            samples = [Sample(ratio, (Output(2),)), Sample(3, (Upcall(),))]
            await self.create(transfer([], [*samples, Jump(1)]), transfer([], [Output(1)], group=1))
            self.send(map(flow_frame, range(41)))
            await env.drain()
        assert (await env.run(lambda: env.driver.port_counts(2))).sent.hits == 6 + 21


@pyuvm.test()
class TheOuterEthernetHeaderCanBeEdited(DeviceTest):
    async def stimulate(self):
        for flow, kind in enumerate(TunnelType):
            tag = PushVlan(0x88A8 if kind is TunnelType.PBB else 0x8100)
            fields = {Field.VLAN_VID: 77, Field.VLAN_PCP: 5, Field.MAC_SRC: 6, Field.MAC_DST: 8}
            edits = [tag, *(SetField(*setting) for setting in fields.items())]
            encap = Encap(Tunnel(type=kind, id=1, eth_src=2, eth_dst=4))
            actions = [encap, Output(0), *edits, Output(1), PopVlan(), Output(2)]
            await self.create(flow_rule(flow, actions))
            self.send([flow_frame(flow)])


@pyuvm.test()
class OnlyARuleWithoutHitsAges(DeviceTest):
    async def stimulate(self):
        env = self.env
        await self.attach(tick_ns=10**9 // 2000)
        idle, busy = (flow_rule(flow, [Age(2), Output(1)]) for flow in (1, 2))
        await self.create(idle, busy, flow_rule(3))
        assert await env.run(env.driver.aged) == []
        for _ in range(5):
            self.send([flow_frame(2)])
            await self.harness.cycles(1000)
            aged = await env.run(env.driver.aged)
        assert aged == [idle]
        await self.harness.cycles(4000)
        assert await env.run(env.driver.aged) == [idle, busy]


@pyuvm.test()
class PortsCountEveryWay(DeviceTest):
    async def stimulate(self):
        env = self.env
        forward = flow_rule(1, [Output(2)])
        await self.create(forward, flow_rule(2, [Queue(5)]))
        lacp = bytes.fromhex("0180c2000002 020000000001 880901").ljust(124, b"\0")
        self.send([flow_frame(1, 100)] * 2 + [flow_frame(2, 70), flow_frame(3, 61), lacp], port=2)
        await env.drain()
        counts = [Counts(5, 455), Counts(2, 200), Counts(1, 61), Counts(1, 70), Counts(1, 124)]
        assert await env.run(lambda: env.driver.port_counts(2)) == PortCounts(*counts)
        assert await env.run(lambda: env.driver.port_counts(1)) == PortCounts(*[Counts()] * 5)

        env.model.query(forward, reset=True)
        assert await env.run(lambda: env.driver.query(forward, reset=True)) == Counts(2, 200)
        self.send([flow_frame(1)])


@pyuvm.test()
class ALinkChangeIsAnEvent(DeviceTest):
    async def stimulate(self):
        env, events = self.env, regs.EVENTS.offset
        await env.run(lambda: env.bus.write32(events, 1))
        assert await env.run(lambda: env.bus.read32(events)) == 0
        env.model.set_link(3, up=False)
        await env.copy_settings()
        assert await env.run(lambda: env.bus.read32(events)) == 1
        assert await env.run(lambda: [env.driver.link_is_up(p) for p in (2, 3)]) == [True, False]

        assert not await self._interrupt()
        await env.run(lambda: env.bus.write32(regs.EVENT_ENABLES.offset, 1))
        assert await self._interrupt()
        await env.run(lambda: env.bus.write32(events, 1))
        assert not await self._interrupt()
        self.send([flow_frame(1)])

    async def _interrupt(self):
        await self.harness.cycles(4)
        return bool(self.harness.dut.irq_o.value)
