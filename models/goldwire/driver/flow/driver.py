"""rte_flow's calls on a `gw_flow`, through its registers."""

import errno
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from goldwire.driver.bus import RegisterBus
from goldwire.driver.flow.limits import Limits, read_fields, unsupported
from goldwire.driver.flow.pools import AclGroups, Change
from goldwire.driver.flow.rules import DEFAULT_TICK_NS, RuleStore, meter_record
from goldwire.driver.flow.table import ACLS, table_id
from goldwire.driver.flow.writer import Write, Writer
from goldwire.flow import (
    Age,
    BondMode,
    Counts,
    DropReason,
    ErrorType,
    FlowError,
    PortConfig,
    Rate,
    Rule,
    Settings,
)
from goldwire.flow.rule import check_port
from goldwire.regs import flow as regs
from goldwire.regs.flow import CounterBank, DropCause, Fate, TableCommand, TableId

Result = TypeVar("Result")

_POLL_NS = 1000
_POLLS = 1000
_WORD = 1 << 32
_NO_MTU = 0xFFFF
_COUNTERS_PER_FATE = 32
_NS_PER_SECOND = 1_000_000_000


class PortCounts(NamedTuple):
    """A port's frames and bytes. The last three count frames that came in by it."""

    received: Counts
    sent: Counts
    upcalled: Counts
    queued: Counts
    lacp: Counts


@dataclass(slots=True)
class _Activity:
    hits: int
    since_ns: int


