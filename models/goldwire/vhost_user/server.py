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

_FRAMES_IN_A_POLL = 64
_ALL_VNICS = -1  # as a mask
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
        self._has_more = False
        self._host = HostDriver(device, device.memory)
        if len(paths) > self._host.max_vnics:
            raise VhostUserError(
                f"{len(paths)} sockets are too many for {self._host.max_vnics} vNICs"
            )
        self._sessions: dict[int, Session] = {}
        self._sent: list[Sent] = []  # kept over an error, which costs the others no frame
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
        self._run()
        # For each file, its vNIC and the ring that it kicks. Kicks come first, because a request
        # may close their files.
        files: dict[int, tuple[int, int | None]] = {
            ring.kick: (number, index)
            for number, session in self._sessions.items()
            for index, ring in enumerate(session.rings)
            if session.vnic and ring.kick is not None and ring.is_live
        }
        for number, listener in enumerate(self._listeners):
            session = self._sessions.get(number)
            files[(session.connection if session else listener).fileno()] = number, None
        ready, _, _ = select.select(files, [], [], 0 if self._sent or self._has_more else timeout_s)
        for file, (number, ring_index) in files.items():
            if file in ready:
                self._serve(number, ring_index)
        self._run()
        sent, self._sent = self._sent, []
        return sent

    def _serve(self, number: int, kicked: int | None) -> None:
        if number not in self._sessions:
            connection, _ = self._listeners[number].accept()
            connection.settimeout(_PATIENCE_S)
            self._sessions[number] = Session(connection, self._host, self._memory, number)
            return
        session = self._sessions[number]
        try:
            if kicked is not None:
                session.forward_kick(kicked)
                return
            while select.select([session.connection], [], [], 0)[0]:
                if not session.serve_request():
                    self._sessions.pop(number).close()
                    return
            session.start()
        except (VhostUserError, OSError) as error:
            self._sessions.pop(number).close()
            raise VhostUserError(f"vNIC {number}: {error}") from None

    def _run(self) -> None:
        # A guest that keeps its ring full would never let the device come to rest.
        sent = self._device.run(_FRAMES_IN_A_POLL)
        self._sent += sent
        self._has_more = len(sent) == _FRAMES_IN_A_POLL
        interrupts = _ALL_VNICS if self._has_more else self._device.interrupts
        for number, session in self._sessions.items():
            if session.vnic and interrupts >> number & 1:
                session.forward_interrupt()


def _listen(path: Path, stack: ExitStack) -> socket.socket:
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    try:
        listener.bind(str(path))
    except OSError as error:
        raise VhostUserError(f"{path}: cannot listen there: {error.strerror or error}") from None
    stack.callback(path.unlink, missing_ok=True)
    listener.listen()
    return listener
