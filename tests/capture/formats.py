"""Writes captures in the forms that people save, without the code under test.

Each function takes pairs of a time in nanoseconds and a frame, and returns a file's bytes.
"""

import gzip
from struct import pack
from zlib import crc32

ETHERNET, RAW_IP, SLL, ERF, SLL2 = 1, 101, 113, 197, 276
SECOND = 10**9


def pcap(trace, *, order="<", nanoseconds=False, link=ETHERNET, snap_length=65535):
    unit = 1 if nanoseconds else 1000
    magic = 0xA1B23C4D if nanoseconds else 0xA1B2C3D4
    data = pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, snap_length, link)
    for time_ns, frame in trace:
        kept = frame[:snap_length]
        times = time_ns // SECOND, time_ns % SECOND // unit
        data += pack(f"{order}IIII", *times, len(kept), len(frame)) + kept
    return data


def padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, order="<"):
    length = pack(f"{order}I", 12 + len(padded(body)))
    return pack(f"{order}I", kind) + length + padded(body) + length


def option(code, value, order="<"):
    return pack(f"{order}HH", code, len(value)) + padded(value)


def section(order="<"):
    return block(0x0A0D0D0A, pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=ETHERNET, options=b"", order="<"):
    return block(1, pack(f"{order}HHI", link, 0, 0) + options, order)


def enhanced_packet(index, ticks, frame, options=b"", order="<"):
    header = pack(f"{order}IIIII", index, ticks >> 32, ticks & 0xFFFFFFFF, len(frame), len(frame))
    return block(6, header + padded(frame) + options, order)


def pcapng(trace, *, order="<", interface_options=b"", packet_options=b""):
    data = section(order) + interface(ETHERNET, interface_options, order)
    for time_ns, frame in trace:
        data += enhanced_packet(0, time_ns // 1000, frame, packet_options, order)
    return data


def pcapng_by_direction(trace):
    """One host's frames are on a cooked interface with nanoseconds, between blocks of no use."""
    data = section() + interface() + interface(SLL2, option(9, b"\x09"))
    for time_ns, frame in trace:
        if frame[11] == 1:
            data += enhanced_packet(0, time_ns // 1000, frame, option(1, b"a comment"))
        else:
            data += enhanced_packet(1, time_ns, cooked_v2(frame)) + block(5, bytes(12))
    return data


def with_fcs(frame):
    frame = frame.ljust(60, b"\0")
    return frame + crc32(frame).to_bytes(4, "little")


def cooked_v1(frame):
    return pack("!HHH8s", 0, 1, 6, frame[6:12]) + frame[12:]


def cooked_v2(frame):
    return frame[12:14] + pack("!HIHBB8s", 0, 2, 1, 0, 6, frame[6:12]) + frame[14:]


def erf_record(time_ns, frame, extension=b""):
    body = extension + bytes(2) + with_fcs(frame)
    body += bytes(-len(body) % 8)
    time = pack("<Q", -(-(time_ns << 32) // SECOND))
    kind = 0x82 if extension else 0x02
    return time + pack("!BBHHH", kind, 4, 16 + len(body), 0, len(with_fcs(frame))) + body


def each(trace, change):
    return [(time_ns, change(frame)) for time_ns, frame in trace]


def in_erf(trace, extension=b""):
    return [(time_ns, erf_record(time_ns, frame, extension)) for time_ns, frame in trace]


FCS_ANNOUNCED = ETHERNET | 1 << 26 | 2 << 28

FORMATS = {
    "pcap": pcap,
    "pcap big-endian": lambda trace: pcap(trace, order=">"),
    "pcap nanoseconds": lambda trace: pcap(trace, nanoseconds=True),
    "pcap big-endian nanoseconds": lambda trace: pcap(trace, order=">", nanoseconds=True),
    "pcap gzip": lambda trace: gzip.compress(pcap(trace)),
    "pcap with FCS": lambda trace: pcap(each(trace, with_fcs)),
    "pcap with announced FCS": lambda trace: pcap(each(trace, with_fcs), link=FCS_ANNOUNCED),
    "pcapng": pcapng,
    "pcapng big-endian": lambda trace: pcapng(trace, order=">"),
    "pcapng gzip": lambda trace: gzip.compress(pcapng(trace)),
    "pcapng two sections": lambda trace: pcapng(trace[:2]) + pcapng(trace[2:], order=">"),
    "pcapng two interfaces": pcapng_by_direction,
    "pcapng FCS by interface": lambda trace: pcapng(
        each(trace, with_fcs), interface_options=option(13, b"\x20")
    ),
    "pcapng FCS by packet": lambda trace: pcapng(
        each(trace, with_fcs), packet_options=option(2, pack("<I", 4 << 5))
    ),
    "cooked v1": lambda trace: pcap(each(trace, cooked_v1), link=SLL),
    "cooked v2": lambda trace: pcap(each(trace, cooked_v2), link=SLL2),
    "raw IP": lambda trace: pcap(each(trace, lambda frame: frame[14:]), link=RAW_IP),
    "ERF in pcap": lambda trace: pcap(in_erf(trace, extension=b"\x10" + bytes(7)), link=ERF),
    "ERF file": lambda trace: b"".join(record for _, record in in_erf(trace)),
}
