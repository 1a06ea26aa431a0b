"""How a guest cuts its buffers into descriptors. Any way is legal, and a device must take all."""

from itertools import pairwise
from random import Random


class Layout:
    """One aligned descriptor for each buffer, or for each direction of a control command."""

    def cut(self, length: int) -> list[int]:
        """The lengths of the descriptors that hold `length` bytes."""
        return [length]

    def misalignment(self) -> int:
        """How far past a multiple of 64 the next piece starts."""
        return 0

    def direct_descriptors(self, count: int) -> int:
        """How many of a chain's descriptors stay out of an indirect table."""
        return count

    def pick(self, count: int) -> int:
        """Which of `count` free descriptors is used next."""
        return count - 1

    def receive_buffer_bytes(self, whole: int, *, mergeable: bool) -> int:
        """The size of the next receive buffer. `whole` holds the longest frame and its header."""
        return whole


class RandomLayout(Layout):
    """Chains of up to `most_pieces` for each direction, at any alignment, direct or indirect."""

    def __init__(self, random: Random, *, most_pieces: int = 4, least_buffer: int = 128) -> None:
        self._random = random
        self._most_pieces = most_pieces
        self._least_buffer = least_buffer

    def cut(self, length: int) -> list[int]:
        random = self._random
        # Cuts crowd at the start, where the packet header and the checksum's fields lie.
        reach = min(length, random.choice([14, 80, length]))
        count = min(random.randrange(self._most_pieces), reach - 1)
        edges = [0, *sorted(random.sample(range(1, reach), count)), length]
        if random.random() < 0.05:  # an empty descriptor, anywhere
            edges = sorted([*edges, random.choice(edges)])
        return [end - start for start, end in pairwise(edges)]

    def misalignment(self) -> int:
        return self._random.choice([0, self._random.randrange(64)])

    def direct_descriptors(self, count: int) -> int:
        return self._random.choice([0, count, count, self._random.randrange(count)])

    def pick(self, count: int) -> int:
        return self._random.randrange(count)

    def receive_buffer_bytes(self, whole: int, *, mergeable: bool) -> int:
        if not mergeable:
            return whole + self._random.randrange(64)
        return self._random.randint(min(self._least_buffer, whole), whole)