class FlowDriver:
    """Has the calls of `goldwire.flow.Pipeline` that program it. Attaching empties the tables.

    `tick_ns` is the period of the pipeline's `tick_i`, by which meters and ages are timed.
    """

    def __init__(self, bus: RegisterBus, *, tick_ns: int = DEFAULT_TICK_NS) -> None:
        identity = read_fields(bus, regs.IDENTITY)
        if identity["magic"] != regs.IDENTITY.decode(regs.IDENTITY.reset)["magic"]:
            message = f"no flow pipeline answers: its identity reads {identity['magic']:#06x}"
            raise FlowError(ErrorType.STATE, message, code=errno.EIO)
        self._bus = bus
        self._tick_ns = tick_ns
        limits = Limits.of_device(bus)
        self._store = RuleStore(limits, tick_ns)
        self._writer = Writer(bus)
        self._retired: deque[tuple[int, Change]] = deque()
        self._baselines: dict[Rule, Counts] = {}
        self._activity: dict[Rule, _Activity] = {}
        self._ticks = 0
        self._ports = [PortConfig()] * limits.ports
        self._settings = Settings(
            ports=limits.ports,
            max_frame=read_fields(bus, regs.PORT_LIMITS)["max_frame"],
            max_lookups=read_fields(bus, regs.ACTION_LIMITS)["max_lookups"],
        )
        self._wait_until_ready()
        self._writer.run([Write(TableCommand.CLEAR)])
        self._wait_until_ready()
        self._write_acl_groups()
        self.configure(self._settings)

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def rules(self) -> list[Rule]:
        """The rules that stand, oldest first."""
        return list(self._store.installed)

    def configure(self, settings: Settings) -> None:
        for name in ("ports", "max_frame", "max_lookups"):
            if getattr(settings, name) != (fixed := getattr(self._settings, name)):
                raise unsupported(ErrorType.STATE, f"{name} is {fixed} in this RTL, and fixed")
        meter_record(settings.default_rate, self._tick_ns)  # refuses before anything changes
        ports = regs.TUNNEL_PORTS.encode(vxlan=settings.vxlan_port, geneve=settings.geneve_port)
        control = regs.CONTROL.encode(
            verify_checksums=settings.verify_checksums, shed_upcalls=settings.shed_upcalls
        )
        self._settings = settings
        self._writer.set(regs.TUNNEL_PORTS.offset, ports)
        self._writer.set(regs.CONTROL.offset, control)
        for port, config in enumerate(self._ports):
            self.configure_port(port, config)

    def port_config(self, port: int) -> PortConfig:
        check_port(port, self._settings.ports)
        return self._ports[port]

    def configure_port(self, port: int, config: PortConfig) -> None:
        for named in (port, *config.bond):
            check_port(named, self._settings.ports)
        meter = meter_record(config.rate or self._settings.default_rate, self._tick_ns)
        mode = regs.PORT_MODE.encode(
            mtu=config.mtu or _NO_MTU,
            promiscuous=config.promiscuous,
            all_multicast=config.all_multicast,
            bond_hashes=config.bond_mode is BondMode.LACP,
        )
        self._ports[port] = config
        self._writer.set(regs.PORT_MAC_LOW.at(port), config.mac % _WORD)
        self._writer.set(regs.PORT_MAC_HIGH.at(port), config.mac // _WORD)
        self._writer.set(regs.PORT_BOND.at(port), sum({1 << member for member in config.bond}))
        self._writer.set(regs.PORT_MODE.at(port), mode)
        self._writer.run([Write(TableCommand.WRITE_METER, TableId.PORTS, 0, port, meter.pack())])

    def link_is_up(self, port: int) -> bool:
        check_port(port, self._settings.ports)
        return bool(self._bus.read32(regs.LINKS.offset) >> port & 1)

    def set_meter(self, meter: int, rate: Rate | None) -> None:
        """Create a meter for `Meter` actions, or change it. None lifts the limit."""
        self._writer.run(self._store.set_meter(meter, rate).writes)

    def validate(self, rule: Rule) -> None:
        """Raise the FlowError that `create` would."""
        self._with_room(lambda: self._store.validate(rule))

    def create(self, rule: Rule) -> Rule:
        """Install a rule, and return it as its own handle. Traffic may be running."""
        self._writer.run(self._with_room(lambda: self._store.create(rule)).writes)
        self._write_acl_groups()
        if _timeouts(rule):
            self._activity[rule] = _Activity(0, self._now_ns())
        return rule

    def destroy(self, rule: Rule) -> None:
        change = self._store.destroy(rule)
        self._writer.run(change.writes)
        self._write_acl_groups()
        self._retired.append((self._bus.read32(regs.FRAMES_ENTERED.offset), change))
        self._baselines.pop(rule, None)
        self._activity.pop(rule, None)

    def flush(self, port: int) -> None:
        """Destroy the rules that were created on a port."""
        for rule in self._store.rules_of(port):
            self.destroy(rule)

    def query(self, rule: Rule, *, reset: bool = False) -> Counts:
        total, baseline = self._total(rule), self._baselines.get(rule, Counts())
        if reset:
            self._baselines[rule] = total
        return Counts(total.hits - baseline.hits, total.bytes - baseline.bytes)

    def aged(self) -> list[Rule]:
        """Return the rules whose `Age` has run out. A hit is dated by the call that notices it."""
        now_ns, aged = self._now_ns(), []
        for rule, activity in self._activity.items():
            if (hits := self._total(rule).hits) != activity.hits:
                activity.hits, activity.since_ns = hits, now_ns
            elif now_ns - activity.since_ns >= min(_timeouts(rule)) * _NS_PER_SECOND:
                aged.append(rule)
        return aged

    def drops(self) -> dict[DropReason, int]:
        """Return the count of every reason that has occurred."""
        counts = {why: self._outcomes(Fate.DROP, DropCause[why.name]).hits for why in DropReason}
        return {why: count for why, count in counts.items() if count}

    def port_counts(self, port: int) -> PortCounts:
        check_port(port, self._settings.ports)
        fates = (Fate.OUTPUT, Fate.UPCALL, Fate.QUEUE, Fate.LACP)
        received = self._counter(CounterBank.RECEIVED, port)
        return PortCounts(received, *(self._outcomes(fate, port) for fate in fates))

    def idle(self) -> bool:
        """Tell whether every frame that came in has left or been dropped."""
        return bool(read_fields(self._bus, regs.STATUS)["idle"])

    def _with_room(self, place: Callable[[], Result]) -> Result:
        """Retry for as long as frames in flight hold room that destroyed rules gave up."""
        for _ in range(_POLLS):
            self._reclaim()
            try:
                return place()
            except FlowError as error:
                if error.code != errno.ENOMEM or not self._retired:
                    raise
            self._bus.wait(_POLL_NS)
        message = "the tables are full, and frames that cannot leave still use destroyed rules"
        raise FlowError(ErrorType.STATE, message, code=errno.EBUSY)

    def _reclaim(self) -> None:
        if not self._retired:
            return
        # Counted back from the newest frame, so that it holds however often the counters wrap.
        finished = self._bus.read32(regs.FRAMES_FINISHED.offset)
        entered = self._bus.read32(regs.FRAMES_ENTERED.offset)
        in_flight = (entered - finished) % _WORD
        while self._retired and (entered - self._retired[0][0]) % _WORD >= in_flight:
            for release in self._retired.popleft()[1].releases:
                release()

    def _write_acl_groups(self) -> None:
        for number, identity in enumerate(ACLS):
            table = self._store.tables.get(identity)
            if table and isinstance(table.groups, AclGroups):
                self._writer.set(regs.ACL_GROUPS.at(number), table.groups.bitmap)

    def _total(self, rule: Rule) -> Counts:
        return self._counter(CounterBank.RULE, self._store.find(rule).steps[0], table_id(rule.attr))

    def _outcomes(self, fate: Fate, number: int) -> Counts:
        return self._counter(CounterBank.OUTCOME, fate * _COUNTERS_PER_FATE + number)

    def _counter(self, bank: CounterBank, index: int, table: TableId = TableId.MAIN) -> Counts:
        self._writer.run([Write(TableCommand.READ_COUNTER, table, bank, index)])
        self._wait_until_ready()
        words = [self._bus.read32(regs.COUNTER.at(word)) for word in range(regs.COUNTER.count)]
        return Counts(words[0] + words[1] * _WORD, words[2] + words[3] * _WORD)

    def _now_ns(self) -> int:
        self._ticks += (self._bus.read32(regs.TICKS.offset) - self._ticks) % _WORD
        return self._ticks * self._tick_ns

    def _wait_until_ready(self) -> None:
        for _ in range(_POLLS):
            if not read_fields(self._bus, regs.STATUS)["busy"]:
                return
            self._bus.wait(_POLL_NS)
        raise FlowError(ErrorType.STATE, "the flow pipeline stays busy", code=errno.EIO)


def _timeouts(rule: Rule) -> list[int]:
    return [action.timeout for action in rule.actions if isinstance(action, Age) and action.timeout]
