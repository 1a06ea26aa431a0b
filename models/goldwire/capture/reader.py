"""Opens a capture, finds its format and streams its records."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from goldwire.capture import erf, pcap, pcapng
from goldwire.capture.record import LinkType, Record
from goldwire.capture.source import CutOff, Damaged, Read
from goldwire.errors import InputError

_STANDARD_INPUT = "-"
_MAGIC_SIZE = 4
_BUFFER_SIZE = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b\x08"
_OTHER_COMPRESSORS = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zX": "xz",
    b"BZh": "bzip2",
    b"PK\x03\x04": "zip",
}


class CaptureReader:
    """Iterates over a pcap, pcapng or ERF file, gzipped or not, holding one record at a time.

    The name "-" stands for standard input. A file that cannot be used raises `InputError`. One that
    merely ends in mid-record yields what comes before, and sets `cut_off`.
    """

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._source = os.fspath(source)
        self._file: BinaryIO | None = None
        self.name = "standard input" if self._source == _STANDARD_INPUT else self._source
        #: After iterating: None, or a message that says where the file ends too soon.
        self.cut_off: str | None = None

    @property
    def fraction_read(self) -> float | None:
        """How far the iteration is, from 0 to 1. None if that is unknown, as for a pipe."""
        if self._file is None or self._file.closed or not self._file.seekable():
            return None
        size = os.fstat(self._file.fileno()).st_size
        return self._file.tell() / size if size else None

    def __iter__(self) -> Iterator[Record]:
        self.cut_off = None
        number = 0
        wrapped = LinkType.ERF
        try:
            with ExitStack() as stack:
                for record in _records(*self._open(stack)):
                    number = record.number
                    yield erf.unwrap(record) if record.link_type == wrapped else record
        except (CutOff, EOFError):
            self.cut_off = f"the file is cut off after {number} whole frames"
        except (Damaged, gzip.BadGzipFile, zlib.error) as error:
            cause = error if isinstance(error, Damaged) else f"damaged gzip data ({error})"
            place = f"after frame {number}: " if number else ""
            raise InputError(f"{self.name}: {place}{cause}") from error
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror or error}") from error

    def _open(self, stack: ExitStack) -> tuple[bytes, Read]:
        """Return the first four bytes of the capture, decompressed, and how to read on."""
        if self._source != _STANDARD_INPUT:
            file: BinaryIO = Path(self._source).open("rb", _BUFFER_SIZE)  # noqa: SIM115
            stack.enter_context(file)
        elif sys.stdin is None or sys.stdin.isatty():
            raise Damaged("no capture is piped in")
        else:
            file = sys.stdin.buffer
        self._file = file
        magic = file.read(_MAGIC_SIZE)
        if not magic.startswith(_GZIP_MAGIC):
            return magic, file.read
        unzipped = stack.enter_context(gzip.GzipFile(fileobj=_Rewound(magic, file), mode="rb"))
        try:
            return unzipped.read(_MAGIC_SIZE), unzipped.read
        except EOFError:
            raise Damaged("the gzip data ends before the capture's header") from None


def read_frames(source: str | os.PathLike[str]) -> list[bytes]:
    """Return the bytes of every record."""
    return [record.data for record in CaptureReader(source)]


def _records(magic: bytes, read: Read) -> Iterator[Record]:
    if magic in pcap.MAGICS:
        return pcap.read_pcap(magic, read)
    if magic == pcapng.MAGIC:
        return pcapng.read_pcapng(read)
    if not magic:
        raise Damaged("empty, so not a capture")
    for start, compressor in _OTHER_COMPRESSORS.items():
        if magic.startswith(start):
            raise Damaged(f"compressed with {compressor}; unpack it first (only gzip is read)")
    header = magic + read(erf.HEADER_SIZE - len(magic))
    if erf.starts_file(header):
        return erf.read_erf(header, read)
    raise Damaged(f"not a pcap, pcapng or ERF capture (it starts with {magic.hex(' ')})")


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start = io.BytesIO(start)
        self._rest = rest

    def read(self, size: int = -1) -> bytes:
        return self._start.read(size) or self._rest.read(size)
