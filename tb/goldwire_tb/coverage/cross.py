"""A coverage point as data: its axes, and the bins that the rules make impossible."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product


def bin_name(values: Iterable[str]) -> str:
    return " / ".join(values)


@dataclass(frozen=True, eq=False)
class Cross:
    """Each combination of one value from every axis is a bin."""

    name: str
    axes: Mapping[str, Sequence[str]]
    #: Takes a bin's values, and returns why it cannot occur, or None if it can.
    why_impossible: Callable[..., str | None] = lambda *values: None

    @property
    def bins(self) -> list[str]:
        """Those that must be hit."""
        return [name for name, reason in self._reasons().items() if reason is None]

    @property
    def excluded(self) -> dict[str, str]:
        """Those that must not be hit, each with its reason."""
        return {name: reason for name, reason in self._reasons().items() if reason}

    def _reasons(self) -> dict[str, str | None]:
        combinations = product(*self.axes.values())
        return {bin_name(values): self.why_impossible(*values) for values in combinations}
