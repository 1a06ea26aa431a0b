"""Parses actions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from goldwire.flow import actions as act
from goldwire.flow.actions import Action, Field, Tunnel, TunnelType
from goldwire.flow.errors import ErrorType, FlowError
from goldwire.flow.testpmd.text import Word, Words

_BYTE, _SHORT, _LONG = ("number", 8), ("number", 16), ("number", 32)


def _set(target: Field) -> Callable[[int], Action]:
    return partial(act.SetField, target)


_PLAIN: dict[str, Action] = {
    "drop": act.Drop(),
    "upcall": act.Upcall(),
    "dec_ttl": act.DecTtl(),
    "of_dec_nw_ttl": act.DecTtl(),
    "of_pop_vlan": act.PopVlan(),
    **{f"{kind.value}_decap": act.Decap(kind) for kind in TunnelType},
}
_ENCAPS = {f"{kind.value}_encap": kind for kind in TunnelType}
# What each action makes, and the name and format of its one argument.
_WITH_ARGUMENT: dict[str, tuple[Callable[[int], Action], str, tuple[str, int]]] = {
    "represented_port": (act.Output, "ethdev_port_id", _SHORT),
    "queue": (act.Queue, "index", _SHORT),
    "jump": (act.Jump, "group", _LONG),
    "mark": (act.Mark, "id", _LONG),
    "meter": (act.Meter, "mtr_id", _LONG),
    "age": (act.Age, "timeout", _LONG),
    "of_push_vlan": (act.PushVlan, "ethertype", _SHORT),
    "of_set_vlan_vid": (_set(Field.VLAN_VID), "vlan_vid", _SHORT),
    "of_set_vlan_pcp": (_set(Field.VLAN_PCP), "vlan_pcp", _BYTE),
    "set_mac_src": (_set(Field.MAC_SRC), "mac_addr", ("mac", 48)),
    "set_mac_dst": (_set(Field.MAC_DST), "mac_addr", ("mac", 48)),
    "set_ipv4_src": (_set(Field.IPV4_SRC), "ipv4_addr", ("ipv4", 32)),
    "set_ipv4_dst": (_set(Field.IPV4_DST), "ipv4_addr", ("ipv4", 32)),
    "set_ipv6_src": (_set(Field.IPV6_SRC), "ipv6_addr", ("ipv6", 128)),
    "set_ipv6_dst": (_set(Field.IPV6_DST), "ipv6_addr", ("ipv6", 128)),
    "set_ipv4_dscp": (_set(Field.IPV4_DSCP), "dscp_value", _BYTE),
    "set_ipv6_dscp": (_set(Field.IPV6_DSCP), "dscp_value", _BYTE),
    "set_tp_src": (_set(Field.TP_SRC), "port", _SHORT),
    "set_tp_dst": (_set(Field.TP_DST), "port", _SHORT),
    "set_ttl": (_set(Field.TTL), "ttl_value", _BYTE),
}
_OTHERS = ("port_id", "count", "rss", "sample", "set_meta", "raw_encap", "raw_decap")
ACTION_NAMES = (*_PLAIN, *_ENCAPS, *_WITH_ARGUMENT, *_OTHERS, "void", "end")
_LACKING = {
    "passthru": "'jump' to the next rule's group, or give the rule the attribute 'acl'",
    "modify_field": "use set_ipv4_dst, set_ttl and their like",
    "set_tag": "use 'set_meta data' or 'mark id'",
    "flag": "use 'mark id'",
    "port_representor": "use 'represented_port ethdev_port_id' for a port, or 'upcall'",
}
_RSS_HASH_OPTIONS = ("types", "func", "level", "key", "key_len")


@dataclass(slots=True)
class Definitions:
    """What earlier `set` commands have stored for later actions."""

    tunnels: dict[TunnelType, Tunnel] = field(default_factory=dict)
    raw: dict[tuple[str, int], Tunnel] = field(default_factory=dict)
    samples: dict[int, tuple[Action, ...]] = field(default_factory=dict)


@dataclass(slots=True)
class ActionList:
    """Parsed actions. `problem` is set if the syntax is right, but a definition is missing."""

    actions: list[tuple[Word, Action]] = field(default_factory=list)
    problem: FlowError | None = None


def parse_actions(words: Words, defined: Definitions) -> ActionList:
    """Parse slash-separated actions up to `end`."""
    parsed = ActionList()
    while (name := words.choose(ACTION_NAMES, "an action or 'end'", lacking=_LACKING)) != "end":
        word = words.last
        try:
            if name != "void":
                parsed.actions.append((word, _parse_action(name, words, defined)))
        except _Undefined as undefined:
            message = f"no '{undefined}' command comes before it"
            parsed.problem = FlowError(ErrorType.ACTION_CONF, message, cause=word)
        words.choose(["/"], "'/' and another action, or '/ end'")
    return parsed


class _Undefined(Exception):
    """Its text is the `set` command that is missing."""


def _parse_action(name: str, words: Words, defined: Definitions) -> Action:
    if name in _PLAIN:
        return _PLAIN[name]
    if name in _WITH_ARGUMENT:
        make, argument, form = _WITH_ARGUMENT[name]
        return make(words.arguments({argument: form})[argument])
    if name in _ENCAPS:
        if _ENCAPS[name] not in defined.tunnels:
            raise _Undefined(f"set {_ENCAPS[name].value}")
        return act.Encap(defined.tunnels[_ENCAPS[name]])
    match name:
        case "port_id":
            return _parse_port_id(words)
        case "count":
            words.arguments({"identifier": _LONG}, optional=["identifier"])
            return act.Count()
        case "set_meta":
            return act.SetMeta(**words.arguments({"data": _LONG, "mask": _LONG}, optional=["mask"]))
        case "rss":
            return _parse_rss(words)
        case "sample":
            return _parse_sample(words, defined)
    return _parse_raw(name, words, defined)


def _parse_port_id(words: Words) -> Action:
    values = words.arguments({"id": _LONG, "original": ("number", 1)}, optional=["original"])
    if values.get("original"):
        raise words.error("'original 1' is not supported: name the port by 'id' alone")
    return act.Output(values["id"])


def _parse_sample(words: Words, defined: Definitions) -> Action:
    values = words.arguments({"ratio": _LONG, "index": _LONG})
    if values["index"] not in defined.samples:
        raise _Undefined(f"set sample_actions {values['index']}")
    return act.Sample(values["ratio"], defined.samples[values["index"]])


def _parse_raw(name: str, words: Words, defined: Definitions) -> Action:
    index = words.arguments({"index": _LONG}, optional=["index"]).get("index", 0)
    tunnel = defined.raw.get((name, index))
    if tunnel is None:
        raise _Undefined(f"set {name} {index}")
    return act.Encap(tunnel) if name == "raw_encap" else act.Decap(tunnel.type)


def _parse_rss(words: Words) -> Action:
    queues = []
    while words.peek() not in ("/", None):
        option = words.choose(["queues", *_RSS_HASH_OPTIONS])
        if option == "queues":
            while not words.skip("end"):
                queues.append(words.number(16))
            continue
        words.warn("ignored: the hash is always a CRC of addresses, protocol and ports")
        if option == "types":
            while not words.skip("end"):
                words.take("'end'")
        else:
            words.take("a value")
    # Without a list testpmd takes all the port's queues, and it starts with one.
    return act.Rss(tuple(queues or [0]))
