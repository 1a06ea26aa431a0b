"""The golden model of the pipeline, which interprets the rules themselves."""

import errno
from collections import Counter
from collections.abc import Hashable
from itertools import count

from goldwire.flow import actions as act
from goldwire.flow.clock import Clock
from goldwire.flow.errors import ErrorType, FlowError
from goldwire.flow.journey import Explain, Journey, Stage, State
from goldwire.flow.meter import Bucket, Rate
from goldwire.flow.ports import PortConfig, Ports
from goldwire.flow.results import Channel, Counts, DropReason, Emitted, Outcome
from goldwire.flow.rule import Rule, all_actions, check_port, check_ports, check_unique
from goldwire.flow.settings import Settings
from goldwire.flow.table import Entry, Table
from goldwire.wire import ETHERNET_SIZE

_LACP_DESTINATION = bytes.fromhex("0180c2000002")
_LACP_TYPE_AND_SUBTYPE = bytes.fromhex("880901")
_NS_PER_SECOND = 1_000_000_000


def is_lacp(frame: bytes) -> bool:
    return frame.startswith(_LACP_DESTINATION) and frame.startswith(_LACP_TYPE_AND_SUBTYPE, 12)


class Pipeline:
    """Rules go in by rte_flow's calls, and frames by `process`."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._clock = Clock()
        self._state = State(settings, self._clock, Ports(settings.ports))
        self._entries: dict[Rule, Entry] = {}
        self._by_identity: dict[Hashable, Rule] = {}
        self._serial = count()
        self._drops: Counter[DropReason] = Counter()
        self._apply_rates()

    @property
    def settings(self) -> Settings:
        return self._state.settings

    @property
    def rules(self) -> list[Rule]:
        """The rules that stand, oldest first."""
        return list(self._entries)

    def configure(self, settings: Settings) -> None:
        """Change the settings, apart from the number of ports."""
        if settings.ports != self.settings.ports:
            raise FlowError(ErrorType.STATE, "the number of ports cannot change")
        self._state.settings = settings
        self._apply_rates()

    def port_config(self, port: int) -> PortConfig:
        check_port(port, self.settings.ports)
        return self._state.ports.configs[port]

    def configure_port(self, port: int, config: PortConfig) -> None:
        for named in (port, *config.bond):
            check_port(named, self.settings.ports)
        self._state.ports.configs[port] = config
        self._apply_rates()

    def link_is_up(self, port: int) -> bool:
        check_port(port, self.settings.ports)
        return self._state.ports.links_up[port]

    def set_link(self, port: int, *, up: bool) -> None:
        check_port(port, self.settings.ports)
        self._state.ports.links_up[port] = up

    def validate(self, rule: Rule) -> None:
        """Raise the FlowError that `create` would."""
        check_ports(rule, self.settings.ports)
        for action in all_actions(rule.actions):
            if isinstance(action, act.Meter) and action.id not in self._state.meters:
                message = f"meter {action.id} has not been set"
                raise FlowError(ErrorType.ACTION_CONF, message, cause=action)
        check_unique(rule, self._by_identity)

    def create(self, rule: Rule) -> Rule:
        """Install a rule, and return it as its own handle."""
        self.validate(rule)
        entry = Entry(rule, (rule.attr.priority, next(self._serial)), self._clock.now_ns)
        self._groups_of(rule).setdefault(rule.attr.group, Table()).add(entry)
        self._entries[rule] = entry
        self._by_identity[rule.identity] = rule
        return rule

    def destroy(self, rule: Rule) -> None:
        entry = self._entry(rule)
        self._groups_of(rule)[rule.attr.group].remove(entry)
        del self._entries[rule], self._by_identity[rule.identity]

    def flush(self, port: int) -> None:
        """Destroy the rules that were created on a port."""
        check_port(port, self.settings.ports)
        for rule in [rule for rule in self._entries if rule.port == port]:
            self.destroy(rule)

    def query(self, rule: Rule, *, reset: bool = False) -> Counts:
        entry = self._entry(rule)
        counts = Counts(entry.hits, entry.bytes)
        if reset:
            entry.hits = entry.bytes = 0
        return counts

    def aged(self, time_ns: int | None = None) -> list[Rule]:
        """Return the rules whose `Age` has run out, by this time or the last frame's."""
        if time_ns is not None:
            self._clock.advance(time_ns)
        return [rule for rule, entry in self._entries.items() if self._has_aged(entry)]

    def set_meter(self, meter: int, rate: Rate | None) -> None:
        """Create a meter for `Meter` actions, or change it. None lifts the limit."""
        self._state.meters.setdefault(meter, Bucket()).set_rate(rate, self._clock.now_ns)

    @property
    def meters(self) -> dict[int, Rate | None]:
        return {meter: bucket.rate for meter, bucket in self._state.meters.items()}

    def drops(self) -> dict[DropReason, int]:
        """Return the count of every reason that has occurred."""
        return dict(self._drops)

    def process(
        self,
        port: int,
        frame: bytes,
        *,
        time_ns: int = 0,
        mac_error: bool = False,
        explain: Explain | None = None,
    ) -> Outcome:
        """Take in one frame. `explain` is called with a line of text for each step."""
        check_port(port, self.settings.ports)
        self._clock.advance(time_ns)
        if reason := DropReason.MAC_ERROR if mac_error else self._length_fault(frame):
            return self._counted(Outcome([], [reason]))
        if is_lacp(frame):
            return Outcome([Emitted(Channel.LACP, port, frame)], [])
        journey = Journey(self._state, port, frame, explain)
        journey.receive()
        return self._counted(journey.outcome)

    def resume(self, upcalled: Emitted, port: int, frame: bytes) -> Outcome:
        """Send out of a port what software made of an upcalled frame.

        Egress ACLs match the upcalled frame, so they know it whatever software changed.
        """
        check_port(port, self.settings.ports)
        if reason := self._length_fault(frame):
            return self._counted(Outcome([], [reason]))
        journey = Journey(self._state, upcalled.port, upcalled.data, None)
        journey.resume(port, frame, upcalled.mark)
        return self._counted(journey.outcome)

    def _apply_rates(self) -> None:
        self._state.ports.apply_rates(self.settings.default_rate, self._clock.now_ns)

    def _length_fault(self, frame: bytes) -> DropReason | None:
        if len(frame) < ETHERNET_SIZE:
            return DropReason.RUNT
        return DropReason.OVERSIZE if len(frame) > self.settings.max_frame else None

    def _counted(self, outcome: Outcome) -> Outcome:
        for reason in outcome.drops:
            self._drops[reason] += 1
        return outcome

    def _has_aged(self, entry: Entry) -> bool:
        # A capture's time starts at its first frame, not at zero.
        idle_ns = self._clock.now_ns - max(entry.last_hit_ns, self._clock.started_ns or 0)
        timeouts = [a.timeout for a in entry.rule.actions if isinstance(a, act.Age)]
        return any(0 < timeout * _NS_PER_SECOND <= idle_ns for timeout in timeouts)

    def _groups_of(self, rule: Rule) -> dict[int, Table]:
        return self._state.groups[Stage(rule.attr.egress, rule.attr.acl)]

    def _entry(self, rule: Rule) -> Entry:
        if rule not in self._entries:
            raise FlowError(ErrorType.HANDLE, "no such rule on this pipeline", code=errno.ENOENT)
        return self._entries[rule]
