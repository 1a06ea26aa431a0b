"""One reporting node's sequence numbers: which reports are copies, and how many are missing."""

from bisect import bisect_left
from itertools import accumulate, pairwise

from goldwire.telemetry.report import SEQUENCE_MODULUS

#: A larger gap is a counter that started again.
_MAX_GAP = 1 << 24
#: So is a gap beyond this, if all reports below it came after all those above.
_MAX_REORDERING = 64
#: Keeps the positions of one run of the counter far from those of the next.
_RUN_SPACING = 1 << 48


def signed_distance(value: int, origin: int, modulus: int) -> int:
    """Return the shortest way from one reading of a wrapping counter to another."""
    return (value - origin + modulus // 2) % modulus - modulus // 2


class Sequences:
    """A position is a sequence number that never wraps and never starts again."""

    def __init__(self) -> None:
        self.reports = 0
        self.duplicates = 0
        self._last: int | None = None
        self._arrival_by_position: dict[int, int] = {}
        self._unread: set[int] = set()
        self._fingerprints: set[int] = set()

    def add(self, sequence: int, content: object) -> int | None:
        """Return the report's position, or None if it is a copy of an earlier one."""
        fingerprint = hash((sequence, content))
        if fingerprint in self._fingerprints:
            self.duplicates += 1
            return None
        self._fingerprints.add(fingerprint)
        self.reports += 1
        position = self._position(sequence)
        if position in self._unread:
            self._unread.remove(position)
        elif position in self._arrival_by_position:
            position += _RUN_SPACING
        self._arrive(position)
        return position

    def add_unreadable(self, sequence: int) -> None:
        """Note a report that was not lost, though its probe cannot be read."""
        position = self._position(sequence)
        if position not in self._arrival_by_position:
            self._unread.add(position)
            self._arrive(position)

    def losses(self) -> "Losses":
        return Losses(self._arrival_by_position)

    def _position(self, sequence: int) -> int:
        if self._last is None:
            return sequence
        return self._last + signed_distance(sequence, self._last, SEQUENCE_MODULUS)

    def _arrive(self, position: int) -> None:
        self._last = position
        self._arrival_by_position.setdefault(position, len(self._arrival_by_position))


class Losses:
    """The gaps in a node's positions."""

    def __init__(self, arrival_by_position: dict[int, int]) -> None:
        positions = sorted(arrival_by_position)
        arrivals = [arrival_by_position[position] for position in positions]
        first_below = list(accumulate(arrivals, min))
        last_above = list(accumulate(reversed(arrivals), max))[::-1]
        self.restarts = 0
        self._gap_starts: list[int] = []
        self._lost_before = [0]
        for index, (low, high) in enumerate(pairwise(positions)):
            gap = high - low - 1
            went_back = gap > _MAX_REORDERING and first_below[index] > last_above[index + 1]
            if gap > _MAX_GAP or went_back:
                self.restarts += 1
            elif gap:
                self._gap_starts.append(low)
                self._lost_before.append(self._lost_before[-1] + gap)

    @property
    def total(self) -> int:
        return self._lost_before[-1]

    def between(self, first: int, last: int) -> int:
        """Return how many reports are missing between two that arrived."""
        start, end = (bisect_left(self._gap_starts, position) for position in (first, last))
        return self._lost_before[end] - self._lost_before[start]
