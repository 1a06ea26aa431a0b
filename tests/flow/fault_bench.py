"""Traffic for planted faults. The harness plants some; "fault" in the settings plants the rest."""

import pyuvm

from goldwire.flow import Attr, Encap, Item, Output, Rule, Tunnel, TunnelType
from goldwire_tb.flow.env import FlowTest
from tests.flow.rig import eth, ipv4, udp


def wrapping_rule(vni):
    tunnel = Tunnel(type=TunnelType.VXLAN, id=vni, eth_src=2, eth_dst=4, ip_src=1, ip_dst=2)
    return Rule(0, Attr(ingress=True), [Item("udp")], [Encap(tunnel), Output(1)])


@pyuvm.test()
class PlantedFault(FlowTest):
    async def stimulate(self):
        env, fault = self.env, self.settings["fault"]
        rule = env.model.create(wrapping_rule(5001))
        await env.install([wrapping_rule(5002) if fault == "wrong_vni" else rule])
        for _ in range(3):
            env.sources[0].send(bytes(eth() / ipv4() / udp()))
        await env.drain()
        if fault == "lost_hits":
            await env.run(lambda: env.driver.query(rule, reset=True))
        if fault == "uncounted_drop":
            env.model.process(0, b"runt")
