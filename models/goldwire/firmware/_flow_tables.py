"""One of the pipeline's tables as a driver writes it: masks, entries, steps and samplers."""

from collections.abc import Mapping
from typing import NamedTuple

from goldwire.driver.flow.hashing import digest, row_of
from goldwire.driver.flow.keys import _PLACES, _TUNNELS
from goldwire.driver.flow.limits import TableSize
from goldwire.flow import Counts
from goldwire.regs.flow import Meter, Step, TableEntry


class _Row(NamedTuple):
    record: TableEntry
    key: int


def key_bits(fields: Mapping[str, int]) -> int:
    """Lay the model's named fields out as the lookup key."""
    bits = 0
    for name, value in fields.items():
        if name in _TUNNELS:
            name, value = "tunnel", _TUNNELS[name] if value else 0
        if place := _PLACES.get(name):
            bits |= value << place.low
    return bits


class FlowTable:
    def __init__(self, size: TableSize) -> None:
        self.size = size
        self.steps: dict[int, Step] = {}
        self.counts: dict[int, Counts] = {}
        self.masks: dict[int, int] = {}
        self._rows: dict[tuple[int, int], _Row] = {}
        #: For each meter with a limit: the frames that it still skips as a sampler, and its burst.
        self._samplers: dict[int, tuple[int, int]] = {}

    def clear(self) -> None:
        self._rows.clear()
        self._samplers.clear()

    def write_entry(self, way: int, row: int, record: TableEntry, key: int) -> None:
        self._rows[way, row] = _Row(record, key)

    def write_step(self, index: int, step: Step) -> None:
        self.steps[index] = step
        self.counts[index] = Counts()

    def write_sampler(self, number: int, meter: Meter) -> None:
        tokens, _ = self._samplers.pop(number, (meter.burst, 0))
        if meter.limited:
            self._samplers[number] = min(tokens, meter.burst), meter.burst

    def samples(self, number: int) -> bool:
        if number not in self._samplers:
            return False
        tokens, burst = self._samplers[number]
        self._samplers[number] = tokens - 1 if tokens else burst, burst
        return not tokens

    def look_up(self, key: int, frame_length: int) -> list[Step]:
        """Count a hit and return the winning rule's steps, or none after a miss."""
        hits = [hit for way in self.masks if (hit := self._search(way, key))]
        if not hits:
            return []
        first = min(hits, key=lambda hit: (hit.rule_priority, hit.serial)).first_step
        steps = [self._step(first)]
        while not steps[-1].last:
            if len(steps) > len(self.steps):
                raise ValueError(f"the steps from {first} on have no last one")
            steps.append(self._step(steps[-1].next_step))
        hit_count, byte_count = self.counts[first]
        self.counts[first] = Counts(hit_count + 1, byte_count + frame_length)
        return steps

    def _search(self, way: int, key: int) -> TableEntry | None:
        masked = key & self.masks[way]
        is_exact = way < self.size.exact_ways
        row = self._rows.get((way, row_of(digest(masked), way, self.size.rows) if is_exact else 0))
        return row.record if row and row.record.valid and row.key == masked else None

    def _step(self, index: int) -> Step:
        if index not in self.steps:
            raise ValueError(f"a rule leads to step {index}, which was never written")
        return self.steps[index]
