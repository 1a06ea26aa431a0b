"""Hands out ranges of a linear space, such as DMA memory or a device's page table."""

from bisect import bisect_left


class Allocator:
    """First fit over `range(size)`. Freed ranges merge with their neighbours."""

    def __init__(self, size: int) -> None:
        self._holes = [(0, size)]  # (start, end), sorted and never touching

    def allocate(self, length: int, *, alignment: int = 1) -> int | None:
        """Return the start of a range that is now taken, or None if there is no room."""
        for position, (start, end) in enumerate(self._holes):
            aligned = start + -start % alignment
            if aligned + length <= end:
                self._carve(position, aligned, length)
                return aligned
        return None

    def reserve(self, start: int, length: int) -> bool:
        """Take exactly this range, if all of it is free."""
        position = bisect_left(self._holes, (start + 1, 0)) - 1
        if position < 0 or start + length > self._holes[position][1]:
            return False
        self._carve(position, start, length)
        return True

    def free(self, start: int, length: int) -> None:
        if not length:
            return
        end = start + length
        first = last = bisect_left(self._holes, (start, 0))
        if first and self._holes[first - 1][1] == start:
            first -= 1
            start = self._holes[first][0]
        if last < len(self._holes) and self._holes[last][0] == end:
            end = self._holes[last][1]
            last += 1
        self._holes[first:last] = [(start, end)]

    def _carve(self, position: int, start: int, length: int) -> None:
        if not length:
            return
        hole_start, hole_end = self._holes[position]
        leftovers = [(hole_start, start), (start + length, hole_end)]
        self._holes[position : position + 1] = [hole for hole in leftovers if hole[0] < hole[1]]
