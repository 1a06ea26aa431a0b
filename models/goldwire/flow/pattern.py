"""Checks a pattern and states it as conditions on the fields of the lookup key."""

import errno
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from goldwire.flow.errors import ErrorType, FlowError
from goldwire.flow.items import ITEM_FIELDS, Item, field_value
from goldwire.wire import EtherType, IpProtocol

INNER = "inner."

_SCTP = 132
_LINK = ("eth", "vlan", "vlan2")
_IP = ("ipv4", "ipv6")
_TUNNELS = ("vxlan", "geneve", "nvgre", "pbb", "stt")
# The headers that each header may follow. Any that is parsed may also open a pattern.
_FOLLOWS = {
    "eth": _TUNNELS,
    "vlan": ("eth",),
    "vlan2": ("vlan",),
    "ipv4": _LINK,
    "ipv6": _LINK,
    "ipv6_frag_ext": ("ipv6",),
    "tcp": (*_IP, "ipv6_frag_ext"),
    "udp": (*_IP, "ipv6_frag_ext"),
    "icmp": ("ipv4",),
    "icmp6": ("ipv6", "ipv6_frag_ext"),
    "vxlan": ("udp",),
    "geneve": ("udp",),
    "nvgre": _IP,
    "pbb": _LINK,
    "stt": ("tcp",),
    "arp_eth_ipv4": _LINK,
    "sctp": _IP,
    "gre": _IP,
}
# These are not parsed, and are known only by the type that the header before them gives.
_ANNOUNCED_AS = {"arp_eth_ipv4": EtherType.ARP, "sctp": _SCTP, "gre": IpProtocol.GRE}
_NEXT_TYPE = {
    "eth": ("eth.type", 0xFFFF),
    "vlan": ("vlan.inner_type", 0xFFFF),
    "vlan2": ("vlan2.inner_type", 0xFFFF),
    "ipv4": ("ipv4.proto", 0xFF),
    "ipv6": ("ipv6.proto", 0xFF),
}


class Condition(NamedTuple):
    """Holds if `low <= key[field] & mask <= high`.

    A field named after a header ("udp", "inner.ipv4") is 1 if the frame has that header. The
    fields of a header that the frame lacks are 0.
    """

    field: str
    mask: int
    low: int
    high: int


def exactly(field: str, value: int, mask: int) -> Condition:
    return Condition(field, mask, value, value)


def conditions_of(pattern: Sequence[Item]) -> Iterator[Condition]:
    """Yield what a frame must meet, or raise FlowError for an invalid pattern."""
    level, previous = "", ""
    for item in pattern:
        _check_values(item)
        if item.type not in _FOLLOWS:
            yield from _field_conditions(item, "", item.type)
            continue
        header = "vlan2" if item.type == "vlan" and previous == "vlan" else item.type
        _check_order(item, header, previous, level)
        if header in _ANNOUNCED_AS:
            key, mask = _NEXT_TYPE[previous]
            yield exactly(level + key, int(_ANNOUNCED_AS[header]), mask)
        elif header != "eth":  # every frame has it, and so has every recognised tunnel
            yield exactly(level + header, 1, mask=1)
        yield from _field_conditions(item, level, header)
        previous = header
        if header in _TUNNELS:
            level = INNER


def _check_order(item: Item, header: str, previous: str, level: str) -> None:
    if header == "vlan" and previous == "vlan2":
        raise _beyond_parser(item, "a third vlan item: only two tags are parsed")
    if header in _TUNNELS and level:
        raise _beyond_parser(item, f"{header} inside a tunnel: decapsulate and jump first")
    allowed = " or ".join(name for name in _FOLLOWS[header] if name in ITEM_FIELDS)
    if not previous and header in _ANNOUNCED_AS:
        raise FlowError(ErrorType.ITEM, f"{header} must follow {allowed}", cause=item)
    if previous and previous not in _FOLLOWS[header]:
        message = f"{item.type} cannot follow {previous.replace('vlan2', 'vlan')}, only {allowed}"
        raise FlowError(ErrorType.ITEM, message, cause=item)


def _beyond_parser(item: Item, what: str) -> FlowError:
    return FlowError(ErrorType.ITEM, f"cannot match {what}", code=errno.ENOTSUP, cause=item)


def _check_values(item: Item) -> None:
    fields = ITEM_FIELDS.get(item.type)
    if fields is None:
        message = f"unknown item {item.type!r}"
        raise FlowError(ErrorType.ITEM, message, code=errno.ENOTSUP, cause=item)
    parts = (
        (ErrorType.ITEM_SPEC, item.spec),
        (ErrorType.ITEM_LAST, item.last),
        (ErrorType.ITEM_MASK, item.mask),
    )
    for part, values in parts:
        if values and item.spec is None:
            raise FlowError(part, f"{item.type} has a mask or last but no spec", cause=item)
        for name, value in (values or {}).items():
            if name not in fields:
                raise FlowError(part, f"{item.type} has no field {name!r}", cause=item)
            # A mask may be wider than its field: people write 0xffff for a VLAN ID.
            too_wide = value > fields[name].full_mask and part is not ErrorType.ITEM_MASK
            if value < 0 or too_wide:
                message = f"{item.type} {name} {value} does not fit in {fields[name].bits} bits"
                raise FlowError(part, message, cause=item)


def _field_conditions(item: Item, level: str, header: str) -> Iterator[Condition]:
    if item.spec is None:
        return
    for name, field in ITEM_FIELDS[item.type].items():
        if item.mask is None:
            mask = field.full_mask if field.in_default_mask else 0
        else:
            mask = item.mask.get(name, 0) & field.full_mask
        if not mask:
            continue
        low = field_value(item.type, item.spec, name) & mask
        last = field_value(item.type, item.last or {}, name)
        high = last & mask if last else low
        if high < low:
            message = f"{item.type} {name}: last ({high}) is below spec ({low})"
            raise FlowError(ErrorType.ITEM_LAST, message, code=errno.ENOTSUP, cause=item)
        key = field.key or f"{item.type}.{name}"
        if key == "geneve.protocol":  # the parser recognises only one
            if not low <= EtherType.BRIDGED_ETHERNET & mask <= high:
                raise _beyond_parser(item, "Geneve that carries anything but Ethernet (0x6558)")
            continue
        if header == "vlan2":
            if name == "has_more_vlan":
                raise _beyond_parser(item, "has_more_vlan of the second tag")
            key = key.replace("vlan.", "vlan2.")
        shift = field.shift
        yield Condition(level + key, mask << shift, low << shift, high << shift)
