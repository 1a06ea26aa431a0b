"""Finds the packets that may have waited for a pause, whose latency says nothing about their hop.

No record says that a queue was paused. The signs are a deep queue on a link that idles, and a deep
queue in the next node.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from goldwire.telemetry.collector.tracks import Reading, Track, unwrapped
from goldwire.telemetry.hop import FULL_UTILISATION

#: A node with a queue this deep may be pausing its neighbours.
_PAUSING_BYTES = 16_384
#: How long before and after a deep queue was seen its pause may be felt.
_PAUSE_REACH_NS = 100_000
_SATURATED = 0.9 * FULL_UTILISATION
#: Utilisation lags behind the queue, so a link that is never paused still seems to idle at times.
_SATURATED_SHARE = 0.75


class _Moments:
    """Times on one node's clock."""

    def __init__(self, clocks: list[int]) -> None:
        self._origin = clocks[0] if clocks else 0
        self._times = sorted(unwrapped(clock, self._origin) for clock in clocks)

    def any_around(self, clock_ns: int, before_ns: int, after_ns: int) -> bool:
        time = unwrapped(clock_ns, self._origin)
        first = bisect_left(self._times, time - before_ns)
        return first < len(self._times) and self._times[first] <= time + after_ns


class Congestion:
    """When each node had a deep queue."""

    def __init__(self, tracks: Iterable[Track]) -> None:
        clocks: defaultdict[int, list[int]] = defaultdict(list)
        for track in tracks:
            for index, step in enumerate(track.path.steps):
                for reading in track.readings(index):
                    if _may_pause(reading) and reading.clock_ns is not None:
                        clocks[step.egress.node].append(reading.clock_ns)
        self._moments = {node: _Moments(times) for node, times in clocks.items()}

    def met_by(self, reading: Reading, next_node: int, next_reading: Reading) -> bool:
        """Say whether the next node was congested while a packet waited for it."""
        moments = self._moments.get(next_node)
        if moments is None or next_reading.clock_ns is None:
            return _may_pause(next_reading)
        waited_ns = (reading.latency_ns or 0) + _PAUSE_REACH_NS
        return moments.any_around(next_reading.clock_ns, waited_ns, _PAUSE_REACH_NS)


class OwnPauses:
    """What one hop's readings say: when its link idled under a deep queue."""

    def __init__(self, readings: list[Reading]) -> None:
        deep = [one for one in readings if not one.is_shallow and one.utilisation is not None]
        idling = [one for one in deep if (one.utilisation or 0) < _SATURATED]
        self._is_saturated = len(deep) - len(idling) >= _SATURATED_SHARE * len(deep)
        self._idled = _Moments(
            [one.clock_ns + (one.latency_ns or 0) for one in idling if one.clock_ns is not None]
        )

    def idled_during(self, reading: Reading) -> bool:
        if reading.clock_ns is None:
            return False
        # The link's utilisation shows a pause only some time after it.
        return self._idled.any_around(reading.clock_ns, 0, 2 * (reading.latency_ns or 0))

    def rule_out(self, reading: Reading, *, met_congestion: bool) -> bool:
        """Say whether the packet cannot have waited for a pause."""
        if reading.is_shallow or reading.utilisation is None:
            return not met_congestion and not self.idled_during(reading)
        is_saturated = self._is_saturated and reading.utilisation >= _SATURATED
        return is_saturated and not self.idled_during(reading)


def _may_pause(reading: Reading) -> bool:
    return (reading.queue_bytes or 0) >= _PAUSING_BYTES
