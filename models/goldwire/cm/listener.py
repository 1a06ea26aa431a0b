"""A port that takes connection requests."""

from collections.abc import Callable

from goldwire.verbs.resource import Resource


class Listener(Resource):
    """`ConnectionManager.listen` makes one. Closing it leaves its connections alone."""

    def __init__(
        self, port: int, gid: bytes | None, backlog: int, unregister: Callable[["Listener"], None]
    ) -> None:
        super().__init__(f"the listener on port {port}")
        self.port = port
        self._gid = gid
        self._backlog = backlog
        self._undecided = 0  # requests that the program has neither accepted nor rejected
        self._unregister = unregister

    def _serves(self, port: int | None, gid: bytes | None) -> bool:
        return port == self.port and (self._gid is None or gid is None or gid == self._gid)

    def _destroy(self) -> None:
        self._unregister(self)
