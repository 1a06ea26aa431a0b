"""Numbered UDP flows, and the exact rule for each."""

from collections.abc import Iterable

from goldwire.flow import Action, Attr, Item, Rule
from goldwire.wire import ETHERNET_SIZE, IPV4_SIZE, Ethernet, EtherType, IpProtocol, Ipv4, Udp

FIGURES_FILE = "figures.json"

_DESTINATION, _DESTINATION_PORT = 0xC633_6401, 443
_SCATTER = 0x9E37_79B9_7F4B  # odd, so that distinct flows get distinct 48-bit sources


def _source(flow: int) -> tuple[int, int]:
    return divmod(flow * _SCATTER % (1 << 48), 1 << 16)


def flow_rule(flow: int, actions: Iterable[Action], *, group: int = 0) -> Rule:
    address, port = _source(flow)
    pattern = [
        Item("eth"),
        Item.exact("ipv4", src=address, dst=_DESTINATION),
        Item.exact("udp", src=port, dst=_DESTINATION_PORT),
    ]
    return Rule(0, Attr(transfer=True, group=group), pattern, actions)


def udp_frame(flow: int, length: int) -> bytes:
    address, port = _source(flow)
    ip_length = length - ETHERNET_SIZE
    headers = (
        Ethernet(bytes(6), bytes(6), EtherType.IPV4),
        Ipv4(
            address.to_bytes(4), _DESTINATION.to_bytes(4), IpProtocol.UDP, ip_length
        ).with_checksum(),
        Udp(port, _DESTINATION_PORT, ip_length - IPV4_SIZE),
    )
    return b"".join(header.pack() for header in headers).ljust(length, b"\x5a")
