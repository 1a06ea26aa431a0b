"""The serial port, with a limit on every wait and a message for every way that it fails."""

import errno
import os
import time
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from goldwire.board.errors import BoardError
from goldwire.board.framing import END

_POLL_S = 0.05
_ADVICE = {
    errno.EACCES: "join the group that owns it, usually dialout",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}


class Port:
    def __init__(self, path: str, baud: int, timeout_s: float) -> None:
        self.path = path
        self._baud = baud
        self._timeout_s = timeout_s
        self._unread = b""
        try:
            self._serial = serial.Serial(
                path, baud, timeout=_POLL_S, write_timeout=timeout_s, exclusive=True
            )
        except (OSError, ValueError, OverflowError) as error:
            raise BoardError(f"{path}: {_why_not_opened(error)}") from error
        # Otherwise a USB adapter holds back every reply for 16 ms.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._serial.set_low_latency_mode(True)

    def close(self) -> None:
        # Closing waits for output to drain, which it never does if the other end has stopped.
        with suppress(Exception):
            self._serial.reset_output_buffer()
        self._serial.close()

    def send(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except OSError as error:
            raise self._lost(error) from error

    def deadline(self) -> float:
        return time.monotonic() + self._timeout_s

    def is_past(self, deadline: float) -> bool:
        return time.monotonic() >= deadline

    def receive(self, deadline: float) -> bytes | None:
        """Return the bytes before the next END, or None if it has not come by the deadline."""
        while END not in self._unread:
            try:
                self._unread += self._serial.read(max(1, self._serial.in_waiting))
            except OSError as error:
                raise self._lost(error) from error
            if END not in self._unread and self.is_past(deadline):
                return None
        framed, _, self._unread = self._unread.partition(END)
        return framed

    def no_answer(self, *, heard_frames: bool) -> BoardError:
        if heard_frames or self._unread:
            return BoardError(
                f"{self.path}: bytes arrive at {self._baud:,} baud, but no answer of a Goldwire "
                "board. Is another design loaded, or is the baud rate wrong?"
            )
        return BoardError(
            f"{self.path}: no answer in {self._timeout_s:g} s at {self._baud:,} baud. Is the "
            "bitstream loaded, so that the first LED blinks, and is this the board's serial port?"
        )

    def _lost(self, error: OSError) -> BoardError:
        return BoardError(f"{self.path}: the port stopped working; is it unplugged? ({error})")


def present_ports() -> str:
    ports = sorted(port.device for port in comports() if port.vid is not None)
    return f"the USB serial ports here are {', '.join(ports)}" if ports else "no USB one is present"


def _why_not_opened(error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code == errno.ENOENT:
        return f"no such serial port; {present_ports()}"
    if code in _ADVICE:
        return f"cannot open the port: {_ADVICE[code]}"
    return f"not usable as a serial port: {os.strerror(code) if code else error}"
