"""The device's side of a split virtqueue."""

from collections import deque

from goldwire.regs.virtio import VnicFault
from goldwire.virtio.chains import Chain, Role, walk
from goldwire.virtio.limits import LARGEST_QUEUE, MOST_BUFFERS
from goldwire.virtio.spec import (
    AREA_ALIGNMENTS,
    INDEX_MASK,
    NO_INTERRUPT,
    USED_ENTRY,
    Feature,
    Rings,
    crosses,
    le16,
)
from goldwire.virtio.window import Fault, Window


def fits(rings: Rings, window: Window) -> bool:
    """Whether a queue with these rings may be made ready."""
    if not 0 < rings.size <= LARGEST_QUEUE or rings.size & rings.size - 1:
        return False
    areas = zip(rings[1:], rings.area_lengths, AREA_ALIGNMENTS, strict=True)
    return all(start % unit == 0 and window.holds(start, length) for start, length, unit in areas)


class Queue:
    """Chains are used in order: published <= used <= taken <= seen, as ring indices."""

    def __init__(self, role: Role, window: Window) -> None:
        self.role = role
        self.rings = Rings()
        self._window = window
        self.set_ready(False)

    def set_ready(self, ready: bool, position: int = 0) -> None:
        self.ready = ready
        self.taken = self.used = self.published = position
        #: The used indices that may be published next: the ends of whole frames and commands.
        self.boundaries: deque[int] = deque()
        #: The index that was published before, until the need for an interrupt has been judged.
        self.unsignalled: int | None = None
        self.forget_available()

    def forget_available(self) -> None:
        self.seen = self.taken
        self.armed: int | None = None
        self.poll_due = self.ready

    @property
    def waiting(self) -> int:
        """The chains known to be available."""
        return (self.seen - self.taken) & INDEX_MASK

    @property
    def is_drained(self) -> bool:
        return self.published == self.taken and self.unsignalled is None

    def arm(self) -> None:
        """Ask for a notification when the guest adds to what has been seen."""
        self.armed = self.seen
        self._window.write(self.rings.available_event, le16(self.seen))

    def see(self, index: int, features: int) -> None:
        """Take note of the available index, as it was read."""
        news = (index - self.seen) & INDEX_MASK
        # The guest may have added more before it could see the new event index.
        self.poll_due = bool(news and features & Feature.EVENT_IDX)
        if news + self.waiting > self.rings.size:
            raise Fault(VnicFault.AVAILABLE_INDEX)
        self.seen = index

    def chain(self, features: int, ahead: int = 0, room: int = MOST_BUFFERS) -> Chain:
        indirect = bool(features & Feature.INDIRECT_DESC)
        index = self.taken + ahead
        return walk(self._window, self.rings, index, self.role, may_be_indirect=indirect, room=room)

    def take(self, count: int = 1) -> None:
        self.taken = (self.taken + count) & INDEX_MASK

    def use(self, *entries: tuple[int, int]) -> None:
        """Write the used entries, each a head and a length, of one frame or command."""
        first, self.used = self.used, (self.used + len(entries)) & INDEX_MASK
        self.boundaries.append(self.used)
        for index, entry in enumerate(entries, first):
            self._window.write(self.rings.used_entry(index), USED_ENTRY.pack(*entry))

    def publish(self, index: int) -> None:
        while self.boundaries.popleft() != index:
            pass
        self.unsignalled, self.published = self.published, index
        self._window.write(self.rings.used_index, le16(index))

    def wish_address(self, features: int) -> int:
        """Where the guest says whether it wants an interrupt."""
        return self.rings.used_event if features & Feature.EVENT_IDX else self.rings.available

    def signal(self, wish: int, features: int) -> bool:
        """Whether what was last published calls for an interrupt."""
        old, self.unsignalled = self.unsignalled, None
        assert old is not None
        if features & Feature.EVENT_IDX:
            return crosses(wish, old, self.published)
        return not wish & NO_INTERRUPT
