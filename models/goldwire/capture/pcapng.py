"""The pcapng format."""

from collections.abc import Iterator
from enum import IntEnum
from struct import error, unpack_from
from typing import NamedTuple

from goldwire.capture.record import LinkType, Record, new_record
from goldwire.capture.source import (
    MAX_RECORD_SIZE,
    NS_PER_SECOND,
    CutOff,
    Damaged,
    Read,
    read_exactly,
    without_fcs,
)

#: The type of a section header block, which reads the same in both byte orders.
MAGIC = b"\x0a\x0d\x0d\x0a"

_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_MAJOR_VERSION = 1
#: Type, length and one more word: the least that a block holds.
_BLOCK_START_SIZE = 12
_PACKET_HEADER_SIZE = 20
_INTERFACE_HEADER_SIZE = 8

_PACKET_FLAGS_OPTION = 2
_TIME_RESOLUTION_OPTION = 9
_FCS_LENGTH_OPTION = 13
_TIME_OFFSET_OPTION = 14
_MICROSECONDS = b"\x06"
_RESOLUTION_IS_BINARY = 0x80


class _Block(IntEnum):
    INTERFACE = 1
    OBSOLETE_PACKET = 2
    SIMPLE_PACKET = 3
    ENHANCED_PACKET = 6
    JOURNAL_ENTRY = 9
    CUSTOM = 0xBAD
    CUSTOM_NOT_TO_COPY = 0x4000_0BAD
    SECTION = 0x0A0D_0D0A


_PACKET_HEADERS: dict[int, str] = {
    _Block.ENHANCED_PACKET: "IIIII",
    _Block.OBSOLETE_PACKET: "H2xIIII",
}
#: These hold no frame, but Wireshark gives them a number.
_NUMBERED_BLOCKS = {_Block.JOURNAL_ENTRY, _Block.CUSTOM, _Block.CUSTOM_NOT_TO_COPY}


class _Interface(NamedTuple):
    number: int
    link_type: int
    snap_length: int
    units_per_second: int
    offset_ns: int
    fcs_size: int


def read_pcapng(read: Read) -> Iterator[Record]:
    """Yield the records of a file whose first four bytes have been read."""
    return _Reader(read).records()


class _Reader:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._order = ""
        self._interfaces: list[_Interface] = []
        self._number = 0

    def records(self) -> Iterator[Record]:
        try:
            block = self._block(MAGIC + self._read(_BLOCK_START_SIZE - len(MAGIC)))
        except (CutOff, EOFError):
            raise Damaged("the file ends inside its header") from None
        while True:
            try:
                record = self._interpret(*block)
            except error:
                raise Damaged("a block is too short for its own fields") from None
            if record:
                yield record
            if not (start := self._read(_BLOCK_START_SIZE)):
                return
            block = self._block(start)

    def _block(self, start: bytes) -> tuple[int, bytes]:
        """Read the rest of a block, and return its type and body."""
        if len(start) < _BLOCK_START_SIZE:
            raise CutOff
        if start.startswith(MAGIC):
            if start[8:] not in _BYTE_ORDERS:
                raise Damaged("a pcapng section has no byte-order mark")
            self._order = _BYTE_ORDERS[start[8:]]
        kind, length = unpack_from(self._order + "II", start)
        if not _BLOCK_START_SIZE <= length <= MAX_RECORD_SIZE or length % 4:
            raise Damaged(f"a block claims an absurd length of {length} bytes")
        rest = start[8:] + read_exactly(self._read, length - _BLOCK_START_SIZE)
        if rest[-4:] != start[4:8]:
            raise Damaged(f"a block starts with a length of {length} bytes and ends with another")
        return kind, rest[:-4]

    def _interpret(self, kind: int, body: bytes) -> Record | None:
        if kind in _PACKET_HEADERS:
            return self._packet(_PACKET_HEADERS[kind], body)
        if kind == _Block.SIMPLE_PACKET:
            return self._simple_packet(body)
        if kind in _NUMBERED_BLOCKS:
            self._number += 1
            return Record(self._number, None, b"", 0, LinkType.NO_FRAME, 0)
        if kind == _Block.INTERFACE:
            self._add_interface(body)
        elif kind == _Block.SECTION:
            (version,) = unpack_from(self._order + "4xH", body)
            if version != _MAJOR_VERSION:
                raise Damaged(f"pcapng version {version} does not exist")
            self._interfaces = []
        return None

    def _add_interface(self, body: bytes) -> None:
        link_type, snap_length = unpack_from(self._order + "H2xI", body)
        options = self._options(body, _INTERFACE_HEADER_SIZE)
        (resolution,) = unpack_from("B", options.get(_TIME_RESOLUTION_OPTION, _MICROSECONDS))
        base = 2 if resolution & _RESOLUTION_IS_BINARY else 10
        (offset,) = unpack_from(self._order + "q", options.get(_TIME_OFFSET_OPTION, bytes(8)))
        (fcs_length,) = unpack_from("B", options.get(_FCS_LENGTH_OPTION, bytes(1)))
        interface = _Interface(
            number=len(self._interfaces),
            link_type=link_type,
            snap_length=snap_length,
            units_per_second=base ** (resolution & ~_RESOLUTION_IS_BINARY),
            offset_ns=offset * NS_PER_SECOND,
            # Some writers count the FCS in bits and some in bytes.
            fcs_size=fcs_length // 8 or fcs_length,
        )
        self._interfaces.append(interface)

    def _packet(self, header: str, body: bytes) -> Record:
        index, high, low, captured, wire_length = unpack_from(self._order + header, body)
        end = _PACKET_HEADER_SIZE + captured
        if end > len(body):
            raise Damaged(f"a record claims an absurd length of {captured} bytes")
        interface = self._interface(index)
        fcs_size = interface.fcs_size
        if len(body) - end > 3 and (flags := self._options(body, end).get(_PACKET_FLAGS_OPTION)):
            fcs_size = unpack_from(self._order + "I", flags)[0] >> 5 & 0x0F or fcs_size
        time_ns = (high << 32 | low) * NS_PER_SECOND // interface.units_per_second
        data = body[_PACKET_HEADER_SIZE:end]
        return self._record(interface, time_ns + interface.offset_ns, data, wire_length, fcs_size)

    def _simple_packet(self, body: bytes) -> Record:
        (wire_length,) = unpack_from(self._order + "I", body)
        interface = self._interface(0)
        captured = min(wire_length, interface.snap_length or wire_length)
        data = body[4 : 4 + captured]
        return self._record(interface, None, data, wire_length, interface.fcs_size)

    def _record(
        self, interface: _Interface, time_ns: int | None, data: bytes, length: int, fcs_size: int
    ) -> Record:
        if fcs_size or length < len(data):
            data, length = without_fcs(data, max(length, len(data)), fcs_size)
        self._number += 1
        return new_record(
            (self._number, time_ns, data, length, interface.link_type, interface.number)
        )

    def _interface(self, index: int) -> _Interface:
        if index >= len(self._interfaces):
            raise Damaged(f"a record names interface {index}, which the file does not describe")
        return self._interfaces[index]

    def _options(self, body: bytes, offset: int) -> dict[int, bytes]:
        options = {}
        while (offset := offset + -offset % 4) + 4 <= len(body):
            code, length = unpack_from(self._order + "HH", body, offset)
            if not code:
                break
            options[code] = body[offset + 4 : offset + 4 + length]
            offset += 4 + length
        return options
