"""The host's end of the agent that runs commands in the guest.

A message is its kind, the slot of its command, a length and so many bytes.
"""

import select
import socket
import time
from collections.abc import Callable
from enum import IntEnum
from struct import Struct

from goldwire_tb.interop.errors import RowFailed

#: Generous, because an emulated guest on a busy machine may stand still for long.
PATIENCE_S = 180

_HEADER = Struct("<BBH")
_SLOTS = 16
_MOST_DATA = 0xFFFF


class _Kind(IntEnum):
    START, INPUT, KILL, OUTPUT, EXIT, READY = range(6)


class Process:
    """A shell command in the guest. Its members change whenever the agent is polled."""

    def __init__(self, agent: "Agent", slot: int, command: str) -> None:
        self.command = command
        #: Standard output and standard error so far.
        self.output = bytearray()
        #: None until it has ended and its output is closed.
        self.status: int | None = None
        self._agent = agent
        self._slot = slot

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    def write(self, data: bytes) -> None:
        for at in range(0, len(data), _MOST_DATA):
            self._tell(_Kind.INPUT, data[at : at + _MOST_DATA])

    def kill(self) -> None:
        self._tell(_Kind.KILL)

    def finish(self, timeout_s: float = PATIENCE_S) -> str:
        """Wait for its end, and return its output. Any status but 0 fails the row."""
        if not self._agent.wait(lambda: self.status is not None, timeout_s):
            self.kill()
            raise RowFailed(f"`{self.command}` did not end within {timeout_s} s:\n{self.text}")
        if self.status:
            raise RowFailed(f"`{self.command}` exited {self.status}:\n{self.text}")
        return self.text

    def _tell(self, kind: _Kind, data: bytes = b"") -> None:
        if self.status is None:
            self._agent._send(kind, self._slot, data)


class Agent:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.is_ready = False
        self._running: dict[int, Process] = {}
        self._unread = bytearray()

    def fileno(self) -> int:
        """Readable when `poll` has work."""
        return self.connection.fileno()

    def start(self, command: str) -> Process:
        slot = next((slot for slot in range(_SLOTS) if slot not in self._running), None)
        if slot is None:
            raise RowFailed(f"the guest already runs {_SLOTS} commands")
        self._running[slot] = Process(self, slot, command)
        self._send(_Kind.START, slot, command.encode())
        return self._running[slot]

    def run(self, command: str, timeout_s: float = PATIENCE_S) -> str:
        """Run a script that stops at its first failure, and return its output."""
        return self.start(f"set -e; {command}").finish(timeout_s)

    def wait(self, condition: Callable[[], object], timeout_s: float = PATIENCE_S) -> bool:
        end = time.monotonic() + timeout_s
        while not condition():
            if (left := end - time.monotonic()) <= 0:
                return False
            self.poll(left)
        return True

    def poll(self, timeout_s: float = 0) -> None:
        """Take in what the guest has said, waiting at most so long for it."""
        if not select.select([self], [], [], timeout_s)[0]:
            return
        try:
            data = self.connection.recv(1 << 20)
        except ConnectionError:
            data = b""
        if not data:
            raise RowFailed("the guest has stopped: see its console.log and qemu.log")
        self._unread += data
        while len(self._unread) >= _HEADER.size:
            kind, slot, length = _HEADER.unpack_from(self._unread)
            end = _HEADER.size + length
            if len(self._unread) < end:
                break
            self._take(kind, slot, self._unread[_HEADER.size : end])
            del self._unread[:end]

    def _take(self, kind: int, slot: int, data: bytearray) -> None:
        if kind == _Kind.READY:
            self.is_ready = True
        elif kind == _Kind.OUTPUT:
            self._running[slot].output += data
        else:
            self._running.pop(slot).status = data[0]

    def _send(self, kind: _Kind, slot: int, data: bytes) -> None:
        try:
            self.connection.sendall(_HEADER.pack(kind, slot, len(data)) + data)
        except ConnectionError:
            raise RowFailed("the guest has stopped: see its console.log and qemu.log") from None
