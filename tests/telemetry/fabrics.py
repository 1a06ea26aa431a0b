"""Reports from a small queueing simulation of four leaves and four spines, for the collector."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from heapq import heappop, heappush

from click.testing import CliRunner

from goldwire import telemetry
from goldwire.capture import write_pcap
from goldwire.cli.main import app
from goldwire.telemetry import Hop
from tests.telemetry.packets import ROUTE, udp

LEAVES, SPINES = (1, 2, 3, 4), (101, 102, 103, 104)
NS_PER_BYTE = 0.08
FRAME_BYTES = 4096
FORWARDING_NS = 500
HOST_PORT = 0


@cache
def _original(src_port):
    sample = udp()
    sample.headers.sport = src_port
    return sample.frame()


def report(hops, sequence, *, frame=None, src_port=50000, mtus=None, node=None, **options):
    marker = {"marker": options["marker"]} if "marker" in options else {}
    probe = telemetry.make_probe(frame or _original(src_port), **options)
    for index, one in enumerate(hops):
        probe = telemetry.add_hop(probe, one, mtu=(mtus or {}).get(index), **marker)
    node = hops[-1].node if node is None else node
    return telemetry.wrap_report(probe, ROUTE, node=node, sequence=sequence, **marker)


def hop(node, latency_ns=FORWARDING_NS, **fields):
    defaults = {"ingress_port": 1, "egress_port": 2, "queue": 3, "queue_bytes": 0}
    return Hop(node=node, latency_ns=latency_ns, **defaults | fields)


def path(spine=101, latency_ns=FORWARDING_NS, **fields):
    return [hop(1, egress_port=spine - 100, **fields), hop(spine, latency_ns, **fields), hop(2)]


@dataclass
class Fabric:
    """Every host sends bursts at `load` of its link's rate. One frame in four is reported."""

    seed: int = 0
    load: float = 0.5
    frames: int = 2400
    #: The leaf that all traffic goes to, if any.
    incast: int | None = None
    host_ns_per_byte: float = NS_PER_BYTE
    jitter_ns: int = 60
    #: By node, or by node and port. Both act from `onset`, a share of the frames.
    extra_ns: dict = field(default_factory=dict)
    slowdown: dict = field(default_factory=dict)
    onset: float = 0.0
    clock_start: int = 0

    def reports(self):
        """Return pairs of a time and a report."""
        rng = random.Random(self.seed)
        events, free_at, sequences, result = self._arrivals(rng), {}, defaultdict(int), []
        while events:
            now, number, route, hops = heappop(events)
            node, port = route[len(hops)]
            delay, rate = self._service(node, port, number)
            ready = now + delay + rng.randrange(self.jitter_ns + 1)
            leaves_at = max(ready, free_at.get((node, port), 0))
            free_at[node, port] = leaves_at + FRAME_BYTES * rate
            clock = self.clock_start + 7919 * node
            record = hop(
                node,
                int(leaves_at - now),
                egress_port=port,
                queue_bytes=int((leaves_at - ready) / rate),
                ingress_ns=clock + int(now),
                egress_ns=clock + int(leaves_at),
                utilisation=65536 if leaves_at > ready else 20000,
            )
            if len(hops) + 1 < len(route):
                heappush(events, (free_at[node, port], number, route, [*hops, record]))
            elif number % 4 == 0:
                src_port = 50000 + 100 * route[0][0] + 10 * (route[1][0] - 100) + node
                frame = report([*hops, record], sequences[node], src_port=src_port)
                result.append((int(leaves_at), frame))
                sequences[node] += 1
        return sorted(result)

    def _arrivals(self, rng):
        events, now = [], 0.0
        while len(events) < self.frames:
            burst = rng.randint(1, 12)
            now += rng.expovariate(self.load * len(LEAVES) / (burst * FRAME_BYTES * NS_PER_BYTE))
            dst = self.incast or rng.choice(LEAVES)
            src, spine = rng.choice([leaf for leaf in LEAVES if leaf != dst]), rng.choice(SPINES)
            route = (src, spine - 100), (spine, dst), (dst, HOST_PORT)
            for index in range(burst):
                heappush(events, (now + index * FRAME_BYTES * NS_PER_BYTE, len(events), route, []))
        return events

    def _service(self, node, port, number):
        rate = self.host_ns_per_byte if port == HOST_PORT else NS_PER_BYTE
        if number < self.onset * self.frames:
            return FORWARDING_NS, rate
        extra = self.extra_ns.get(node, 0) + self.extra_ns.get((node, port), 0)
        return FORWARDING_NS + extra, rate * self.slowdown.get((node, port), 1)


def timed(frames):
    return [(1000 * index, frame) for index, frame in enumerate(frames)]


def run(folder, frames, *options, name="reports.pcap"):
    """Run the command on frames, or on pairs of a time and a frame."""
    frames = list(frames)
    write_pcap(folder / name, timed(frames) if frames and isinstance(frames[0], bytes) else frames)
    return CliRunner().invoke(app, ["ipt", str(folder / name), *map(str, options)])


def collect(folder, frames, *options):
    result = run(folder, frames, "--json", *options)
    assert result.exit_code == 0, result.exception
    return json.loads(result.stdout)
