"""A flow rule, checked as far as that can be done without knowing the pipeline."""

import errno
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from goldwire.flow import actions as act
from goldwire.flow.actions import Action, TunnelType
from goldwire.flow.errors import ErrorType, FlowError
from goldwire.flow.items import Item
from goldwire.flow.pattern import Condition, conditions_of, exactly

MAX_ACTIONS = 32
MAX_GENEVE_OPTIONS = 252
_PORT_MASK = 0xFFFF
_PORT_ITEMS = ("represented_port", "port_id")
_STEERING = (act.Output, act.Queue, act.Rss, act.Jump, act.Upcall)
_IN_ACL = (act.Count, act.Age, act.Mark, act.SetField, act.Meter, act.Upcall, act.Drop)


@dataclass(frozen=True, slots=True, kw_only=True)
class Attr:
    """Where a rule applies, as `struct rte_flow_attr`. `acl` is Goldwire's own."""

    group: int = 0
    priority: int = 0
    ingress: bool = False
    egress: bool = False
    transfer: bool = False
    acl: bool = False


@dataclass(frozen=True, slots=True, eq=False, init=False)
class Rule:
    """The arguments of `rte_flow_create`. A malformed rule raises FlowError.

    Once created on a pipeline, the object is also the rule's handle.
    """

    port: int
    attr: Attr
    pattern: tuple[Item, ...]
    actions: tuple[Action, ...]
    name: str
    """What an explanation calls the rule."""
    conditions: tuple[Condition, ...] = field(repr=False)
    """All that a frame must meet, the port included, sorted."""

    def __init__(
        self,
        port: int,
        attr: Attr,
        pattern: Iterable[Item],
        actions: Iterable[Action],
        *,
        name: str = "",
    ) -> None:
        object.__setattr__(self, "port", port)
        object.__setattr__(self, "attr", attr)
        object.__setattr__(self, "pattern", tuple(pattern))
        object.__setattr__(self, "actions", tuple(actions))
        object.__setattr__(self, "name", name)
        _check_attr(attr)
        conditions = set(conditions_of(self.pattern))
        if not attr.transfer:
            conditions.add(exactly("out_port" if attr.egress else "port", port, _PORT_MASK))
        object.__setattr__(self, "conditions", tuple(sorted(conditions)))
        _check_actions(self.actions, attr)

    @property
    def identity(self) -> Hashable:
        """Equal for two rules of which the younger could never win a lookup."""
        attr = self.attr
        return (attr.egress, attr.acl, attr.group, attr.priority, self.conditions)


def check_port(
    port: int, ports: int, kind: ErrorType = ErrorType.UNSPECIFIED, cause: object = None
) -> None:
    if not 0 <= port < ports:
        message = f"no port {port}: the pipeline's ports are 0 to {ports - 1}"
        raise FlowError(kind, message, cause=cause)


def check_ports(rule: Rule, ports: int) -> None:
    """Refuse a rule that names a port which a pipeline of this size lacks."""
    check_port(rule.port, ports)
    for item in rule.pattern:
        if item.type in _PORT_ITEMS:
            for condition in conditions_of([item]):
                check_port(condition.low, ports, ErrorType.ITEM_SPEC, item)
    for action in all_actions(rule.actions):
        if isinstance(action, act.Output):
            check_port(action.port, ports, ErrorType.ACTION_CONF, action)


def check_unique(rule: Rule, by_identity: Mapping[Hashable, Rule]) -> None:
    if twin := by_identity.get(rule.identity):
        message = f"{twin.name or 'another rule'} has the same pattern, group and priority"
        raise FlowError(ErrorType.UNSPECIFIED, message, code=errno.EEXIST)


def all_actions(actions: Iterable[Action]) -> Iterator[Action]:
    """Yield the actions, and those that samples run."""
    for action in actions:
        yield action
        if isinstance(action, act.Sample):
            yield from action.actions


def _check_attr(attr: Attr) -> None:
    if attr.transfer and (attr.ingress or attr.egress):
        raise FlowError(ErrorType.ATTR_TRANSFER, "transfer excludes ingress and egress")
    if attr.ingress and attr.egress:
        message = "a rule is for ingress or for egress, not both"
        raise FlowError(ErrorType.ATTR_EGRESS, message, code=errno.ENOTSUP)
    if not (attr.ingress or attr.egress or attr.transfer):
        raise FlowError(ErrorType.ATTR, "a rule needs one of ingress, egress and transfer")
    if not 0 <= attr.group < 1 << 32:
        raise FlowError(ErrorType.ATTR_GROUP, f"group {attr.group} does not fit in 32 bits")
    if not 0 <= attr.priority < 1 << 32:
        message = f"priority {attr.priority} does not fit in 32 bits"
        raise FlowError(ErrorType.ATTR_PRIORITY, message)


