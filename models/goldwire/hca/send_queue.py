"""The requester's bookkeeping: how far each WQE and each PSN has got."""

from goldwire.hca.rings import widen
from goldwire.hca.work import SEND_WQE_SIZE, SendWork


class SendQueue:
    """Indices and PSNs here never wrap.

    Of the WQEs, `retired <= finished <= cursor <= started <= producer`. Of the PSNs,
    `unacked_psn <= next_psn <= end_psn`. After a rewind the cursor and `next_psn` trail behind.
    """

    __slots__ = (
        "_base",
        "_size",
        "awaiting_data",
        "cursor",
        "end_psn",
        "finished",
        "next_psn",
        "producer",
        "retired",
        "started",
        "unacked_psn",
        "works",
    )

    def __init__(self, base: int, log_size: int) -> None:
        self._base = base
        self._size = 1 << log_size
        #: The WQEs that are started and not retired, and perhaps the next.
        self.works: dict[int, SendWork] = {}
        self.retired = self.finished = self.cursor = self.started = self.producer = 0
        self.unacked_psn = self.next_psn = self.end_psn = 0
        #: How many READs and atomics are outstanding.
        self.awaiting_data = 0

    @property
    def cursor_address(self) -> int:
        return self._base + self.cursor % self._size * SEND_WQE_SIZE

    def start_at(self, psn: int) -> None:
        self.unacked_psn = self.next_psn = self.end_psn = psn

    def post(self, index: int) -> bool:
        """Apply a doorbell, or return false if its index is impossible."""
        producer = widen(index, self.producer)
        if producer - self.retired > self._size:
            return False
        self.producer = producer
        return True

    def start(self, work: SendWork, psns: int) -> None:
        """Give the WQE at the cursor its PSNs."""
        work.first_psn = self.next_psn
        work.end_psn = self.next_psn + psns
        self.started += 1
        self.awaiting_data += work.verb.awaits_data

    def advance(self, work: SendWork, psns: int) -> None:
        """Move the cursor on, after a packet of `work` that used this many PSNs."""
        self.next_psn += psns
        if self.next_psn > self.end_psn:
            self.end_psn = self.next_psn
        if self.next_psn == work.end_psn:
            self.cursor += 1
            while self.cursor < self.started and _has_run_locally(self.works[self.cursor]):
                self.cursor += 1

    def acknowledge(self, end_psn: int) -> None:
        """Take the PSNs before `end_psn` as delivered, up to any that still awaits its data."""
        while self.finished < self.started:
            work = self.works[self.finished]
            awaits_data = work.verb.awaits_data
            if awaits_data and work.end_psn > self.unacked_psn:
                end_psn = min(end_psn, max(work.first_psn, self.unacked_psn))
                break
            if work.fault or work.end_psn > end_psn:
                end_psn = min(end_psn, work.end_psn)
                break
            self.finished += 1
            self.awaiting_data -= awaits_data
        self.unacked_psn = end_psn
        if self.next_psn < end_psn or self.cursor < self.finished:
            self.rewind()

    def acknowledge_data(self) -> None:
        """Take the oldest unacknowledged PSN, which is a READ's or an atomic's, as answered."""
        self.unacked_psn += 1
        self.acknowledge(self.unacked_psn)

    def rewind(self) -> None:
        self.cursor = self.finished
        self.next_psn = self.unacked_psn

    def retire_finished(self) -> SendWork:
        self.retired += 1
        return self.works.pop(self.retired - 1)

    def retire_unfinished(self) -> None:
        """Retire the oldest WQE in error. Whatever was started after it is given up."""
        self.retired += 1
        self.finished = self.cursor = self.started = self.retired
        self.works.clear()
        self.awaiting_data = 0
        self.start_at(self.end_psn)


def _has_run_locally(work: SendWork) -> bool:
    return not work.verb.packets and not work.fault
