"""Names the counter for an Ethernet frame that is dropped on arrival.

A frame can have several faults, and the first in the order of docs/lockstep.md counts.
"""

from goldwire.regs.hca import Counter
from goldwire.wire import (
    ETHERNET_SIZE,
    ICRC_SIZE,
    IPV4_FRAGMENT_MASK,
    IPV4_SIZE,
    IPV6_SIZE,
    ROCE_V2_PORT,
    UDP_SIZE,
    VLAN_SIZE,
    EtherType,
    IpProtocol,
    Ipv6,
    Malformed,
    Udp,
    internet_checksum,
)
from goldwire.wire.transport import BTH_SIZE, unpack_transport

#: How much longer than the largest MTU a frame may be.
MAX_HEADERS_SIZE = 128

_ETHERTYPE_SIZE = 2
_IPV4_WITHOUT_OPTIONS = 0x45


class _Dropped(Exception):
    def __init__(self, counter: Counter) -> None:
        self.counter = counter


def why_dropped(frame: bytes, max_mtu: int) -> Counter:
    """Return the counter for a frame that is known to fail some check."""
    try:
        transport = _transport(frame)
        _require(len(transport) >= BTH_SIZE + ICRC_SIZE)
        packet = unpack_transport(transport, 0, len(transport) - ICRC_SIZE)
        _require(len(packet.payload) <= max_mtu and len(frame) <= max_mtu + MAX_HEADERS_SIZE)
    except _Dropped as drop:
        return drop.counter
    except Malformed:
        return Counter.RX_DROP_MALFORMED
    return Counter.RX_ICRC_ENCAPSULATED


def _require(condition: bool, counter: Counter = Counter.RX_DROP_MALFORMED) -> None:
    if not condition:
        raise _Dropped(counter)


def _transport(frame: bytes) -> bytes:
    """Return the bytes from the BTH through the ICRC."""
    start = ETHERNET_SIZE
    if _ethertype(frame, start) == EtherType.VLAN:
        start += VLAN_SIZE
    match _ethertype(frame, start):
        case EtherType.IPV4:
            return _in_ipv4(frame[start:])
        case EtherType.IPV6:
            length = _ipv6_payload_length(frame[start:], IpProtocol.UDP)
            return _in_udp(frame[start + IPV6_SIZE :], length)
        case EtherType.ROCE_V1:
            length = _ipv6_payload_length(frame[start:], IpProtocol.IB_TRANSPORT)
            _require(start + IPV6_SIZE + length <= len(frame))
            return frame[start + IPV6_SIZE :][:length]
    raise _Dropped(Counter.RX_DROP_NOT_RDMA)


def _ethertype(frame: bytes, end: int) -> int:
    _require(len(frame) >= end)
    return int.from_bytes(frame[end - _ETHERTYPE_SIZE : end])


def _in_ipv4(data: bytes) -> bytes:
    # Not parsed as a whole, since any header length but 5 words is a reason of its own here.
    _require(len(data) >= IPV4_SIZE and data[0] >> 4 == _IPV4_WITHOUT_OPTIONS >> 4)
    total_length, fragment, protocol = int.from_bytes(data[2:4]), int.from_bytes(data[6:8]), data[9]
    is_plain = data[0] == _IPV4_WITHOUT_OPTIONS and not fragment & IPV4_FRAGMENT_MASK
    _require(is_plain and protocol == IpProtocol.UDP, Counter.RX_DROP_NOT_RDMA)
    transport = _in_udp(data[IPV4_SIZE:], total_length - IPV4_SIZE)
    _require(internet_checksum(data[:IPV4_SIZE]) == 0)
    return transport


def _ipv6_payload_length(data: bytes, next_header: int) -> int:
    header = Ipv6.unpack(data, 0)
    _require(header.next_header == next_header, Counter.RX_DROP_NOT_RDMA)
    return header.payload_length


def _in_udp(data: bytes, ip_payload_length: int) -> bytes:
    header = Udp.unpack(data, 0)
    _require(header.dst_port == ROCE_V2_PORT, Counter.RX_DROP_NOT_RDMA)
    _require(header.length == ip_payload_length <= len(data))
    return data[UDP_SIZE:ip_payload_length]
