"""Random settings and traffic through the switch in real time, with the scoreboard on."""

from collections import Counter
from itertools import cycle

import pyuvm

from goldwire.flow import PortConfig
from goldwire.switch import QueueConfig
from goldwire.switch.config import PRIORITIES
from goldwire.switch.pause import pack_pause
from goldwire_tb.agents import CYCLE_NS, Stalls
from goldwire_tb.flow.traffic import Traffic
from goldwire_tb.switch.env import SwitchTest
from goldwire_tb.switch.ipt_traffic import IptTraffic
from goldwire_tb.switch.random_settings import BUSY_PRIORITIES, MARKS, RandomSettings

_STALLS = (Stalls(), Stalls(), Stalls(0.1), Stalls(0.6, longest=3), Stalls(0.02, longest=100))
_RATES_GBPS = (25, 40, 50, 100, 200, 400)
_MAC_ERROR = 1
_MOST_EXTRA_ROUNDS = 30
_FRAMES_PER_BURST = 12
_FILLER_BYTES = 513  # the last of its cells holds one byte
# The RTL counts only about this much of an oversize frame towards a pause.
_LONGEST = 9217


@pyuvm.test()
class RandomSwitching(SwitchTest):
    """Each of "rounds" changes the settings, then sends "frames" in bursts while ports come and go.

    "features" has any of ecn, pfc, watchdog, ipt and overflow. More rounds follow until every
    counter and drop reason in "cover" has occurred.
    """

    async def stimulate(self) -> None:
        self._random = self.harness.random("stimulus")
        self._maker = RandomSettings(self.harness.random("settings"), self.env.ports)
        self._features = set(self.settings["features"])
        self._has_collector = cycle([True, True, False])
        traffic = Traffic(self.harness.random("traffic"))
        if "ipt" in self._features:
            domain = self._maker.domain()
            await self.env.run(lambda: self.env.driver.set_domain(domain))
            traffic = IptTraffic(self.harness.random("traffic"), domain)
        count, rounds = self.settings["frames"], self.settings["rounds"]
        pool = traffic.frames(2 * count)  # scapy is slow, so the rounds share their frames
        for done in range(rounds + _MOST_EXTRA_ROUNDS):
            if done >= rounds:
                if not self._uncovered():
                    break
                pool += traffic.frames(count // 4)
            await self._round([frame[:_LONGEST] for frame in self._random.sample(pool, count)])
            self.logger.info("after round %d: %s", done + 1, dict(self._counted()))
        if missing := self._uncovered():
            self.report.fail(f"the run never reached: {', '.join(missing)}")

    async def _round(self, frames: list[bytes]) -> None:
        env, random = self.env, self._random
        env.run_time(False)
        await env.run(self._change_settings)
        await env.install(self._maker.rules())
        for port in range(env.ports):
            env.set_link(port, up=True)
        await env.settle()
        env.run_time()
        env.set_stalls(gaps=random.choice(_STALLS), backpressure=random.choice(_STALLS))
        if "overflow" in self._features and random.random() < 0.5:
            await self._overflow(frames[:2])
        for first in range(0, len(frames), _FRAMES_PER_BURST):
            await self._burst(frames[first : first + _FRAMES_PER_BURST])
        await env.drain()

    def _change_settings(self) -> None:
        driver, maker, random = self.env.driver, self._maker, self._random
        # No wire is slower than its port's pins, or its utilisation would be beyond all bounds.
        pins_gbps = 8 * self.env.sources[0].lanes / CYCLE_NS
        rates = [rate for rate in _RATES_GBPS if rate > pins_gbps]
        for port in range(self.env.ports):
            driver.pipeline.flush(port)
            is_special = random.random() < 0.3
            driver.pipeline.configure_port(
                port, maker.port_config() if is_special else PortConfig()
            )
            driver.configure_link(port, rate_gbps=random.choice(rates))
        driver.set_classifier(maker.classifier())
        driver.set_classifier(maker.classifier(), ports=[maker.port()])
        for priority in range(PRIORITIES):
            driver.configure_queue(priority, self._queue_config(priority))
        if "ipt" in self._features:
            self._change_roles()

    def _change_roles(self) -> None:
        driver, maker = self.env.driver, self._maker
        for port in range(self.env.ports):
            driver.set_role(port=port, **maker.duty()._asdict())
        for mark in MARKS:
            driver.set_role(None, mark=mark)
            if self._random.random() < 0.8:
                driver.set_role(mark=mark, **maker.duty()._asdict())
        route = maker.report_route() if next(self._has_collector) else None
        driver.set_collector(route, port=maker.port())

    def _queue_config(self, priority: int) -> QueueConfig:
        # Three lossless priorities on every port fit the smallest buffer.
        return self._maker.queue(
            ecn="ecn" in self._features,
            pfc="pfc" in self._features and priority in BUSY_PRIORITIES,
            watchdog="watchdog" in self._features,
        )

    async def _burst(self, frames: list[bytes]) -> None:
        env, random, maker = self.env, self._random, self._maker
        if random.random() < 0.4:
            env.open_ports(random.choice([0, -1, random.getrandbits(env.ports)]))
        for frame in frames:
            if "pfc" in self._features and random.random() < 0.15:
                env.sources[maker.port()].send(self._control_frame())
            env.sources[maker.port()].send(frame, user=_MAC_ERROR * (random.random() < 0.02))
        if random.random() < 0.1:
            priority = random.choice(BUSY_PRIORITIES)
            config = self._queue_config(priority)
            await env.run(
                lambda: env.driver.configure_queue(priority, config, ports=[maker.port()])
            )
        await env.take_in()
        if random.random() < 0.2:
            env.skip(random.choice([random.randint(0, 3000), random.randint(0, 30_000)]))
        if random.random() < 0.05:
            await env.settle()
            env.set_link(maker.port(), up=random.random() < 0.3)
            await env.settle()

    async def _overflow(self, frames: list[bytes]) -> None:
        """Offer half of what the buffer holds, of which one port may have no more."""
        env = self.env
        env.open_ports(0)
        for _ in range(env.driver.buffer_bytes // 2 // _FILLER_BYTES + 8):
            filler = self._random.choice(frames).ljust(_FILLER_BYTES, b"\0")[:_FILLER_BYTES]
            env.sources[self._maker.port()].send(filler)
        await env.take_in()

    def _control_frame(self) -> bytes:
        random = self._random
        priorities = random.choice([BUSY_PRIORITIES, random.sample(range(PRIORITIES), 2)])
        times = [0, random.randint(1, 50), random.randint(1, 2000), 0xFFFF]
        frame = pack_pause(random.randbytes(6), {p: random.choice(times) for p in priorities})
        if random.random() < 0.9:
            return frame
        place = random.randrange(len(frame))
        flipped = frame[:place] + bytes([frame[place] ^ 1]) + frame[place + 1 :]
        return random.choice([frame[: place + 1], flipped])

    def _counted(self) -> Counter[str]:
        return +Counter(self.env.model.counters() | self.env.model.drops())

    def _uncovered(self) -> list[str]:
        return sorted(set(self.settings["cover"]) - set(self._counted()))
