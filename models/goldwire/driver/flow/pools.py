"""Hands out the numbered places of a table, within a change that can be called off."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from goldwire.driver.flow.limits import no_room
from goldwire.driver.flow.writer import Write

Key = TypeVar("Key", bound=Hashable)


class Change:
    """What one create or destroy does. The hardware sees nothing until all is known to fit."""

    def __init__(self) -> None:
        self.writes: list[Write] = []
        self.releases: list[Callable[[], object]] = []
        """To run once no frame that entered before the writes is left."""
        self._undo: list[Callable[[], object]] = []

    def on_cancel(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def cancel(self) -> None:
        while self._undo:
            self._undo.pop()()


class Pool:
    """Free numbers. `what` names them in a refusal."""

    def __init__(self, numbers: Iterable[int], what: str) -> None:
        self._free = sorted(numbers, reverse=True)
        self._refusal = f"all {len(self._free)} {what} are in use"

    def __bool__(self) -> bool:
        return bool(self._free)

    def take(self, change: Change) -> int:
        if not self._free:
            raise no_room(self._refusal)
        number = self._free.pop()
        change.on_cancel(lambda: self._free.append(number))
        return number

    def release(self, number: int, change: Change) -> None:
        change.releases.append(lambda: self._free.append(number))


class Shared(Generic[Key]):
    """A number for each key, for as long as something uses the key."""

    def __init__(self, numbers: Iterable[int], what: str) -> None:
        self.numbers: dict[Key, int] = {}
        self._pool = Pool(numbers, what)
        self._users: Counter[Key] = Counter()

    def acquire(self, key: Key, change: Change) -> int:
        if key not in self.numbers:
            self.numbers[key] = self._number_for(key, change)
        self._users[key] += 1
        change.on_cancel(lambda: self._leave(key))
        return self.numbers[key]

    def release(self, key: Key, change: Change) -> None:
        number = self.numbers[key]
        self._leave(key)
        if key not in self.numbers:
            self._free(number, change)

    def _number_for(self, key: Key, change: Change) -> int:
        return self._pool.take(change)

    def _free(self, number: int, change: Change) -> None:
        self._pool.release(number, change)

    def _leave(self, key: Key) -> None:
        self._users[key] -= 1
        if not self._users[key]:
            del self._users[key], self.numbers[key]


class AclGroups(Shared[int]):
    """The RTL searches an ACL's groups by rising number, so their numbers keep their order."""

    COUNT = 32

    def __init__(self) -> None:
        super().__init__((), "")

    @property
    def bitmap(self) -> int:
        return sum(1 << number for number in self.numbers.values())

    def _number_for(self, key: int, change: Change) -> int:
        below = [number for group, number in self.numbers.items() if group < key]
        above = [number for group, number in self.numbers.items() if group > key]
        gap = range(max(below, default=-1) + 1, min(above, default=self.COUNT))
        if not gap:
            raise no_room(f"no place for ACL group {key}: number the groups from 0 to 31")
        return key if key in gap else gap[len(gap) // 2]

    def _free(self, number: int, change: Change) -> None:
        """No step names an ACL group, so its number is free at once."""
