"""What the readers of all file formats share."""

from collections.abc import Callable

#: Returns the next so many bytes of a capture, and fewer only at its end.
Read = Callable[[int], bytes]

NS_PER_SECOND = 1_000_000_000
#: No frame is longer, unless the file's own snap length says so. Wireshark draws the same line.
MAX_FRAME_SIZE = 262_144
#: No record or block is longer, whatever the file says.
MAX_RECORD_SIZE = 16 << 20


class Damaged(Exception):
    """The file cannot be a capture, or cannot be read on from here."""


class CutOff(Exception):
    """The file ends in the middle of a record."""


def read_exactly(read: Read, size: int) -> bytes:
    """Return `size` bytes, or raise `CutOff`."""
    data = read(size)
    if len(data) < size:
        raise CutOff
    return data


def read_file_header(read: Read, size: int) -> bytes:
    """Return `size` bytes, without which the file is no capture."""
    try:
        return read_exactly(read, size)
    except (CutOff, EOFError):
        raise Damaged("the file ends inside its header") from None


def without_fcs(data: bytes, wire_length: int, fcs_size: int) -> tuple[bytes, int]:
    """Return a frame's bytes and wire length less its FCS, which a snap length may have cut."""
    wire_length = max(wire_length - fcs_size, 0)
    return data[:wire_length], wire_length
