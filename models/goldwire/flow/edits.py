"""Header rewrites. Each takes a frame with its parsed headers and returns the new frame."""

from goldwire.flow.actions import Field
from goldwire.flow.parser import Headers
from goldwire.flow.results import Dropped, DropReason
from goldwire.wire import ECN_MASK, VLAN_SIZE

TYPE_OFFSET = 12
_IPV4_CHECKSUM = 10
_TRANSPORT_CHECKSUMS = {"tcp": 16, "udp": 6, "icmp6": 2}
# The header, and the offset and size of the field in it.
_ADDRESSES = {
    Field.IPV4_SRC: ("ipv4", 12, 4),
    Field.IPV4_DST: ("ipv4", 16, 4),
    Field.IPV6_SRC: ("ipv6", 8, 16),
    Field.IPV6_DST: ("ipv6", 24, 16),
}


def push_vlan(frame: bytes, ethertype: int, tci: int = 0) -> bytes:
    return frame[:TYPE_OFFSET] + ethertype.to_bytes(2) + tci.to_bytes(2) + frame[TYPE_OFFSET:]


def pop_vlan(frame: bytes) -> bytes:
    return frame[:TYPE_OFFSET] + frame[TYPE_OFFSET + VLAN_SIZE :]


def decrement_ttl(frame: bytes, headers: Headers) -> bytes:
    if not headers.ip:
        return frame
    ttl = headers.fields["ipv4.ttl" if "ipv4" in headers else "ipv6.hop"]
    if ttl <= 1:
        raise Dropped(DropReason.TTL_EXPIRED)
    return set_field(frame, headers, Field.TTL, ttl - 1)


def set_field(frame: bytes, headers: Headers, field: Field, value: int) -> bytes:
    match field:
        case Field.MAC_DST:
            return _write(frame, 0, 6, value)
        case Field.MAC_SRC:
            return _write(frame, 6, 6, value)
        case Field.VLAN_VID if "vlan" in headers:
            return _write(frame, TYPE_OFFSET + 2, 2, headers.fields["vlan.tci"] & 0xF000 | value)
        case Field.VLAN_PCP if "vlan" in headers:
            tci = headers.fields["vlan.tci"] & 0x1FFF | value << 13
            return _write(frame, TYPE_OFFSET + 2, 2, tci)
        case Field.IPV4_DSCP | Field.IPV6_DSCP if field.value == f"{headers.ip}_dscp":
            return set_traffic_class(frame, headers, value << 2 | headers.traffic_class & ECN_MASK)
        case Field.TTL if "ipv4" in headers:
            return _write_ipv4(frame, headers, 8, 1, value)
        case Field.TTL if "ipv6" in headers:
            return _write(frame, headers.network + 7, 1, value)
        case Field.TP_SRC | Field.TP_DST if "tcp" in headers or "udp" in headers:
            offset = headers.transport + (2 if field is Field.TP_DST else 0)
            edited = _write(frame, offset, 2, value)
            return _repair_transport(edited, headers, frame[offset : offset + 2], value)
        case _ if field in _ADDRESSES:
            return _set_address(frame, headers, field, value)
    return frame


def set_traffic_class(frame: bytes, headers: Headers, value: int) -> bytes:
    """Write DSCP and ECN together, in a frame that has an IP header."""
    if "ipv4" in headers:
        return _write_ipv4(frame, headers, 1, 1, value)
    first = int.from_bytes(frame[headers.network : headers.network + 2])
    return _write(frame, headers.network, 2, first & 0xF00F | value << 4)


def _set_address(frame: bytes, headers: Headers, field: Field, value: int) -> bytes:
    header, offset, size = _ADDRESSES[field]
    if header not in headers:
        return frame
    start = headers.network + offset
    if header == "ipv4":
        edited = _write_ipv4(frame, headers, offset, size, value)
    else:
        edited = _write(frame, start, size, value)
    if field is Field.IPV6_DST and headers.is_source_routed:
        return edited
    return _repair_transport(edited, headers, frame[start : start + size], value)


def _write(frame: bytes, offset: int, size: int, value: int) -> bytes:
    return frame[:offset] + value.to_bytes(size) + frame[offset + size :]


def _write_ipv4(frame: bytes, headers: Headers, offset: int, size: int, value: int) -> bytes:
    start = headers.network + offset
    edited = _write(frame, start, size, value)
    change = int.from_bytes(frame[start : start + size]) - value
    if (offset + size) % 2:  # the field is the upper half of its word
        change <<= 8
    at = headers.network + _IPV4_CHECKSUM
    return _write(edited, at, 2, _updated(frame[at : at + 2], change))


def _repair_transport(frame: bytes, headers: Headers, old: bytes, new: int) -> bytes:
    for name, offset in _TRANSPORT_CHECKSUMS.items():
        if name not in headers:
            continue
        at = headers.transport + offset
        checksum = _updated(frame[at : at + 2], int.from_bytes(old) - new)
        if name == "udp":
            checksum = (checksum or 0xFFFF) if any(frame[at : at + 2]) else 0
        return _write(frame, at, 2, checksum)
    return frame


def _updated(checksum: bytes, old_minus_new: int) -> int:
    """RFC 1624's update. Ones' complement addition is addition modulo 0xFFFF."""
    return (int.from_bytes(checksum) + old_minus_new) % 0xFFFF
