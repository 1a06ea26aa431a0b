"""A row of the table, and what it is given to run with."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Peer = TypeVar("Peer")


class Peers:
    """Keeps what is slow to start, such as a guest, from one row to the next."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._stack = ExitStack()
        self._running: dict[object, Any] = {}

    def get(self, start: Callable[[Path], AbstractContextManager[Peer]]) -> Peer:
        """Return what `start(folder for its logs)` gives, calling it only if it is not running."""
        if start not in self._running:
            self._running[start] = self._stack.enter_context(start(self._logs))
        peer: Peer = self._running[start]
        return peer

    def close(self) -> None:
        self._running.clear()
        self._stack.close()


class Setting(NamedTuple):
    #: Empty at first, and kept: for captures and logs.
    folder: Path
    seed: int
    #: Closed after a row that fails, so that the next finds nothing of it.
    peers: Peers


class Row(NamedTuple):
    #: Words joined by hyphens, of which `TEST=` picks some.
    name: str
    #: Raises to fail, and returns a few words on what it measured.
    run: Callable[[Setting], str]
