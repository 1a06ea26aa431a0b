"""Every action on frames of every tunnel, under the scoreboard."""

from collections import defaultdict

import pyuvm

from goldwire import flow
from goldwire.flow import Attr, Item, Output, Rule, Tunnel, TunnelType
from goldwire.flow.parser import parse
from goldwire_tb.flow.env import FlowTest
from goldwire_tb.flow.traffic import Traffic

FRAMES_OF_A_KIND = 8
METER = 1
OUT = Output(1)
ON_THE_WAY = [
    flow.Count(),
    flow.Age(10),
    flow.Mark(5),
    flow.SetMeta(6),
    flow.SetField(flow.Field.MAC_SRC, 0x02_00_00_00_00_07),
    flow.DecTtl(),
    flow.PushVlan(),
    flow.PopVlan(),
    flow.Sample(1, (Output(2),)),
    flow.Meter(METER),
    *(flow.Encap(Tunnel(type=kind, id=5001, eth_src=2, eth_dst=4)) for kind in TunnelType),
    flow.Encap(Tunnel(type=TunnelType.NVGRE, id=5001, eth_src=2, eth_dst=4, flow_id=None)),
    *map(flow.Decap, TunnelType),
]
FATES = [flow.Drop(), flow.Upcall(), flow.Queue(3), flow.Rss((1, 2, 3)), flow.Jump(1)]
ACTION_LISTS = [*([action, OUT] for action in ON_THE_WAY), *([fate] for fate in FATES)]


@pyuvm.test()
class EveryActionOnEveryTunnel(FlowTest):
    async def stimulate(self):
        env, frames = self.env, self._frames()
        env.model.set_meter(METER, None)
        await env.copy_settings()
        for actions in ACTION_LISTS:
            rule = env.model.create(Rule(0, Attr(transfer=True), [Item("eth")], actions))
            await env.install([rule])
            for frame in frames:
                env.sources[0].send(frame)
            await env.drain()
            (counts,), _ = await env.check_counters()
            assert counts.hits > 0
            await env.clear()

    def _frames(self):
        """As many random frames of each tunnel as plain ones."""
        traffic, by_tunnel = Traffic(self.harness.random("traffic")), defaultdict(list)
        kinds = [None, *TunnelType]
        while any(len(by_tunnel[kind]) < FRAMES_OF_A_KIND for kind in kinds):
            (frame,) = traffic.frames(1)
            if 60 <= len(frame) <= 300:
                by_tunnel[parse(frame, self.env.model.settings).tunnel].append(frame)
        return [frame for kind in kinds for frame in by_tunnel[kind][:FRAMES_OF_A_KIND]]
