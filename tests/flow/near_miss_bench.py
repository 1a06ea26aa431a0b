"""Frames that differ from a good one in one header byte, or end there, under the scoreboard.

Random traffic seldom puts a rare header and a wrong value in it together. Here every header
field of every kind of frame is once nearly right.
"""

from dataclasses import replace
from struct import pack

import pyuvm
from scapy.contrib.geneve import GENEVE
from scapy.layers.inet import ICMP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import (
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    IPv6ExtHdrRouting,
)
from scapy.layers.l2 import GRE, Dot1AD, Dot1AH, Dot1Q

from goldwire import flow
from goldwire.flow import Attr, Item, Output, Rule, Tunnel, TunnelType
from goldwire_tb.flow.env import FlowTest
from tests.flow.rig import eth, in_vxlan, ipv4, ipv6, outer_eth, tcp, udp

INNER = bytes(eth() / Dot1Q(vlan=5) / ipv4(tos=2) / udp())
STT_FRAME = pack("!6xHQ2x", 0x7064, 77) + INNER
PLAIN = [
    INNER,
    eth() / Dot1AD(vlan=7) / Dot1Q(vlan=5) / ipv4(options=[IPOption_NOP()] * 4) / tcp(),
    eth() / ipv4() / ICMP(),
    eth() / ipv6() / IPv6ExtHdrHopByHop() / IPv6ExtHdrDestOpt() / tcp(),
    eth() / ipv6() / IPv6ExtHdrRouting(addresses=["fd00::3"], segleft=0) / udp(),
    eth() / ipv6() / IPv6ExtHdrFragment(m=1, id=7) / udp(),
]
TUNNELLED = {
    TunnelType.VXLAN: in_vxlan(INNER, checksum=0),
    TunnelType.GENEVE: outer_eth() / ipv6() / UDP(dport=6081) / GENEVE(proto=0x6558) / INNER,
    TunnelType.NVGRE: outer_eth() / ipv4() / GRE(key_present=1, proto=0x6558, key=9) / INNER,
    TunnelType.STT: (
        outer_eth() / ipv4() / TCP(dport=7471, seq=len(STT_FRAME) << 16, flags="PA") / STT_FRAME
    ),
    TunnelType.PBB: outer_eth(type=0x88E7) / Dot1AH(isid=9) / INNER,
}
ENCAPS = [flow.Encap(Tunnel(type=kind, id=5001, eth_src=2, eth_dst=4)) for kind in TunnelType]


async def skip_checksums(env):
    """Otherwise one would stop most near misses ahead of the logic that they are meant for."""
    env.model.configure(replace(env.model.settings, verify_checksums=False))
    await env.copy_settings()


@pyuvm.test()
class NearMisses(FlowTest):
    async def stimulate(self):
        self._random = self.harness.random("near misses")
        await skip_checksums(self.env)

        await self._send([*PLAIN, *TUNNELLED.values()], "eth", flow.Rss((1, 2, 3)))
        await self._send(PLAIN, "udp", flow.SetField(flow.Field.TP_DST, 53), Output(1))
        await self._send(PLAIN, "tcp", flow.DecTtl(), flow.PopVlan(), Output(1))
        for encap in ENCAPS:
            await self._send(PLAIN[:2], "eth", encap, Output(1))
        for kind, frame in TUNNELLED.items():
            await self._send([frame], "eth", flow.Decap(kind), Output(1))

    async def _send(self, good_frames, header, *actions):
        env = self.env
        rule = Rule(0, Attr(transfer=True), [Item(header)], [flow.Count(), *actions])
        await env.install([env.model.create(rule)])
        for good in map(bytes, good_frames):
            for frame in (good, *self._near(good)):
                env.sources[0].send(frame)
        await env.drain()
        (counts,), _ = await env.check_counters()
        assert counts.hits > 0
        await env.clear()

    def _near(self, frame):
        for place, byte in enumerate(frame):
            for flip in (1, 2 << self._random.randrange(7)):
                yield frame[:place] + bytes([byte ^ flip]) + frame[place + 1 :]
            yield frame[: place + 1]
