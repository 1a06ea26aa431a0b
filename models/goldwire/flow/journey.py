"""The way of one frame through ACLs, groups, actions and ports."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from goldwire.flow import actions as act
from goldwire.flow import edits, tunnels
from goldwire.flow.clock import Clock
from goldwire.flow.explain import describe_action, describe_headers
from goldwire.flow.meter import Bucket
from goldwire.flow.parser import MAX_TAGS, Headers, parse, reread
from goldwire.flow.ports import Ports
from goldwire.flow.results import Channel, Dropped, DropReason, Emitted, Outcome
from goldwire.flow.settings import Settings
from goldwire.flow.table import Entry, Table
from goldwire.wire import EtherType

Explain = Callable[[str], None]

_FATES = (act.Output, act.Queue, act.Rss, act.Upcall)


class Stage(NamedTuple):
    """Which set of groups a rule belongs to."""

    egress: bool
    acl: bool


_MAIN = Stage(egress=False, acl=False)
_INGRESS_ACL = Stage(egress=False, acl=True)
_EGRESS = Stage(egress=True, acl=False)
_EGRESS_ACL = Stage(egress=True, acl=True)


@dataclass(slots=True)
class State:
    """All of a pipeline that a frame reads or changes."""

    settings: Settings
    clock: Clock
    ports: Ports
    groups: defaultdict[Stage, dict[int, Table]] = field(default_factory=lambda: defaultdict(dict))
    meters: dict[int, Bucket] = field(default_factory=dict)


@dataclass(slots=True)
class _Copy:
    """The frame as it stands on one branch of its way."""

    data: bytes
    headers: Headers
    mark: int | None = None
    meta: int = 0
    out_port: int | None = None
    is_encapsulated: bool = False

    def branch(self, out_port: int | None) -> "_Copy":
        return _Copy(self.data, self.headers, self.mark, self.meta, out_port, self.is_encapsulated)

    def change(self, data: bytes, *, tags_added: int = 0) -> None:
        tags = self.headers.tags + tags_added
        if tags > MAX_TAGS:
            raise Dropped(DropReason.VLAN_DEPTH)
        self.data, self.headers = data, reread(data, tags, self.headers.tunnel)


class Journey:
    """Takes one frame of legal length through the pipeline, and collects the `outcome`."""

    def __init__(self, state: State, port: int, frame: bytes, explain: Explain | None) -> None:
        self.outcome = Outcome([], [])
        self._state = state
        self._port = port
        self._frame = frame
        self._headers = parse(frame, state.settings)
        self._explain = explain
        self._upcalled = False

    def receive(self) -> None:
        copy = _Copy(self._frame, self._headers)
        try:
            now_ns = self._state.clock.now_ns
            self._state.ports.admit(self._port, self._headers, len(self._frame), now_ns)
            self._search_acl(_INGRESS_ACL, copy)
            last = self._follow_groups(_MAIN, copy)
        except Dropped as dropped:
            self._drop(dropped)
            return
        if last is None or not any(isinstance(action, _FATES) for action in last.rule.actions):
            self._upcall(copy)

    def resume(self, port: int, data: bytes, mark: int | None) -> None:
        """Send out what software made of the frame."""
        self._output(_Copy(data, parse(data, self._state.settings), mark), port)

    def _follow_groups(self, stage: Stage, copy: _Copy) -> Entry | None:
        """Run rules from group 0 on. Return the last, or None after a miss."""
        group = 0
        for _ in range(self._state.settings.max_lookups):
            entry = self._look_up(stage, group, copy, copy.headers)
            if entry is None:
                return None
            self._run(entry, entry.rule.actions, copy)
            jump = next((a for a in entry.rule.actions if isinstance(a, act.Jump)), None)
            if jump is None:
                return entry
            group = jump.group
        raise Dropped(DropReason.JUMP_LOOP)

    def _search_acl(self, stage: Stage, copy: _Copy) -> None:
        # Every group is searched, on the headers as received, before any action can drop.
        groups = sorted(self._state.groups[stage])
        hits = [self._look_up(stage, group, copy, self._headers) for group in groups]
        for entry in filter(None, hits):
            self._run(entry, entry.rule.actions, copy)

    def _look_up(self, stage: Stage, group: int, copy: _Copy, headers: Headers) -> Entry | None:
        key = headers.key()
        key.update(port=self._port, meta=copy.meta, mark=copy.mark or 0)
        if copy.out_port is not None:
            key["out_port"] = copy.out_port
        table = self._state.groups[stage].get(group)
        entry = table.look_up(key) if table else None
        if entry:
            entry.hits += 1
            entry.bytes += len(self._frame)
            entry.last_hit_ns = self._state.clock.now_ns
        if self._explain:
            where = "egress " * stage.egress + "ACL " * stage.acl + f"group {group}"
            self._explain(f"{where} sees {describe_headers(headers)}")
            self._explain(f"  hit: {entry.rule.name or entry.rule}" if entry else "  miss")
        return entry

    def _run(self, entry: Entry, actions: Sequence[act.Action], copy: _Copy) -> None:
        for place, action in enumerate(actions):
            if self._explain:
                self._explain(f"  {describe_action(action)}")
            if isinstance(action, act.Sample):
                self._sample(entry, place, action, copy)
            else:
                self._apply(action, copy)

    def _apply(self, action: act.Action, copy: _Copy) -> None:
        match action:
            case act.Output(port):
                self._output(copy, port)
            case act.Drop():
                raise Dropped(DropReason.RULE)
            case act.Upcall():
                self._upcall(copy)
            case act.Queue(index):
                self._emit(Emitted(Channel.UPCALL, self._port, copy.data, copy.mark, index))
            case act.Rss(queues):
                self._apply(
                    act.Queue(queues[(self._headers.flow_hash() & 0xFF) % len(queues)]), copy
                )
            case act.Mark(mark):
                copy.mark = mark
            case act.SetMeta(data, mask):
                copy.meta = copy.meta & ~mask | data & mask
            case act.Meter(meter):
                if not self._state.meters[meter].admits(len(copy.data), self._state.clock.now_ns):
                    raise Dropped(DropReason.METER)
            case _:
                self._edit(action, copy)

    def _edit(self, action: act.Action, copy: _Copy) -> None:
        frame, headers = copy.data, copy.headers
        match action:
            case act.SetField(target, value):
                copy.change(edits.set_field(frame, headers, target, value))
            case act.DecTtl():
                copy.change(edits.decrement_ttl(frame, headers))
            case act.PushVlan(ethertype):
                copy.change(edits.push_vlan(frame, ethertype), tags_added=1)
            case act.PopVlan() if headers.tags:
                copy.change(edits.pop_vlan(frame), tags_added=-1)
            case act.Encap(tunnel):
                copy.data = tunnels.encapsulate(frame, headers, tunnel, self._headers.flow_hash())
                copy.headers = parse(copy.data, self._state.settings)
                copy.is_encapsulated = True
            case act.Decap(kind):
                self._decapsulate(kind, copy)

    def _decapsulate(self, kind: act.TunnelType, copy: _Copy) -> None:
        frame, outer = copy.data, copy.headers
        copy.data = tunnels.decapsulate(
            frame, outer, kind, verify=self._state.settings.verify_checksums
        )
        copy.headers = reread(copy.data, MAX_TAGS, None)
        copy.is_encapsulated = False
        if kind is act.TunnelType.STT:
            tci = tunnels.stt_tag(frame[outer.tunnel_start :])
            if tci is not None:
                copy.change(edits.push_vlan(copy.data, EtherType.VLAN, tci), tags_added=1)

    def _sample(self, entry: Entry, place: int, sample: act.Sample, copy: _Copy) -> None:
        seen = entry.samples_seen = entry.samples_seen or {}
        count = seen.get(place, 0)
        seen[place] = count + 1
        if count % sample.ratio == 0:
            try:
                self._run(entry, sample.actions, copy.branch(copy.out_port))
            except Dropped as dropped:
                self._drop(dropped)

    def _output(self, source: _Copy, port: int) -> None:
        copy = source.branch(port)
        try:
            # The mirror of an egress rule skips egress rules, which could mirror it for ever.
            if source.out_port is None:
                if self._state.groups[_EGRESS]:
                    self._follow_groups(_EGRESS, copy)
                self._search_acl(_EGRESS_ACL, copy)
            ports = self._state.ports
            member = ports.way_out(port, self._headers)
            ports.check_mtu(port, copy.headers, len(copy.data))
            if not copy.is_encapsulated:
                ports.check_destination(port, copy.headers)
        except Dropped as dropped:
            self._drop(dropped)
        else:
            self._emit(Emitted(Channel.PORT, member, copy.data, copy.mark))

    def _upcall(self, copy: _Copy) -> None:
        if not self._upcalled:
            self._upcalled = True
            self._emit(Emitted(Channel.UPCALL, self._port, self._frame, copy.mark))

    def _emit(self, emitted: Emitted) -> None:
        self.outcome.emitted.append(emitted)

    def _drop(self, dropped: Dropped) -> None:
        self.outcome.drops.append(dropped.reason)
