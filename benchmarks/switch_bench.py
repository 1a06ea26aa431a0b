"""Measures the switch's beat rate in the simulator while it traces every frame, scoreboard on."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyuvm

from benchmarks.flow_traffic import FIGURES_FILE, udp_frame
from goldwire.switch import Domain, Role
from goldwire.telemetry import Hop, add_hop, insert_inline, make_probe
from goldwire_tb.agents import Frame
from goldwire_tb.launcher import RunContext
from goldwire_tb.switch.env import SwitchTest

PLAIN, INLINE, PROBING, TRANSIT, OUT = range(5)
RULE = f"flow create 0 transfer pattern eth / ipv4 / end actions count / port_id id {OUT} / end"
UPSTREAM = Hop(node=1, ingress_port=0, egress_port=1, queue=0)
SHORTEST, LONGEST = 60, 9000
# Every place in a beat at which a frame can end, for the first three beats, then long frames.
LENGTHS = (*range(SHORTEST, 193), 256, 257, 1024, 1025, 1514, 4096, 4097, LONGEST)
BEATS_PER_RUN = 300
MIXED_FRAMES = 1000
RATE_GBPS = 400  # more than the pins can carry


class Case(NamedTuple):
    port: int
    #: Makes what comes in out of the user's frame.
    prepare: Callable[[bytes], bytes] = bytes


def from_upstream(start: Callable[[bytes], bytes | None]) -> Callable[[bytes], bytes]:
    return lambda frame: add_hop(start(frame) or b"", UPSTREAM)


CASES = {
    "Untraced": Case(PLAIN),
    "Ingress, inline": Case(INLINE),
    "Ingress, probes": Case(PROBING),
    "Transit, inline": Case(TRANSIT, from_upstream(insert_inline)),
    "Transit, probes": Case(TRANSIT, from_upstream(make_probe)),
}


@pyuvm.test()
class Speed(SwitchTest):
    """The settings "lengths" and "mixed_frames" make it shorter."""

    async def stimulate(self) -> None:
        self._entered: list[Frame] = []
        self._left: list[Frame] = []
        for source in self.env.sources:
            source.subscribe(self._entered.append)
        self.env.on_output = lambda _, frame: self._left.append(frame)
        await self.env.run(self._configure)
        await self.env.install(RULE)
        figures = {name: await self._figures(case) for name, case in CASES.items()}
        assert not self.env.model.drops()
        assert not self.env.model.counters()["samples_skipped"]
        (RunContext.current().folder / FIGURES_FILE).write_text(json.dumps(figures))

    def _configure(self) -> None:
        driver = self.env.driver
        driver.set_domain(Domain())
        driver.configure_link(OUT, rate_gbps=RATE_GBPS)
        driver.set_role(Role.INGRESS, port=INLINE, inline=True)
        driver.set_role(Role.INGRESS, port=PROBING)
        for port in (TRANSIT, OUT):
            driver.set_role(Role.TRANSIT, port=port)

    async def _figures(self, case: Case) -> dict[str, float]:
        """A length is that of the user's frame."""
        lanes = self.env.sources[0].lanes
        by_length = {
            length: await self._beat_rate(case, [length] * max(BEATS_PER_RUN * lanes // length, 12))
            for length in self.settings.get("lengths", LENGTHS)
        }
        random = self.harness.random("lengths")
        count = self.settings.get("mixed_frames", MIXED_FRAMES)
        ceilings = random.choices([128, 600, 1514, LONGEST], [50, 25, 24, 1], k=count)
        mixed = [random.randint(SHORTEST, ceiling) for ceiling in ceilings]
        worst = min(by_length, key=by_length.__getitem__)
        figures = {
            f"worst length ({worst} bytes)": by_length[worst],
            "mixed lengths": await self._beat_rate(case, mixed),
        }
        await self._send(case, [64])
        return {**figures, "latency": self._left[0].first_cycle - self._entered[0].cycle}

    async def _beat_rate(self, case: Case, lengths: Sequence[int]) -> float:
        """The share of cycles in which a beat leaves. Insertion makes that the busier side."""
        # Frames are stored whole, so the longest goes first, and only starts the clock.
        await self._send(case, [max(lengths), *lengths])
        lanes = self.env.sources[0].lanes
        beats = sum(-(-len(frame.data) // lanes) for frame in self._left[1:])
        return beats / (self._left[-1].cycle - self._left[0].cycle)

    async def _send(self, case: Case, lengths: Sequence[int]) -> None:
        self._entered.clear()
        self._left.clear()
        for length in lengths:
            self.env.sources[case.port].send(case.prepare(udp_frame(0, length)))
        await self.env.drain()
