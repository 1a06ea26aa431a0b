"""Places entries in a table's ways.

An exact way serves one mask at a time. The ways of one mask form a cuckoo hash table, which takes
another free way when it is full. A mask with few entries stays in the wildcard ways.
"""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from goldwire.driver.flow.hashing import digest, row_of
from goldwire.driver.flow.keys import Ternary
from goldwire.driver.flow.limits import TableSize, no_room
from goldwire.driver.flow.pools import Change, Pool
from goldwire.driver.flow.writer import Write
from goldwire.regs.flow import TableCommand, TableEntry, TableId

_FEW_ENTRIES = 4
_SEARCH_LIMIT = 2000  # slots examined for one insertion


class Slot(NamedTuple):
    way: int
    row: int


@dataclass(slots=True, eq=False)
class Entry:
    key: Ternary
    record: TableEntry
    slot: Slot | None = None
    digest: int = field(init=False)

    def __post_init__(self) -> None:
        self.digest = digest(self.key.value)


class Ways:
    def __init__(self, table: TableId, size: TableSize) -> None:
        self._table = table
        self._size = size
        first_wildcard = size.exact_ways
        self._free_exact = Pool(range(first_wildcard), "exact ways")
        self._free_wildcard = Pool(
            range(first_wildcard, first_wildcard + size.wildcard_ways), "wildcard ways"
        )
        self._ways_of_mask: defaultdict[int, list[int]] = defaultdict(list)
        self._entries: dict[Slot, Entry] = {}
        self._entries_in_way: Counter[int] = Counter()
        self._wildcards_of_mask: Counter[int] = Counter()

    def add(self, entry: Entry, change: Change) -> None:
        mask = entry.key.mask
        if self._add_by_moving(entry, change):
            return
        is_rare = mask not in self._ways_of_mask and self._wildcards_of_mask[mask] < _FEW_ENTRIES
        if self._free_exact and not (is_rare and self._free_wildcard):
            slot = self._slot_in(self._claim_exact(mask, change), entry)
        elif self._free_wildcard:
            slot = Slot(self._claim(self._free_wildcard, mask, change), 0)
        else:
            raise no_room(self._why_full(mask))
        self._put(entry, slot, change)

    def remove(self, entry: Entry, change: Change) -> None:
        assert entry.slot is not None
        way, row = entry.slot
        # A lookup under way may still read the rank and the step.
        record = entry.record._replace(valid=0).pack()
        change.writes.append(Write(TableCommand.WRITE_ENTRY, self._table, way, row, record))
        self._move(entry, None)
        if way >= self._size.exact_ways:
            self._free_wildcard.release(way, change)
        elif not self._entries_in_way[way]:
            self._disown(entry.key.mask, way)
            self._free_exact.release(way, change)

    def _add_by_moving(self, entry: Entry, change: Change) -> bool:
        """Search breadth first for the shortest chain of moves that ends in an empty slot."""
        ways = self._ways_of_mask.get(entry.key.mask, [])
        wanted_by: dict[Slot, Entry] = {}
        movers = deque([entry])
        while movers and len(wanted_by) < _SEARCH_LIMIT:
            mover = movers.popleft()
            for slot in (self._slot_in(way, mover) for way in ways):
                if slot in wanted_by:
                    continue
                wanted_by[slot] = mover
                if slot not in self._entries:
                    self._shift_into(slot, wanted_by, change)
                    return True
                movers.append(self._entries[slot])
        return False

    def _shift_into(self, slot: Slot | None, wanted_by: dict[Slot, Entry], change: Change) -> None:
        # Each entry is copied before its old slot is overwritten, so traffic always finds it.
        while slot is not None:
            mover = wanted_by[slot]
            vacated = mover.slot
            self._put(mover, slot, change)
            slot = vacated

    def _put(self, entry: Entry, slot: Slot, change: Change) -> None:
        record, key, before = entry.record.pack(), entry.key.value, entry.slot
        change.writes.append(Write(TableCommand.WRITE_ENTRY, self._table, *slot, record, key))
        self._move(entry, slot)
        change.on_cancel(lambda: self._move(entry, before))

    def _move(self, entry: Entry, slot: Slot | None) -> None:
        if entry.slot is not None:
            del self._entries[entry.slot]
            self._count(entry.slot, entry, -1)
        entry.slot = slot
        if slot is not None:
            self._entries[slot] = entry
            self._count(slot, entry, 1)

    def _count(self, slot: Slot, entry: Entry, difference: int) -> None:
        self._entries_in_way[slot.way] += difference
        if slot.way >= self._size.exact_ways:
            self._wildcards_of_mask[entry.key.mask] += difference

    def _slot_in(self, way: int, entry: Entry) -> Slot:
        return Slot(way, row_of(entry.digest, way, self._size.rows))

    def _claim(self, pool: Pool, mask: int, change: Change) -> int:
        way = pool.take(change)
        change.writes.append(Write(TableCommand.WRITE_MASK, self._table, way, key=mask))
        return way

    def _claim_exact(self, mask: int, change: Change) -> int:
        way = self._claim(self._free_exact, mask, change)
        self._ways_of_mask[mask].append(way)
        change.on_cancel(lambda: self._disown(mask, way))
        return way

    def _disown(self, mask: int, way: int) -> None:
        self._ways_of_mask[mask].remove(way)
        if not self._ways_of_mask[mask]:
            del self._ways_of_mask[mask]

    def _why_full(self, mask: int) -> str:
        own = len(self._ways_of_mask.get(mask, []))
        exact = f"its {own} exact ways are full" if own else "no exact way is free for its mask"
        wildcards = self._size.wildcard_ways
        return f"no room for the rule: {exact}, and all {wildcards} wildcard ways are in use"
