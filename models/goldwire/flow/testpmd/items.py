"""Parses one item, of a pattern or of raw headers."""

import math
from collections.abc import Mapping

from goldwire.flow.items import Item, ItemField
from goldwire.flow.testpmd.text import Words

_OPERATORS = ("is", "spec", "last", "mask", "prefix")
_TCI_BITS = 16


def parse_item(kind: str, fields: Mapping[str, ItemField], words: Words) -> Item:
    """Parse the FIELD OPERATOR VALUE triples that follow an item's name, and the slash."""
    parts: dict[str, dict[str, int]] = {}
    while (name := words.choose([*fields, "/"], f"'/' or a field of {kind}")) != "/":
        field = fields[name]
        operator = words.choose(_OPERATORS)
        if operator == "prefix":
            parts.setdefault("mask", {})[name] = _prefix_mask(field, words)
            continue
        # Like testpmd, take what fits in whole bytes, and leave the rest to validation.
        bits = _TCI_BITS if field.shift else 8 * math.ceil(field.bits / 8)
        value = words.value(field.notation, bits)
        if operator == "is":
            parts.setdefault("mask", {})[name] = field.full_mask
        parts.setdefault("spec" if operator == "is" else operator, {})[name] = value
    return Item(kind, **parts)


def _prefix_mask(field: ItemField, words: Words) -> int:
    length = words.number()
    if length > field.bits:
        raise words.error(f"the field has only {field.bits} bits")
    return field.full_mask ^ field.full_mask >> length
