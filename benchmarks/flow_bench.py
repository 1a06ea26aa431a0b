"""Measures the pipeline's beat rate and latency in the simulator, with the scoreboard on.

Every frame passes the ingress ACL, two groups and the egress ACL, and four rules count it. It is
forwarded as it is, or into or out of VXLAN. The figures go to FIGURES_FILE.
"""

import json
from collections.abc import Sequence

import pyuvm

from benchmarks.flow_traffic import FIGURES_FILE, flow_rule, udp_frame
from goldwire.flow import Console, Encap, Output, Pipeline
from goldwire_tb.agents import Frame
from goldwire_tb.flow.env import FlowTest
from goldwire_tb.launcher import RunContext

TUNNEL = """
set vxlan ip-version ipv4 vni 5001 ip-src 192.0.2.1 ip-dst 192.0.2.2 \\
    eth-src 02:00:00:00:aa:01 eth-dst 02:00:00:00:aa:02
"""
RULES = """
flow create 0 transfer acl pattern eth / ipv4 / end actions count / end
flow create 0 egress acl pattern eth / ipv4 / udp / end actions count / end
flow create 1 egress acl pattern eth / ipv4 / udp / end actions count / end
flow create 1 ingress pattern eth / ipv4 / end actions count / jump group 1 / end
flow create 2 ingress pattern eth / ipv4 / end actions count / jump group 2 / end
flow create 0 ingress pattern vxlan vni is 5001 / end actions vxlan_decap / jump group 2 / end
"""
WRAP = "flow create 1 ingress pattern eth / end actions vxlan_encap / port_id id 0 / end"
UPLINK, TENANT, NEIGHBOUR = 0, 1, 2
FLOWS = 64
VXLAN_OVERHEAD = 50
SHORTEST, LONGEST = 60, 9216
# Every place in a beat at which a frame can end, for the first three beats, then long frames.
LENGTHS = (*range(SHORTEST, 193), 256, 257, 1024, 1025, 1514, 4096, 4097, LONGEST)
BEATS_PER_RUN = 300
# Every length is sent too, once, in unbroken runs of this many neighbours.
LENGTHS_PER_RUN = 64
MIXED_FRAMES = 2000


@pyuvm.test()
class Speed(FlowTest):
    """The settings "lengths" and "longest" make it shorter."""

    async def stimulate(self) -> None:
        self._entered: list[Frame] = []
        self._left: list[Frame] = []
        self.env.on_outcome = lambda frame, _: self._entered.append(frame)
        self.env.on_output = lambda _, frame: self._left.append(frame)
        await self._install()
        figures = {
            "Forwarding": await self._figures(NEIGHBOUR),
            "Encapsulating": await self._figures(TENANT),
            "Decapsulating": await self._figures(UPLINK),
        }
        assert not self.env.model.drops()
        (RunContext.current().folder / FIGURES_FILE).write_text(json.dumps(figures))

    async def _install(self) -> None:
        self._far_end = Pipeline()
        Console(self._far_end).run(TUNNEL + WRAP)
        encap = next(a for a in self._far_end.rules[0].actions if isinstance(a, Encap))
        model = self.env.model
        Console(model).run(RULES)
        for flow in range(FLOWS):
            model.create(flow_rule(flow, [encap, Output(UPLINK)], group=1))
            model.create(flow_rule(flow, [Output(TENANT)], group=2))
        await self.env.install(model.rules)

    async def _figures(self, port: int) -> dict[str, float]:
        """A length is that of the tenant's frame."""
        overhead = VXLAN_OVERHEAD if port == UPLINK else 0
        longest = self.settings.get("longest", LONGEST) - overhead
        lanes = self.env.sources[port].lanes
        by_length = {}
        for length in (min(length, longest) for length in self.settings.get("lengths", LENGTHS)):
            count = max(BEATS_PER_RUN * lanes // length, 12)
            by_length[length] = await self._beat_rate(port, [length] * count, FLOWS)
        random = self.harness.random("lengths")
        ceilings = random.choices([128, 600, 1514, longest], [50, 25, 24, 1], k=MIXED_FRAMES)
        mixed = [random.randint(SHORTEST, ceiling) for ceiling in ceilings]
        worst = min(by_length, key=by_length.__getitem__)
        figures = {
            f"worst fixed length ({worst} bytes)": by_length[worst],
            "every length, worst run": await self._worst_run(port, longest),
            "64 bytes": by_length[64],
            "64 bytes, one flow": await self._beat_rate(port, [64] * BEATS_PER_RUN, flows=1),
            "mixed lengths": await self._beat_rate(port, mixed, FLOWS),
        }
        await self._send(port, [64], flows=1)
        return {**figures, "latency": self._left[0].first_cycle - self._entered[0].first_cycle}

    async def _worst_run(self, port: int, longest: int) -> float:
        rates = []
        for first in range(SHORTEST, longest + 1, LENGTHS_PER_RUN):
            lengths = range(first, min(first + LENGTHS_PER_RUN, longest + 1))
            # A run's first frame only starts the clock.
            rates.append(await self._beat_rate(port, [first, *lengths], FLOWS))
        return min(rates)

    async def _beat_rate(self, port: int, lengths: Sequence[int], flows: int) -> float:
        """The share of cycles in which the busier side moves a beat, after the first frame."""
        await self._send(port, lengths, flows)
        lanes = self.env.sources[port].lanes
        sides = (self._entered[1:], self._left[1:])
        beats = max(sum(-(-len(frame.data) // lanes) for frame in side) for side in sides)
        return beats / (self._left[-1].cycle - self._left[0].cycle)

    async def _send(self, port: int, lengths: Sequence[int], flows: int) -> None:
        self._entered.clear()
        self._left.clear()
        for number, length in enumerate(lengths):
            frame = udp_frame(number % flows, length)
            if port == UPLINK:
                frame = self._far_end.process(TENANT, frame).emitted[0].data
            self.env.sources[port].send(frame)
        await self.env.drain()
