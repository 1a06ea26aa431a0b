"""The test plan: every rule and clause, with what tests it. It is the TOML files of this folder.

A file has a `title`, and a table for each entry with the fields of `Entry`.
"""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from goldwire.errors import InputError

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Entry:
    """In the four lists, a * stands for any text."""

    name: str
    area: str
    rule: str
    #: pytest's names, from below tests/ and without parameters.
    tests: Sequence[str] = ()
    #: Rows of `make sim`.
    benches: Sequence[str] = ()
    #: Rows of `make formal`.
    proofs: Sequence[str] = ()
    #: Points of functional coverage.
    points: Sequence[str] = ()
    #: Why nothing tests this on the RTL.
    model_only: str | None = None


def read_plan(folder: Path = FOLDER) -> list[Entry]:
    entries = []
    for path in sorted(folder.glob("*.toml")):
        try:
            tables = tomllib.loads(path.read_text())
            area = tables.pop("title")
            entries += [Entry(f"{path.stem}.{key}", area, **tables[key]) for key in tables]
        except (tomllib.TOMLDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{path}: not a part of a test plan: {error}") from error
    return entries


def matching(patterns: Sequence[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
