"""A simulator process that serves calls on its HCA, and the pool of those that are idle."""

import atexit
import itertools
import os
import socket
import tempfile
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from goldwire.errors import GoldwireError
from goldwire_tb.envs.hca import hca_design
from goldwire_tb.launcher import simulate

_ACCEPT_POLL_S = 0.1

_serials = itertools.count()
_idle: dict[str, list["Simulator"]] = {}


class Simulator:
    """Calls that return nothing wait here until one that does, which saves most round trips."""

    def __init__(self, config: str) -> None:
        self._config = config
        self._queued: list[tuple[str, tuple[object, ...]]] = []
        self._failure: Exception | None = None
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            address = str(Path(folder) / "device")
            listener.bind(address)
            listener.listen()
            self._thread = threading.Thread(target=self._simulate, args=[address], daemon=True)
            self._thread.start()
            self._connection = self._accept(listener)

    @classmethod
    def take(cls, config: str) -> "Simulator":
        """An idle simulator if there is one, since starting one takes longer than most tests."""
        idle = _idle.get(config)
        return idle.pop() if idle else cls(config)

    @property
    def is_running(self) -> bool:
        """False once a call has raised the reason why the simulation ended."""
        return not self._connection.closed

    def give_back(self) -> None:
        _idle.setdefault(self._config, []).append(self)

    def post(self, operation: str, *arguments: object) -> None:
        self._queued.append((operation, arguments))

    def call(self, operation: str, *arguments: object) -> Any:
        self.post(operation, *arguments)
        calls, self._queued = self._queued, []
        try:
            self._connection.send(calls)
            return self._connection.recv()
        except (EOFError, OSError):
            self.stop()
        raise self._ending()

    def stop(self) -> None:
        self._connection.close()
        self._thread.join()

    def _simulate(self, address: str) -> None:
        try:
            simulate(
                hca_design(self._config),
                "goldwire_tb.rtl_device.server",
                name=f"device-{self._config}-{os.getpid()}-{next(_serials)}",
                settings={"address": address},
                random_start=True,
                # Its user decides how long a device lives, and the environment notices a hang.
                sim_limit_us=None,
                wall_limit_s=None,
            )
        except Exception as error:  # which the thread that uses the device raises
            self._failure = error

    def _accept(self, listener: socket.socket) -> Connection:
        listener.settimeout(_ACCEPT_POLL_S)
        while self._thread.is_alive():
            try:
                return Connection(listener.accept()[0].detach())
            except TimeoutError:
                continue
        raise self._ending()

    def _ending(self) -> Exception:
        return self._failure or GoldwireError("the device's simulator has ended")


@atexit.register
def _stop_idle_simulators() -> None:
    for simulator in itertools.chain.from_iterable(_idle.values()):
        simulator.stop()
