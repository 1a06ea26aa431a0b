"""What a capture file holds, whatever its format."""

from enum import IntEnum
from functools import partial
from typing import NamedTuple


class LinkType(IntEnum):
    """What a record's bytes start with, by tcpdump's LINKTYPE numbers."""

    #: A record that Wireshark numbers, but that holds no frame.
    NO_FRAME = -1
    NULL = 0
    ETHERNET = 1
    RAW_IP = 101
    LOOP = 108
    LINUX_SLL = 113
    ERF = 197
    IPV4 = 228
    IPV6 = 229
    INFINIBAND = 247
    LINUX_SLL2 = 276


class Record(NamedTuple):
    """One captured frame."""

    #: From 1, as Wireshark counts.
    number: int
    #: Since 1970, or None where the file gives no time.
    time_ns: int | None
    #: The captured bytes, without an FCS that the file announces.
    data: bytes
    #: The frame's length on the wire. More than `len(data)` if the snap length cut it.
    wire_length: int
    #: A `LinkType`, or a number that Goldwire does not know.
    link_type: int
    #: Tells the capture's interfaces apart.
    interface: int


#: Makes a record from a tuple of its fields, in a third of the time that `Record(...)` takes.
new_record = partial(tuple.__new__, Record)
