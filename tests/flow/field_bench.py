"""Every field of every pattern item, in every table, on the frame that has it and on near misses.

Random rules name few fields at a time, so they seldom meet a frame that differs in just that one.
"""

from itertools import product
from typing import NamedTuple

import pyuvm
from scapy.layers.inet import ICMP
from scapy.layers.inet6 import ICMPv6Unknown, IPv6ExtHdrFragment
from scapy.layers.l2 import Dot1AD, Dot1Q

from goldwire.flow import Attr, Count, Item, Output, Rule, TunnelType
from goldwire.flow.items import ITEM_FIELDS
from goldwire_tb.flow.env import FlowTest
from tests.flow.near_miss_bench import TUNNELLED, skip_checksums
from tests.flow.rig import MAC_A, MAC_B, eth, in_vxlan, ipv4, ipv6, tcp, udp

MAIN_TABLE = Attr(transfer=True)
SIDE_TABLES = [Attr(transfer=True, acl=True), Attr(egress=True), Attr(egress=True, acl=True)]


class Case(NamedTuple):
    frame: object
    #: Each header of the frame, with the values of those of its fields that are to be tried.
    headers: list


PLAIN = [
    Case(
        eth() / ipv4(tos=0xA6, flags="DF", ttl=37) / tcp(flags="SA"),
        [
            ("eth", {"src": MAC_A, "dst": MAC_B, "type": 0x0800, "has_vlan": 0}),
            (
                "ipv4",
                {"src": "10.0.0.1", "dst": "10.0.0.2", "tos": 0xA6, "fragment_offset": 0x4000}
                | {"ttl": 37, "proto": 6},
            ),
            ("tcp", {"src": 1000, "dst": 2000, "flags": 0x12}),
        ],
    ),
    Case(
        eth() / Dot1AD(prio=5, dei=1, vlan=0x123) / Dot1Q(vlan=0x456) / ipv4() / ICMP(code=3),
        [
            ("eth", {"has_vlan": 1}),
            ("vlan", {"pcp": 5, "dei": 1, "vid": 0x123, "inner_type": 0x8100, "has_more_vlan": 1}),
            ("vlan", {"tci": 0x456, "inner_type": 0x0800}),
            ("ipv4", {}),
            ("icmp", {"type": 8, "code": 3}),
        ],
    ),
    Case(
        eth() / ipv6(tc=0x59, fl=0xABCDE, hlim=37) / udp(),
        [
            ("eth", {}),
            (
                "ipv6",
                {"src": "fd00::1", "dst": "fd00::2", "tc": 0x59, "flow": 0xABCDE}
                | {"proto": 17, "hop": 37},
            ),
            ("udp", {"src": 1000, "dst": 2000}),
        ],
    ),
    Case(
        eth() / ipv6() / IPv6ExtHdrFragment(offset=0x123, m=1, nh=17) / b"the middle",
        [("eth", {}), ("ipv6", {"has_frag_ext": 1}), ("ipv6_frag_ext", {"frag_data": 0x0919})],
    ),
    Case(
        eth() / ipv6() / ICMPv6Unknown(type=200, code=3, msgbody=bytes(4)),
        [("eth", {}), ("ipv6", {}), ("icmp6", {"type": 200, "code": 3})],
    ),
]
TUNNEL_IDS = {
    TunnelType.VXLAN: {"vni": 5001},
    TunnelType.GENEVE: {"vni": 0, "protocol": 0x6558},
    TunnelType.NVGRE: {"tni": 0},
    TunnelType.STT: {"context": 77},
    TunnelType.PBB: {"isid": 9},
}
TUNNELS = [Case(TUNNELLED[kind], [(kind.value, ids)]) for kind, ids in TUNNEL_IDS.items()]
INNER = [Case(in_vxlan(each.frame, checksum=0), [("vxlan", {}), *each.headers]) for each in PLAIN]


def patterns(case):
    """Yield one for each field."""
    for depth, (header, fields) in enumerate(case.headers):
        ahead = [Item(name) for name, _ in case.headers[:depth]]
        for field, value in fields.items():
            yield [*ahead, Item.exact(header, **{field: value})]


def untried_fields():
    tried = {
        (header, field)
        for case in (*PLAIN, *TUNNELS)
        for header, fields in case.headers
        for field in fields
    }
    return {(item, field) for item in ITEM_FIELDS for field in ITEM_FIELDS[item]} - tried


@pyuvm.test()
class EveryField(FlowTest):
    async def stimulate(self):
        self._random = self.harness.random("near misses")
        await skip_checksums(self.env)
        forward = Rule(0, Attr(transfer=True, priority=1), [Item("eth")], [Output(0)])
        await self.env.install([self.env.model.create(forward)])

        cases = [*product([*PLAIN, *TUNNELS], [MAIN_TABLE])]
        if self.settings["InnerKey"]:
            cases += product(INNER, [MAIN_TABLE])
        if self.settings["SideWildcardRules"]:
            cases += product(PLAIN, SIDE_TABLES)
        for case, side in cases:
            for pattern in patterns(case):
                await self._try(bytes(case.frame), side, pattern)

    async def _try(self, frame, side, pattern):
        env = self.env
        actions = [Count(), Output(1)] if side == MAIN_TABLE else [Count()]
        rule = env.model.create(Rule(0, side, pattern, actions))
        await env.install([rule])
        env.sources[0].send(frame)
        await env.drain()
        assert env.model.query(rule).hits == 1, f"{pattern} misses its own frame"

        for place, byte in enumerate(frame):
            flipped = byte ^ 1 << self._random.randrange(8)
            env.sources[0].send(frame[:place] + bytes([flipped]) + frame[place + 1 :])
        await env.drain()
        env.scoreboard.compare_counts(rule, await env.run(lambda: env.driver.query(rule)))
        env.model.destroy(rule)
        await env.run(lambda: env.driver.destroy(rule))
