"""Warns of valid rules that mean something other than they seem to."""

from collections.abc import Iterator

from goldwire.flow.actions import Decap, Encap, TunnelType
from goldwire.flow.items import ITEM_FIELDS, TCI_FIELDS, Item
from goldwire.flow.rule import Rule
from goldwire.flow.settings import Settings


def mask_surprises(item: Item) -> Iterator[str]:
    """Name the fields that rte_flow's masks ignore, or require to be zero."""
    if item.spec is None:
        return
    default = [name for name, field in ITEM_FIELDS[item.type].items() if field.in_default_mask]
    compared = default if item.mask is None else item.mask
    for name in item.spec:
        if not any(_overlap(name, other) for other in compared):
            yield f"{name} has no mask, so it is ignored"
    for name in compared:
        if not any(_overlap(name, other) for other in item.spec):
            yield f"a mask covers {name}, which has no spec and so must be 0"


def _overlap(one: str, other: str) -> bool:
    both = {one, other}
    return one == other or ("tci" in both and both <= set(TCI_FIELDS))


def tunnel_surprises(rule: Rule, settings: Settings) -> Iterator[str]:
    """Say why a rule for a tunnel would match nothing, or drop all that it matches."""
    by_field = {condition.field: condition for condition in rule.conditions}
    matched = next((kind for kind in TunnelType if kind.value in by_field), None)
    if matched is None:
        return
    name, wanted = matched.value, by_field.get("udp.dst")
    port = {"vxlan": settings.vxlan_port, "geneve": settings.geneve_port}.get(name)
    if wanted and port is not None and not wanted.low <= port & wanted.mask <= wanted.high:
        yield (
            f"{name} is recognised on UDP port {port}, so this rule matches nothing"
            f" without 'set tunnel-port {name} {wanted.low}'"
        )
    first = next((action for action in rule.actions if isinstance(action, Encap | Decap)), None)
    if isinstance(first, Decap) and first.type is not matched:
        yield f"decapsulating {first.type.value} drops every {name} frame: use {name}_decap"