def _check_actions(actions: tuple[Action, ...], attr: Attr) -> None:
    everything = list(all_actions(actions))
    if len(everything) > MAX_ACTIONS:
        message = f"{len(everything)} actions: a rule may have {MAX_ACTIONS}"
        raise FlowError(ErrorType.ACTION_NUM, message, code=errno.ENOTSUP)
    for action in everything:
        _check_values(action)
    for action in actions:
        if problem := _misplaced(action, actions, attr):
            raise FlowError(ErrorType.ACTION, problem, code=errno.ENOTSUP, cause=action)


def _misplaced(action: Action, actions: tuple[Action, ...], attr: Attr) -> str | None:
    if attr.acl and not isinstance(action, _IN_ACL):
        return "an ACL rule can only count, age, mark, set a field, meter, upcall or drop"
    match action:
        case act.Drop() if any(isinstance(other, _STEERING) for other in actions):
            return "drop contradicts the action that sends the frame on"
        case act.Jump() if sum(isinstance(other, act.Jump) for other in actions) > 1:
            return "a rule can jump only once"
        case act.Output() | act.Queue() | act.Rss() if attr.egress:
            return "an egress rule cannot send the frame elsewhere"
        case act.Sample(actions=inner) if any(isinstance(a, act.Jump | act.Sample) for a in inner):
            return "a sampled copy cannot jump or be sampled again"
    return None


def _check_values(action: Action) -> None:
    if not isinstance(action, Action):
        raise FlowError(ErrorType.ACTION, f"{action!r} is not an action", cause=action)
    for name, value, bits in _numbers(action):
        if not 0 <= value < 1 << bits:
            message = f"{name} {value} does not fit in {bits} bits"
            raise FlowError(ErrorType.ACTION_CONF, message, cause=action)
    if problem := _misconfigured(action):
        raise FlowError(ErrorType.ACTION_CONF, problem, cause=action)


def _numbers(action: Action) -> list[tuple[str, int, int]]:
    """Name, value and width of each number in an action."""
    match action:
        case act.SetField(target, value):
            return [(target.value, value, act.FIELD_BITS[target])]
        case act.Output(value) | act.Queue(value):
            return [("port or queue", value, 16)]
        case act.Rss(queues):
            return [("queue", queue, 16) for queue in queues]
        case act.Jump(value) | act.Mark(value) | act.Meter(value) | act.Sample(value):
            return [(type(action).__name__.lower(), value, 32)]
        case act.Age(timeout):
            return [("timeout", timeout, 24)]
        case act.SetMeta(data, mask):
            return [("meta data", data, 32), ("meta mask", mask, 32)]
        case act.Encap(tunnel):
            return _tunnel_numbers(tunnel)
    return []


def _tunnel_numbers(tunnel: act.Tunnel) -> list[tuple[str, int, int]]:
    ip_bits = 128 if tunnel.ipv6 else 32
    widths = {
        "id": 64 if tunnel.type is TunnelType.STT else 24,
        "eth_src": 48,
        "eth_dst": 48,
        "vlan_tci": 16,
        "ip_src": ip_bits,
        "ip_dst": ip_bits,
        "dscp": 6,
        "ttl": 8,
        "src_port": 16,
        "dst_port": 16,
        "flow_id": 8,
    }
    return [(f"tunnel {name}", getattr(tunnel, name) or 0, bits) for name, bits in widths.items()]


def _misconfigured(action: Action) -> str | None:
    match action:
        case act.PushVlan(ethertype) if ethertype not in act.VLAN_TPIDS:
            return f"ethertype {ethertype:#06x} is not a VLAN tag's: use 0x8100 or 0x88a8"
        case act.Rss(queues) if not queues:
            return "rss needs at least one queue"
        case act.Sample(ratio=0):
            return "a sample ratio is 1 or more"
        case act.Encap(tunnel) if tunnel.options and tunnel.type is not TunnelType.GENEVE:
            return "only Geneve has options"
        case act.Encap(tunnel) if len(tunnel.options) > MAX_GENEVE_OPTIONS:
            return f"Geneve options take at most {MAX_GENEVE_OPTIONS} bytes"
        case act.Encap(tunnel) if geneve_option_types(tunnel.options) is None:
            return "the lengths of the Geneve options do not add up"
    return None


def geneve_option_types(options: bytes) -> list[int] | None:
    """Return each option's type, or None if the options' lengths do not add up."""
    types, offset = [], 0
    while offset + 4 <= len(options):
        types.append(options[offset + 2])
        offset += 4 + 4 * (options[offset + 3] & 0x1F)
    return types if offset == len(options) else None
