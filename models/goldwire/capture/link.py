"""The link-layer headers that capture tools put before a packet."""

from zlib import crc32

from goldwire.capture.record import LinkType, Record

_FCS_SIZE = 4
#: The CRC of any frame that ends in its own FCS.
_FCS_RESIDUE = 0x2144DF1C
_MAC_SIZE = 6
_ETHERTYPES_BY_IP_VERSION = {4: 0x0800, 6: 0x86DD}

#: By link type: the size of its header, and where that has the EtherType and the sender's MAC.
_COOKED: dict[int, tuple[int, int, int]] = {
    LinkType.LINUX_SLL: (16, 14, 6),
    LinkType.LINUX_SLL2: (20, 0, 12),
}
#: By link type: where the IP header starts.
_BARE_IP: dict[int, int] = {
    LinkType.NULL: 4,
    LinkType.LOOP: 4,
    LinkType.RAW_IP: 0,
    LinkType.IPV4: 0,
    LinkType.IPV6: 0,
}


def stands_in_for_ethernet(link_type: int) -> bool:
    """Say whether records of this type have something else where the Ethernet header was."""
    return link_type in _COOKED or link_type in _BARE_IP


def network_layer(data: bytes, link_type: int) -> tuple[int, int] | None:
    """Return the EtherType and offset of the packet in a Linux cooked or bare IP record."""
    if link_type in _COOKED:
        size, at, _ = _COOKED[link_type]
        return (int.from_bytes(data[at : at + 2]), size) if len(data) >= size else None
    start = _BARE_IP.get(link_type, len(data))
    ethertype = _ETHERTYPES_BY_IP_VERSION.get(data[start] >> 4) if start < len(data) else None
    return None if ethertype is None else (ethertype, start)


def ethernet_frame(record: Record) -> bytes | None:
    """Return a record as an Ethernet frame without FCS, or None if it cannot be one.

    An FCS that the file does not announce is known by being right. A MAC address that the link
    type does not keep is all zeros.
    """
    data = record.data
    if record.link_type == LinkType.ETHERNET:
        return data[:-_FCS_SIZE] if len(data) > _FCS_SIZE and crc32(data) == _FCS_RESIDUE else data
    if not (network := network_layer(data, record.link_type)):
        return None
    ethertype, start = network
    source = bytes(_MAC_SIZE)
    if record.link_type in _COOKED:
        _, _, at = _COOKED[record.link_type]
        source = data[at : at + _MAC_SIZE]
    return bytes(_MAC_SIZE) + source + ethertype.to_bytes(2) + data[start:]
