"""Reads Verilator's coverage points, and merges them over instances, configurations and runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from goldwire.errors import InputError

DATA_FILE = "coverage.dat"

_FIELD, _VALUE = "\x01", "\x02"
_HIERARCHY = f"{_FIELD}h{_VALUE}"


class Point(NamedTuple):
    """A block, a way through a branch, or one direction of one bit."""

    file: Path
    line: int
    column: int
    is_toggle: bool
    #: Such as "else", or "valid_o:0->1".
    what: str
    #: The lines that run with it. An `else` that is not written has none.
    lines: frozenset[int]


def read_points(data_files: Iterable[Path], sources: Mapping[str, Path]) -> Counter[Point]:
    """Count the points of `sources`, which has each by every name that it was compiled under."""
    # Runs of one build repeat their keys, so each is parsed once, after the merge.
    by_key: Counter[str] = Counter()
    for data_file in data_files:
        for key, count in _records(data_file):
            by_key[key] += count
    points: Counter[Point] = Counter()
    for key, count in by_key.items():
        fields = dict(field.split(_VALUE, 1) for field in key.split(_FIELD)[1:])
        if source := sources.get(fields["f"]):
            points[_point(source, fields)] += count
    return points


def _records(data_file: Path) -> Iterator[tuple[str, int]]:
    with data_file.open() as records:
        for record in records:
            if record.startswith("#"):
                continue
            key, _, count = record.rpartition("' ")
            if not count.strip().isdecimal():
                raise InputError(f"{data_file} is damaged: remove its job's folder, and run again")
            yield key.partition(_HIERARCHY)[0], int(count)


def _point(source: Path, fields: Mapping[str, str]) -> Point:
    line, lines = int(fields["l"]), set[int]()
    for span in filter(None, fields.get("S", "").split(",")):
        first, _, last = span.partition("-")
        lines.update(range(int(first), int(last or first) + 1))
    is_toggle = fields["t"] == "toggle"
    return Point(source, line, int(fields["n"]), is_toggle, fields["o"], frozenset(lines))
