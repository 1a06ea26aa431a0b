"""What can be plugged into a link."""

from collections.abc import Callable
from typing import Protocol

from goldwire.driver import DmaMemory, RegisterBus


class Endpoint(Protocol):
    """Anything that takes and gives frames. The fabric brings it up to time before each call."""

    #: Set by the fabric. The endpoint calls it when work comes from elsewhere than the link.
    on_wake: Callable[[], None] | None

    def receive(self, frame: bytes) -> None: ...

    def run(self, max_frames: int | None = None) -> list[bytes]:
        """Do what is due, and return the frames sent. After `max_frames` the rest may wait."""

    def advance_to(self, now_ns: int, /) -> None: ...

    def next_deadline_ns(self) -> int | None:
        """Return when `run` must next be called if nothing else happens, or None for never."""


class Device(Endpoint, RegisterBus, Protocol):
    """An HCA with its host memory and its Ethernet port: the model, or RTL in a simulator."""

    @property
    def memory(self) -> DmaMemory: ...


class RawPort:
    """An endpoint for frames that the program makes and reads itself."""

    def __init__(self) -> None:
        self.on_wake: Callable[[], None] | None = None
        self._outgoing: list[bytes] = []
        self._incoming: list[bytes] = []

    @property
    def pending(self) -> int:
        """The number of frames that `take` would return."""
        return len(self._incoming)

    def send(self, frame: bytes) -> None:
        """Queue a frame. It leaves when time next passes."""
        self._outgoing.append(bytes(frame))
        if self.on_wake:
            self.on_wake()

    def take(self) -> list[bytes]:
        """Return the frames that have arrived since the last call."""
        frames, self._incoming = self._incoming, []
        return frames

    def receive(self, frame: bytes) -> None:
        self._incoming.append(frame)

    def run(self, max_frames: int | None = None) -> list[bytes]:
        frames = self._outgoing[:max_frames]
        del self._outgoing[:max_frames]
        return frames

    def advance_to(self, now_ns: int, /) -> None:
        """A raw port keeps no time."""

    def next_deadline_ns(self) -> int | None:
        return None
