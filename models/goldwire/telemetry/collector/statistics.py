"""Percentiles by nearest rank, so that each is a value that was measured."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

_Number = TypeVar("_Number", int, float)


class Spread(NamedTuple):
    min: int
    p50: int
    p90: int
    p99: int
    max: int


def percentile(ordered: Sequence[_Number], percent: int) -> _Number:
    rank = -(-len(ordered) * percent // 100)
    return ordered[max(rank, 1) - 1]


def spread(values: Iterable[int | None]) -> Spread | None:
    """Return the spread of the values that are available, or None if none is."""
    ordered = sorted(value for value in values if value is not None)
    if not ordered:
        return None
    return Spread(*(percentile(ordered, percent) for percent in (0, 50, 90, 99, 100)))
