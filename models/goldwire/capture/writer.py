"""Writes pcap files that Wireshark opens."""

import os
from collections.abc import Iterable
from pathlib import Path
from struct import Struct
from types import TracebackType
from typing import Self

from goldwire.capture.erf import wrap_infiniband
from goldwire.capture.pcap import MAJOR_VERSION, NANOSECOND_MAGIC
from goldwire.capture.record import LinkType
from goldwire.capture.source import MAX_FRAME_SIZE, NS_PER_SECOND
from goldwire.errors import InputError

_FILE_HEADER = Struct("<IHHiIII")
_RECORD_HEADER = Struct("<IIII")
_VERSION = (MAJOR_VERSION, 4)


class PcapWriter:
    """Writes frames to a pcap file with nanosecond times. Use it as a context manager.

    Native InfiniBand packets go into ERF records, the form in which Wireshark dissects them.
    `snap_length` only goes into the file's header: frames are always written whole.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        link_type: int = LinkType.ETHERNET,
        snap_length: int = MAX_FRAME_SIZE,
    ) -> None:
        self._in_erf = link_type == LinkType.INFINIBAND
        try:
            self._file = Path(path).open("wb")  # noqa: SIM115 (closed by `close`)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from error
        stored_type = LinkType.ERF if self._in_erf else link_type
        header = _FILE_HEADER.pack(NANOSECOND_MAGIC, *_VERSION, 0, 0, snap_length, stored_type)
        self._file.write(header)

    def write(self, frame: bytes, time_ns: int = 0) -> None:
        """Append one frame."""
        if self._in_erf:
            frame = wrap_infiniband(frame, time_ns)
        seconds, nanoseconds = divmod(time_ns, NS_PER_SECOND)
        self._file.write(_RECORD_HEADER.pack(seconds, nanoseconds, len(frame), len(frame)) + frame)

    def close(self) -> None:
        """Write out what is buffered and close the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()


def write_pcap(
    path: str | os.PathLike[str],
    frames: Iterable[tuple[int, bytes]],
    *,
    link_type: int = LinkType.ETHERNET,
) -> None:
    """Write a whole file from pairs of a time in nanoseconds and a frame."""
    with PcapWriter(path, link_type=link_type) as writer:
        for time_ns, frame in frames:
            writer.write(frame, time_ns)
