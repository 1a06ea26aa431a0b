"""Listens for front ends, and passes their kicks to the device and its interrupts back."""

import select
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol, Self

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.virtio import HostDriver, Vnic
from goldwire.vhost_user.memory import MappableMemory
from goldwire.vhost_user.messages import VhostUserError
from goldwire.vhost_user.session import Session
from goldwire.virtio import Sent

_PATIENCE_S = 60  # for the rest of a message


class Device(RegisterBus, Protocol):
    @property
    def memory(self) -> DmaMemory: ...

    @property
    def interrupts(self) -> int: ...

    def run(self, max_frames: int | None = None) -> list[Sent]: ...


class VhostUserServer:
    """Serves vNIC n of `device` on a new UNIX socket at `paths[n]`.

    Call `poll` in a loop, and give frames for the guests to `device.receive` between the calls.
    """

    def __init__(self, device: Device, paths: Sequence[str | Path]) -> None:
        if not isinstance(device.memory, MappableMemory):
            raise VhostUserError("the device's memory cannot map files: give it a SharedMemory")
        self._device = device
        self._memory = device.memory
        self._host = HostDriver(device, device.memory)
        if len(paths) > self._host.max_vnics:
            raise VhostUserError(
                f"{len(paths)} sockets are too many for {self._host.max_vnics} vNICs"
            )
        self._sessions: dict[int, Session] = {}
        with ExitStack() as stack:
            self._listeners = [_listen(Path(path), stack) for path in paths]
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop the front ends, and remove the sockets."""
        with self._stack:
            while self._sessions:
                self._sessions.popitem()[1].close()

    def vnic(self, number: int) -> Vnic | None:
        """The vNIC while its guest runs it. A front end's request replaces it with a new one."""
        session = self._sessions.get(number)
        return session.vnic if session else None

    def poll(self, timeout_s: float = 0) -> list[Sent]:
        """Serve what is waiting, or comes within `timeout_s`, and return the frames sent.

        A front end that breaks the protocol is dropped, and VhostUserError says why.
        """
        sent = self._run()
        kicks = {
            ring.kick: (session, index)
            for session in self._sessions.values()
            for index, ring in enumerate(session.rings)
            if session.vnic and ring.kick is not None and ring.is_live
        }
        sockets = {self._socket(number).fileno(): number for number in range(len(self._listeners))}
        ready, _, _ = select.select([*kicks, *sockets], [], [], 0 if sent else timeout_s)
        # Kicks first, because a request may close their files.
        for session, index in (kicks[each] for each in ready if each in kicks):
            session.forward_kick(index)
        for number in (sockets[each] for each in ready if each in sockets):
            self._serve(number)
        return sent + self._run()

    def _socket(self, number: int) -> socket.socket:
        session = self._sessions.get(number)
        return session.connection if session else self._listeners[number]

    def _serve(self, number: int) -> None:
        if number not in self._sessions:
            connection, _ = self._listeners[number].accept()
            connection.settimeout(_PATIENCE_S)
            self._sessions[number] = Session(connection, self._host, self._memory, number)
            return
        session = self._sessions[number]
        try:
            while select.select([session.connection], [], [], 0)[0]:
                if not session.serve_request():
                    self._sessions.pop(number).close()
                    return
            session.start()
        except (VhostUserError, OSError) as error:
            self._sessions.pop(number).close()
            raise VhostUserError(f"vNIC {number}: {error}") from None

    def _run(self) -> list[Sent]:
        sent = self._device.run()
        interrupts = self._device.interrupts
        for number, session in self._sessions.items():
            if session.vnic and interrupts >> number & 1:
                session.forward_interrupt()
        return sent


def _listen(path: Path, stack: ExitStack) -> socket.socket:
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    try:
        listener.bind(str(path))
    except OSError as error:
        raise VhostUserError(f"{path}: cannot listen there: {error.strerror or error}") from None
    stack.callback(path.unlink, missing_ok=True)
    listener.listen()
    return listener
