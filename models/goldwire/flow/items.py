"""Pattern items and their fields, under the names that testpmd gives them."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

_MAC = re.compile(r"[0-9a-f]{1,2}([:-][0-9a-f]{1,2}){5}", re.IGNORECASE)
_DOTTED_MAC = re.compile(r"[0-9a-f]{4}([.:][0-9a-f]{4}){2}", re.IGNORECASE)


def parse_mac(text: str) -> int:
    if _MAC.fullmatch(text):
        return int.from_bytes(bytes(int(byte, 16) for byte in re.split("[:-]", text)))
    if _DOTTED_MAC.fullmatch(text):
        return int(re.sub("[.:]", "", text), 16)
    raise ValueError(f"{text!r} is not a MAC address")


def address(text: str) -> int:
    """Return a MAC, IPv4 or IPv6 address as the number that rules hold."""
    try:
        return parse_mac(text)
    except ValueError:
        return int(ipaddress.ip_address(text))


class ItemField(NamedTuple):
    """Where a field of an item lies in the lookup key."""

    bits: int
    key: str = ""  # the key field, where it is not "<item>.<field>"
    shift: int = 0
    notation: str = "number"  # or "mac", "ipv4", "ipv6"
    in_default_mask: bool = False

    @property
    def full_mask(self) -> int:
        return (1 << self.bits) - 1


def _source_and_destination(bits: int, notation: str = "number") -> dict[str, ItemField]:
    both = ItemField(bits, notation=notation, in_default_mask=True)
    return {"src": both, "dst": both}


_ICMP = {"type": ItemField(8, in_default_mask=True), "code": ItemField(8, in_default_mask=True)}
_PORT = ItemField(16, "port", in_default_mask=True)

ITEM_FIELDS: Mapping[str, Mapping[str, ItemField]] = {
    "void": {},
    "represented_port": {"ethdev_port_id": _PORT},
    "port_id": {"id": _PORT},
    "meta": {"data": ItemField(32, "meta", in_default_mask=True)},
    "mark": {"id": ItemField(32, "mark", in_default_mask=True)},
    "eth": {
        **_source_and_destination(48, "mac"),
        "type": ItemField(16),
        "has_vlan": ItemField(1, "vlan"),
    },
    "vlan": {
        "tci": ItemField(16),
        "pcp": ItemField(3, "vlan.tci", shift=13),
        "dei": ItemField(1, "vlan.tci", shift=12),
        "vid": ItemField(12, "vlan.tci", in_default_mask=True),
        "inner_type": ItemField(16),
        "has_more_vlan": ItemField(1, "vlan2"),
    },
    "arp_eth_ipv4": {},
    "ipv4": {
        **_source_and_destination(32, "ipv4"),
        "tos": ItemField(8),
        "fragment_offset": ItemField(16),
        "ttl": ItemField(8),
        "proto": ItemField(8),
    },
    "ipv6": {
        **_source_and_destination(128, "ipv6"),
        "tc": ItemField(8),
        "flow": ItemField(20),
        "proto": ItemField(8),
        "hop": ItemField(8),
        "has_frag_ext": ItemField(1, "ipv6_frag_ext"),
    },
    "ipv6_frag_ext": {"frag_data": ItemField(16)},
    "tcp": {**_source_and_destination(16), "flags": ItemField(8)},
    "udp": _source_and_destination(16),
    "sctp": {},
    "gre": {},
    "icmp": _ICMP,
    "icmp6": _ICMP,
    "vxlan": {"vni": ItemField(24, in_default_mask=True)},
    "geneve": {"vni": ItemField(24, in_default_mask=True), "protocol": ItemField(16)},
    "nvgre": {"tni": ItemField(24, in_default_mask=True)},
    "pbb": {"isid": ItemField(24, in_default_mask=True)},
    "stt": {"context": ItemField(64, in_default_mask=True)},
}


TCI_FIELDS = ("tci", "pcp", "dei", "vid")


def field_value(kind: str, values: Mapping[str, int], name: str) -> int:
    """Read a field of a spec or last. A tag's TCI may be given whole or by its parts."""
    if kind != "vlan" or name not in TCI_FIELDS:
        return values.get(name, 0)
    fields, tci = ITEM_FIELDS["vlan"], 0
    for part in TCI_FIELDS:
        tci |= values.get(part, 0) << fields[part].shift
    return tci >> fields[name].shift & fields[name].full_mask


@dataclass(frozen=True, slots=True)
class Item:
    """One header or property that a frame must have, as `struct rte_flow_item`.

    A field matches if `spec & mask <= field & mask <= last & mask`. Without `last` there is no
    range, and without `mask` the item's default mask applies.
    """

    type: str
    spec: Mapping[str, int] | None = field(default=None, kw_only=True)
    last: Mapping[str, int] | None = field(default=None, kw_only=True)
    mask: Mapping[str, int] | None = field(default=None, kw_only=True)

    @classmethod
    def exact(cls, kind: str, /, **values: int | str) -> Self:
        """Compare every bit of the given fields, like testpmd's `is`. Text is an address."""
        spec = {
            name: address(value) if isinstance(value, str) else value
            for name, value in values.items()
        }
        known = ITEM_FIELDS.get(kind, {})
        mask = {name: known[name].full_mask for name in spec if name in known}
        return cls(kind, spec=spec, mask=mask)
