"""The figures of a coverage run, and their table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich import box
from rich.table import Table


class Figure(NamedTuple):
    name: str
    hit: int
    total: int
    target_percent: int | None = None

    @classmethod
    def of(cls, name: str, hits: Iterable[object], target_percent: int | None = None) -> "Figure":
        """From one value for each thing that counts, which is true if it was hit."""
        flags = [bool(each) for each in hits]
        return cls(name, sum(flags), len(flags), target_percent)

    @property
    def is_missed(self) -> bool:
        """Having measured nothing is a miss too."""
        if self.target_percent is None:
            return False
        return self.total == 0 or 100 * self.hit < self.target_percent * self.total

    @property
    def share(self) -> str:
        """Rounded down, so that a miss never reads as its target."""
        return f"{1000 * self.hit // self.total / 10:.1f}%" if self.total else "none"


def table(figures: Sequence[Figure]) -> Table:
    rows = Table("Coverage", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Hit", "Of", "Share", "Target"):
        rows.add_column(heading, justify="right")
    rows.add_column("Result")
    for figure in figures:
        target, verdict = "", ""
        if figure.target_percent is not None:
            target = f"{figure.target_percent}%"
            verdict = "[red]MISS" if figure.is_missed else "[green]pass"
        counts = f"{figure.hit:,}", f"{figure.total:,}"
        rows.add_row(figure.name, *counts, figure.share, target, verdict)
    return rows
