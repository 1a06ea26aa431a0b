"""Endace's record format: inside pcap and pcapng, as `ibdump` writes it, or as a file by itself."""

from collections.abc import Iterator
from struct import Struct

from goldwire.capture.record import LinkType, Record
from goldwire.capture.source import NS_PER_SECOND, CutOff, Damaged, Read, read_exactly

HEADER_SIZE = 16

_TIME = Struct("<Q")
_FIELDS = Struct("!BBHHH")
_EXTENSION_SIZE = 8
_EXTENSION_FOLLOWS = 0x80
_VARYING_LENGTH = 0x04
_PORT_MASK = 0x03

_INFINIBAND = 21
_ETHERNET_TYPES = (2, 11, 16, 20)
_METADATA = 27
_PADDING = 48
#: By record type: what the record holds, after how many bytes of padding.
_CONTENTS = {
    **dict.fromkeys(_ETHERNET_TYPES, (LinkType.ETHERNET, 2)),
    _INFINIBAND: (LinkType.INFINIBAND, 0),
    22: (LinkType.IPV4, 0),
    23: (LinkType.IPV6, 0),
}
#: The years 1995 to 2100, as seconds since 1970.
_PLAUSIBLE_SECONDS = range(788_918_400, 4_102_444_800)
_SIMULATED_SECONDS = range(86_400)
#: Headers and padding make a record this much longer than its frame, at most.
_MAX_OVERHEAD = 256


def wrap_infiniband(packet: bytes, time_ns: int) -> bytes:
    """Return the ERF record of a native InfiniBand packet."""
    # ERF counts in 2**-32 seconds. Rounding up makes the time read back unchanged.
    time = _TIME.pack(-(-(time_ns << 32) // NS_PER_SECOND))
    length = HEADER_SIZE + len(packet)
    return time + _FIELDS.pack(_INFINIBAND, _VARYING_LENGTH, length, 0, len(packet)) + packet


def unwrap(record: Record) -> Record:
    """Return the frame that an ERF record holds."""
    data = record.data
    if len(data) < HEADER_SIZE:
        return record._replace(data=b"", link_type=LinkType.NO_FRAME)
    kind, flags, _, _, wire_length = _FIELDS.unpack_from(data, _TIME.size)
    start, follows = HEADER_SIZE, kind & _EXTENSION_FOLLOWS
    while follows and start < len(data):
        follows = data[start] & _EXTENSION_FOLLOWS
        start += _EXTENSION_SIZE
    link_type, padding = _CONTENTS.get(kind & ~_EXTENSION_FOLLOWS, (LinkType.NO_FRAME, 0))
    start += padding
    time_ns = _TIME.unpack_from(data)[0] * NS_PER_SECOND >> 32 or record.time_ns
    interface = record.interface << 2 | flags & _PORT_MASK
    frame = data[start : start + wire_length]
    return Record(record.number, time_ns, frame, wire_length, link_type, interface)


def starts_file(header: bytes) -> bool:
    """Say whether bytes look like a first record. The format has no magic number."""
    if len(header) < HEADER_SIZE:
        return False
    kind, _, length, _, wire_length = _FIELDS.unpack_from(header, _TIME.size)
    seconds = _TIME.unpack_from(header)[0] >> 32
    return (
        kind & ~_EXTENSION_FOLLOWS in (*_CONTENTS, _METADATA)
        and (seconds in _PLAUSIBLE_SECONDS or seconds in _SIMULATED_SECONDS)
        and HEADER_SIZE < length <= wire_length + _MAX_OVERHEAD
    )


def read_erf(header: bytes, read: Read) -> Iterator[Record]:
    """Yield the records, still wrapped, of a file whose first header has been read."""
    number = 0
    while header:
        if len(header) < HEADER_SIZE:
            raise CutOff
        kind, _, length, _, _ = _FIELDS.unpack_from(header, _TIME.size)
        if length < HEADER_SIZE or not 0 < kind & ~_EXTENSION_FOLLOWS <= _PADDING:
            raise Damaged(f"an ERF record claims type {kind} and a length of {length} bytes")
        try:
            data = header + read_exactly(read, length - HEADER_SIZE)
        except CutOff:
            if number:
                raise
            raise Damaged("not a capture, or an ERF file cut inside its first record") from None
        if kind != _PADDING:
            number += 1
            yield Record(number, None, data, length, LinkType.ERF, 0)
        header = read(HEADER_SIZE)
