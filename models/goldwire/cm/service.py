"""How rdma_cm names an IP address and port in a REQ."""

from struct import Struct
from typing import NamedTuple, Self

from goldwire.verbs.address import GID_BYTES, is_ipv4
from goldwire.wire import address_to_gid, gid_to_address

PORT_MASK = 0xFFFF

_TCP_SPACE = 0x0106_0000
_IP_HEADER = Struct("!BBH16s16s")
_IPV4_BYTES = 4
_FLOW_LABEL_MASK = 0xF_FFFF

IP_HEADER_SIZE = _IP_HEADER.size


def service_id(port: int) -> int:
    return _TCP_SPACE | port


def port_of(service: int) -> int | None:
    """Return the port that a service ID names, or None if it is of another port space."""
    return service & PORT_MASK if service & ~PORT_MASK == _TCP_SPACE else None


def flow_label(source_port: int, destination_port: int) -> int:
    return 31 * source_port + destination_port & _FLOW_LABEL_MASK


class IpHeader(NamedTuple):
    """What opens a REQ's private data. Its GIDs travel as plain IP addresses."""

    source_port: int
    source: bytes
    destination: bytes

    def pack(self) -> bytes:
        version = 4 if is_ipv4(self.source) else 6
        source, destination = (gid_to_address(gid).rjust(GID_BYTES, b"\0") for gid in self[1:])
        return _IP_HEADER.pack(0, version << 4, self.source_port, source, destination)

    @classmethod
    def unpack(cls, private_data: bytes) -> Self | None:
        header_version, ip_version, port, source, destination = _IP_HEADER.unpack_from(private_data)
        if header_version or ip_version >> 4 not in (4, 6):
            return None
        if ip_version >> 4 == 4:
            source, destination = source[-_IPV4_BYTES:], destination[-_IPV4_BYTES:]
        return cls(port, address_to_gid(source), address_to_gid(destination))
