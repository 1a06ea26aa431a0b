"""What the device looks for in a frame: its length, and its TCP or UDP checksum."""

from goldwire.virtio.spec import NEEDS_CSUM, Feature, NetHeader
from goldwire.wire.network import internet_checksum, transport_checksum

ETHERNET_BYTES = 14
TAG_BYTES = 4
CUSTOMER_TAG = b"\x81\x00"

_SERVICE_TAG = b"\x88\xa8"
_IPV4 = b"\x08\x00"
_IPV6 = b"\x86\xdd"
_IPV4_WITHOUT_OPTIONS = 0x45
_IPV4_BYTES = 20
_IPV6_BYTES = 40
_FRAGMENT_MASK = 0x3FFF
_LEAST_SEGMENT_BYTES = 8
_TCP_AND_UDP = (6, 17)


def fits_mtu(frame: bytes, mtu: int) -> bool:
    tag = TAG_BYTES if frame[12:14] in (CUSTOMER_TAG, _SERVICE_TAG) else 0
    return ETHERNET_BYTES <= len(frame) <= mtu + ETHERNET_BYTES + tag


def finished(header: NetHeader, frame: bytes, features: int) -> bytes | None:
    """The frame as its header asks for it to be sent, or None if that cannot be done."""
    if header.gso_type:
        return None
    if not (header.flags & NEEDS_CSUM and features & Feature.CSUM):
        return frame
    field = header.csum_start + header.csum_offset
    if field + 2 > len(frame):
        return None
    # To UDP a checksum of 0 means none, and the other zero suits TCP as well.
    checksum = internet_checksum(frame[header.csum_start :]) or 0xFFFF
    return frame[:field] + checksum.to_bytes(2) + frame[field + 2 :]


def has_valid_checksum(frame: bytes) -> bool:
    """False also for what the device does not check: IP options, extensions and fragments."""
    start = ETHERNET_BYTES + (TAG_BYTES if frame[12:14] == CUSTOMER_TAG else 0)
    ethertype, packet = frame[start - 2 : start], frame[start:]
    if ethertype == _IPV4 and len(packet) >= _IPV4_BYTES:
        if packet[0] != _IPV4_WITHOUT_OPTIONS or int.from_bytes(packet[6:8]) & _FRAGMENT_MASK:
            return False
        source, destination, protocol = packet[12:16], packet[16:20], packet[9]
        first, end = _IPV4_BYTES, int.from_bytes(packet[2:4])
    elif ethertype == _IPV6 and len(packet) >= _IPV6_BYTES and packet[0] >> 4 == 6:
        source, destination, protocol = packet[8:24], packet[24:40], packet[6]
        first, end = _IPV6_BYTES, _IPV6_BYTES + int.from_bytes(packet[4:6])
    else:
        return False
    if protocol not in _TCP_AND_UDP or not first + _LEAST_SEGMENT_BYTES <= end <= len(packet):
        return False
    return transport_checksum(source, destination, protocol, packet[first:end]) == 0
