"""Parses pattern items."""

from collections.abc import Mapping

from goldwire.flow.items import ITEM_FIELDS, Item, ItemField
from goldwire.flow.testpmd.text import Words

_OPERATORS = ("is", "spec", "last", "mask", "prefix")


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
        value = words.value(field.notation, -(-field.bits // 8) * 8 if field.shift == 0 else 16)
        if operator == "is":
            parts.setdefault("mask", {})[name] = field.full_mask
        parts.setdefault("spec" if operator == "is" else operator, {})[name] = value
    return Item(kind, **parts)


def mask_surprises(item: Item) -> list[str]:
    """Say where rte_flow's masks make an item mean something other than it seems to."""
    if item.spec is None:
        return []
    fields = ITEM_FIELDS[item.type]
    default = [name for name, field in fields.items() if field.in_default_mask]
    compared = default if item.mask is None else item.mask
    ignored = [
        f"{name} has no mask, so it is ignored" for name in item.spec if name not in compared
    ]
    zero = [
        f"a mask covers {name}, which has no spec and so must be 0"
        for name in compared
        if name not in item.spec
    ]
    return ignored + zero


def _prefix_mask(field: ItemField, words: Words) -> int:
    length = words.number()
    if length > field.bits:
        raise words.error(f"the field has only {field.bits} bits")
    return field.full_mask ^ field.full_mask >> length
