"""A simulator process that serves calls on its design, and the pool of those that are idle."""

import atexit
import itertools
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any, NamedTuple

from goldwire.errors import GoldwireError
from goldwire_tb.launcher import Design, simulate

_ACCEPT_POLL_S = 0.1

#: An operation and its arguments.
Call = tuple[str, tuple[Any, ...]]


class Service(NamedTuple):
    """A design in one configuration, and the module of the cocotb test that serves calls on it."""

    design: Callable[[str], Design]
    config: str
    module: str


_serials = itertools.count()
_idle: dict[Service, list["Simulator"]] = {}


class Simulator:
    """Calls that return nothing wait here until one that does, which saves most round trips."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._queued: list[Call] = []
        self._failure: Exception | None = None
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            address = str(Path(folder) / "device")
            listener.bind(address)
            listener.listen()
            self._thread = threading.Thread(target=self._simulate, args=[address], daemon=True)
            self._thread.start()
            self._connection = self._accept(listener)

    @classmethod
    def take(cls, service: Service) -> "Simulator":
        """An idle simulator if there is one, since starting one takes longer than most tests."""
        idle = _idle.get(service)
        return idle.pop() if idle else cls(service)

    @property
    def is_running(self) -> bool:
        """False once a call has raised the reason why the simulation ended."""
        return not self._connection.closed

    def give_back(self) -> None:
        _idle.setdefault(self._service, []).append(self)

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
        design, config, module = self._service
        try:
            simulate(
                design(config),
                module,
                name=f"device-{config}-{os.getpid()}-{next(_serials)}",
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


def serve(address: str, perform: Callable[..., object]) -> None:
    """Inside the simulator: answer with `perform(operation, *arguments)` to the last call."""
    for calls, answer in requests(address):
        results = [perform(operation, *arguments) for operation, arguments in calls]
        answer(results[-1])


def requests(address: str) -> Iterator[tuple[list[Call], Callable[[object], None]]]:
    """Inside the simulator: yield each batch of calls, and the function that answers it."""
    with Client(address) as connection:
        while True:
            try:
                calls = connection.recv()
            except EOFError:
                return
            yield calls, connection.send


@atexit.register
def _stop_idle_simulators() -> None:
    for simulator in itertools.chain.from_iterable(_idle.values()):
        simulator.stop()
