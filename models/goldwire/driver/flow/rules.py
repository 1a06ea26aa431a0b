"""The rules of a whole pipeline, compiled and given their places, with no device behind them."""

import errno
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from goldwire.driver.flow.keys import ternaries
from goldwire.driver.flow.limits import Limits, no_room, unsupported
from goldwire.driver.flow.pools import Change, Shared
from goldwire.driver.flow.program import Draft, compile_actions
from goldwire.driver.flow.table import ACLS, Installed, Table, table_id
from goldwire.flow import ErrorType, FlowError, Rate, Rule
from goldwire.flow import actions as act
from goldwire.flow.rule import all_actions, check_port, check_ports, check_unique
from goldwire.regs.flow import Fate, Meter, TableId

DEFAULT_TICK_NS = 1000

_SERIALS = 1 << 32
_RATE_FRACTION = 1 << 24
_MAX_BURST = (1 << 24) - 1
_BIT_NANOSECONDS_PER_BYTE = 8 * 1_000_000_000


def meter_record(rate: Rate | None, tick_ns: int) -> Meter:
    if rate is None:
        return Meter()
    per_tick = round(rate.bits_per_second * tick_ns * _RATE_FRACTION / _BIT_NANOSECONDS_PER_BYTE)
    least = -(-per_tick // _RATE_FRACTION)
    if not least <= rate.burst_bytes <= _MAX_BURST:
        message = f"at this rate the RTL needs a burst from {least} to {_MAX_BURST} bytes"
        raise unsupported(ErrorType.UNSPECIFIED, message)
    return Meter(per_tick, rate.burst_bytes, limited=1)


class RuleStore:
    """Each call returns the Change that the hardware needs, or raises and changes nothing."""

    def __init__(self, limits: Limits, tick_ns: int) -> None:
        self.installed: dict[Rule, Installed] = {}
        self._limits = limits
        self._tick_ns = tick_ns
        self._rates: dict[int, Meter] = {}
        templates: Shared[bytes] = Shared(range(limits.tunnels), "tunnel headers")
        sizes = {TableId.MAIN: limits.main}
        if limits.side:
            sizes |= dict.fromkeys([TableId.EGRESS, *ACLS], limits.side)
        self.tables = {
            identity: Table(identity, size, limits.meters, templates, self._rates)
            for identity, size in sizes.items()
        }
        self._by_identity: dict[Hashable, Rule] = {}
        self._serial = 0
        self._tunnelling_to: Counter[int] = Counter()
        self._reading_at: Counter[int] = Counter()

    def validate(self, rule: Rule) -> None:
        self._place(rule)[1].cancel()

    def create(self, rule: Rule) -> Change:
        installed, change = self._place(rule)
        self.installed[rule] = installed
        self._by_identity[rule.identity] = rule
        self._serial += 1
        self._tunnelling_to.update(_tunnelled_ports(installed.drafts))
        self._reading_at.update(_ports_read(rule))
        return change

    def destroy(self, rule: Rule) -> Change:
        installed, change = self.find(rule), Change()
        self.tables[table_id(rule.attr)].remove(installed, change)
        del self.installed[rule], self._by_identity[rule.identity]
        self._tunnelling_to.subtract(_tunnelled_ports(installed.drafts))
        self._reading_at.subtract(_ports_read(rule))
        return change

    def find(self, rule: Rule) -> Installed:
        if rule not in self.installed:
            raise FlowError(ErrorType.HANDLE, "no such rule on this device", code=errno.ENOENT)
        return self.installed[rule]

    def rules_of(self, port: int) -> list[Rule]:
        check_port(port, self._limits.ports)
        return [rule for rule in self.installed if rule.port == port]

    def set_meter(self, meter: int, rate: Rate | None) -> Change:
        self._rates[meter] = meter_record(rate, self._tick_ns)
        change = Change()
        users = (table for table in self.tables.values() if meter in table.meters.numbers)
        change.writes += [table.meter_write(meter) for table in users]
        return change

    def _place(self, rule: Rule) -> tuple[Installed, Change]:
        check_ports(rule, self._limits.ports)
        check_unique(rule, self._by_identity)
        table = self.tables.get(table_id(rule.attr))
        if table is None:
            raise unsupported(
                ErrorType.ATTR, "this pipeline is built without ACLs and egress rules"
            )
        if self._serial == _SERIALS:
            raise no_room("the rules' serial numbers are used up: attach the driver again")
        keys = ternaries(rule.conditions, inner_key=self._limits.inner_key)
        drafts = compile_actions(rule)
        self._check_meters(rule, table)
        self._check_tunnelled_ports(rule, drafts)
        change = Change()
        try:
            return table.add(rule.attr, self._serial, keys, drafts, change), change
        except FlowError:
            change.cancel()
            raise

    def _check_meters(self, rule: Rule, table: Table) -> None:
        for action in all_actions(rule.actions):
            if not isinstance(action, act.Meter):
                continue
            if action.id not in self._rates:
                message = f"meter {action.id} has not been set"
                raise FlowError(ErrorType.ACTION_CONF, message, cause=action)
            if any(action.id in t.meters.numbers for t in self.tables.values() if t is not table):
                message = f"meter {action.id} serves another kind of rule (ACL, egress or neither)"
                raise unsupported(ErrorType.ACTION_CONF, message, action)

    def _check_tunnelled_ports(self, rule: Rule, drafts: list[Draft]) -> None:
        """The RTL encapsulates last of all, so later rules cannot see or change the new headers."""
        clashes = [port for port in _tunnelled_ports(drafts) if self._reading_at[port]]
        clashes += [port for port in _ports_read(rule) if self._tunnelling_to[port]]
        if clashes:
            message = (
                f"on port {clashes[0]}, the RTL cannot apply egress rules, or egress ACLs that set"
                " fields or meter, to frames that another rule encapsulates"
            )
            raise unsupported(ErrorType.ACTION, message)


def _tunnelled_ports(drafts: Iterable[Draft]) -> list[int]:
    return [draft.target for draft in drafts if draft.fate is Fate.OUTPUT and draft.template]


def _ports_read(rule: Rule) -> list[int]:
    """Return the port, if any, at which the rule needs a leaving frame as it stands."""
    touches = any(isinstance(action, act.SetField | act.Meter) for action in rule.actions)
    return [rule.port] if rule.attr.egress and (touches or not rule.attr.acl) else []


class RuleChecker:
    """Tells, with no simulator, which rules `gw_flow` with these parameters would take.

    Each call raises the FlowError that `FlowDriver`'s would, a full table included.
    """

    def __init__(
        self, parameters: Mapping[str, int | str], *, tick_ns: int = DEFAULT_TICK_NS
    ) -> None:
        self._store = RuleStore(Limits.of_parameters(parameters), tick_ns)

    def validate(self, rule: Rule) -> None:
        self._store.validate(rule)

    def create(self, rule: Rule) -> Rule:
        self._store.create(rule)
        return rule

    def destroy(self, rule: Rule) -> None:
        for release in self._store.destroy(rule).releases:
            release()

    def flush(self, port: int) -> None:
        for rule in self._store.rules_of(port):
            self.destroy(rule)

    def set_meter(self, meter: int, rate: Rate | None) -> None:
        self._store.set_meter(meter, rate)
