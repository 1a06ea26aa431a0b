"""Each hop's readings over all flows, in the order in which it took them."""

from collections import Counter, defaultdict
from typing import NamedTuple

from goldwire.telemetry.collector.pauses import Congestion, OwnPauses
from goldwire.telemetry.collector.tracks import Egress, Path, Reading, Track, by_clock


class Tier(NamedTuple):
    """A place in a path, counted from the nearer end. All spines of a fabric share one."""

    from_egress: bool
    distance: int


class HopHistory(NamedTuple):
    egress: Egress
    tier: Tier
    readings: list[Reading]
    #: Those with a latency.
    timed: list[Reading]
    #: Those that no pause can explain.
    unpaused: list[Reading]
    #: Those behind a shallow queue for which only the next node hints at a pause, if anything does.
    shallow: list[Reading]


def hop_histories(tracks: list[Track]) -> list[HopHistory]:
    congestion = Congestion(tracks)
    readings: defaultdict[Egress, list[tuple[Reading, bool]]] = defaultdict(list)
    places: defaultdict[Egress, Counter[tuple[bool, Tier]]] = defaultdict(Counter)
    for track in tracks:
        steps, is_complete = track.path
        columns = [list(track.readings(index)) for index in range(len(steps))]
        for index, (_, egress) in enumerate(steps):
            places[egress][is_complete, _tier(track.path, index)] += len(track)
            if index + 1 == len(steps):
                readings[egress] += ((reading, False) for reading in columns[index])
                continue
            next_node = steps[index + 1].egress.node
            readings[egress] += (
                (reading, congestion.met_by(reading, next_node, after))
                for reading, after in zip(columns[index], columns[index + 1], strict=True)
            )
    return [_history(egress, places[egress], readings.pop(egress)) for egress in sorted(places)]


def _tier(path: Path, index: int) -> Tier:
    after = len(path.steps) - 1 - index
    return Tier(True, after) if path.is_complete and after <= index else Tier(False, index)


def _history(
    egress: Egress, places: Counter[tuple[bool, Tier]], readings: list[tuple[Reading, bool]]
) -> HopHistory:
    # The commonest place counts, in complete paths if there are any.
    _, tier = max(places, key=lambda place: (place[0], places[place]))
    readings.sort(key=lambda entry: entry[0].time_ns)
    readings = by_clock((entry[0].clock_ns, entry) for entry in readings)
    timed = [one for one, _ in readings if one.latency_ns is not None]
    pauses = OwnPauses(timed)
    return HopHistory(
        egress,
        tier,
        [one for one, _ in readings],
        timed,
        unpaused=[
            one
            for one, met in readings
            if one.latency_ns is not None and pauses.rule_out(one, met_congestion=met)
        ],
        shallow=[one for one in timed if one.is_shallow and not pauses.idled_during(one)],
    )
