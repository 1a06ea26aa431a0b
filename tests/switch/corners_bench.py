"""What only hardware can get wrong: stalled pins, and events that fall into the same cycles."""

import pyuvm

from goldwire.flow import Channel
from goldwire.switch import Domain, Pfc, QueueConfig, Role
from goldwire.telemetry import ReportRoute
from goldwire_tb.agents import CYCLE_NS, Stalls
from goldwire_tb.flow.scoreboard import Way
from goldwire_tb.switch.env import SwitchTest
from tests.switch.rig import SINK, SOURCE, pause, sized

LOSSLESS = 3
DSCP = 8 * LOSSLESS
CELL_BYTES = 128
LONG_BYTES = 16 * CELL_BYTES
STOPPED = Stalls(1.0)


class CornerTest(SwitchTest):
    async def body(self):
        env = self.env
        self.left = [[] for _ in range(env.ports)]
        env.on_output = self.record
        await super().body()

    def record(self, way, frame):
        if way.channel is Channel.PORT:
            self.left[way.port].append(frame)

    def sink(self, port):
        return self.env.sinks[Way(Channel.PORT, port)]

    async def connect(self, actions_by_port):
        for port, actions in actions_by_port.items():
            rule = f"flow create {port} ingress pattern end actions {actions} / end"
            await self.env.install(rule)

    async def make_lossless(self, ports=None, **options):
        sizes = {"xoff_bytes": 2000, "xon_bytes": 1000, "headroom_bytes": 3000}
        config = QueueConfig(pfc=Pfc(**sizes | options))
        await self.env.run(lambda: self.env.driver.configure_queue(LOSSLESS, config, ports=ports))

    def send(self, port, frames):
        for frame in frames:
            self.env.sources[port].send(frame)

    def data_from(self, port):
        return [frame.data for frame in self.left[port]]


