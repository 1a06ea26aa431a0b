"""Writes rules as C, and lets a Python generator make the C driver's calls on them."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from goldwire.firmware import build, run
from goldwire.flow import ErrorType, TunnelType
from goldwire.flow import actions as act
from goldwire.flow.items import ITEM_FIELDS, TCI_FIELDS

_REQUEST, _ANSWER = 0xFFF0, 0xFFF4
_IDS = dict.fromkeys(["represented_port", "port_id", "mark", "meta"], "id")
_STRUCTURES = {"icmp6": "icmp", **_IDS, **{kind.value: "tunnel" for kind in TunnelType}}
_PLAIN_ACTIONS = {
    act.Count: "COUNT",
    act.Drop: "DROP",
    act.Upcall: "UPCALL",
    act.DecTtl: "DEC_TTL",
    act.PopVlan: "OF_POP_VLAN",
}
_VALUE_ACTIONS = {
    act.Output: "PORT_ID",
    act.Queue: "QUEUE",
    act.Jump: "JUMP",
    act.Mark: "MARK",
    act.PushVlan: "OF_PUSH_VLAN",
    act.Meter: "METER",
    act.Age: "AGE",
}


class Call(IntEnum):
    VALIDATE = 1
    CREATE = 2
    DESTROY = 3
    FLUSH = 4
    QUERY = 5
    QUERY_AND_RESET = 6


class Answer(NamedTuple):
    code: int
    type: ErrorType
    #: A refusal's message, or a query's hits and bytes.
    detail: str | tuple[int, ...]


def build_interpreter(rules, folder):
    """A rule is a `Rule`, or C text for the members of `struct rule`."""
    lines = [f"{{{rule if isinstance(rule, str) else _rule(rule)}}}," for rule in rules]
    table = ["const struct rule rules[] = {", *lines, "};"]
    source = ['#include "interpreter.h"', *table, f"const size_t rule_count = {len(rules)};\n"]
    (folder / "rules.c").write_text("\n".join(source))
    own = Path(__file__).parent / "flow"
    flags = [f"-I{own}", "-fsanitize=undefined", "-fno-sanitize-recover"]
    return build([folder / "rules.c", own / "interpreter.c"], folder / "flows", flags=flags)


def interpret(program, bus, script):
    """`script` yields a `Call` with the index of a rule, and is sent the `Answer`."""
    scripted = _ScriptedBus(bus, script)
    status = run(program, pipeline=scripted)
    assert status or scripted.has_ended
    return status


class _ScriptedBus:
    def __init__(self, bus, script):
        self.wait = bus.wait
        self.has_ended = False
        self._bus, self._script, self._words = bus, script, []

    def write32(self, offset, value):
        if offset == _ANSWER:
            self._words.append(value)
        else:
            self._bus.write32(offset, value)

    def read32(self, offset):
        if offset != _REQUEST:
            return self._bus.read32(offset)
        answer = None
        if self._words:
            *detail, kind, code = self._words
            answer = Answer(
                code, ErrorType(kind), bytes(detail).decode() if code else tuple(detail)
            )
            self._words = []
        try:
            call, index = self._script.send(answer)
        except StopIteration:
            self.has_ended = True
            return 0
        return index << 8 | call


def _rule(rule):
    names = ("group", "priority", "ingress", "egress", "transfer", "acl")
    attr = _structure("attr", {name: getattr(rule.attr, name) for name in names})
    items = ", ".join([*map(_item, rule.pattern), "{0}"])
    return f"{rule.port}, {attr}, (struct gw_flow_item[]){{{items}}}, {_actions(rule.actions)}"


def _structure(name, members):
    def text(value):
        if isinstance(value, bytes):
            return "{" + ", ".join(map(str, value)) + "}"
        return value if isinstance(value, str) else f"{int(value)}u"

    given = ", ".join(f".{member} = {text(value)}" for member, value in members.items())
    return f"&(struct gw_flow_{name}){{{given or 0}}}"


def _item(item):
    kind = "port_id" if item.type == "represented_port" else item.type
    parts = [_item_part(item.type, part) for part in (item.spec, item.last, item.mask)]
    return f"{{GW_FLOW_ITEM_TYPE_{kind.upper()}, {', '.join(parts)}}}"


def _item_part(kind, values):
    if values is None:
        return "NULL"
    members = {}
    for name, value in values.items():
        field = ITEM_FIELDS[kind][name]
        if kind == "vlan" and name in TCI_FIELDS:
            members["tci"] = members.get("tci", 0) | value << field.shift
        elif _STRUCTURES.get(kind) in ("id", "tunnel"):
            members["id"] = value
        else:
            members[name] = value if field.notation == "number" else value.to_bytes(field.bits // 8)
    return _structure(f"item_{_STRUCTURES.get(kind, kind)}", members)


def _actions(actions):
    pairs = [f"{{GW_FLOW_ACTION_TYPE_{name}, {conf}}}" for name, conf in map(_action, actions)]
    return f"(struct gw_flow_action[]){{{', '.join([*pairs, '{0}'])}}}"


def _value(value):
    return _structure("action_value", {"value": value})


def _action(action):
    if type(action) in _PLAIN_ACTIONS:
        return _PLAIN_ACTIONS[type(action)], "NULL"
    if type(action) in _VALUE_ACTIONS:
        return _VALUE_ACTIONS[type(action)], _value(getattr(action, action.__match_args__[0]))
    match action:
        case act.SetField(field, value):
            name = f"OF_SET_{field.name}" if "VLAN" in field.name else f"SET_{field.name}"
            if (bits := act.FIELD_BITS[field]) < 32:
                return name, _value(value)
            return name, _structure("action_address", {"bytes": value.to_bytes(bits // 8)})
        case act.SetMeta(data, mask):
            return "SET_META", _structure("action_set_meta", {"data": data, "mask": mask})
        case act.Rss(queues):
            array = f"(uint16_t[]){{{', '.join(map(str, queues))}}}"
            return "RSS", _structure("action_rss", {"queue_num": len(queues), "queue": array})
        case act.Sample(ratio, inner):
            members = {"ratio": ratio, "actions": _actions(inner)}
            return "SAMPLE", _structure("action_sample", members)
        case act.Decap(kind):
            return "DECAP", _value(f"GW_FLOW_TUNNEL_KIND_{kind.name}")
    return "ENCAP", _tunnel(action.tunnel)


def _tunnel(tunnel):
    ip_bytes = 16 if tunnel.ipv6 else 4
    numbers = ("id", "vlan_tci", "ipv6", "dscp", "ttl", "src_port", "dst_port", "flow_id")
    members = {
        "kind": f"GW_FLOW_TUNNEL_KIND_{tunnel.type.name}",
        "eth_src": tunnel.eth_src.to_bytes(6),
        "eth_dst": tunnel.eth_dst.to_bytes(6),
        "ip_src": tunnel.ip_src.to_bytes(ip_bytes),
        "ip_dst": tunnel.ip_dst.to_bytes(ip_bytes),
        "has_vlan": tunnel.vlan_tci is not None,
        "hashes_flow_id": tunnel.flow_id is None,
        "options": f"(uint8_t[]){{{', '.join(map(str, tunnel.options)) or 0}}}",
        "options_length": len(tunnel.options),
        **{name: getattr(tunnel, name) or 0 for name in numbers},
    }
    return _structure("action_encap", members)
