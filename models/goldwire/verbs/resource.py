"""What all verbs objects share: they are closed once, and not while another one uses them."""

from collections.abc import Iterable
from typing import Self

from goldwire.driver.hca.errors import VerbsError


class Resource:
    """Also a context manager, which closes the object on the way out."""

    def __init__(self, name: str, uses: Iterable["Resource"] = ()) -> None:
        self._name = name
        self._closed = False
        self._users: dict[Resource, None] = {}
        self._uses = set(uses)
        for used in self._uses:
            used._users[self] = None

    def __repr__(self) -> str:
        return self._name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Destroy the object. Closing it again does nothing."""
        if self._closed:
            return
        if self._users:
            raise VerbsError(f"{self} is still used by {next(iter(self._users))}")
        self._destroy()
        self._closed = True
        for used in self._uses:
            del used._users[self]

    def _destroy(self) -> None:
        """Give back what the object holds in the device and in memory."""

    def _check_open(self) -> None:
        if self._closed:
            raise VerbsError(f"{self} is closed")
