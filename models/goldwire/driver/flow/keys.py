"""Compiles a rule's conditions into values and masks over the lookup key."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from goldwire.driver.flow.limits import unsupported
from goldwire.flow import ErrorType, TunnelType
from goldwire.flow.pattern import INNER, Condition
from goldwire.regs.flow import FrameKey, LayerKey, TunnelKind

MAX_ENTRIES = 1024

_OUTER_START = 5 * 32
_INNER_START = _OUTER_START + 17 * 32


class Ternary(NamedTuple):
    """Matches a key if `key & mask == value`."""

    value: int
    mask: int


class _Place(NamedTuple):
    """Where a condition's field lies in the key. Its bits above `width` are always 0."""

    low: int
    width: int
    zeros: int = 0
    """Bits of the key that are 0 whenever such a condition holds. Comparing them as well lets, for
    example, TCP and UDP rules over IPv4 and IPv6 share one mask, and so the same exact ways."""


def _bits_of(record: type[FrameKey] | type[LayerKey], field: str) -> int:
    size = len(record().pack())
    full: int = getattr(record.unpack(b"\xff" * size), field)
    return int.from_bytes(record(**{field: full}).pack(), "little")


def _place(bits: int, zeros: int = 0) -> _Place:
    return _Place((bits & -bits).bit_length() - 1, bits.bit_count(), zeros)


def _layer_places() -> dict[str, _Place]:
    bits = {field: _bits_of(LayerKey, field) for field in LayerKey._fields}
    fields = {
        "eth.dst": "mac_dst",
        "eth.src": "mac_src",
        "eth.type": "type0",
        "vlan.tci": "tci0",
        "vlan.inner_type": "type1",
        "vlan2.tci": "tci1",
        "vlan2.inner_type": "type2",
        "ipv4.tos": "tos",
        "ipv4.ttl": "ttl",
        "ipv4.proto": "protocol",
        "ipv4.fragment_offset": "fragment",
        "ipv6.src": "ip_src",
        "ipv6.dst": "ip_dst",
        "ipv6.tc": "tos",
        "ipv6.hop": "ttl",
        "ipv6.proto": "protocol",
        "ipv6.flow": "flow_label",
        "ipv6_frag_ext.frag_data": "fragment",
        "tcp.src": "port_src",
        "tcp.dst": "port_dst",
        "tcp.flags": "tcp_flags",
        "udp.src": "port_src",
        "udp.dst": "port_dst",
        **{header: header for header in ("vlan", "vlan2", "ipv6_frag_ext")},
    }
    places = {name: _place(bits[field]) for name, field in fields.items()}
    for rivals in (("ipv4", "ipv6"), ("tcp", "udp", "icmp", "icmp6")):
        for header in rivals:
            others = sum(bits[rival] for rival in rivals if rival != header)
            places[header] = _place(bits[header], others)
    for end in ("src", "dst"):
        low = places[f"ipv6.{end}"].low
        places[f"ipv4.{end}"] = _Place(low, 32, zeros=bits[f"ip_{end}"] & -1 << low + 32)
    for icmp in ("icmp", "icmp6"):
        places[f"{icmp}.type"] = _Place(places["tcp.src"].low + 8, 8)
        places[f"{icmp}.code"] = _Place(places["tcp.src"].low, 8)
    return places


def _key_places() -> dict[str, _Place]:
    places = {field: _place(_bits_of(FrameKey, field)) for field in FrameKey._fields}
    for name in ("vxlan.vni", "geneve.vni", "nvgre.tni", "pbb.isid", "stt.context"):
        places[name] = places["tunnel_id"]
    for name, place in _layer_places().items():
        for level, start in (("", _OUTER_START), (INNER, _INNER_START)):
            places[level + name] = _Place(place.low + start, place.width, place.zeros << start)
    return places


_PLACES = _key_places()
_TUNNELS = {kind.value: TunnelKind[kind.name] for kind in TunnelType}


def ternaries(conditions: Sequence[Condition], *, inner_key: bool) -> list[Ternary]:
    """Return disjoint entries that together match what the conditions do, apart from the group."""
    entries = [Ternary(0, 0)]
    for condition in conditions:
        if condition.field.startswith(INNER) and not inner_key:
            message = "this pipeline does not match inside a tunnel: decapsulate and jump first"
            raise unsupported(ErrorType.ITEM, message)
        choices = list(_choices(condition))
        entries = [
            Ternary(entry.value | choice.value, entry.mask | choice.mask)
            for entry in entries
            for choice in choices
            if not (entry.value ^ choice.value) & entry.mask & choice.mask
        ]
        if len(entries) > MAX_ENTRIES:
            message = f"the rule's ranges need more than {MAX_ENTRIES} table entries"
            raise unsupported(ErrorType.ITEM_LAST, message)
    return entries


def in_group(entry: Ternary, group: int) -> Ternary:
    field = _whole("group", group)
    return Ternary(entry.value | field.value, entry.mask | field.mask)


def _whole(field: str, value: int) -> Ternary:
    place = _PLACES[field]
    return Ternary(value << place.low, (1 << place.width) - 1 << place.low)


def _choices(condition: Condition) -> Iterator[Ternary]:
    if condition.field in _TUNNELS:
        yield _whole("tunnel", _TUNNELS[condition.field])
        return
    place = _PLACES[condition.field]
    mask = condition.mask & (1 << place.width) - 1
    for value, compared in _prefixes(condition, Ternary(0, 0), mask):
        yield Ternary(value << place.low, compared << place.low | place.zeros)


def _prefixes(condition: Condition, prefix: Ternary, free: int) -> Iterator[Ternary]:
    """Cover the condition's range by deciding the `free` bits from the top."""
    least, most = prefix.value, prefix.value | free
    if condition.low <= least and most <= condition.high:
        yield prefix
    elif condition.low == condition.high:
        if condition.low & ~free == least:
            yield Ternary(condition.low, prefix.mask | free)
    elif condition.low <= most and least <= condition.high:
        bit = 1 << free.bit_length() - 1
        for value in (least, least | bit):
            yield from _prefixes(condition, Ternary(value, prefix.mask | bit), free ^ bit)
