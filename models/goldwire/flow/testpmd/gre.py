"""Reads `gre / gre_key`, the way Open vSwitch writes NVGRE."""

from collections.abc import Mapping

from goldwire.flow.items import Item, ItemField
from goldwire.flow.testpmd.items import parse_item
from goldwire.flow.testpmd.text import Words
from goldwire.wire import EtherType

FLOW_ID_BITS = 8

_FIELDS = {
    "protocol": ItemField(16),
    "c_rsvd0_ver": ItemField(16),
    **dict.fromkeys(["c_bit", "k_bit", "s_bit"], ItemField(1)),
}
_IN_NVGRE = {"protocol": EtherType.BRIDGED_ETHERNET, "c_rsvd0_ver": 0x2000, "k_bit": 1}
_KEY_FIELDS = {"value": ItemField(32)}


def parse_gre(words: Words) -> tuple[Item, Item | None]:
    """Parse the fields that follow `gre`, and the `gre_key` item if one is next."""
    gre = parse_item("gre", _FIELDS, words)
    for name, value in (gre.spec or {}).items():
        if (value ^ _IN_NVGRE.get(name, 0)) & (gre.mask or {}).get(name, _FIELDS[name].full_mask):
            raise words.error(f"gre {name} {value:#x}: only keyed GRE with Ethernet is supported")
    return gre, parse_item("gre_key", _KEY_FIELDS, words) if words.skip("gre_key") else None


def parse_gre_pattern(words: Words) -> Item:
    """A bare `gre` at a pattern's end matches all GRE. Anything narrower is NVGRE."""
    word = words.last
    gre, key = parse_gre(words)
    if gre.spec is None and key is None and words.peek() == "end":
        return gre
    words.warn("read as nvgre: keyed GRE with Ethernet, whose key's low byte is ignored", word)
    if key is None:
        return Item("nvgre")
    return Item("nvgre", spec=_as_tni(key.spec), last=_as_tni(key.last), mask=_as_tni(key.mask))


def _as_tni(key: Mapping[str, int] | None) -> dict[str, int] | None:
    return None if key is None else {"tni": key["value"] >> FLOW_ID_BITS}
