"""Tells whether the shared buffer can be full, which is the only excuse for `buffer_full`."""

from collections import Counter
from typing import NamedTuple

from goldwire.switch.port import Arrival, Departure, Entry, Offer
from goldwire.telemetry import HOP_SIZE


class _Claim(NamedTuple):
    port: int
    cells: int
    is_lossless: bool


class Buffer:
    """Counts the most cells that frames can hold: each with a record, and until its port's next."""

    def __init__(self, cells: int, cell_bytes: int) -> None:
        self.lossless_cells = 0
        self._cells = cells
        self._cell_bytes = cell_bytes
        self._held = 0
        self._lossy: Counter[int] = Counter()
        self._being_read: dict[int, _Claim] = {}

    def may_refuse(self, offer: Offer) -> bool:
        claim = self._claim(offer.queue.port, offer.departure, offer.arrival)
        if self._held + claim.cells > self._cells:
            return True
        left = self._cells - self.lossless_cells - self._lossy.total()
        return not claim.is_lossless and self._lossy[claim.port] + claim.cells > left

    def put(self, offer: Offer) -> None:
        self._count(self._claim(offer.queue.port, offer.departure, offer.arrival), +1)

    def take(self, port: int, entry: Entry) -> None:
        if port in self._being_read:
            self._count(self._being_read[port], -1)
        self._being_read[port] = self._claim(port, entry.departure, entry.arrival)

    def _claim(self, port: int, departure: Departure, arrival: Arrival | None) -> _Claim:
        frame, takes_record, reported = departure
        sizes = [len(frame) + HOP_SIZE * takes_record] if frame else []
        sizes += [len(reported) + HOP_SIZE] if reported else []
        cells = sum(-(-size // self._cell_bytes) for size in sizes)
        return _Claim(port, cells, arrival is not None and arrival.is_lossless)

    def _count(self, claim: _Claim, sign: int) -> None:
        self._held += sign * claim.cells
        if not claim.is_lossless:
            self._lossy[claim.port] += sign * claim.cells
