"""A packet's delay: its latency, less the time that a healthy port needs for the queue ahead."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from goldwire.telemetry.collector.hops import HopHistory, Tier
from goldwire.telemetry.collector.statistics import percentile
from goldwire.telemetry.collector.tracks import Reading
from goldwire.telemetry.collector.votes import Votes

SMALLEST_WINDOW, _LARGEST_WINDOW = 8, 64

#: A queue of the first depth shows how fast its port drains, and one of the second roughly.
_TELLING_DEPTHS = 1024, 256
#: The share of a hop's least latency by which jitter may have shortened a packet's wait.
_NOISE = 0.15
#: Covers preambles and gaps, which a queue's depth leaves out.
_RATE_TOLERANCE = 1.5
#: The frame that is being sent, which a node may leave out of the depth.
_FRAME_BYTES = 4200
#: Without peers to go by, a link may be this much slower than the others, down to 1 Gb/s.
_SPEED_STEP, _SLOWEST_NS_PER_BYTE = 10, 8.0
_EARLY_READINGS = 32


class Window(NamedTuple):
    """Consecutive delays of one hop. Three quarters of them reach `level`."""

    time_ns: int
    span_ns: int
    level: float
    median: float
    jitter: float


class Delays:
    """Learns from all hops how fast a healthy queue drains. Rates are in ns for each byte."""

    def __init__(self, histories: list[HopHistory]) -> None:
        #: The latency and queue depth of each tier's fastest packet.
        self._floors: dict[Tier, tuple[int, int]] = {}
        for history in histories:
            fastest = _fastest(history)
            self._floors[history.tier] = min(fastest, self._floors.get(history.tier, fastest))
        self._likely_rates = Votes((one, self._drain_rate(one, noise=0)) for one in histories)
        self._rates = Votes((one, self._drain_rate(one)) for one in histories)
        self._healthy_rates = {one.egress: self._healthy_rate(one) for one in histories}

    def frame_ns(self, history: HopHistory) -> float:
        """Return how long one full frame takes, by the rates of the other hops."""
        rates = self._likely_rates
        return _FRAME_BYTES * (rates.of_peers(history) or rates.of_other_nodes(history) or 0)

    def windows(self, history: HopHistory, readings: list[Reading]) -> Iterator[Window]:
        if not readings:
            return
        floor, _ = self._floors[history.tier]
        rate = _RATE_TOLERANCE * self._healthy_rates[history.egress]
        delays = [
            max((reading.latency_ns or 0) - rate * (reading.queue_bytes or 0), floor)
            for reading in readings
        ]
        size = min(max(len(delays) // 10, SMALLEST_WINDOW), _LARGEST_WINDOW, len(delays))
        last = len(delays) - size
        for start in (*range(0, last, max(size // 4, 1)), last):
            ordered = sorted(delays[start : start + size])
            low, median, high = (percentile(ordered, percent) for percent in (25, 50, 75))
            times = sorted(reading.time_ns for reading in readings[start : start + size])
            span_ns = percentile(times, 75) - percentile(times, 25)
            yield Window(times[0], span_ns, low, median, high - low)

    def _drain_rate(
        self, history: HopHistory, *, most: int | None = None, noise: float = _NOISE
    ) -> float | None:
        """Estimate from the `most` earliest readings with a queue, erring on the slow side."""
        # A deep queue shows the rate best. Pauses can only make it look slower than it is.
        deep = [reading for reading in history.timed if not reading.is_shallow]
        estimates = [
            percentile(sorted(rates[:most]), 75)
            for readings in (history.unpaused, deep)
            if (rates := self._rates_in(history, readings, noise))
        ]
        return min(estimates, default=None)

    def _rates_in(self, history: HopHistory, readings: list[Reading], noise: float) -> list[float]:
        # The hop's own fastest packet leaves a fixed delay out of the rate, if the depth varies.
        floors = _fastest(history), self._floors[history.tier]
        for (floor, floor_depth), least in product(floors, _TELLING_DEPTHS):
            rates = [
                ((reading.latency_ns or 0) - (1 - noise) * floor) / depth
                for reading in readings
                if (depth := (reading.queue_bytes or 0) - floor_depth) >= least
            ]
            if rates:
                return rates
        return []

    def _healthy_rate(self, history: HopHistory) -> float:
        rate = self._rates.of_peers(history)
        if rate is not None and self._rates.has_other_node(history):
            return rate
        elsewhere = self._rates.of_other_nodes(history)
        rate = rate or self._drain_rate(history, most=_EARLY_READINGS) or elsewhere or 0.0
        return min(rate, _SPEED_STEP * (elsewhere or rate), _SLOWEST_NS_PER_BYTE)


def _fastest(history: HopHistory) -> tuple[int, int]:
    return min((one.latency_ns or 0, one.queue_bytes or 0) for one in history.timed)
