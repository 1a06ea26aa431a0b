"""What only the RTL can get wrong: changes under traffic, and queues that fill."""

from collections import defaultdict
from itertools import groupby

import pyuvm
from scapy.contrib.lacp import LACP
from scapy.contrib.slowprot import SlowProtocol

from goldwire.flow import Attr, DropReason, Field, Item, Output, Rule, SetField, Settings
from goldwire_tb.agents import Stalls
from goldwire_tb.flow.env import FlowTest
from tests.flow.rig import eth, ipv4, udp

FRAME = bytes(eth() / ipv4() / udp())


class UncheckedTest(FlowTest):
    """Judges the outputs itself, since the model has no queues and no frames in flight."""

    def listen(self):
        self.env.checking = False
        self.sent = defaultdict(list)
        self.env.on_output = self._keep

    def _keep(self, way, frame):
        self.sent[str(way)].append(frame.data)
        self.report.frames_compared += 1


@pyuvm.test()
class EachFrameSeesTheOldRuleOrTheNew(UncheckedTest):
    GENERATIONS = 12
    FRAMES_PER_TOP_UP = 3000

    def rule(self, generation):
        """Two edits that must agree. Exact and masked patterns take turns."""
        masked = Item("ipv4", spec={"dst": 10 << 24}, mask={"dst": 0xFF << 24})
        item = masked if generation % 3 == 2 else Item.exact("ipv4", dst="10.0.0.2")
        edits = [SetField(Field.MAC_DST, generation), SetField(Field.MAC_SRC, generation)]
        attr = Attr(ingress=True, priority=self.GENERATIONS - generation)
        return Rule(0, attr, [item], [*edits, Output(1)])

    async def stimulate(self):
        env, source = self.env, self.env.sources[0]
        self.listen()
        env.set_stalls(gaps=Stalls(0.3, longest=4), backpressure=Stalls(0.1, longest=20))
        old, frames = self.rule(0), 0
        await env.install([old])
        for generation in range(1, self.GENERATIONS):
            while source.pending < self.FRAMES_PER_TOP_UP:
                source.send(FRAME)
                frames += 1
            await self.harness.cycles(500)
            new = self.rule(generation)
            await env.install([new])
            await env.run(lambda old=old: env.driver.destroy(old))
            assert source.pending, "the change must happen under traffic"
            old = new
        await env.drain()

        assert {way: len(sent) for way, sent in self.sent.items()} == {"port1": frames}
        expected = [2 * n.to_bytes(6) + FRAME[12:] for n in range(self.GENERATIONS)]
        assert [frame for frame, _ in groupby(self.sent["port1"])] == expected


@pyuvm.test()
class AnUpcallFloodBlocksNeitherLacpNorPorts(UncheckedTest):
    FLOOD = 200

    async def stimulate(self):
        env = self.env
        self.listen()
        await env.run(lambda: env.driver.configure(Settings(ports=env.ports)))  # the defaults
        await env.install([Rule(0, Attr(ingress=True), [Item("udp")], [Output(1)])])
        upcall = next(sink for way, sink in env.sinks.items() if str(way) == "upcall")
        upcall.stalls = Stalls(1.0)
        miss = bytes(eth()).ljust(1000, b"\7")
        lacp = bytes(eth(dst="01:80:c2:00:00:02") / SlowProtocol() / LACP())
        for frame in [miss, lacp, FRAME] * self.FLOOD:
            env.sources[0].send(frame)
        await env.take_in()
        await self.harness.until(lambda: len(self.sent["port1"]) == self.FLOOD, "the port's frames")
        assert self.sent["lacp"] == [lacp] * self.FLOOD

        upcall.stalls = Stalls()
        await env.drain()
        shed = (await env.run(env.driver.drops))[DropReason.UPCALL_OVERFLOW]
        assert 0 < shed < self.FLOOD
        assert self.sent["upcall"] == [miss] * (self.FLOOD - shed)

        # Software that takes every beat loses nothing, at any length.
        misses = [miss.ljust(length, b"\7") for length in (9216, 9216, 1000, 9216)] + [
            miss[:60]
        ] * 300
        self.sent.clear()
        for frame in misses * 2:
            env.sources[0].send(frame)
        await env.drain()
        assert self.sent["upcall"] == misses * 2