@pyuvm.test()
class StalledPort(CornerTest):
    """Port 1 stops in the middle of a frame, and is offered more than the whole buffer."""

    async def stimulate(self):
        env = self.env
        await self.connect({0: "port_id id 1", 2: "port_id id 3"})
        self.sink(1).stalls = STOPPED
        flood = min(env.driver.buffer_bytes, 2 * QueueConfig().limit_bytes)
        self.send(0, [sized(4000)] * (flood // 4000 + 1))
        await env.take_in()
        frames = [sized(size) for size in range(60, 1500, 37)]
        self.send(2, frames)
        await self.harness.until(lambda: len(self.left[3]) == len(frames), "the other port")
        assert self.data_from(3) == frames
        assert not self.left[1]
        assert set(env.model.drops()) in ({"buffer_full"}, {"queue_full"})
        self.sink(1).stalls = Stalls()


@pyuvm.test()
class LosslessReserve(CornerTest):
    """A flood of lossy frames gets half of the cells that are not kept for lossless ones."""

    async def stimulate(self):
        env, total = self.env, self.env.driver.buffer_bytes
        await env.run(lambda: env.driver.configure_queue(0, QueueConfig(limit_bytes=total)))
        await self.make_lossless([2], xoff_bytes=total // 8, headroom_bytes=total // 8)
        await self.connect({0: "port_id id 1"})
        env.open_ports(0)
        self.send(0, [sized(LONG_BYTES)] * (total // 2 // LONG_BYTES))
        await env.take_in()
        await env.settle()
        await env.drain()
        # The driver keeps a cell for each of the shortest frames that the thresholds could hold.
        lossy_bytes = total - total // 4 // 60 * CELL_BYTES
        assert abs(len(self.left[1]) - lossy_bytes / 2 / LONG_BYTES) <= 1
        assert set(env.model.drops()) == {"buffer_full"}


@pyuvm.test()
class LinkBouncesUnderAnArrival(CornerTest):
    """The link goes for one cycle while a frame for it is on its way into an empty queue."""

    async def stimulate(self):
        env = self.env
        await self.connect({0: "port_id id 1", 2: "port_id id 3"})
        beats = LONG_BYTES // env.sources[0].lanes
        for cycles in range(0, 6 * beats + 100, beats // 4):
            for source in (0, 2):
                self.send(source, [sized(LONG_BYTES)])
                await self.harness.cycles(cycles)
                env.set_link(source + 1, up=False)
                await self.harness.cycles(1)
                env.set_link(source + 1, up=True)
                await env.drain()
        assert env.model.drops()["link_down"] >= 2 * 4
        assert len(self.left[1]) == len(self.left[3])


@pyuvm.test()
class StalledSenders(CornerTest):
    """Senders that know no PFC lose nothing, with the headroom of two frames."""

    async def stimulate(self):
        env, random = self.env, self.harness.random("lengths")
        await self.make_lossless(headroom_bytes=2 * 1000)
        senders = (0, 2, 3)
        for port in senders:
            await env.run(lambda port=port: env.driver.configure_link(port, stalls_sender=True))
        await self.connect(dict.fromkeys(senders, "port_id id 1"))
        self.sink(1).stalls = Stalls(0.1, longest=40)
        sent = 0
        for port in senders:
            sizes = random.choices([60, 64, 65, 1000], k=40)
            self.send(port, [sized(size, dscp=DSCP) for size in sizes])
            sent += len(sizes)
        await env.drain()
        await self.harness.until(lambda: len(self.left[1]) == sent, "every frame")
        assert env.model.drops() == {}
        assert not any(self.left[port] for port in senders)


@pyuvm.test()
class PauseStorm(CornerTest):
    """Pauses that come without a gap leave the watchdog its turn."""

    async def stimulate(self):
        env, watchdog_cycles = self.env, 500
        await self.make_lossless(watchdog_ns=watchdog_cycles * CYCLE_NS, restore_ns=1000)
        await self.connect({0: "port_id id 1"})
        self.send(1, [pause({LOSSLESS: 0xFFFF})] * 300)
        self.send(0, [sized(100, dscp=DSCP)] * 5)
        await self.harness.until(lambda: env.model.drops().get("watchdog"), "the watchdog")
        assert env.sources[1].pending
        await env.drain()
        self.send(0, [sized(200, dscp=DSCP)])
        await env.drain()
        assert self.data_from(1) == [sized(200, dscp=DSCP)]


@pyuvm.test()
class SharedArrivals(CornerTest):
    """The shortest lossless frames, at full rate, with copies that leave, wait and are dropped."""

    async def stimulate(self):
        env, random = self.env, self.harness.random("lengths")
        await self.make_lossless(xoff_bytes=600, xon_bytes=300, pause_quanta=40)
        await self.connect(
            {
                0: "port_id id 1 / port_id id 2 / port_id id 3",
                1: "drop",
                2: "port_id id 3",
                3: "port_id id 0 / queue index 1",
            }
        )
        await env.run(self.trace_port_two)
        for backpressure in (Stalls(), Stalls(0.05, longest=30)):
            env.set_stalls(gaps=Stalls(), backpressure=backpressure)
            for port in range(4):
                sizes = random.choices([42, 60, 64, 65, 129], k=60)
                self.send(port, [sized(size, dscp=DSCP) for size in sizes])
            while any(source.pending for source in env.sources):
                await env.run(lambda: env.driver.counters(port=3, priority=LOSSLESS))
            await env.drain()
        counted = env.model.counters()
        assert counted["reports"] and counted["pauses_sent"]

    def trace_port_two(self):
        driver = self.env.driver
        route = ReportRoute(src_mac=SOURCE, dst_mac=SINK, src_ip="192.0.2.7", dst_ip="192.0.2.9")
        driver.set_domain(Domain())
        driver.set_collector(route, port=1)
        driver.set_role(Role.INGRESS, port=2, ratio=2, inline=True)
        driver.set_role(Role.INGRESS, port=0, ratio=3)


@pyuvm.test()
class LinkBounces(CornerTest):
    """The link goes for one cycle while its queues send. What they held must not come out later."""

    async def stimulate(self):
        env = self.env
        await self.make_lossless(xoff_bytes=8000)
        await self.connect({0: "port_id id 1"})
        for cycles in range(20, 30):
            env.open_ports(0)
            self.send(0, [sized(700, dscp=dscp) for dscp in (0, DSCP) * 5])
            await env.settle()
            before = len(self.left[1])
            env.open_ports()
            await self.harness.cycles(cycles)
            env.set_link(1, up=False)
            await self.harness.cycles(1)
            env.set_link(1, up=True)
            await env.drain()
            assert 0 < len(self.left[1]) - before < 5


@pyuvm.test()
class OddLengths(CornerTest):
    """Frames that end within the headers that the switch reads, and those that are too long."""

    async def stimulate(self):
        env = self.env
        await self.make_lossless([0], xoff_bytes=10_000, headroom_bytes=1000)
        await self.connect({0: "port_id id 1"})
        wholes = [sized(60, dscp=DSCP), sized(60, pcp=LOSSLESS), pause({LOSSLESS: 1})]
        for whole in wholes:
            self.send(0, [whole[:size] for size in range(1, 40)])
        await env.drain()
        for size in (9216, 9217, 9281, 10_000, 20_000):
            self.send(0, [sized(size, dscp=DSCP), sized(size), sized(60)])
            await env.drain()
        assert set(env.model.drops()) == {"runt", "oversize", "headroom", "mac_control"}
