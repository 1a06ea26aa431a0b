"""One group of rules, searched by tuple space.

Rules that compare the same bits share a hash table, so a lookup costs one probe for each
distinct mask, however many rules there are.
"""

from bisect import insort
from collections.abc import Mapping
from dataclasses import dataclass, field

from goldwire.flow.pattern import Condition
from goldwire.flow.rule import Rule

_Shape = tuple[tuple[str, int], ...]
_Values = tuple[int, ...]


@dataclass(slots=True, eq=False)
class Entry:
    """A created rule and its state."""

    rule: Rule
    rank: tuple[int, int]
    """Priority, then order of creation: the lowest wins."""
    last_hit_ns: int
    hits: int = 0
    bytes: int = 0
    samples_seen: dict[int, int] | None = None
    """Frames that have reached each sample action, by its place among the actions."""
    ranges: tuple[Condition, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.ranges = tuple(c for c in self.rule.conditions if c.low != c.high)

    def is_in_range(self, key: Mapping[str, int]) -> bool:
        return all(c.low <= key.get(c.field, 0) & c.mask <= c.high for c in self.ranges)


class Table:
    def __init__(self) -> None:
        self._shapes: dict[_Shape, dict[_Values, list[Entry]]] = {}

    def add(self, entry: Entry) -> None:
        shape, values = _place_of(entry.rule)
        bucket = self._shapes.setdefault(shape, {}).setdefault(values, [])
        insort(bucket, entry, key=lambda other: other.rank)

    def remove(self, entry: Entry) -> None:
        shape, values = _place_of(entry.rule)
        buckets = self._shapes[shape]
        buckets[values].remove(entry)
        if not buckets[values]:
            del buckets[values]
        if not buckets:
            del self._shapes[shape]

    def look_up(self, key: Mapping[str, int]) -> Entry | None:
        best = None
        for shape, buckets in self._shapes.items():
            values = tuple([key.get(name, 0) & mask for name, mask in shape])
            for entry in buckets.get(values, ()):
                if best is not None and best.rank < entry.rank:
                    break
                if entry.is_in_range(key):
                    best = entry
                    break
        return best


def _place_of(rule: Rule) -> tuple[_Shape, _Values]:
    exact = [c for c in rule.conditions if c.low == c.high]
    return tuple((c.field, c.mask) for c in exact), tuple(c.low for c in exact)
