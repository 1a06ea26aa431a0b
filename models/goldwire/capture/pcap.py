"""The classic pcap format."""

from collections.abc import Iterator
from struct import Struct

from goldwire.capture.record import Record, new_record
from goldwire.capture.source import (
    MAX_FRAME_SIZE,
    MAX_RECORD_SIZE,
    NS_PER_SECOND,
    CutOff,
    Damaged,
    Read,
    read_file_header,
    without_fcs,
)

NANOSECOND_MAGIC = 0xA1B23C4D
MAJOR_VERSION = 2

#: By magic number: the nanoseconds in a unit of time, and a record's header.
_VARIANTS = {
    0xA1B2C3D4: (1000, "IIII"),
    NANOSECOND_MAGIC: (1, "IIII"),
    0xA1B2CD34: (1000, "IIII8x"),  # the "modified" format of some routers
}
#: The first four bytes of each kind of pcap file.
MAGICS = {
    Struct(f"{order}I").pack(magic): (order, *variant)
    for magic, variant in _VARIANTS.items()
    for order in "<>"
}
_LINK_TYPE_MASK = 0xFFFF
_FCS_IS_ANNOUNCED = 1 << 26
_FCS_WORDS_SHIFT = 28


def read_pcap(magic: bytes, read: Read) -> Iterator[Record]:
    """Yield the records of a file whose first four bytes have been read."""
    order, ns_per_unit, record_format = MAGICS[magic]
    file_header = Struct(f"{order}H10xII")
    version, snap_length, link = file_header.unpack(read_file_header(read, file_header.size))
    if version != MAJOR_VERSION:
        raise Damaged(f"pcap version {version} does not exist")
    link_type = link & _LINK_TYPE_MASK
    fcs_size = 2 * (link >> _FCS_WORDS_SHIFT) if link & _FCS_IS_ANNOUNCED else 0
    longest = min(max(snap_length, MAX_FRAME_SIZE), MAX_RECORD_SIZE)

    record_header = Struct(order + record_format)
    header_size = record_header.size
    number = 0
    while header := read(header_size):
        if len(header) < header_size:
            raise CutOff
        seconds, fraction, captured, wire_length = record_header.unpack(header)
        if captured > longest:
            raise Damaged(f"a record claims an absurd length of {captured} bytes")
        data = read(captured)
        if len(data) < captured:
            raise CutOff
        if wire_length < captured:
            wire_length = captured
        if fcs_size:
            data, wire_length = without_fcs(data, wire_length, fcs_size)
        number += 1
        time_ns = seconds * NS_PER_SECOND + fraction * ns_per_unit
        yield new_record((number, time_ns, data, wire_length, link_type, 0))
