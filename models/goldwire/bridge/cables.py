"""The two ways in which frames leave the process. Neither ever blocks."""

import errno
import os
import socket
from struct import Struct
from typing import Protocol

from goldwire.errors import GoldwireError

_LENGTH = Struct("!I")
_LONGEST_FRAME = 65536 + 4096  # QEMU's own limit
_READ_SIZE = 1 << 18

_TUN_DEVICE = "/dev/net/tun"
_TUNSETIFF = 0x400454CA
_IFF_TAP, _IFF_NO_PI = 0x0002, 0x1000
_IFREQ = Struct("16sH22x")


class BridgeError(GoldwireError):
    """A socket or a TAP device cannot be used, or its other end has gone."""


class Cable(Protocol):
    #: Bytes that wait for `flush`, which is worth calling when the file is writable.
    unsent: bytearray

    def fileno(self) -> int: ...

    def read(self) -> list[bytes]: ...

    def write(self, frame: bytes) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


class QemuStream:
    """QEMU's `-netdev stream`: each frame follows its length, in four big-endian bytes."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.unsent = bytearray()
        self._unread = bytearray()
        self._path = os.fspath(path)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)
        try:
            self._socket.connect(self._path)
        except OSError as error:
            self._socket.close()
            raise BridgeError(
                f"{self._path}: cannot connect: {error.strerror or error}; QEMU must listen there,"
                " with -netdev stream,server=on,addr.type=unix,addr.path=..."
            ) from error

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self) -> list[bytes]:
        try:
            data = self._socket.recv(_READ_SIZE)
        except BlockingIOError:
            return []
        except ConnectionError:
            data = b""
        if not data:
            raise self._hung_up()
        self._unread += data
        frames = []
        while len(self._unread) >= _LENGTH.size:
            (length,) = _LENGTH.unpack_from(self._unread)
            if length > _LONGEST_FRAME:
                raise BridgeError(
                    f"{self._path}: a frame of {length} bytes: this is no -netdev stream socket"
                )
            end = _LENGTH.size + length
            if len(self._unread) < end:
                break
            frames.append(bytes(self._unread[_LENGTH.size : end]))
            del self._unread[:end]
        return frames

    def write(self, frame: bytes) -> None:
        self.unsent += _LENGTH.pack(len(frame)) + frame
        self.flush()

    def flush(self) -> None:
        try:
            del self.unsent[: self._socket.send(self.unsent)]
        except BlockingIOError:
            return
        except ConnectionError:
            raise self._hung_up() from None

    def close(self) -> None:
        self._socket.close()

    def _hung_up(self) -> BridgeError:
        return BridgeError(f"{self._path}: QEMU has closed the socket")


class TapDevice:
    """A Linux TAP device that exists already, so that using it needs no privilege."""

    def __init__(self, name: str) -> None:
        import fcntl  # here, because the socket serves systems that lack it

        self.unsent = bytearray()
        self._name = name
        advice = f"make it with `ip tuntap add {name} mode tap user $USER`"
        try:
            # With privilege, the request below would quietly make a device of a mistyped name.
            socket.if_nametoindex(name)
        except OSError:
            raise BridgeError(f"there is no network device {name!r}: {advice}") from None
        try:
            self._file = os.open(_TUN_DEVICE, os.O_RDWR | os.O_NONBLOCK)
        except OSError as error:
            raise BridgeError(f"{_TUN_DEVICE}: cannot be opened: {error.strerror}") from error
        try:
            fcntl.ioctl(self._file, _TUNSETIFF, _IFREQ.pack(name.encode(), _IFF_TAP | _IFF_NO_PI))
        except OSError as error:
            os.close(self._file)
            raise BridgeError(
                f"{name} is no free TAP device of this user's ({error.strerror}): {advice}"
            ) from error

    def fileno(self) -> int:
        return self._file

    def read(self) -> list[bytes]:
        try:
            return [os.read(self._file, _LONGEST_FRAME)]
        except BlockingIOError:
            return []
        except OSError as error:
            raise self._gone(error) from error

    def write(self, frame: bytes) -> None:
        try:
            os.write(self._file, frame)
        except OSError as error:
            # A device that is down or full, or a runt, loses the frame as a cable would.
            if error.errno not in (errno.EIO, errno.EAGAIN, errno.EINVAL):
                raise self._gone(error) from error

    def flush(self) -> None:
        """Nothing ever waits."""

    def close(self) -> None:
        os.close(self._file)

    def _gone(self, error: OSError) -> BridgeError:
        return BridgeError(f"the TAP device {self._name} has gone: {error.strerror}")
