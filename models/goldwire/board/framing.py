"""Messages on the serial line: a CRC-32 behind each, and SLIP around both."""

import zlib

END = b"\xc0"

_ESCAPE = b"\xdb"
_ESCAPED_END = b"\xdb\xdc"
_ESCAPED_ESCAPE = b"\xdb\xdd"
_CRC_BYTES = 4


def frame(message: bytes) -> bytes:
    checked = message + _crc(message)
    return checked.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


def unframe(framed: bytes) -> bytes | None:
    """Return the message in the bytes before an END, or None if it is damaged."""
    checked = framed.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    message, crc = checked[:-_CRC_BYTES], checked[-_CRC_BYTES:]
    return message if crc == _crc(message) else None


def _crc(message: bytes) -> bytes:
    return zlib.crc32(message).to_bytes(_CRC_BYTES, "little")
