"""Reads capture files."""

import os
from collections.abc import Iterator
from pathlib import Path
from struct import Struct

from goldwire.capture.record import Record
from goldwire.errors import InputError

_MAGICS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1000),
    b"\xa1\xb2\xc3\xd4": (">", 1000),
    b"\x4d\x3c\xb2\xa1": ("<", 1),
    b"\xa1\xb2\x3c\x4d": (">", 1),
}


class CaptureReader:
    """Iterates over the records of a capture file, holding one at a time."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self.name = str(source)
        self.cut_off: str | None = None

    def __iter__(self) -> Iterator[Record]:
        try:
            file = Path(self.name).open("rb")
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from error
        with file:
            head = file.read(24)
            if head[:4] not in _MAGICS or len(head) < 24:
                raise InputError(f"{self.name}: not a capture file")
            order, scale = _MAGICS[head[:4]]
            link_type = Struct(order + "I").unpack_from(head, 20)[0] & 0xFFFF
            layout = Struct(order + "IIII")
            number = 0
            while len(header := file.read(layout.size)) == layout.size:
                seconds, fraction, captured, length = layout.unpack(header)
                number += 1
                time_ns = seconds * 1_000_000_000 + fraction * scale
                yield Record(number, time_ns, file.read(captured), length, link_type, 0)


def read_frames(source: str | os.PathLike[str]) -> list[bytes]:
    """Return the bytes of every record."""
    return [record.data for record in CaptureReader(source)]
