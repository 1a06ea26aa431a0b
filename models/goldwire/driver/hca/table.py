"""Numbers, such as QPNs, whose low bits pick a slot in one of the device's tables."""

from collections.abc import Callable
from typing import Generic, TypeVar

from goldwire.driver.hca.errors import VerbsError

Owner = TypeVar("Owner")


class SlotTable(Generic[Owner]):
    """Remembers who owns each slot. A number's slot is the number modulo `size`.

    Free numbers are handed out in rotation, so that a late packet or a stale key is unlikely to
    meet the next owner of its number.
    """

    def __init__(self, kind: str, size: int, numbers: range) -> None:
        self._kind = kind
        self._size = size
        self._numbers = numbers
        self._cursor = 0
        self._entries: dict[int, tuple[int, Owner]] = {}

    def get(self, number: int) -> Owner | None:
        entry = self._entries.get(number % self._size) if self._entries else None
        return entry[1] if entry and entry[0] == number else None

    def next_free(self, *, avoid: Callable[[int], object] = lambda _: False) -> int:
        if len(self._entries) >= self._size:
            raise VerbsError(f"all {self._size} {self._kind}s of the device are in use")
        while (number := self._numbers[self._cursor]) % self._size in self._entries or avoid(
            number
        ):
            self._cursor = (self._cursor + 1) % len(self._numbers)
        return number

    def check_free(self, number: int, description: str) -> None:
        entry = self._entries.get(number % self._size)
        if entry:
            raise VerbsError(f"{description} needs the table slot that {entry[1]} has")

    def add(self, number: int, owner: Owner) -> None:
        self._entries[number % self._size] = (number, owner)
        if number == self._numbers[self._cursor]:
            self._cursor = (self._cursor + 1) % len(self._numbers)

    def remove(self, number: int) -> None:
        del self._entries[number % self._size]
