"""Headers, actions and outcomes in words, for explanations."""

from ipaddress import IPv4Address, IPv6Address

from goldwire.flow import actions as act
from goldwire.flow.items import ITEM_FIELDS
from goldwire.flow.parser import Headers
from goldwire.flow.results import Channel, Emitted

_IN_HEX = ("type", "inner_type", "fragment_offset", "frag_data", "flags", "tci", "tos", "tc")


def describe_headers(headers: Headers) -> str:
    """Write the headers that are present much as a pattern names them."""
    items: dict[str, list[str]] = {}
    for key, value in headers.fields.items():
        header, _, name = key.partition(".")
        item = "vlan" if header.startswith("vlan") else header
        words = items.setdefault(header, [item])
        if name:
            in_hex = name in _IN_HEX and not item.startswith("icmp")
            words += [name, _value(value, "hex" if in_hex else ITEM_FIELDS[item][name].notation)]
    outer = " / ".join(" ".join(words) for words in items.values())
    return f"{outer} / {describe_headers(headers.inner)}" if headers.inner else outer


def describe_action(action: act.Action) -> str:
    match action:
        case act.Output(port):
            return f"send to port {port}"
        case act.SetField(field, value):
            layer, _, part = field.value.partition("_")
            is_address = layer != "tp" and part in ("src", "dst")
            return f"set {field.value} to {_value(value, layer if is_address else 'number')}"
        case act.Encap(tunnel):
            return f"encapsulate in {tunnel.type.value} {tunnel.id}"
        case act.Decap(kind):
            return f"decapsulate {kind.value}"
        case act.Sample(ratio):
            return f"sample 1 in {ratio}"
        case act.Jump(group):
            return f"then jump to group {group}"
    return repr(action).removesuffix("()")


def describe_emitted(emitted: Emitted) -> str:
    way = f"port {emitted.port}" if emitted.channel is Channel.PORT else emitted.channel.value
    words = f"{len(emitted.data)} bytes to {way}"
    if emitted.queue is not None:
        words += f", queue {emitted.queue}"
    if emitted.mark is not None:
        words += f", mark {emitted.mark}"
    return words


def _value(value: int, notation: str) -> str:
    match notation:
        case "mac":
            return value.to_bytes(6).hex(":")
        case "ipv4":
            return str(IPv4Address(value))
        case "ipv6":
            return str(IPv6Address(value))
        case "hex":
            return hex(value)
    return str(value)
